// Asks for the token while there is no good one.

import {hasToken, setToken} from './api.js';
import {h, setText} from './dom.js';

/** @param {import('./app.js').App} app @param {() => Promise<void>} refresh asks the node with the token that is set */
export function createLogin(app, refresh) {
  const token = h('input', {class: 'field mono', id: 'token', type: 'password', required: true, autocomplete: 'off', 'aria-describedby': 'token-error'});
  const error = h('p', {class: 'error-text', id: 'token-error', role: 'alert'});
  const form = h('form', {class: 'login card', hidden: true, onsubmit},
    h('h2', null, 'Log in'),
    h('p', {class: 'muted'}, 'Use the token that you were given. Where the cluster’s key is, ', h('code', null, 'platform token'), ' prints one that allows everything.'),
    h('label', {for: 'token'}, 'Token'), token, error,
    h('button', {class: 'button primary'}, 'Log in'));
  app.on('connection', show);
  return form;

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    setText(error, '');
    setToken(token.value.trim().replace(/^.*#token=/, ''));
    await refresh();
    show();
    token.select();
  }

  function show() {
    const wasHidden = form.hidden;
    form.hidden = app.connection !== 'locked';
    setText(error, !form.hidden && hasToken() ? 'The node does not accept this token. It may have expired, or been revoked.' : '');
    if (form.hidden) token.value = '';
    if (form.hidden || !wasHidden) return;
    document.querySelector('dialog')?.close();
    token.focus();
  }
}
