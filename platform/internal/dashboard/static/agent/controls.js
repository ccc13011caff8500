// An agent's state and node, with hold, resume and move.

import {agentPath, send} from '../api.js';
import {Outcome} from '../command.js';
import {fill, h, icon, setText} from '../dom.js';
import {createMarks} from '../marks.js';
import {session} from '../session.js';
import {condition} from '../state.js';

/** @import {App} from '../app.js' */
/** @import {Agent} from '../types.js' */

/** @param {App} app @param {Agent} agent @param {AbortSignal} signal */
export function controls(app, agent, signal) {
  const path = agentPath(app.model, agent.name), outcome = new Outcome(app), marks = createMarks();
  const mayChange = session.allows('engineer', app.model) && app.description?.clock === 'real';
  const isHeld = () => app.agents.get(agent.name)?.state === 'holding';
  const state = h('span', {id: 'agent-state'}), node = h('span', {class: 'muted spacer'});
  const hold = outcome.button('Hold', () => send('POST', `${path}/${isHeld() ? 'resume' : 'hold'}`), '', {id: 'agent-hold'});
  const target = h('select', {class: 'field spacer', id: 'agent-target', 'aria-label': 'The node to move to'});
  const confirm = h('button', {class: 'button primary'}, 'Move');
  const move = h('form', {class: 'row', hidden: true, async onsubmit(event) {
    event.preventDefault();
    if (!await outcome.run(confirm, () => send('PUT', `${path}/node/${encodeURIComponent(target.value)}`), `Moved to ${target.value}.`)) return;
    showMove(false);
    offer.focus();
  }}, h('span', {class: 'muted'}, 'To'), target, confirm);
  const offer = h('button', {type: 'button', class: 'button', id: 'agent-move', 'aria-expanded': false, onclick: () => showMove(Boolean(move.hidden))}, 'Move…');
  app.on('status', show, signal);
  show();
  return h('div', {class: 'agent-controls'},
    h('div', {class: 'row'}, state, marks.element, node, mayChange && hold, mayChange && !agent.container && offer), move, outcome.element);

  function targets() {
    const here = app.agents.get(agent.name)?.node;
    return app.status.nodes.filter(other => other.state === 'alive' && !other.witness && other.name !== here).map(other => other.name);
  }

  function show() {
    const status = app.agents.get(agent.name);
    if (!status) return;
    const {label, tone} = condition(status), action = isHeld() ? 'Resume' : 'Hold';
    state.className = `badge ${tone}`;
    setText(state, label);
    setText(node, status.node ? `on ${status.node}` : 'without a node');
    marks.show(status);
    if (hold.textContent !== action || !hold.firstElementChild) fill(hold, icon(isHeld() ? 'play' : 'pause'), action);
    offer.hidden = Boolean(move.hidden) && targets().length === 0 && document.activeElement !== offer;
  }

  /** @param {boolean} shown */
  function showMove(shown) {
    fill(target, targets().map(name => h('option', {value: name}, name)));
    move.hidden = !shown;
    offer.ariaExpanded = String(shown);
    if (shown) target.focus();
  }
}
