// The Fleets view: the model's keyed agents, and a table of the keys of one.

import {empty, fill, h} from '../dom.js';
import {hasInstances} from '../keys.js';
import {createFleetList} from './fleets/list.js';
import {createKeyTable} from './fleets/table.js';

/** Of these classes, the first that a model has is shown at first. */
const WATCHFUL = ['alarm', 'threshold', 'watchdog'];

/** @param {HTMLElement} root @param {import('../app.js').App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  if (!app.model) return root.append(empty('No model is running', 'Its keyed agents will show here.'));
  let drawn = '', lifetime = new AbortController();
  app.on('description', draw, signal);
  draw();

  function draw() {
    if (!app.description) return;
    const fleets = app.description.agents.filter(hasInstances), form = JSON.stringify(fleets.map(({name, class: kind}) => [name, kind]));
    if (form === drawn) return;
    drawn = form;
    lifetime.abort();
    lifetime = new AbortController();
    if (fleets.length === 0) return fill(root, empty('This model has no fleet', 'An agent with a ', h('code', null, 'key'), ' keeps an instance for each device, and they are listed here.'));
    const first = WATCHFUL.map(kind => fleets.find(agent => agent.class === kind)).find(Boolean) ?? fleets[0];
    const own = AbortSignal.any([signal, lifetime.signal]);
    const chosen = () => fleets.find(({name}) => name === app.params.get('agent')) ?? first;
    const list = createFleetList(app, fleets, chosen, own);
    fill(root, list.element, createKeyTable(app, chosen, list.take, own));
  }
}
