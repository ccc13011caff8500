// The Signals view: a table of all attributes, and diagrams of those that are picked.

import {empty, h} from '../dom.js';
import {createScope} from './signals/scope.js';
import {createTable} from './signals/table.js';

/** @param {HTMLElement} root @param {import('../app.js').App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  if (!app.model) return root.append(empty('No model is running', 'Its signals will show here.'));
  const scope = createScope(app, signal);
  // A phone has no room for both, so there the table folds away.
  const fold = h('button', {class: 'button quiet signal-fold', onclick: () => unfold(fold.ariaExpanded !== 'true')});
  const unfold = (/** @type {boolean} */ open) => Object.assign(fold, {ariaExpanded: String(open), textContent: open ? 'Hide the list of signals' : 'Choose signals'});
  unfold(app.picked.length === 0);
  root.append(fold, createTable(app, signal), scope);
}
