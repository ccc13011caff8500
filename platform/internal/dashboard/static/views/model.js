// The Model view: the graph, with states and live values.

import {get, modelPath, poll} from '../api.js';
import {empty, fill, h, setText, svg} from '../dom.js';
import {formatCount, formatDuration, plural} from '../format.js';
import {createGraph} from '../graph.js';
import {isLarge, stem} from '../graph/group.js';
import {condition} from '../state.js';
import {createSearch} from './model/search.js';

/** @import {App} from '../app.js' */
/** @import {Grouping} from '../graph/group.js' */
import {session} from '../session.js';

/** @param {HTMLElement} root @param {App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  if (!app.model) {
    root.append(empty('No model is running', session.allows('engineer', session.model) && [h('a', {href: '#/edit'}, 'Build one here'), '. '],
      'To start one from a file, use ', h('code', null, 'platform apply model.xml'), '.'));
    return;
  }
  /** @type {Record<string, Grouping>} */
  const groupings = {none: () => '', name: stem, class: agent => agent.class, node: agent => app.agents.get(agent.name)?.node ?? ''};
  const grouping = h('select', {class: 'field', id: 'grouping', onchange() {
    app.setParam('group', grouping.value);
    graph.groupBy(groupings[grouping.value]);
  }}, Object.keys(groupings).map(name => h('option', {value: name}, name === 'none' ? 'nothing' : name)));
  const states = h('span', {class: 'row'}), facts = h('span', {class: 'muted number'});
  const ending = h('p', {class: 'callout warn model-ending', role: 'status'});
  const stage = h('div', {class: 'model-stage'});
  const graph = createGraph(stage, {live: true, onOpen: name => app.openAgent(name), signal});
  stage.append(legend());
  root.append(
    h('div', {class: 'toolbar'},
      createSearch(app, names => graph.highlight(names), signal),
      h('label', {class: 'row muted'}, 'Group by', grouping), h('span', {class: 'spacer'}), states, facts),
    ending, stage);

  let drawn = false;
  app.on('description', showDescription, signal);
  app.on('status', showStatus, signal);
  app.on('agent', () => graph.select(app.agent), signal);
  showDescription();
  showStatus();
  poll(300, async () => {
    const names = graph.visible();
    if (names.length === 0 || app.connection !== 'live') return;
    const query = new URLSearchParams(names.map(name => ['agent', name]));
    graph.showValues(names, await get(`${modelPath(app.model)}/values?${query}`, AbortSignal.any([signal, AbortSignal.timeout(5000)])));
  }, signal);

  function showDescription() {
    if (!app.description) return;
    if (!drawn) {
      grouping.value = app.params.get('group') ?? '';
      grouping.value ||= isLarge(app.description) ? 'name' : 'none';
      graph.groupBy(groupings[grouping.value]);
    }
    graph.show(app.description);
    if (!drawn) graph.select(app.agent);
    drawn = true;
  }

  function showStatus() {
    const model = app.modelStatus;
    if (!model) return;
    if (grouping.value === 'node') showDescription();
    graph.showStatus(app.agents);
    const counts = Map.groupBy([...app.agents.values()].map(condition), ({label}) => label);
    fill(states, [...counts].map(([label, all]) => h('span', {class: `badge ${all[0].tone}`}, `${formatCount(all.length)} ${label}`)));
    const nodes = new Set([...app.agents.values()].map(agent => agent.node).filter(Boolean));
    setText(facts, [plural(nodes.size, 'node'), `version ${model.version}`, formatDuration(Math.floor(model.elapsed_s)) + (model.clock === 'virtual' ? ' of virtual time' : '')].join(' · '));
    setText(ending, model.ended ? `The model has ended${model.error ? `: ${model.error}` : '.'}` : '');
  }
}

function legend() {
  /** @param {string} kind @param {string} label */
  const entry = (kind, label) => h('span', {class: 'row'}, svg('svg', {width: 22, height: 4}, svg('path', {class: kind, d: 'M0 2h22'})), label);
  return h('div', {class: 'model-legend card', 'aria-hidden': 'true'}, entry('edge', 'input'), entry('edge delayed', 'delayed input'));
}
