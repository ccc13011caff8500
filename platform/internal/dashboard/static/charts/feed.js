// Keeps some lines supplied for the span that is on screen: from the history, and with one watch for the newest samples.

import {ApiError, modelPath, poll, stream} from '../api.js';
import {readHistory} from './history.js';
import {Line} from './line.js';

/** @import {App} from '../app.js' */
/** @import {Sample, Signal} from '../types.js' */

/** How many plain samples all lines may hold together: about 50 MB. */
const BUDGET = 500_000;
/** How many requests for history may be under way. A browser has six connections to a host. */
const REQUESTS = 3;
/** How often, in milliseconds, a span that late samples may still change is read again. */
const REREAD = 60_000;
/** How long after a node is back its history is asked what it has missed. */
const SETTLING = 1500;
const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200].map(seconds => seconds * 1000)];

/**
 * @typedef {object} Options
 * @property {number} exactSpan the longest span for which a line with a history also gets every sample
 * @property {number} pause the milliseconds between two readings of the newest history
 * @property {number} points about how many points a span needs
 * @property {() => void} [onLoad] is told when a line has got a whole span
 */

export class Feed {
  /** @type {Line[]} */
  lines = [];
  /** Why no samples arrive, or ''. */
  trouble = '';
  #view = {from: 0, to: 0, following: true};
  /** The lines that the watch is for. @type {Line[]} */
  #watched = [];
  #watch = new AbortController();
  /** Whether a paused diagram has no room for more samples. */
  #full = false;
  #app;
  #options;
  #signal;

