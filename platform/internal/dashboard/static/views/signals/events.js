// The model's events, as marks above the time axis.

import {get, poll} from '../../api.js';
import {LEFT, RIGHT} from '../../charts/plot.js';
import {fill, h, iconButton} from '../../dom.js';
import {formatCount, formatMoment, plural} from '../../format.js';

/** @import {App} from '../../app.js' */
/**
 * @typedef {{id: string, time: string, kind: string, by?: string, agent?: string, key?: string, text?: string,
 *   changes?: {agent?: string, name: string, old?: string, new?: string}[]}} PlantEvent
 */

/** How many events are fetched, and how many a mark lists. */
const [FETCHED, LISTED] = [1000, 20];
/** The room for one mark, in CSS pixels. Events that are closer share one. */
const WIDTH = 22;
const ABNORMAL = ['alarm', 'failure', 'outage', 'failover', 'node-lost'];

/** @param {App} app @param {AbortSignal} signal */
export function createEventMarks(app, signal) {
  /** @type {PlantEvent[]} */
  let events = [];
  let [view, loaded, cutAt] = [{from: 0, to: 0}, {from: 0, to: 0, at: 0}, -Infinity];
  /** By the ids of their first and last events. @type {Map<string, HTMLElement>} */
  let marks = new Map();
  const strip = h('div', {class: 'event-marks', role: 'group', 'aria-label': 'Events'});
  const cut = h('span', {class: 'event-cut muted', hidden: true}, 'Earlier events are not shown');
  const list = h('div', {class: 'event-list card', hidden: true, role: 'status'});
  strip.append(cut);

  poll(300, async () => {
    const {from, to} = view, length = to - from, current = to > app.now() - 5000;
    const covered = from >= loaded.from && to <= loaded.to && (cutAt < from || length > (loaded.to - loaded.from) / 3);
    if (to === 0 || app.connection !== 'live' || app.modelStatus?.clock === 'virtual' || (covered && (!current || Date.now() - loaded.at < 2000))) return;
    loaded = {from: from - length / 4, to: to + Math.max(length / 4, current ? 2000 : 0), at: Date.now()};
    const query = new URLSearchParams({model: app.model, since: new Date(loaded.from).toISOString(), until: new Date(loaded.to).toISOString(), limit: String(FETCHED)});
    /** @type {{events: PlantEvent[], more?: boolean}} */
    const answer = await get(`/v1/events?${query}`, AbortSignal.any([signal, AbortSignal.timeout(10_000)]));
    [events, cutAt] = [answer.events, answer.more ? Date.parse(answer.events[0].time) : -Infinity];
  }, signal);

  /** What happened to one key concerns only a diagram of that key. @param {PlantEvent} event */
  const concerns = ({key, kind}) => kind !== 'refused' && (key === undefined || app.picked.some(picked => picked.key === key));

  /** @param {PlantEvent[]} own */
  function createMark(own) {
    const label = own.length === 1 ? describeEvent(own[0]) : plural(own.length, 'event');
    return h('button', {class: `event-mark${own.some(({kind}) => ABNORMAL.includes(kind)) ? ' abnormal' : ''}`, title: label, 'aria-label': label, onclick() {
      fill(list, h('ul', null, own.slice(-LISTED).map(event => h('li', null, h('span', {class: 'muted'}, formatMoment(event.time)), ' ', describeEvent(event))),
        own.length > LISTED && h('li', {class: 'muted'}, `and ${formatCount(own.length - LISTED)} earlier`)),
      iconButton('close', 'Close the events', () => { list.hidden = true; }));
      list.hidden = false;
    }}, own.length > 1 && (own.length > 9 ? '+' : own.length));
  }

  return {
    strip,
    list,
    /** @param {number} from @param {number} to */
    show(from, to) {
      view = {from, to};
      const inner = strip.clientWidth - LEFT - RIGHT, cell = (to - from) * WIDTH / inner, before = marks;
      const shown = events.filter(event => Date.parse(event.time) >= from && Date.parse(event.time) <= to && concerns(event));
      marks = new Map([...Map.groupBy(shown, event => Math.floor(Date.parse(event.time) / cell)).values()].map(own => {
        const id = `${own[0].id} ${own.length}`, mark = before.get(id) ?? strip.appendChild(createMark(own));
        mark.style.left = `${Math.round(LEFT + inner * (Date.parse(own[0].time) - from) / (to - from))}px`;
        return [id, mark];
      }));
      for (const [id, mark] of before) if (!marks.has(id)) mark.remove();
      cut.hidden = cutAt <= from;
    },
  };
}

/** Such as `set limit: value 3 → 2.8, by night-shift`. @param {PlantEvent} event */
function describeEvent({kind, agent, key, text, changes = [], by}) {
  const subject = [kind, agent, key].filter(Boolean).join(' ');
  const details = [text, ...changes.slice(0, 3).map(change => `${change.name} ${change.old ?? '–'} → ${change.new ?? '–'}`)].filter(Boolean);
  return `${subject}${details.length > 0 ? `: ${details.join(', ')}` : ''}${by ? `, by ${by}` : ''}`;
}
