// One signal of a running model, put together from its history and from the samples that a watch brings.

import {blankAt, pointOf, Series} from './series.js';

/** @import {Agent, Reading, Signal} from '../types.js' */
/** @import {Point} from './series.js' */

/** How many earlier spans of a watch are kept. */
const MAX_SPANS = 30;
/** For how many milliseconds without a sample the history is asked whether the node stood still. */
const PAUSE = 2000;

/** A text that is the same for the same signal. @param {Signal} signal */
function signalId({agent, attribute, key}) {
  return JSON.stringify([agent, attribute, key]);
}

export class Line {
  /**
   * What was last read from the history: its span and step, when that was, and whether it reached the node's present.
   * @type {{from: number, to: number, step: number, at: number, current: boolean} | null}
   */
  loaded = null;
  /** When the history was last asked, and whether an answer is awaited. */
  asked = {at: -Infinity, pending: false};
  /** How often the watch has begun or has missed something, and how many of those times the history has made up for. */
  breaks = 0;
  mended = 0;
  /** The time until which the watch has vouched for the last point. */
  vouched = -Infinity;
  /** When its agent was last out of reach, unless the history has been asked about that since. @type {number | null} */
  silentAt = null;
  /** Why the history could not be read, and what it lacks. Both may be ''. */
  trouble = '';
  warning = '';
  /** Whether a watch is bringing its samples. */
  watched = false;
  /** Whether its samples have their own times. Those may come late, and only the history puts them in their place. */
  dated = false;
  /**
   * The spans in which it has every sample from the watch, which beats the history's summaries. The last ends at Infinity while it grows.
   * @type {{from: number, to: number}[]}
   */
  #exact = [];
  /** The latest sample that the watch has brought. @type {Point | null} */
  #latest = null;
  /** The time between that and the one before. */
  #interval = 0;
  /** Whether samples may be missing before the next. */
  #broken = true;
  /** Whether a new watch may still repeat samples that are here. */
  #repeating = false;
  /** What its samples take of memory, counted in plain ones. */
  #cost = 0;

  /** @param {Signal} signal @param {Agent} agent @param {string} type */
  constructor({attribute, key}, agent, type) {
    this.agent = agent.name;
    this.attribute = attribute;
    this.key = key;
    this.type = type;
    /** The attribute that holds the key, or ''. */
    this.keyedBy = agent.keyed_by ?? '';
    this.recorded = Boolean(agent.recorded);
    this.name = `${agent.name}.${attribute}`;
    this.id = signalId(this) + JSON.stringify([type, this.keyedBy, this.recorded]);
    this.series = new Series(type);
    if (!this.recorded) this.series.add(blankAt(-Infinity, 'gap'));
  }

  /** Whether the history must be read again. */
  get outdated() {
    return this.mended < this.breaks;
  }

  /**
   * Returns what the history has of a span, with the watch's samples in place of its summaries.
   * @param {Point[]} points @param {number} until the time that they reach @param {boolean} current whether nothing later is missing
   */
  withPast(points, until, current) {
    const series = new Series(this.type), last = this.#exact.at(-1);
    if (!current && last && until < last.to) points = [...points, blankAt(until, 'gap')];
    series.set(this.#exact.reduce((merged, span) => overlay(merged, span, this.#samplesIn(span)), points));
    series.known = until;
    return series;
  }

  /** Fills the gaps in an answer that lacks a node's part with what the line has got earlier. @param {Point[]} points */
  withKnown(points) {
    const {series} = this;
    return points.flatMap((point, i) => {
      const next = points[i + 1]?.time ?? Infinity, end = Math.min(next, series.known);
      if (point.quality !== 'gap' || end <= point.time) return point;
      const at = series.indexAt(point.time), inForce = series.points[at];
      const first = inForce ? heldAt(inForce, point.time) : point;
      return [first, ...series.points.slice(at + 1).filter(other => other.time < end), ...end < next ? [blankAt(end, 'gap')] : []];
    });
  }

  /** Takes all that the history has of a span. @param {Point[]} points @param {number} until @param {boolean} current */
  setPast(points, until, current) {
    this.series.set(this.withPast(points, until, current).points);
    this.vouched = -Infinity;
  }

  /** Takes the newest of the history, in place of all from its first point on. @param {Point[]} points */
  extend(points) {
    const before = points[0].time - 0.001;
    this.#exact = this.#exact.filter(span => span.from <= before).map(({from, to}) => ({from, to: Math.min(to, before)}));
    this.series.set(this.series.points.filter(point => point.time < points[0].time).concat(points.slice(points[1]?.time === points[0].time ? 1 : 0)));
  }

  /** @param {{from: number, to: number}} span */
  #samplesIn({from, to}) {
    return this.series.points.filter(point => point.time >= from && point.time <= to);
  }

