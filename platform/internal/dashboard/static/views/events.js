// The Events view: who did what, and what happened by itself, newest first.

import {ApiError, get, stream} from '../api.js';
import {empty, fill, h, setText} from '../dom.js';
import {formatCount, formatMoment, plural} from '../format.js';

/** @import {App} from '../app.js' */
/**
 * @typedef {{id: string, time: string, kind: string, by?: string, node?: string, model?: string, agent?: string, key?: string, text?: string,
 *   agents?: string[], changes?: {agent?: string, name: string, old?: string, new?: string}[], unlisted?: number, omitted?: number}} Entry
 */
/** @typedef {{events: Entry[] | null, more?: boolean, dropped?: {kind: string, count: number}[], unreachable?: string[]}} Journal */

const PAGE = 200, MOST = 5000;
/** @type {Record<string, string[]>} */
const KINDS = {
  'All kinds': [],
  'Changes to models': ['apply', 'rollback', 'stop', 'set', 'unset', 'plugin'],
  'Operators’ actions': ['set', 'unset', 'press', 'ack', 'shelve', 'force', 'release', 'hold', 'resume', 'send'],
  Alarms: ['alarm', 'alarm-end', 'ack', 'shelve'],
  'Failures and outages': ['failure', 'recovery', 'outage', 'outage-end', 'failover', 'node-lost', 'node-back', 'end'],
  Cluster: ['move', 'moved', 'failover', 'drain', 'undrain', 'remove', 'node-joined', 'node-lost', 'node-back', 'node-started', 'node-stopped', 'upgrade', 'backup', 'restore'],
  Access: ['token', 'refused'],
};
/** @type {Record<string, string | undefined>} */
const TONES = {
  failure: 'error', alarm: 'error', 'node-lost': 'error', outage: 'warn', failover: 'warn', refused: 'warn', force: 'warn', stop: 'warn',
  recovery: 'ok', 'outage-end': 'ok', 'alarm-end': 'ok', 'node-back': 'ok',
};

