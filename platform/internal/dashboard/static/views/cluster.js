// The Cluster view: the nodes, their links, and the agents that have moved.

import {h} from '../dom.js';
import {formatCount, formatTime, plural} from '../format.js';
import {condition, isOutOfReach} from '../state.js';
import {sync} from '../sync.js';
import {classesOf, drawLinks, negotiationFacts} from './cluster/links.js';
import {agentList, nodeCard} from './cluster/nodes.js';

/** @import {AgentStatus, Moved, Status} from '../types.js' */

/** @param {HTMLElement} root @param {import('../app.js').App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  /** The nodes that list all their agents. @type {Set<string>} */
  const expanded = new Set();
  const summary = h('div', {class: 'toolbar cluster-summary'});
  const warnings = h('div', {class: 'cluster-warnings', role: 'status'});
  const cards = h('div', {class: 'node-cards'});
  const chooser = h('select', {class: 'field', 'aria-label': 'Show the pheromone of', onchange: render});
  const drawing = h('div');
  const moves = h('div', {class: 'moves'});
  const between = h('div', {class: 'cluster-between'},
    h('section', {class: 'card'}, h('header', null, h('h2', null, 'Links and pheromone'), h('span', {class: 'spacer'}), chooser), drawing),
    h('section', {class: 'card'}, h('header', null, h('h2', null, 'Recent moves and failovers')), moves));
  const alone = h('p', {class: 'muted'}, 'With more nodes, their links and the moves of agents show here. Try ', h('code', null, 'platform run model.xml --nodes 3'), '.');
  root.append(summary, h('div', {class: 'cluster', onclick}, warnings, cards, between, alone));

  /** @param {MouseEvent} event */
  function onclick({target}) {
    const {model, agent, expand} = (target instanceof Element && target.closest('button')?.dataset) || {};
    if (expand !== undefined) {
      if (!expanded.delete(expand)) expanded.add(expand);
      render();
    } else if (model && agent) {
      if (model !== app.model) app.choose(model);
      app.openAgent(agent);
    }
  }

  function render() {
    const {status} = app;
    const {models, leader} = status;
    const of = (/** @type {AgentStatus} */ agent) => (/** @type {{agent: string}} */ mark) => mark.agent === agent.name;
    const residents = models.flatMap(({name: model, agents, forces = [], settings = []}) => (agents ?? []).map(agent => (
      {model, agent: {...agent, forces: forces.filter(of(agent)), settings: settings.filter(of(agent))}, name: models.length > 1 ? `${model}/${agent.name}` : agent.name})));
    const on = (/** @type {string} */ node) => residents.filter(({agent}) => agent.node === node);
    // The others take a while to give up a node that has stopped answering.
    const silent = new Set(status.nodes.map(({name}) => name).filter(name => on(name).length > 0 && on(name).every(({agent}) => isOutOfReach(agent))));
    const nodes = status.nodes.map(node => silent.has(node.name) ? {...node, state: /** @type {const} */ ('dead')} : node);
    sync(summary, summarise({...status, nodes}, residents.map(({agent}) => agent)));
    sync(warnings, (status.warnings ?? []).map(warning => h('p', {class: 'callout warn'}, warning)));
    sync(cards, [
      ...status.nodes.map(node => nodeCard(node, silent.has(node.name), node.name === leader && nodes.length > 1, on(node.name), expanded.has(node.name))),
      ...on('').length === 0 ? [] : [h('section', {class: 'card node-card'}, h('header', null, h('h2', null, 'Waiting for a node')),
        h('div', {class: 'card-body'}, agentList(on(''), expanded.has(''), '')))],
    ]);
    between.hidden = nodes.length < 2 && !status.moves?.length;
    alone.hidden = !between.hidden;
    const [chosen, classes] = [chooser.value, classesOf(nodes)];
    sync(chooser, ['', ...classes].map(value => h('option', {value}, value || 'Strongest class')));
    chooser.value = classes.includes(chosen) ? chosen : '';
    chooser.hidden = classes.length === 0;
    sync(drawing, [drawLinks(nodes, leader, chooser.value), negotiationFacts(nodes)]);
    sync(moves, [moveTable(status.moves ?? [])]);
  }

  app.on('status', render, signal);
  render();
}

/** @param {Status} status @param {AgentStatus[]} agents */
function summarise({nodes, models, leader}, agents) {
  const up = nodes.filter(node => node.state !== 'dead');
  const troubles = Map.groupBy(agents.map(condition).filter(({tone}) => tone === 'warn' || tone === 'error'), ({label}) => label);
  return [
    h('span', null, h('strong', null, formatCount(up.length)), ` of ${plural(nodes.length, 'node')} up`),
    leader ? h('span', null, 'Leader ', h('strong', null, leader)) : h('span', {class: 'badge error'}, 'No leader'),
    h('span', null, `${plural(agents.length, 'agent')} in ${plural(models.length, 'model')}`),
    ...[...troubles].map(([label, all]) => h('span', {class: `badge ${all[0].tone}`}, `${formatCount(all.length)} ${label}`)),
    h('span', {class: 'spacer'}),
    ...[['load', 'Agents'], ['free', 'Free'], ['others', 'Other programs']].map(([kind, text]) => h('span', {class: `meter-key ${kind}`}, text)),
  ];
}

/** @param {Moved[]} moves oldest first */
function moveTable(moves) {
  if (moves.length === 0) return h('p', {class: 'empty'}, 'No agent has changed node.');
  const node = (/** @type {string} */ name) => name || h('span', {class: 'muted'}, 'no node');
  return h('table', {class: 'table'},
    h('thead', null, h('tr', null, ['Time', 'Agent', 'Move', 'Reason'].map(title => h('th', {scope: 'col'}, title)))),
    h('tbody', null, moves.toReversed().map(({time, model, agent, from, to, reason}) => h('tr', null,
      h('td', {class: 'muted', title: new Date(time).toLocaleString()}, formatTime(time)),
      h('td', null, h('span', {class: 'muted'}, `${model}/`), agent),
      h('td', null, node(from), ' → ', node(to)),
      h('td', null, reason)))));
}
