// The ticks of a diagram's axes.

import {formatTime} from '../../format.js';

/** @typedef {{at: number, label: string}} Tick */

/**
 * Returns the least of 1, 2 and 5 times a power of ten that is at least the given step.
 * @param {number} step
 */
function roundStep(step) {
  const power = 10 ** Math.floor(Math.log10(step));
  return power * ([1, 2, 5].find(factor => factor * power >= step) ?? 10);
}

/**
 * Fits an axis around some levels. It works with halves, as the whole range may overflow.
 * @param {number} least
 * @param {number} greatest
 * @param {number} count about how many ticks there is room for
 * @returns {{share: (level: number) => number, ticks: Tick[]}} share is 0 at the bottom and 1 at the top
 */
export function levelAxis(least, greatest, count) {
  if (least > greatest) return {share: () => 0.5, ticks: []};
  const middle = least / 2 + greatest / 2;
  let half = greatest / 2 - least / 2;
  if (half <= Math.abs(middle) * 1e-13 || half < 1e-300) half = Math.abs(middle) > 1e-290 ? Math.abs(middle) / 10 : 1;
  const step = roundStep((half / count) * 2);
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

const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].map(seconds => seconds * 1000);

/**
 * @param {number} from
 * @param {number} to
 * @param {number} count about how many ticks there is room for
 * @returns {Tick[]}
 */
export function timeTicks(from, to, count) {
  const wanted = Math.max(1, (to - from) / Math.max(1, count));
  const step = wanted <= 500 ? roundStep(wanted) : (CLOCK_STEPS.find(s => s >= wanted) ?? 3600e3);
  const digits = Math.max(0, 3 - Math.floor(Math.log10(step)));
  const ticks = [];
  for (let at = Math.ceil(from / step) * step; at <= to; at += step) ticks.push({at, label: formatTime(at, digits)});
  return ticks;
}