  #endExact() {
    const span = this.#exact.at(-1);
    if (span?.to === Infinity) span.to = this.#latest?.time ?? span.from;
  }

  /** Notes that its watch has ended. What it knew until then stays. */
  unwatch() {
    if (this.watched && !this.recorded) this.series.add(blankAt(Math.max(this.series.known, this.series.points.at(-1)?.time ?? 0), 'gap'));
    this.#endExact();
    this.watched = false;
    this.#broken = this.#repeating = true;
  }

  /** Notes that the watch has missed samples, or may have. */
  miss() {
    this.#broken = true;
  }

  /** Notes that its agent has failed, so that the last value is stale. @param {number} now */
  expire(now) {
    const last = this.series.points.at(-1);
    if (last?.value !== undefined && last.quality !== 'stale') this.series.add({...last, time: Math.max(now, last.time), nanos: undefined, quality: 'stale'});
  }

  /** Takes a sample from the watch. @param {Reading} reading @param {number} now */
  take(reading, now) {
    const point = pointOf(this.type, reading), latest = this.#latest;
    const repeated = latest !== null && point.time === latest.time && point.nanos === latest.nanos && String(point.value) === String(latest.value);
    this.dated ||= reading.arrived !== undefined;
    this.watched = true;
    if (this.recorded) this.#takeRecorded(point, repeated);
    else if (repeated) this.#repeat(point, now);
    else if (this.#repeating && latest && point.time < latest.time) this.#broken = false;
    else this.#takeAlone(point);
  }

  /** The history knows better what came before the first sample, and what a repeated one means. @param {Point} point @param {boolean} repeated */
  #takeRecorded(point, repeated) {
    const follows = !this.#broken && !repeated && !this.dated;
    const interval = follows && this.#latest ? point.time - this.#latest.time : 0;
    if (interval > Math.max(PAUSE, 1.5 * this.#interval)) this.breaks++;
    this.#interval = interval;
    if (!follows) this.#endExact();
    [this.#latest, this.#broken] = [point, false];
    if (!follows) return void this.breaks++;
    if (this.#exact.at(-1)?.to !== Infinity) {
      this.#exact = [...this.#exact.filter(span => span.to < point.time).slice(-MAX_SPANS), {from: point.time, to: Infinity}];
      this.series.set(this.series.points.filter(other => other.time < point.time));
    }
    this.#add(point);
  }

  /** A value that is repeated with its old time has held ever since, but may have changed its quality. @param {Point} point @param {number} now */
  #repeat(point, now) {
    const {series} = this;
    if (series.points.at(-1)?.quality === 'gap') series.set(series.points.slice(0, -1));
    const last = series.points.at(-1);
    if (last && last.quality !== point.quality) series.add({...point, time: Math.max(now, last.time), nanos: undefined});
    this.#broken = this.#repeating = false;
  }

  /** @param {Point} point */
  #takeAlone(point) {
    const {series} = this;
    // What the page has dated by its own clock gives way to a sample.
    const madeUp = (/** @type {Point | undefined} */ last) => last && last.nanos === undefined && (last.time > point.time || (last.quality === 'gap' && !this.#broken));
    while (madeUp(series.points.at(-1))) series.points.pop();
    const last = series.points.at(-1);
    if (this.#broken && last && last.quality !== 'gap' && last.time <= point.time) series.add(blankAt(last.time, 'gap'));
    this.#broken = this.#repeating = false;
    this.#latest = point;
    this.#add(point);
  }

  /** @param {Point} point */
  #add(point) {
    this.series.add(point);
    this.#cost += costOf(point);
  }

  /** Whether its samples take more than a limit. @param {number} limit */
  isOver(limit) {
    return this.#cost > limit;
  }

  /** Drops the oldest quarter of its samples. */
  shed() {
    const samples = this.recorded ? this.#exact.flatMap(span => this.#samplesIn(span)) : this.series.points, kept = samples.slice(Math.ceil(samples.length / 4));
    this.#cost = kept.reduce((sum, point) => sum + costOf(point), 0);
    if (!this.recorded) return this.series.set([blankAt(-Infinity, 'gap'), ...kept]);
    const first = kept[0]?.time ?? Infinity;
    this.#exact = this.#exact.filter(span => span.to >= first && first < Infinity).map(({from, to}) => ({from: Math.max(from, first), to}));
    this.breaks++; // the history's points will take their place
  }
}

/** Puts samples in place of the points of a span. What was in force at its end goes on from there. @param {Point[]} points @param {{from: number, to: number}} span @param {Point[]} samples */
function overlay(points, {from, to}, samples) {
  const earlier = points.filter(point => point.time < from);
  samples = withGaps(samples, points);
  if (to === Infinity) return earlier.concat(samples);
  const time = to + 0.001, inForce = points.findLast(point => point.time <= time) ?? blankAt(time, 'gap');
  return earlier.concat(samples, heldAt(inForce, time), points.filter(point => point.time > time));
}

/** Returns a point as it is still in force at a time. @param {Point} point @param {number} time @returns {Point} */
function heldAt(point, time) {
  return time === point.time ? point : {...point, time, nanos: undefined, summary: point.summary && point.summary.until > time ? point.summary : undefined};
}

/**
 * Adds the history's gaps where the watch has brought nothing either, as when the node stood still.
 * @param {Point[]} watched which may have such gaps already @param {Point[]} past
 */
function withGaps(watched, past) {
  const gaps = past.flatMap((point, i) => point.quality === 'gap' && past[i + 1] ? [{from: point.time, to: past[i + 1].time}] : []);
  const samples = watched.filter(point => point.nanos !== undefined);
  return gaps.length === 0 ? samples : samples.flatMap((sample, i) => {
    const next = samples[i + 1]?.time ?? Infinity;
    const within = next - sample.time < PAUSE ? [] : gaps.map(gap => ({from: Math.max(gap.from, sample.time + 0.001), to: Math.min(gap.to, next)}));
    return [sample, ...within.filter(({from, to}) => to - from > PAUSE / 2).flatMap(({from, to}) =>
      [blankAt(from, 'gap'), ...to < next ? [heldAt(sample, to)] : []])];
  });
}

/** @param {Point} point */
function costOf({value}) {
  return 1 + (typeof value === 'string' ? value.length >> 6 : Array.isArray(value) ? value.length >> 3 : 0);
}
