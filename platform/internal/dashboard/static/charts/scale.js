// The ticks of a diagram's axes.

import {formatDay, formatMoment, formatTime} from '../format.js';

/** @typedef {{at: number, label: string}} Tick */
/**
 * How times are written. Count is about how many ticks there is room for, and span the length that is on screen.
 * @typedef {{ticks: (from: number, to: number, count: number) => Tick[], label: (time: number, span: number) => string}} TimeScale
 */

/** Differences below these, relative to a float's size and absolute, are taken for rounding noise. */
const [NOISE, NOISE_AT_ZERO] = [1e-6, 1e-12];

/**
 * Returns the least of 1, 2 and 5 times a power of ten that is at least the given step.
 * @param {number} step
 */
function roundStep(step) {
  const power = 10 ** Math.floor(Math.log10(step));
  return power * ([1, 2, 5].find(factor => factor * power >= step) ?? 10);
}

/**
 * Fits an axis around some levels, so that a settled signal is a flat line. It works with halves, as the whole range may overflow.
 * @param {number} least
 * @param {number} greatest
 * @param {number} count about how many ticks there is room for
 * @param {boolean} [whole] whether the levels are ints, which have no noise
 * @returns {{share: (level: number) => number, ticks: Tick[]}} share is 0 at the bottom and 1 at the top
 */
export function levelAxis(least, greatest, count, whole = false) {
  if (least > greatest) return {share: () => 0.5, ticks: []};
  const middle = least / 2 + greatest / 2;
  let half = greatest / 2 - least / 2;
  if (half <= Math.max(Math.abs(middle) * (whole ? 1e-13 : NOISE), NOISE_AT_ZERO)) half = Math.abs(middle) > 1e3 * NOISE_AT_ZERO ? Math.abs(middle) / 10 : 1;
  const step = Math.max(roundStep((half / count) * 2), whole ? 1 : 0);
  const size = Math.min(Math.abs(middle) + half, Number.MAX_VALUE);
  const [high, low] = [Math.floor(Math.log10(size)), Math.floor(Math.log10(step))];
  /** @type {Tick[]} */
  const ticks = [];
  for (let i = Math.ceil(middle / step - half / step); i <= middle / step + half / step; i++) {
    const at = i * step || 0;
    const plain = high < 7 && low > -6;
    ticks.push({at, label: plain ? at.toFixed(Math.max(0, -low)) : at ? at.toExponential(Math.max(0, high - low)).replace('+', '') : '0'});
  }
  return {share: level => 0.5 + (level / 2 - middle / 2) / half, ticks};
}

const [MINUTE, DAY] = [60e3, 86400e3];
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200].map(seconds => seconds * 1000);

/** The time between two ticks. @param {number} length @param {number} count */
function tickStep(length, count) {
  const wanted = Math.max(1, length / Math.max(1, count));
  return wanted <= 500 ? roundStep(wanted) : STEPS.find(step => step >= wanted) ?? roundStep(Math.max(1, wanted / DAY)) * DAY;
}

/** @param {number} step */
function decimalsFor(step) {
  return Math.max(0, 3 - Math.floor(Math.log10(step)));
}

/** Local time, with the date at midnight. @type {TimeScale} */
export const clockScale = {
  ticks(from, to, count) {
    const step = tickStep(to - from, count), offset = (/** @type {number} */ time) => new Date(time).getTimezoneOffset() * MINUTE;
    /** @type {Tick[]} */
    const ticks = [];
    for (let at = Math.ceil((from - offset(from)) / step) * step + offset(from); at <= to; at += step) {
      // Long steps stay on the same hours of the day when the clocks change.
      const tick = step > 60 * MINUTE ? at + offset(at) - offset(from) : at, time = formatTime(tick, decimalsFor(step));
      if (tick >= from && tick <= to) ticks.push({at: tick, label: step < MINUTE ? time : time === '00:00:00' ? formatDay(tick) : time.slice(0, 5)});
    }
    return ticks;
  },
  label: (time, span) => formatMoment(time, span > 15 * MINUTE ? 0 : 3),
};

/** 2.5 s, or 1:02:03. @param {number} time @param {number} decimals */
function elapsed(time, decimals) {
  if (time < MINUTE) return `${(time / 1000).toFixed(decimals)} s`;
  const clock = new Date(time).toISOString().slice(11, decimals ? 20 + decimals : 19).replace(/^0/, '');
  return time < DAY ? clock : `${Math.floor(time / DAY)} d ${clock}`;
}

/** The time since the start of a run. @type {TimeScale} */
export const elapsedScale = {
  ticks(from, to, count) {
    const step = tickStep(to - from, count), first = Math.ceil(from / step);
    return Array.from({length: Math.floor(to / step) - first + 1}, (_, i) => (first + i) * step).map(at => ({at, label: elapsed(at, decimalsFor(step))}));
  },
  label: (time, span) => elapsed(Math.max(0, time), span > 15 * MINUTE ? 0 : 3),
};
