// An agent's state and node, with hold, resume and move.

import {agentPath, messageOf, send} from '../api.js';
import {fill, h, icon, setText} from '../dom.js';
import {condition} from '../state.js';

/** @import {App} from '../app.js' */
/** @import {Agent, Change} from '../types.js' */

/** @param {App} app @param {Agent} agent @param {AbortSignal} signal */
export function controls(app, agent, signal) {
  const isHeld = () => app.agents.get(agent.name)?.state === 'holding';
  const state = h('span', {id: 'agent-state'}), node = h('span', {class: 'muted spacer'});
  const error = h('p', {class: 'error-text', role: 'alert'});
  const hold = h('button', {type: 'button', class: 'button', id: 'agent-hold', onclick: () => request('POST', isHeld() ? 'resume' : 'hold')});
  const target = h('select', {class: 'field spacer', id: 'agent-target', 'aria-label': 'The node to move to'});
  const move = h('form', {class: 'row', hidden: true, async onsubmit(event) {
    event.preventDefault();
    if (!await request('PUT', `node/${encodeURIComponent(target.value)}`)) return;
    showMove(false);
    offer.focus();
  }}, h('span', {class: 'muted'}, 'To'), target, h('button', {class: 'button primary'}, 'Move'));
  const offer = h('button', {type: 'button', class: 'button', id: 'agent-move', 'aria-expanded': false, onclick: () => showMove(move.hidden)}, 'Move…');
  app.on('status', show, signal);
  show();
  return h('div', {class: 'agent-controls'}, h('div', {class: 'row'}, state, node, hold, offer), move, error);

  function targets() {
    const here = app.agents.get(agent.name)?.node;
    return app.status.nodes.filter(other => other.state === 'alive' && other.name !== here).map(other => other.name);
  }

  function show() {
    const status = app.agents.get(agent.name);
    if (!status) return;
    const {label, tone} = condition(status), action = isHeld() ? 'Resume' : 'Hold';
    state.className = `badge ${tone}`;
    setText(state, label);
    setText(node, status.node ? `on ${status.node}` : 'without a node');
    if (hold.textContent !== action) fill(hold, icon(isHeld() ? 'play' : 'pause'), action);
    offer.disabled = move.hidden && targets().length === 0;
    offer.title = offer.disabled ? 'There is no other node' : '';
  }

  /** @param {boolean} shown */
  function showMove(shown) {
    fill(target, targets().map(name => h('option', {value: name}, name)));
    move.hidden = !shown;
    offer.ariaExpanded = String(shown);
    if (shown) target.focus();
  }

  /** @param {string} method @param {string} route */
  async function request(method, route) {
    setText(error, '');
    try {
      /** @type {Change} */
      const change = await send(method, `${agentPath(app.model, agent.name)}/${route}`);
      change.notes?.forEach(note => app.notify(note, 'warn'));
    } catch (cause) {
      if (signal.aborted) app.notify(messageOf(cause), 'error');
      setText(error, messageOf(cause));
      return false;
    }
    await app.refresh();
    return true;
  }
}
