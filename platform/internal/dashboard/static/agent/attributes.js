// An agent's live values, each of which can be picked as a signal.

import {agentPath, ApiError, get, poll} from '../api.js';
import {h, iconButton, setText} from '../dom.js';
import {exactValue, formatTime, formatValue} from '../format.js';
import {section} from './section.js';

/** @import {App} from '../app.js' */
/** @import {Agent, Attributes} from '../types.js' */

/** @param {App} app @param {Agent} agent @param {AbortSignal} signal */
export function attributesSection(app, agent, signal) {
  if (agent.attributes.length === 0) return null;
  const rows = agent.attributes.map(({name, type}) => attributeRow(app, agent.name, name, type, signal));
  const key = h('input', {class: 'field', type: 'search', placeholder: `The latest of any ${agent.key}, or type one`, 'aria-label': 'Key'});
  const error = h('p', {class: 'error-text'});
  poll(300, async () => {
    if (app.connection !== 'live') return;
    const path = agentPath(app.model, agent.name) + (key.value && `?${new URLSearchParams({key: key.value})}`);
    /** @type {Attributes} */
    let attributes = {};
    try {
      attributes = await get(path, AbortSignal.any([signal, AbortSignal.timeout(5000)]));
      setText(error, '');
    } catch (cause) {
      if (!(cause instanceof ApiError) || cause.status === 0) throw cause;
      setText(error, cause.message);
    }
    for (const row of rows) row.show(attributes);
  }, signal);
  return section('Attributes', Boolean(agent.key) && key, h('ul', {class: 'agent-attributes'}, rows.map(row => row.element)), error);
}

/** @param {App} app @param {string} agent @param {string} attribute @param {string} type @param {AbortSignal} signal */
function attributeRow(app, agent, attribute, type, signal) {
  const value = h('span', {class: 'number agent-value'}, '–');
  const stale = h('span', {class: 'badge warn', hidden: true}, 'stale');
  const pick = iconButton('signal', `Pick ${attribute} as a signal`, () => app.togglePick({agent, attribute}));
  const showPicked = () => { pick.ariaPressed = String(app.isPicked({agent, attribute})); };
  app.on('picked', showPicked, signal);
  showPicked();
  return {
    element: h('li', {class: 'row'}, h('span', null, attribute, ' ', h('small', {class: 'muted'}, type)), stale, value, pick),
    /** @param {Attributes} attributes */
    show(attributes) {
      const reading = Object.hasOwn(attributes, attribute) ? attributes[attribute] : undefined;
      setText(value, reading ? formatValue(reading.value) : '–');
      value.title = reading ? `${exactValue(reading.value)} at ${formatTime(reading.time, 3)}` : 'No value';
      stale.hidden = reading?.quality !== 'stale';
    },
  };
}
