// The samples of one line of a diagram, in bounded memory.

/** @import {Reading, Value} from '../../types.js' */

/** The sample was written as stale. */
export const STALE = 1;
/** Samples are missing before this one. */
export const GAP = 2;
/** The sample was good, and went stale before the next one came. */
export const EXPIRED = 4;

/** @type {Record<string, number>} */
const NOT_FINITE = {NaN: NaN, '+Inf': Infinity, '-Inf': -Infinity};

/**
 * Splits an RFC 3339 time in UTC, which has more digits than one number holds.
 * @param {string} text
 * @returns {[number, number]} milliseconds since 1970 with a fraction, and the nanoseconds of its second
 */
function parseTime(text) {
  const nanos = Number(text.slice(20, -1).padEnd(9, '0'));
  return [Date.parse(`${text.slice(0, 19)}Z`) + nanos / 1e6, nanos];
}

export class Series {
  length = 0;
  times = new Float64Array(0);
  nanos = new Uint32Array(0);
  /** What is drawn: NaN for text and vectors. */
  levels = new Float64Array(0);
  flags = new Uint8Array(0);
  /** The values that a level cannot hold, by index. @type {Value[]} */
  exact = [];
  /** The memory in use, counted in plain samples. */
  cost = 0;
  /** Whether the next sample follows a gap. */
  broken = false;
  /** Whether a new stream may still repeat samples that are here. */
  replaying = false;

  /** @param {string} type the attribute's */
  constructor(type) {
    this.type = type;
  }

  get numeric() {
    return this.type !== 'string' && this.type !== 'floats';
  }

  /** Prepares for a stream that begins with history. There is a gap unless that reaches back to what is here. */
  rejoin() {
    this.replaying = this.broken = this.length > 0;
  }

  /**
   * Adds a sample. Beyond the limit, the oldest quarter goes.
   * @param {Reading} reading
   * @param {number} limit
   */
  add({value, time, quality}, limit) {
    const [at, nanos] = parseTime(time);
    const last = this.length - 1;
    const stale = quality === 'stale';
    if (last >= 0 && at <= this.times[last]) {
      const expired = stale && at === this.times[last] && !(this.flags[last] & STALE);
      if (expired) this.flags[last] |= EXPIRED;
      if (this.replaying) this.broken = false;
      if (expired || this.replaying || at < this.times[last]) return;
    }
    if (this.cost >= limit) this.#move(Math.ceil(this.length / 4), this.length);
    if (this.length === this.times.length) this.#move(0, Math.max(256, Math.ceil(this.length * 1.5)));
    const i = this.length++;
    this.times[i] = at;
    this.nanos[i] = nanos;
    this.levels[i] = !this.numeric ? NaN : typeof value === 'string' ? NOT_FINITE[value] : Number(value);
    this.flags[i] = (stale ? STALE : 0) | (this.broken && i > 0 ? GAP : 0);
    if (!this.numeric || typeof value === 'bigint') this.exact[i] = value;
    this.cost += costOf(this.exact[i]);
    this.broken = this.replaying = false;
  }

  /**
   * Moves the samples from an index on to new arrays. The old ones stay as they are, for snapshots.
   * @param {number} from
   * @param {number} capacity
   */
  #move(from, capacity) {
    /** @type {<T extends Float64Array | Uint32Array | Uint8Array>(to: T, old: T) => T} */
    const fill = (to, old) => (to.set(old.subarray(from, this.length)), to);
    this.times = fill(new Float64Array(capacity), this.times);
    this.nanos = fill(new Uint32Array(capacity), this.nanos);
    this.levels = fill(new Float64Array(capacity), this.levels);
    this.flags = fill(new Uint8Array(capacity), this.flags);
    for (let i = 0; i < from; i++) this.cost -= costOf(this.exact[i]);
    this.exact = this.exact.slice(from);
    this.length -= from;
  }

  /** Returns the samples so far, which later ones never push out. It copies none of them. */
  snapshot() {
    return Object.assign(new Series(this.type), this);
  }

  /**
   * Returns the index of the last sample at or before a time, or -1.
   * @param {number} time
   */
  indexAt(time) {
    let low = 0;
    for (let high = this.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.times[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  /**
   * @param {number} i
   * @returns {Value} as the API gave it
   */
  valueAt(i) {
    const level = this.levels[i];
    if (this.exact[i] !== undefined) return this.exact[i];
    if (this.type === 'bool') return level === 1;
    return Number.isFinite(level) ? level : level > 0 ? '+Inf' : level < 0 ? '-Inf' : 'NaN';
  }

  /**
   * Returns a sample's time with all its digits.
   * @param {number} i
   */
  timeAt(i) {
    const second = new Date(Math.round(this.times[i] - this.nanos[i] / 1e6));
    return `${second.toISOString().slice(0, 19)}.${String(this.nanos[i]).padStart(9, '0')}Z`;
  }

  /**
   * Reduces a span to at most one column for each pixel, with a sample beyond either end.
   * Columns are cut at fixed times, so a moving diagram does not shimmer.
   * @param {number} from
   * @param {number} to
   * @param {number} pixels
   */
  thin(from, to, pixels) {
    const {times, levels, flags} = this;
    const width = (to - from) / pixels;
    const end = Math.min(this.length, this.indexAt(to) + 2);
    /** @type {Column[]} */
    const columns = [];
    for (let i = Math.max(0, this.indexAt(from)); i < end; ) {
      const first = i;
      const edge = (Math.floor(times[i] / width) + 1) * width;
      let [least, greatest, seen, odd] = [Infinity, -Infinity, 0, false];
      do {
        const level = levels[i];
        seen |= flags[i];
        if (!Number.isFinite(level)) odd = true;
        else {
          if (level < least) least = level;
          if (level > greatest) greatest = level;
        }
      } while (++i < end && times[i] < edge && !(flags[i] & GAP));
      columns.push({first, last: i - 1, least, greatest, flags: seen, odd});
    }
    return columns;
  }
}

/**
 * @typedef {object} Column
 * @property {number} first the index of its first sample
 * @property {number} last
 * @property {number} least of its finite levels, and above greatest if it has none
 * @property {number} greatest
 * @property {number} flags those of all its samples
 * @property {boolean} odd whether it has a level that is not finite
 */

/** @param {Value | undefined} exact */
function costOf(exact) {
  if (exact === undefined) return 1;
  return 3 + (typeof exact === 'string' ? exact.length >> 3 : Array.isArray(exact) ? exact.length >> 1 : 0);
}
