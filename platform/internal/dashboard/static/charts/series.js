// The points of one line of a diagram. Each holds until the next, as a value does in the platform.

/** @import {Value} from '../types.js' */

/**
 * A sample, a summary of several, or the beginning of a time without a value.
 * @typedef {object} Point
 * @property {number} time in milliseconds, with a fraction
 * @property {string} quality as in the history, where 'gap' says that nothing is known from here on
 * @property {Value} [value] of a summary, the last
 * @property {number} level what is drawn: NaN for text, vectors and no value
 * @property {number} [nanos] those of the time's second, which a number cannot hold
 * @property {{low: number, high: number, until: number}} [summary] its samples lie between the time and until
 */
/**
 * The points that share a pixel.
 * @typedef {object} Column
 * @property {number} first the index of its first point
 * @property {number} last
 * @property {number} least of its finite levels, and above greatest if it has none
 * @property {number} greatest
 * @property {Set<string> | null} doubts the kinds of {@link doubtOf} among its points
 */

/** @type {Record<string, number>} */
const NOT_FINITE = {NaN: NaN, '+Inf': Infinity, '-Inf': -Infinity};
/** @type {Record<string, string>} */
const DOUBTS = {gap: 'gap', omitted: 'gap', stale: 'stale', lost: 'stale', mixed: 'stale', forced: 'forced'};

/** @param {string} type an attribute's */
export function isNumeric(type) {
  return type !== 'string' && type !== 'floats';
}

/** @param {string} type @param {Value | undefined} value */
export function levelOf(type, value) {
  if (value === undefined || !isNumeric(type)) return NaN;
  return typeof value === 'string' ? NOT_FINITE[value] : Number(value);
}

/** Reads an RFC 3339 time in UTC. @param {string} text */
export function parseTime(text) {
  const nanos = Number(text.slice(20, -1).padEnd(9, '0'));
  return {time: Date.parse(`${text.slice(0, 19)}Z`) + nanos / 1e6, nanos};
}

/** Writes a point's time with all its digits. @param {{time: number, nanos?: number}} point */
export function exactTime({time, nanos}) {
  nanos ??= (Math.round((time % 1000) * 1000) % 1e6) * 1000; // a number holds microseconds
  return `${new Date(Math.round(time - nanos / 1e6)).toISOString().slice(0, 19)}.${String(nanos).padStart(9, '0')}Z`;
}

/** @param {string} type @param {{time: string, value?: Value, quality: string, forced?: boolean}} reading @returns {Point} */
export function pointOf(type, {time, value, quality, forced}) {
  const at = parseTime(time);
  return {time: at.time, quality: forced && quality === 'good' ? 'forced' : quality, value, level: levelOf(type, value), nanos: at.nanos};
}

/** @param {number} time @param {'gap' | 'cleared'} quality @returns {Point} */
export function blankAt(time, quality) {
  return {time, quality, value: undefined, level: NaN, nanos: undefined};
}

/** Why a point is marked: 'gap', 'stale', 'forced', 'odd' for a number that is not finite, or ''. @param {Point} point @param {string} type */
export function doubtOf({quality, value, level}, type) {
  if (value !== undefined && !Number.isFinite(level) && isNumeric(type)) return 'odd';
  return DOUBTS[quality] ?? '';
}

export class Series {
  /** In the order of time. @type {Point[]} */
  points = [];
  /** The time until which the last point is known to hold. */
  known = -Infinity;
  /** Whether the time after that is unknown for want of an answer, and not just still on its way. */
  silent = false;
  /** It rises whenever the points change. */
  version = 0;

  /** @param {string} type the attribute's */
  constructor(type) {
    this.type = type;
  }

  /** @param {Point[]} points */
  set(points) {
    this.points = points;
    this.version++;
  }

  /** A device's own time may put a sample before others. @param {Point} point */
  add(point) {
    if (point.time >= (this.points.at(-1)?.time ?? -Infinity)) this.points.push(point);
    else this.points.splice(this.indexAt(point.time) + 1, 0, point);
    this.version++;
  }

  /** Returns the index of the last point at or before a time, or -1. @param {number} time */
  indexAt(time) {
    let low = 0;
    for (let high = this.points.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (this.points[middle].time <= time) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  /** Returns until when a point holds. @param {number} i */
  endOf(i) {
    return this.points[i + 1]?.time ?? Math.max(this.points[i].summary?.until ?? this.points[i].time, this.known);
  }

  /** Returns the point that was in force at a time, if that is known. @param {number} time */
  at(time) {
    const i = this.indexAt(time), point = this.points[i];
    // A sample that a gap follows at once is there for its own instant.
    if (point?.quality === 'gap' && time - this.points[i - 1]?.time < 0.01) return this.points[i - 1];
    return point && (time <= this.endOf(i) || !this.silent) ? point : undefined;
  }

  /**
   * Reduces a span to about one column for each pixel, beginning with the point that is in force at its start.
   * Columns are cut at fixed times, so a moving diagram does not shimmer.
   * @param {number} from @param {number} to @param {number} pixels
   */
  thin(from, to, pixels) {
    const {points} = this, width = (to - from) / pixels, end = this.indexAt(to) + 1;
    /** @type {Column[]} */
    const columns = [];
    for (let i = Math.max(0, this.indexAt(from)); i < end;) {
      /** @type {Column} */
      const column = {first: i, last: i, least: Infinity, greatest: -Infinity, doubts: null};
      const edge = (Math.floor(points[i].time / width) + 1) * width;
      do {
        const point = points[i], {level, summary} = point, doubt = doubtOf(point, this.type);
        if (doubt && (doubt !== 'gap' || this.endOf(i) > point.time + 0.01)) (column.doubts ??= new Set()).add(doubt);
        if (Number.isFinite(level)) [column.least, column.greatest] = [Math.min(column.least, level), Math.max(column.greatest, level)];
        if (summary && Number.isFinite(summary.low)) column.least = Math.min(column.least, summary.low);
        if (summary && Number.isFinite(summary.high)) column.greatest = Math.max(column.greatest, summary.high);
        column.last = i++;
      } while (i < end && points[i].time < edge);
      columns.push(column);
    }
    return columns;
  }
}