  /** @param {App} app @param {Options} options @param {AbortSignal} signal */
  constructor(app, options, signal) {
    this.#app = app;
    this.#options = options;
    this.#signal = signal;
    poll(200, async () => this.#supply(), signal);
    document.addEventListener('visibilitychange', () => this.#chooseWatched(), {signal});
  }

  /** Has lines for these signals from now on, as far as the model has them. Those that stay keep their points. @param {Signal[]} signals */
  follow(signals) {
    const known = new Map(this.lines.map(line => [line.id, line]));
    this.lines = signals.flatMap(signal => {
      const agent = this.#app.described.get(signal.agent), type = agent?.attributes.find(({name}) => name === signal.attribute)?.type;
      if (!agent || !type || agent.foreign || agent.of || Boolean(agent.keyed_by) !== (signal.key !== undefined)) return [];
      const line = new Line(signal, agent, type);
      return [known.get(line.id) ?? line];
    });
  }

  /** The time on the model's clock, which stops when the model ends. */
  present() {
    const newest = Math.max(...this.lines.map(line => line.series.points.findLast(point => point.value !== undefined)?.time ?? -Infinity));
    if (this.#app.modelStatus?.clock === 'virtual' && Number.isFinite(newest)) return newest;
    return this.#app.endedAt ?? this.#app.now();
  }

  /** Says which span is about to be drawn. @param {number} from @param {number} to @param {boolean} following whether it ends at the present */
  look(from, to, following) {
    const first = this.#view.to === 0;
    this.#view = {from, to, following};
    this.#full &&= !following;
    if (first || this.lines.some(line => line.recorded && line.asked.at === -Infinity)) this.#supply();
    const now = this.present(), virtual = this.#app.modelStatus?.clock === 'virtual';
    for (const line of this.lines) {
      const heard = virtual ? now : Math.min(now, this.#app.knownUntil(line.agent)), {series} = line;
      if (heard < now && line.recorded) line.silentAt = performance.now();
      else if (line.silentAt !== null && performance.now() - line.silentAt > SETTLING) [line.silentAt, line.breaks] = [null, line.breaks + 1];
      if (line.watched && (!line.recorded || (line.silentAt === null && !line.outdated && line.loaded?.current))) line.vouched = heard;
      series.known = Math.max(line.vouched, line.loaded?.to ?? -Infinity);
      series.silent = heard < now || (line.watched && line.silentAt !== null) || (line.recorded && line.trouble !== '' && series.known < to);
    }
  }

  #supply() {
    this.#chooseWatched();
    if (this.#app.connection !== 'live' || this.#view.to === 0) return;
    const waiting = this.lines.filter(line => line.recorded && !line.asked.pending).sort((a, b) => a.asked.at - b.asked.at || 0);
    for (const line of waiting) {
      const need = this.#needOf(line);
      if (need && this.lines.filter(other => other.asked.pending).length < REQUESTS) this.#load(line, need);
    }
  }

  /** @param {Line} line @returns {'all' | 'newest' | ''} */
  #needOf(line) {
    const {from, to, following} = this.#view, {loaded} = line, waited = performance.now() - line.asked.at;
    if (line.trouble && waited < 2000) return '';
    if (!loaded || line.outdated || loaded.step !== this.#step() || from < loaded.from) return 'all';
    const reaches = loaded.current && (line.watched || loaded.to >= from);
    if (!following) return to > loaded.to && waited > 300 && !(reaches && line.watched) ? 'all' : '';
    if (!reaches || performance.now() - loaded.at > REREAD) return 'all';
    return !line.watched && waited > Math.max(this.#options.pause, Math.min(loaded.step / 20, 5000)) ? 'newest' : '';
  }

  /** The time that one point sums up. Steps are round, so that points stay in their places from one answer to the next. */
  #step() {
    const wanted = (this.#view.to - this.#view.from) / this.#options.points;
    return wanted < 1 ? 0 : STEPS.find(step => step >= wanted) ?? 86_400_000;
  }

  /** @param {Line} line @param {'all' | 'newest'} need */
  async #load(line, need) {
    const view = this.#view, step = this.#step(), margin = view.following ? 0 : (view.to - view.from) / 2, before = line.loaded;
    // All since the last sample is read again, since a summary may have grown and a device's samples may come late.
    const sampled = line.series.points.findLast(point => point.value !== undefined && point.quality !== 'held')?.time ?? -Infinity;
    const start = need === 'newest' && before ? Math.max(before.from, Math.min(before.to - 3000, sampled)) : view.from - margin, grid = Math.max(step, 1000);
    const from = Math.floor(Math.min(start, this.#app.now() - 2000) / grid) * grid;
    const to = view.following || view.to + margin > this.#app.now() - 2000 ? undefined : view.to + margin;
    const {breaks} = line, current = to === undefined;
    line.asked = {at: performance.now(), pending: true};
    try {
      const {points: given, until, unreachable} = await readHistory(this.#app.model, line, {from, to, step}, this.#signal);
      const points = unreachable.length > 0 ? line.withKnown(given) : given;
      if (need === 'all') {
        line.setPast(points, until, current);
        [line.loaded, line.mended] = [{from, to: until, step, at: performance.now(), current}, breaks];
        this.#options.onLoad?.();
      } else if (before && !line.watched) {
        line.extend(points);
        line.loaded = {...before, to: until};
      }
      line.trouble = '';
      line.warning = unreachable.length > 0 ? `What only node ${unreachable.join(' or ')} recorded is out of reach, and may be shown as not recorded.` : '';
    } catch (error) {
      if (this.#signal.aborted) return;
      if (!(error instanceof ApiError)) throw error;
      line.trouble = error.message;
    } finally {
      line.asked.pending = false;
    }
    this.#supply();
  }

  /** A fleet's keys come from the history, which costs the node far less than a watch of them all. */
  #chooseWatched() {
    const {from, to, following} = this.#view, short = to > 0 && to - from <= this.#options.exactSpan + 1 && !document.hidden;
    const wanted = this.#full ? [] : this.lines.filter(line =>
      !line.recorded || (short && !line.keyedBy && !line.dated && (following || this.#watched.includes(line))));
    if (wanted.length === this.#watched.length && wanted.every(line => this.#watched.includes(line))) return;
    this.#watch.abort();
    for (const line of this.#watched) line.unwatch();
    this.#watch = new AbortController();
    this.#watched = wanted;
    this.trouble = '';
    if (wanted.length > 0) this.#keepWatching(wanted, AbortSignal.any([this.#signal, this.#watch.signal]));
  }

  /** @param {Line[]} lines @param {AbortSignal} signal */
  async #keepWatching(lines, signal) {
    const byAgent = Map.groupBy(lines, line => line.agent);
    const query = new URLSearchParams([...byAgent.keys()].map(agent => ['agent', agent]));
    for (const key of new Set(lines.flatMap(line => line.key ?? []))) query.append('key', key);
    // Without a history, the node keeps the last minutes of what was watched. That bridges a reload.
    if (lines.some(line => !line.recorded)) query.set('history', 'true');
    while (!signal.aborted) {
      const take = (/** @type {Sample} */ sample) => signal.aborted || this.#take(byAgent.get(sample.agent) ?? [], sample);
      const trouble = await stream(`${modelPath(this.#app.model)}/watch?${query}`, take, signal).then(() => '', error => String(error.message));
      if (signal.aborted) return;
      this.trouble = trouble;
      for (const line of lines) line.unwatch();
      await new Promise(resolve => setTimeout(resolve, 1000));
    }
  }

  /** @param {Line[]} lines those of the sample's agent @param {Sample} sample */
  #take(lines, {attributes, gap}) {
    this.trouble = '';
    for (const line of lines) {
      if (gap) line.miss();
      const key = line.keyedBy ? attributes[line.keyedBy] : undefined;
      if (line.keyedBy && !isKey(key?.value, line.key)) continue;
      if (Object.hasOwn(attributes, line.attribute)) line.take(attributes[line.attribute], this.present());
      else if (key?.quality === 'stale' && Object.keys(attributes).length === 1) line.expire(this.present());
      if (!line.isOver(BUDGET / this.lines.length)) continue;
      if (this.#view.following) line.shed();
      else this.#full = true;
    }
  }
}

/** @param {import('../types.js').Value | undefined} value @param {string | undefined} key as text */
function isKey(value, key) {
  return typeof value === 'number' ? value === Number(key) : value !== undefined && String(value) === key;
}
