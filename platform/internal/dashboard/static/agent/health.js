// How an agent fares: its errors, counts, lateness, keys, tasks and parts.

import {h, setText} from '../dom.js';
import {formatCount, formatDuration, plural} from '../format.js';
import {describeEnd, describeForce} from '../marks.js';
import {condition, isOutOfReach} from '../state.js';
import {agentLink, section} from './section.js';

/** @import {App} from '../app.js' */
/** @import {Agent, AgentStatus} from '../types.js' */

/** The counts that should be zero, and what they count. */
const losses = /** @type {const} */ ([
  ['missed', 'Ticks that were left out, because they were overdue'],
  ['late', 'Steps that went on without a producer’s value'],
  ['dropped', 'Samples or messages that a full queue has lost'],
  ['skipped', 'Malformed rows or messages'],
  ['failures', 'How often the agent has failed'],
  ['outages', 'How often its broker or device was out of reach'],
]);

/** Each is shown while it has a text. @type {[string, (status: AgentStatus) => string | 0 | undefined][]} */
const facts = [
  ['Steps', status => formatCount(status.steps)],
  ['Lateness, median', status => formatDuration(status.lateness_us.p50 / 1e6)],
  ['Lateness, 99th percentile', status => formatDuration(status.lateness_us.p99 / 1e6)],
  ['Keys', ({keys}) => keys && formatCount(keys)],
  ['Keys evicted', ({evicted}) => evicted && formatCount(evicted)],
  ['Refused at max-keys', ({refused}) => refused && formatCount(refused)],
  ['Tasks', ({tasks}) => tasks && `${tasks.waiting} waiting, ${tasks.away} with peers`],
  ['A task takes', ({tasks}) => tasks && formatDuration(tasks.task_s)],
  ['Tasks run', ({tasks}) => Object.entries(tasks?.ran ?? {}).map(([node, count]) => `${formatCount(count)} on ${node}`).join(', ')],
  ['Tasks retried', ({tasks}) => tasks?.retries && formatCount(tasks.retries)],
  ['Placed because', status => status.reason],
  ['Files', status => status.files?.join('\n')],
];

/** The last error, the present outage and the forces. @param {App} app @param {Agent} agent @param {AbortSignal} signal */
export function troubles(app, agent, signal) {
  const error = h('p', {class: 'callout error'}), outage = h('p', {class: 'callout warn'}), forces = h('p', {class: 'callout forces'});
  follow(app, agent.name, signal, status => {
    setText(error, status.error ? `Last error: ${status.error}` : '');
    setText(outage, status.outage ? `Outage: ${status.outage}` : '');
    setText(forces, status.forces?.map(force => `${describeForce(force)} ${describeEnd(force)}.`).join('\n') ?? '');
  });
  return [error, outage, forces];
}

/** @param {App} app @param {Agent} agent @param {AbortSignal} signal */
export function healthSection(app, agent, signal) {
  const counts = losses.map(([name, meaning]) => {
    const count = h('dd');
    follow(app, agent.name, signal, status => {
      setText(count, isOutOfReach(status) ? '–' : formatCount(status[name]));
      count.classList.toggle('raised', status[name] > 0);
    });
    return h('div', {title: meaning}, h('dt', null, name), count);
  });
  const rows = facts.map(([label, read]) => {
    const value = h('dd', {class: 'number'}), row = h('div', {hidden: true}, h('dt', null, label), value);
    follow(app, agent.name, signal, status => {
      setText(value, (!isOutOfReach(status) && read(status)) || '');
      row.hidden = !value.textContent;
    });
    return row;
  });
  const whole = agent.of ?? agent.name;
  const parts = (app.description?.agents ?? []).filter(other => other !== agent && (other.of ?? other.name) === whole).map(({name}) => {
    const value = h('dd', {class: 'number'});
    follow(app, name, signal, status => setText(value, `${condition(status).label} on ${status.node || 'no node'}${status.keys ? `, ${plural(status.keys, 'key')}` : ''}`));
    return h('div', null, h('dt', null, agentLink(app, name)), value);
  });
  return [
    section('Health', h('dl', {class: 'agent-counts'}, counts), h('dl', {class: 'agent-facts'}, rows)),
    parts.length > 0 && section('Parts', h('dl', {class: 'agent-facts'}, parts)),
  ];
}

/**
 * Shows an agent's status now and at each change.
 * @param {App} app @param {string} name @param {AbortSignal} signal @param {(status: AgentStatus) => void} show
 */
function follow(app, name, signal, show) {
  const update = () => {
    const status = app.agents.get(name);
    if (status) show(status);
  };
  app.on('status', update, signal);
  update();
}
