// A card for one node.

import {h, svg} from '../../dom.js';
import {formatAmount, plural} from '../../format.js';
import {badgesOf} from '../../marks.js';
import {condition, worstFirst} from '../../state.js';

/** @import {AgentStatus, NodeStatus, Resources} from '../../types.js' */
/** @typedef {{model: string, name: string, agent: AgentStatus}} Resident An agent, under the name to show. */

/** @type {[keyof Resources, string, string][]} */
const RESOURCES = [['cpu', 'CPU', 'op/s'], ['memory', 'Memory', 'B'], ['net_in', 'Net in', 'B/s'], ['net_out', 'Net out', 'B/s']];
const KINDS = {joining: 'info', alive: '', draining: 'warn', leaving: 'warn', dead: 'error', silent: 'error'};
/** How many agents a card lists until it is asked for all. */
const FEW = 12;

/** @param {NodeStatus} node @param {boolean} silent whether it does not answer @param {boolean} leader @param {Resident[]} residents @param {boolean} expanded */
export function nodeCard(node, silent, leader, residents, expanded) {
  const labels = Object.entries(node.labels ?? {});
  const facts = [node.address, node.address && (node.voter ? 'voter' : 'no vote'), node.build?.version, node.queue > 0 && `${plural(node.queue, 'task')} waiting`];
  const state = silent && node.state !== 'dead' ? 'silent' : node.state;
  return h('section', {class: `card node-card ${state}`, 'aria-label': `Node ${node.name}`},
    h('header', null, h('h2', null, node.name), leader && h('span', {class: 'badge info'}, 'leader'),
      h('span', {class: 'spacer'}), h('span', {class: `badge ${KINDS[state]}`}, state === 'silent' ? 'not answering' : state)),
    h('div', {class: 'card-body'},
      h('p', {class: 'node-facts muted'}, facts.filter(Boolean).join(' · '), labels.map(([key, value]) => h('span', {class: 'badge'}, `${key}=${value}`))),
      h('div', {class: 'meters'}, node.capacity ? RESOURCES.map(resource => meter(node, resource))
        : h('p', {class: 'muted'}, KINDS[state] === 'error' ? 'It does not answer.' : node.witness ? 'A witness only votes, and runs no agents.' : 'It has not been measured yet.')),
      h('h3', null, plural(residents.length, 'agent')),
      agentList(residents, expanded, node.name)));
}

/** @param {Resident[]} residents @param {boolean} expanded @param {string} node */
export function agentList(residents, expanded, node) {
  return h('div', {class: 'residents'},
    residents.toSorted((a, b) => worstFirst(a.agent, b.agent) || (b.agent.forces?.length ?? 0) - (a.agent.forces?.length ?? 0)).slice(0, expanded ? undefined : FEW).map(({model, name, agent}) => {
      const {label, tone} = condition(agent), why = agent.state === 'failed' ? agent.error : agent.outage;
      return h('button', {class: `resident ${tone}`, 'data-model': model, 'data-agent': agent.name, title: `${agent.class}, ${label}${why ? `: ${why}` : ''}`},
        name, label !== 'running' && h('small', null, ` ${label}`), badgesOf(agent));
    }),
    residents.length > FEW && h('button', {class: 'link', 'data-expand': node, 'aria-expanded': expanded},
      expanded ? 'Show fewer' : `${residents.length - FEW} more`));
}

/**
 * The bar is the capacity, with the load at its left, and beyond it what other programs take.
 * @param {NodeStatus} node @param {[keyof Resources, string, string]} resource
 */
function meter(node, [resource, title, unit]) {
  const [load, capacity, others] = [node.load, node.capacity, node.others].map(amounts => Number(amounts?.[resource] ?? 0));
  const use = capacity > 0 ? load / capacity : Number(load > 0);
  // A capacity that is capped far below the machine's still gets a quarter of the bar.
  const whole = Math.min(capacity + others, 4 * capacity) || 1;
  const width = (/** @type {number} */ amount) => `${(100 * amount) / whole}%`;
  const amounts = `${formatAmount(load, unit)} of ${formatAmount(capacity, unit)}`;
  const text = `${amounts}; other programs take ${formatAmount(others, unit)}`;
  const percent = Math.round(100 * use);
  return h('div', {
    class: `meter ${use > 1 ? 'over' : use > 0.8 ? 'high' : ''}`, title: text,
    role: 'meter', 'aria-label': title, 'aria-valuenow': Math.min(100, percent), 'aria-valuetext': text,
  },
  h('span', null, title), h('span', {class: 'muted number'}, amounts), h('strong', {class: 'number'}, load > 0 && percent === 0 ? '<1%' : `${percent}%`),
  svg('svg', {'aria-hidden': true},
    svg('rect', {class: 'others', x: width(capacity), width: width(whole - capacity), height: '100%'}),
    svg('rect', {class: 'load', width: width(load > 0 ? Math.max(Math.min(load, capacity), whole / 100) : 0), height: '100%'})));
}
