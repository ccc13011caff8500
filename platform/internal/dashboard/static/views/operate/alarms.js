// The list of alarms, in the node's order of urgency, with acknowledging and shelving.

import {agentPath, get, messageOf, modelPath, poll, send} from '../../api.js';
import {commandButton, Outcome, runCommand} from '../../command.js';
import {h, setText} from '../../dom.js';
import {formatCount, formatMoment} from '../../format.js';
import {session} from '../../session.js';
import {syncKeyed} from '../../sync.js';
import {trendLink} from '../signals/route.js';

/** @import {App} from '../../app.js' */
/** @import {Alarm, AlarmList, Change} from '../../types.js' */

/** How many alarms are listed at first. */
const PAGE = 50;
const SHELVINGS = [['15m', '15 min'], ['1h', '1 h'], ['8h', '8 h'], ['24h', '1 day']];

/** @param {Alarm} alarm */
function isWaiting({state}) {
  return state === 'unacknowledged' || state === 'returned';
}

/** @param {App} app @param {(text: string, tone: string) => void} onCount @param {AbortSignal} signal */
export function createAlarmList(app, onCount, signal) {
  /** The alarms on screen. @type {Alarm[]} */
  let listed = [];
  let [limit, due, turn] = [PAGE, 0, 0];
  const mayOperate = session.allows('operate', app.model), outcome = new Outcome(app);
  const summary = h('span', {class: 'muted spacer', role: 'status'}), doubt = h('p', {class: 'callout warn', role: 'alert'});
  const list = h('ul', {class: 'alarm-list', tabindex: -1}), none = h('p', {class: 'alarm-none muted', hidden: true}, 'No alarms');
  const all = commandButton({hidden: true, title: 'Acknowledge the new alarms that are listed below'}, '', button => runCommand(button, acknowledgeListed));
  const more = h('button', {class: 'link alarm-more', hidden: true, onclick: () => ((limit += PAGE), (due = 0))});

  /** @param {Alarm} alarm @param {string} verb @param {Record<string, string>} terms @returns {Promise<Change>} */
  async function command({agent, key}, verb, terms) {
    const query = new URLSearchParams(app.described.get(agent)?.key ? {key, ...terms} : terms);
    try {
      return await send('POST', `${agentPath(app.model, agent)}/${verb}?${query}`);
    } finally {
      await load();
    }
  }

  /** It names the occurrence that is on screen, so the node refuses if the alarm has come again since. @param {Alarm} alarm */
  const acknowledge = alarm => command(alarm, 'ack', {since: alarm.since});

  async function acknowledgeListed() {
    const waiting = listed.filter(isWaiting), step = h('button');
    for (const [i, alarm] of waiting.entries()) {
      if (signal.aborted || !await outcome.run(step, () => acknowledge(alarm), `Acknowledged ${i + 1} of ${waiting.length}.`)) return;
    }
  }

  async function load() {
    const began = performance.now(), mine = ++turn;
    /** @type {AlarmList} */
    const answer = await get(`${modelPath(app.model)}/alarms`, AbortSignal.timeout(10_000)).catch(error => ({alarms: [], unknown: [messageOf(error)]}));
    due = performance.now() + Math.max(700, 8 * (performance.now() - began));
    // A node that has stopped answering leaves the last list on screen, under the banner that says so.
    if (mine === turn && (app.connection === 'live' || !answer.unknown)) show(answer);
  }

  /** @param {AlarmList} answer */
  function show({alarms, omitted = 0, unknown}) {
    listed = alarms.slice(0, limit);
    const waiting = alarms.filter(isWaiting), total = alarms.length + omitted, shown = listed.filter(isWaiting).length;
    syncKeyed(list, listed, alarm => JSON.stringify(alarm), row);
    none.hidden = total > 0 || Boolean(unknown);
    setText(doubt, unknown ? `There may be more alarms: ${unknown.join('; ').replace(/\.?$/, '.')}` : '');
    setText(summary, total > 0 ? `${omitted > 0 ? 'at least ' : ''}${formatCount(waiting.length)} of ${formatCount(total)} new` : '');
    setText(all, `Acknowledge ${shown}`);
    all.hidden = !mayOperate || (shown < 2 && !all.ariaBusy);
    setText(more, `Show more of ${formatCount(total)}`);
    more.hidden = alarms.length <= limit;
    onCount(unknown && total === 0 ? '?' : formatCount(total), waiting.length > 0 ? `alarm-state unacknowledged priority-${waiting[0].priority}` : unknown ? 'warn' : '');
  }

  /** @param {Alarm} alarm */
  function row(alarm) {
    const {agent, key, state, priority, text, since, until} = alarm, keyed = Boolean(app.described.get(agent)?.key), name = keyed ? `${agent} ${key}` : agent;
    const lengths = h('span', {class: 'row shelvings', hidden: true}, SHELVINGS.map(([length, label]) => outcome.button(label, () => command(alarm, 'shelve', {for: length}), `Shelved ${name} for ${label}.`)));
    const shelve = h('button', {class: 'button quiet', 'aria-expanded': false, onclick() {
      lengths.hidden = !lengths.hidden;
      shelve.ariaExpanded = String(!lengths.hidden);
    }}, 'Shelve…');
    return h('li', {class: `alarm priority-${priority} ${state}`, 'data-alarm': name},
      h('span', {class: `badge alarm-state priority-${priority} ${state}`, title: `Priority ${priority}`}, `P${priority}`),
      h('strong', null, text || agent),
      h('p', {class: 'muted'}, h('a', {href: trendLink(app, [{agent, attribute: 'active', key: keyed ? key : undefined}])}, name),
        until ? ` · shelved until ${formatMoment(until)}` : ` · ${formatMoment(since)} · ${state}`),
      mayOperate && h('div', {class: 'row alarm-actions'},
        isWaiting(alarm) && outcome.button('Acknowledge', () => acknowledge(alarm), `Acknowledged ${name}.`),
        state === 'shelved' ? outcome.button('Unshelve', () => command(alarm, 'shelve', {for: '0'}), `${name} is no longer shelved.`) : [shelve, lengths]));
  }

  poll(100, async () => performance.now() >= due && app.description && app.connection === 'live' ? load() : undefined, signal);
  return h('section', {class: 'alarms', 'aria-label': 'Alarms'}, h('header', null, h('h2', null, 'Alarms'), summary, all), doubt, none, list, more, outcome.element);
}
