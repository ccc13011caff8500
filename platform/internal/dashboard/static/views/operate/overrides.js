// All that is forced, and every setting that differs from the model's file, so that none is forgotten.

import {agentPath, send} from '../../api.js';
import {Outcome} from '../../command.js';
import {h, setText} from '../../dom.js';
import {badgesOf, describeEnd, describeForce, describeSetting} from '../../marks.js';
import {session} from '../../session.js';
import {syncKeyed} from '../../sync.js';

/** @import {App} from '../../app.js' */
/** @import {Force, Setting} from '../../types.js' */

/** @param {App} app @param {AbortSignal} signal */
export function createOverrides(app, signal) {
  const outcome = new Outcome(app), forces = h('ul', {tabindex: -1}), settings = h('ul', {tabindex: -1});
  const heading = h('header', null, h('h2', null, 'Forced and set'));
  const element = h('section', {class: 'overrides', 'aria-label': 'Forced and set'}, heading, forces, settings, outcome.element);

  /** @param {string} label @param {string} path @param {string} done */
  function undo(label, path, done) {
    return outcome.button(label, () => send('DELETE', path), done);
  }

  /** A release ends all of an agent's forces, so they share a row. @param {Force[]} own */
  function forceRow(own) {
    const [{agent}] = own;
    return h('li', {class: 'row'}, badgesOf({forces: own}),
      h('div', {class: 'spacer'}, h('strong', null, agent), own.map(force => h('p', null, describeForce(force), ' ', h('span', {class: 'muted force-end'})))),
      session.allows('engineer', app.model) && undo('Release', `${agentPath(app.model, agent)}/forces`, `Released ${agent}.`));
  }

  /** @param {Setting} setting */
  function settingRow(setting) {
    const {agent, parameter} = setting, role = app.described.get(agent)?.class === 'setpoint' && parameter === 'value' ? 'operate' : 'engineer';
    return h('li', {class: 'row'}, badgesOf({settings: [setting]}),
      h('div', {class: 'spacer'}, h('strong', null, agent), h('p', null, describeSetting(setting))),
      session.allows(role, app.model) && undo('Unset', `${agentPath(app.model, agent)}/parameters?${new URLSearchParams({name: parameter})}`, `Unset ${parameter} of ${agent}.`));
  }

  function show() {
    const model = app.description ? app.modelStatus : undefined, byAgent = [...Map.groupBy(model?.forces ?? [], force => force.agent).values()];
    syncKeyed(forces, byAgent, own => own[0].agent + own.map(describeForce), forceRow);
    syncKeyed(settings, model?.settings ?? [], setting => setting.agent + describeSetting(setting), settingRow);
    const ends = byAgent.flat().map(describeEnd);
    forces.querySelectorAll('.force-end').forEach((end, i) => setText(end, ends[i]));
    heading.hidden = forces.childElementCount + settings.childElementCount === 0;
  }

  app.on('status', show, signal);
  app.on('description', show, signal);
  show();
  return element;
}
