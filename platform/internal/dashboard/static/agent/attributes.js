// An agent's live values, each of which can be picked as a signal. A keyed agent shows those of one key, which the user names.

import {agentPath, ApiError, get, poll} from '../api.js';
import {h, iconButton, setText} from '../dom.js';
import {exactValue, formatMoment, formatValue} from '../format.js';
import {hasInstances, holderOf} from '../keys.js';
import {createMarks, overridesOf} from '../marks.js';
import {isOutOfReach} from '../state.js';
import {section} from './section.js';

/** @import {App} from '../app.js' */
/** @import {Agent, Attributes} from '../types.js' */

/** @param {App} app @param {Agent} agent @param {AbortSignal} signal */
export function attributesSection(app, agent, signal) {
  if (agent.attributes.length === 0) return null;
  const keyed = hasInstances(agent), holder = agent.keyed_by ? holderOf(app, agent.name) : undefined;
  const field = h('input', {class: 'field spacer', type: 'search', placeholder: `Type one ${agent.key} to see its values`, 'aria-label': 'Key', oninput: () => show({})});
  const key = () => field.value.trim() || undefined;
  const rows = agent.attributes.filter(({name}) => !keyed || name !== agent.key).map(({name, type}) => attributeRow(app, agent, name, type, key, signal));
  const error = h('p', {class: 'error-text'});
  const show = (/** @type {Attributes} */ attributes) => rows.forEach(row => row.show(attributes));
  const isSilent = () => [app.agents.get(agent.name)].some(status => status && isOutOfReach(status));
  app.on('status', () => isSilent() && show({}), signal);
  poll(300, async () => {
    const asked = key();
    if (app.connection !== 'live' || isSilent()) return;
    /** @type {Attributes} */
    let attributes = {};
    try {
      const query = asked === undefined ? '' : `?${new URLSearchParams({key: asked})}`;
      if (!keyed || query) attributes = await get(agentPath(app.model, agent.name) + query, AbortSignal.any([signal, AbortSignal.timeout(5000)]));
      setText(error, '');
    } catch (cause) {
      if (!(cause instanceof ApiError) || cause.status === 0) throw cause;
      setText(error, cause.message);
    }
    if (asked === key()) show(attributes);
  }, signal);
  const table = holder && h('a', {class: 'button', href: app.link('fleets', ['agent', holder.name]), onclick: () => app.openAgent('')}, 'All keys');
  return section('Attributes',
    Boolean(agent.keyed_by) && h('div', {class: 'row'}, keyed ? field : h('span', {class: 'muted spacer'}, `The latest sample, of one ${agent.keyed_by}`), table),
    h('ul', {class: 'agent-attributes'}, rows.map(row => row.element)), error);
}

/** @param {App} app @param {Agent} agent @param {string} attribute @param {string} type @param {() => string | undefined} key @param {AbortSignal} signal */
function attributeRow(app, {name: agent, keyed_by: keyedBy}, attribute, type, key, signal) {
  const value = h('span', {class: 'number agent-value'}, '–'), marks = createMarks();
  const stale = h('span', {class: 'badge warn', hidden: true}, 'stale');
  const pick = iconButton('signal', `Pick ${attribute} as a signal`, () => app.togglePick({agent, attribute, key: key()}));
  const showPicked = () => { pick.ariaPressed = String(app.isPicked({agent, attribute, key: key()})); };
  pick.style.visibility = attribute === keyedBy ? 'hidden' : '';
  app.on('picked', showPicked, signal);
  showPicked();
  return {
    element: h('li', {class: 'row'}, h('span', null, attribute, ' ', h('small', {class: 'muted'}, type)), marks.element, stale, value, pick),
    /** @param {Attributes} attributes */
    show(attributes) {
      const reading = Object.hasOwn(attributes, attribute) ? attributes[attribute] : undefined;
      setText(value, reading ? formatValue(reading.value) : '–');
      value.title = !reading ? 'No value' : `${exactValue(reading.value)} at ${formatMoment(reading.time, 3)}${reading.arrived ? `, arrived at ${formatMoment(reading.arrived, 3)}` : ''}`;
      stale.hidden = reading?.quality !== 'stale';
      marks.show({forces: overridesOf(app.agents.get(agent), attribute, key()).forces});
      showPicked();
    },
  };
}
