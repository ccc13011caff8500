import {empty} from '../dom.js';

/** @param {HTMLElement} root @param {import('../app.js').App} app @param {AbortSignal} _signal */
export function mount(root, app, _signal) {
  root.append(empty(app.model));
}
