// The Signals view: a table of all attributes, and diagrams of those that are picked.

import {empty} from '../dom.js';
import {createClock} from './signals/clock.js';
import {createScope} from './signals/scope.js';
import {createTable} from './signals/table.js';

/** @param {HTMLElement} root @param {import('../app.js').App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  if (!app.model) return root.append(empty('No model is running', 'Its signals will show here.'));
  const now = createClock(signal);
  root.append(createTable(app, now, signal), createScope(app, now, signal));
}
