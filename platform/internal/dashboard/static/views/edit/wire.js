// The way that a wire takes. It goes around blocks, since one that passed behind them would seem to end there.

/** @import {Rect} from '../../graph/layout.js' */
/** @import {Point} from './places.js' */

/** How far a wire runs from its ends before it must be clear of the blocks between them, and how near it passes those. */
const RUN = 56, MARGIN = 8;

/** A plain curve, as an SVG path. @param {Point} from @param {Point} to */
export function curve(from, to) {
  return `M${from.x} ${from.y}${bend(from, to)}`;
}

/** @param {Point} from @param {Point} to @param {Rect[]} blocks @param {number} lane a small number, by which wires that pass together keep apart */
export function route(from, to, blocks, lane) {
  const back = to.x <= from.x, [left, right] = back ? [to.x, from.x] : [from.x + RUN, to.x - RUN];
  const between = left < right ? blocks.filter(({x, width}) => x < right && x + width > left) : [];
  if (!back && !between.some(({y, height}) => y < Math.max(from.y, to.y) + MARGIN && y + height > Math.min(from.y, to.y) - MARGIN)) return curve(from, to);
  const level = freeLevel(from.y, to.y, between, MARGIN + 4 * (lane % 4));
  if (!back) return `${curve(from, {x: left, y: level})}H${right}${bend({x: right, y: level}, to)}`;
  return `M${from.x} ${from.y}C${from.x + 32} ${from.y} ${from.x + 32} ${level} ${from.x} ${level}H${to.x}C${to.x - 32} ${level} ${to.x - 32} ${to.y} ${to.x} ${to.y}`;
}

/** @param {Point} from @param {Point} to */
function bend(from, to) {
  const reach = Math.max(30, Math.min(120, Math.abs(to.x - from.x) / 2));
  return `C${from.x + reach} ${from.y} ${to.x - reach} ${to.y} ${to.x} ${to.y}`;
}

/** The level with the shortest detour that meets none of some blocks. @param {number} from @param {number} to @param {Rect[]} blocks @param {number} clearance */
function freeLevel(from, to, blocks, clearance) {
  /** @type {number[]} */
  const levels = [];
  let top = -Infinity;
  for (const {y, height} of [...blocks.toSorted((a, b) => a.y - b.y), {y: Infinity, height: 0}]) {
    const margin = Math.min(clearance, (y - top) / 2);
    if (margin >= MARGIN) levels.push(Math.min(Math.max(from, top + margin), y - margin));
    top = Math.max(top, y + height);
  }
  const detour = (/** @type {number} */ level) => Math.abs(level - from) + Math.abs(level - to);
  return levels.reduce((best, level) => detour(level) < detour(best) ? level : best);
}