/** @param {HTMLElement} root @param {App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  /** By id. @type {Map<string, {entry: Entry, row: HTMLElement, words: string}>} */
  let entries = new Map();
  let following = new AbortController(), more = false;

  /** @type {(param: string, label: string, options: [string, string][]) => HTMLSelectElement} */
  const filter = (param, label, options) => {
    const select = h('select', {class: 'field', name: param, 'aria-label': label, onchange: () => (app.setParam(param, select.value), follow())},
      options.map(([value, text]) => h('option', {value, selected: value === (app.params.get(param) ?? '')}, text)));
    return select;
  };
  const scope = filter('scope', 'Whose events', [['', 'All models and nodes'], ...app.model ? [/** @type {[string, string]} */ (['model', `Only ${app.model}`])] : []]);
  const kinds = filter('kinds', 'Kinds', Object.keys(KINDS).map((name, i) => [i ? name : '', name]));
  const since = filter('since', 'Since', [['', 'Any time'], ['1h', 'Last hour'], ['12h', 'Last 12 hours'], ['7d', 'Last 7 days']]);
  const search = h('input', {class: 'field', type: 'search', placeholder: 'Search', 'aria-label': 'Search the events that are loaded', value: app.params.get('search'), oninput() {
    app.setParam('search', search.value);
    show();
  }});
  const count = h('span', {class: 'muted', role: 'status'}), gaps = h('div', {class: 'event-gaps'}), rows = h('tbody');
  const older = h('button', {class: 'button older', hidden: true, onclick: loadOlder}, 'Show earlier events');
  const none = empty('No events', 'Nothing of this kind has been recorded in this time.');
  none.hidden = true;
  fill(root, h('div', {class: 'toolbar'}, scope, kinds, since, search, h('span', {class: 'spacer'}), count), gaps,
    h('div', {class: 'event-table'}, h('table', {class: 'table'}, h('thead', null, h('tr', null, ['Time', 'Event', 'Of', 'By', 'Details'].map(title => h('th', null, title)))), rows), none, older));
  follow();

  function query() {
    return new URLSearchParams([['limit', String(PAGE)], ['model', scope.value && app.model], ['since', since.value], ...(KINDS[kinds.value] ?? []).map(kind => ['kind', kind])]
      .filter(([, value]) => value));
  }

  async function follow() {
    following.abort();
    following = new AbortController();
    for (const until = AbortSignal.any([signal, following.signal]); !until.aborted; await new Promise(resolve => setTimeout(resolve, 2000))) {
      let first = true;
      try {
        await stream(`/v1/events/watch?${query()}`, (/** @type {Journal} */ journal) => {
          // After a break it begins again, or what came meanwhile might be missing between the old and the new.
          if (first) [entries, more] = [new Map(), Boolean(journal.more)];
          if (first || !journal.events?.length) showGaps(journal);
          first = false;
          take(journal);
        }, until);
      } catch (error) {
        if (until.aborted) return;
        if (!(error instanceof ApiError)) throw error;
        fill(gaps, h('p', {class: 'callout error'}, `New events are not coming in: ${error.message}`));
      }
    }
  }

  async function loadOlder() {
    const {signal: current} = following, params = query();
    params.set('until', sorted().at(-1)?.entry.time ?? '');
    try {
      /** @type {Journal} */
      const journal = await get(`/v1/events?${params}`, current);
      more = Boolean(journal.more);
      take(journal);
    } catch (error) {
      if (error instanceof ApiError) app.notify(error.message, 'error');
      else if (!current.aborted) throw error;
    }
  }

  /** @param {Journal} journal */
  function showGaps({dropped, unreachable}) {
    const lost = dropped?.reduce((sum, {count}) => sum + count, 0);
    fill(gaps, unreachable?.[0] && h('p', {class: 'callout warn'}, `These nodes do not answer, so the last events that they have recorded may be missing: ${unreachable.join(', ')}`),
      Boolean(lost) && h('p', {class: 'callout'}, `The journal no longer has ${plural(lost ?? 0, 'event')} of this time.`));
  }

  /** @param {Journal} journal */
  function take({events}) {
    for (const entry of events?.filter(({id}) => !entries.has(id)) ?? []) {
      const row = rowOf(entry);
      entries.set(entry.id, {entry, row, words: [...row.children].map(cell => cell.textContent).join(' ').toLowerCase()});
    }
    for (const {entry} of entries.size > MOST ? sorted().slice(MOST) : []) more = entries.delete(entry.id);
    show();
  }

  function sorted() {
    const key = (/** @type {Entry} */ {time}) => time.slice(0, 19) + time.slice(20, -1).padEnd(9, '0');
    return [...entries.values()].reverse().sort((a, b) => Number(key(b.entry) > key(a.entry)) - Number(key(b.entry) < key(a.entry)));
  }

  function show() {
    const wanted = search.value.toLowerCase().split(/\s+/), shown = sorted().filter(({words}) => wanted.every(word => words.includes(word)));
    fill(rows, shown.map(({row}) => row));
    setText(count, (shown.length < entries.size ? `${formatCount(shown.length)} of ` : '') + (more ? 'the latest ' : '') + plural(entries.size, 'event'));
    [none.hidden, older.hidden] = [entries.size > 0, !more || entries.size >= MOST];
  }
}

/** @param {Entry} entry */
function rowOf({id, time, kind, by, node, model, agent, key, text, agents, changes, unlisted, omitted}) {
  const subject = [model, agent, key].filter(Boolean).join('/');
  return h('tr', {'data-event': id},
    h('td', {title: time}, formatMoment(time)),
    h('td', null, h('span', {class: `badge ${TONES[kind] ?? (by ? 'info' : '')}`}, kind)),
    h('td', null, subject || (node && `node ${node}`)),
    h('td', null, by),
    h('td', null, text && h('div', null, text), agents?.some(name => !text?.includes(name)) && h('div', {class: 'muted'}, agents.join(', ')),
      changes?.map(change => h('div', {class: 'mono'}, `${change.agent && change.agent !== agent ? `${change.agent} ` : ''}${change.name}: ${change.old ?? '(none)'} → ${change.new ?? '(none)'}`)),
      Boolean(unlisted) && h('div', {class: 'muted'}, `and ${formatCount(unlisted ?? 0)} more`),
      Boolean(omitted) && h('div', {class: 'muted'}, `${plural(omitted ?? 0, 'similar event')} before it were left out`)));
}
