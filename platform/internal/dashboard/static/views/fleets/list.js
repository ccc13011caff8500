// The keyed agents, each with its number of keys, and with those for which each of its bools is true.

import {poll} from '../../api.js';
import {h} from '../../dom.js';
import {formatCount, plural} from '../../format.js';
import {getKeys, isAbnormal} from '../../keys.js';
import {badgesOf} from '../../marks.js';
import {worst} from '../../state.js';
import {sync} from '../../sync.js';

/** @import {App} from '../../app.js' */
/** @import {Agent, KeyTable} from '../../types.js' */

/** A column's name as a condition has it. @param {string} name */
function asCondition(name) {
  return /^[a-z_]\w*(\.[a-z_]\w*)*$/i.test(name) && !/^(and|or|not|in|true|false|nil|matches|contains|let|if|else)\b/.test(name) ? name : `$env[${JSON.stringify(name)}]`;
}

/** @param {App} app @param {Agent[]} fleets @param {() => Agent} chosen @param {AbortSignal} signal */
export function createFleetList(app, fleets, chosen, signal) {
  /** The latest answer about each agent, or null after a failure. @type {Map<string, {table: KeyTable | null, at: number}>} */
  const counts = new Map();
  const element = h('nav', {class: 'fleet-list', 'aria-label': 'Keyed agents'});
  let restUntil = 0;

  function render() {
    const parts = Map.groupBy(app.description?.agents ?? [], agent => agent.of ?? agent.name), where = app.params.get('where') ?? '';
    sync(element, fleets.map(agent => {
      const table = counts.get(agent.name)?.table, current = agent === chosen(), status = app.agents.get(agent.name);
      const statuses = (parts.get(agent.name) ?? []).flatMap(({name}) => app.agents.get(name) ?? []), state = statuses.length > 0 ? worst(statuses) : null;
      const bools = table?.columns.slice(1).filter(column => column.type === 'bool' && column.agent === agent.name && !(agent.class === 'threshold' && column.name === 'event')) ?? [];
      return h('div', {class: `fleet${current ? ' current' : ''}`, 'data-name': agent.name},
        h('a', {href: app.link('fleets', ['agent', agent.name]), 'aria-current': current && !where ? 'true' : null},
          h('strong', null, agent.name), h('span', {class: 'muted'}, table ? plural(table.total, 'key') : '–')),
        h('p', {class: 'row muted'}, agent.class, state && state.tone !== 'ok' && h('span', {class: `badge ${state.tone}`}, state.label), badgesOf(status)),
        h('p', {class: 'fleet-chips'}, bools.map(({name}) => {
          const count = table?.true[name] ?? 0, condition = asCondition(name);
          return h('a', {
            class: `chip${count > 0 && isAbnormal(agent, name) ? ' abnormal' : ''}`, href: app.link('fleets', ['agent', agent.name], ['where', condition]),
            'aria-current': current && where === condition ? 'true' : null,
          }, `${table?.unknown ? '≥ ' : ''}${formatCount(count)} ${name}`);
        })));
    }));
  }

  /** @param {string} agent @param {KeyTable | null} table */
  function take(agent, table) {
    counts.set(agent, {table, at: performance.now()});
    render();
  }

  // Counting goes through all keys, so a large fleet is counted less often.
  poll(50, async () => {
    const oldest = fleets.filter(agent => agent !== chosen()).map(({name}) => ({name, at: counts.get(name)?.at ?? -1e9})).sort((a, b) => a.at - b.at)[0];
    const began = performance.now();
    if (!oldest || app.connection !== 'live' || (oldest.at > 0 && (began < restUntil || began - oldest.at < 2000))) return;
    take(oldest.name, await getKeys(app, oldest.name, {limit: '0'}, signal).catch(() => null));
    restUntil = performance.now() + 10 * (performance.now() - began);
  }, signal);
  app.on('status', render, signal);
  addEventListener('hashchange', render, {signal});
  render();
  return {element, take};
}
