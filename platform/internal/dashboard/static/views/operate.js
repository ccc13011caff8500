// The Operate view: the model's setpoints, buttons, alarms and main values by component, beside the list of alarms.

import {empty, h, setText} from '../dom.js';
import {createAlarmList} from './operate/alarms.js';
import {createOverrides} from './operate/overrides.js';
import {createPlant} from './operate/plant.js';

/** @param {HTMLElement} root @param {import('../app.js').App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  if (!app.model) return root.append(empty('No model is running', 'Its setpoints, buttons and alarms will show here.'));
  // Alarms have a column of their own, so that one which comes or goes never moves a button. On a phone it is a page of its own.
  const count = h('span', {class: 'badge'});
  const tabs = ['plant', 'alarms'].map(page => h('button', {class: 'button quiet', 'data-page': page, onclick: () => turnTo(page)}, page === 'plant' ? 'Plant' : ['Alarms', count]));
  const turnTo = (/** @type {string} */ page) => {
    root.dataset.page = page;
    for (const tab of tabs) tab.ariaPressed = String(tab.dataset.page === page);
  };
  const alarms = createAlarmList(app, (text, tone) => {
    setText(count, text);
    count.className = `badge ${tone}`;
  }, signal);
  turnTo('plant');
  root.append(h('div', {class: 'operate-pages'}, tabs), createPlant(app, signal), h('div', {class: 'operate-side'}, alarms, createOverrides(app, signal)));
}
