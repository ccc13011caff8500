// Draws time diagrams on canvases.

import {formatValue} from '../../format.js';
import {levelAxis, timeTicks} from './scale.js';
import {EXPIRED, GAP, STALE} from './series.js';

/** @import {Column, Series} from './series.js' */
/** @typedef {{text: string, muted: string, grid: string, stale: string, wrong: string, font: string, series: string[]}} Palette */
/**
 * @typedef {object} Frame
 * @property {number} from the time at the left edge
 * @property {number} to
 * @property {number} known the time until which the last values are known to hold
 * @property {Palette} palette
 */
/** @typedef {{series: Series, colour: number}} Stroke */

/** The room for the labels of levels, and at the right edge, in CSS pixels. */
export const LEFT = 64;
export const RIGHT = 12;
const PAD = 9;

/** A cleared canvas with a pixel for each of the screen's, addressed in CSS pixels. */
class Sheet {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Frame} frame
   */
  constructor(canvas, frame) {
    this.frame = frame;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.inner = Math.max(1, this.width - LEFT - RIGHT);
    this.ticks = timeTicks(frame.from, frame.to, this.inner / 110);
    const [width, height] = [Math.round(this.width * devicePixelRatio), Math.round(this.height * devicePixelRatio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.pen.reset();
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = frame.palette.font;
    this.pen.textBaseline = 'middle';
  }

  /** @param {number} time */
  x(time) {
    return LEFT + ((time - this.frame.from) / (this.frame.to - this.frame.from)) * this.inner;
  }

  /**
   * Fills a rectangle, on whole pixels of the screen so that thin ones are sharp.
   * @type {(colour: string, alpha: number, x: number, y: number, width: number, height: number) => void}
   */
  box(colour, alpha, x, y, width, height) {
    const snap = (/** @type {number} */ at) => Math.round(at * devicePixelRatio) / devicePixelRatio;
    Object.assign(this.pen, {fillStyle: colour, globalAlpha: alpha});
    this.pen.fillRect(snap(x), snap(y), Math.max(snap(1), snap(x + width) - snap(x)), snap(height));
    this.pen.globalAlpha = 1;
  }

  /** @type {(text: string, colour: string, align: CanvasTextAlign, x: number, y: number, room?: number) => void} */
  label(text, colour, align, x, y, room) {
    Object.assign(this.pen, {fillStyle: colour, textAlign: align});
    this.pen.fillText(text, x, y, room);
  }

  /**
   * Returns until where a column's last value holds.
   * @param {Series} series
   * @param {Column} column
   */
  end(series, {last}) {
    return this.x(last + 1 < series.length ? series.times[last + 1] : Math.max(series.times[last], this.frame.known));
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Frame} frame
 */
export function drawTimeAxis(canvas, frame) {
  const sheet = new Sheet(canvas, frame);
  for (const {at, label} of sheet.ticks) {
    const x = sheet.x(at);
    sheet.box(frame.palette.muted, 0.6, x, 0, 1, 4);
    if (x + sheet.pen.measureText(label).width / 2 < sheet.width) sheet.label(label, frame.palette.muted, 'center', x, 15);
  }
}

/**
 * Draws lines of one type against one axis.
 * @param {HTMLCanvasElement} canvas
 * @param {Stroke[]} strokes
 * @param {Frame} frame
 */
export function drawLane(canvas, strokes, frame) {
  const sheet = new Sheet(canvas, frame);
  const {pen, height, inner} = sheet;
  const {palette} = frame;
  const thinned = strokes.map(({series}) => series.thin(frame.from, frame.to, inner * devicePixelRatio));
  const axis = axisOf(strokes, thinned, height);
  const y = (/** @type {number} */ level) => height - PAD - axis.share(level) * (height - 2 * PAD);
  for (const {at} of sheet.ticks) sheet.box(palette.grid, 0.6, sheet.x(at), 0, 1, height);
  for (const {at, label} of axis.ticks) {
    sheet.box(palette.grid, 0.6, LEFT, y(at), inner, 1);
    sheet.label(label, palette.muted, 'right', LEFT - 8, y(at), LEFT - 10);
  }
  pen.rect(LEFT, 0, inner, height);
  pen.clip();
  strokes.forEach(({series}, i) => drawDoubts(sheet, series, thinned[i], 1 / Math.sqrt(strokes.length)));
  strokes.forEach(({series, colour}, i) => {
    const row = (height - 6) / strokes.length;
    if (series.numeric) drawLine(sheet, series, thinned[i], y, palette.series[colour]);
    else drawTexts(sheet, series, thinned[i], 3 + i * row, row, palette.series[colour]);
  });
}

/**
 * @param {Stroke[]} strokes
 * @param {Column[][]} thinned
 * @param {number} height
 * @returns {ReturnType<typeof levelAxis>}
 */
function axisOf(strokes, thinned, height) {
  if (strokes[0]?.series.type === 'bool') return {share: level => level, ticks: [{at: 0, label: 'false'}, {at: 1, label: 'true'}]};
  let [least, greatest] = [Infinity, -Infinity];
  for (const column of thinned.flat()) [least, greatest] = [Math.min(least, column.least), Math.max(greatest, column.greatest)];
  return levelAxis(least, greatest, Math.max(3, height / 32));
}

/**
 * Shades what is stale, hatches what is missing, and marks NaN and the infinities at the top.
 * @param {Sheet} sheet
 * @param {Series} series
 * @param {Column[]} columns
 * @param {number} strength
 */
function drawDoubts(sheet, series, columns, strength) {
  const {pen, height, frame} = sheet;
  const [stale, missing] = [new Path2D(), new Path2D()];
  /** @type {(path: Path2D, left: number, right: number) => void} */
  const cover = (path, left, right) => path.rect(left, 0, Math.max(1, right - left), height);
  for (const column of columns) {
    const left = Math.max(0, sheet.x(series.times[column.first]));
    const right = Math.min(sheet.width, sheet.end(series, column));
    const gapNext = column.last + 1 < series.length && series.flags[column.last + 1] & GAP;
    if (gapNext) cover(missing, left, right);
    const until = (/** @type {unknown} */ lasting) => (lasting && !gapNext ? right : left);
    if (column.flags & (STALE | EXPIRED)) cover(stale, left, until(series.flags[column.last] & (STALE | EXPIRED)));
    if (column.odd && series.numeric) sheet.box(frame.palette.wrong, 1, left, 0, until(!Number.isFinite(series.levels[column.last])) - left, 3);
  }
  pen.save();
  Object.assign(pen, {fillStyle: frame.palette.stale, globalAlpha: 0.2 * strength});
  pen.fill(stale);
  pen.clip(missing);
  pen.beginPath();
  for (let x = LEFT - height; x < sheet.width; x += 7) {
    pen.moveTo(x, height);
    pen.lineTo(x + height, 0);
  }
  Object.assign(pen, {strokeStyle: frame.palette.muted, globalAlpha: 0.45});
  pen.stroke();
  pen.restore();
}

/**
 * Joins floats that come at a steady pace. Anything else holds its value until the next, as a step.
 * @param {Sheet} sheet
 * @param {Series} series
 * @param {Column[]} columns
 * @param {(level: number) => number} y
 * @param {string} colour
 */
function drawLine(sheet, series, columns, y, colour) {
  const {pen} = sheet;
  const {times, levels, flags} = series;
  const sparse = columns.length < sheet.inner / 14;
  let joined = false;
  Object.assign(pen, {strokeStyle: colour, fillStyle: colour, lineWidth: 1.5, lineJoin: 'round', lineCap: 'round'});
  const [line, dots] = [new Path2D(), new Path2D()];
  for (const column of columns) {
    const {first, last, least, greatest} = column;
    const x = sheet.x(times[first]);
    for (const level of first === last ? [levels[first]] : [levels[first], least, greatest, levels[last]]) {
      if (!Number.isFinite(level)) continue;
      if (!joined) line.moveTo(x, y(level));
      line.lineTo(x, y(level));
      joined = true;
    }
    const isLast = last + 1 === series.length;
    joined = Number.isFinite(levels[last]) && (isLast || !(flags[last + 1] & GAP));
    if (!joined) continue;
    if (sparse && series.type !== 'bool') dots.roundRect(x - 2, y(levels[last]) - 2, 4, 4, 2);
    const steady = !isLast && last > 0 && times[last + 1] - times[last] < 3 * (times[last] - times[last - 1]);
    if (series.type !== 'float' || !steady || !Number.isFinite(levels[last + 1])) line.lineTo(sheet.end(series, column), y(levels[last]));
  }
  pen.stroke(line);
  pen.fill(dots);
}

/**
 * Draws text or vectors as a band, which is cut wherever the value changes.
 * @param {Sheet} sheet
 * @param {Series} series
 * @param {Column[]} columns
 * @param {number} top
 * @param {number} height
 * @param {string} colour
 */
function drawTexts(sheet, series, columns, top, height, colour) {
  /** @type {{text: string, left: number, right: number}[]} */
  const stretches = [];
  for (const column of columns) {
    const value = series.valueAt(column.last);
    const text = formatValue(value).slice(0, 120);
    const [before, right] = [stretches.at(-1), Math.min(sheet.width, sheet.end(series, column))];
    const even = series.exact.slice(column.first, column.last).every(other => other === value);
    if (before?.text === text && even) before.right = right;
    else stretches.push({text, left: Math.max(LEFT - 2, sheet.x(series.times[column.first])), right});
  }
  const letter = sheet.pen.measureText('0').width;
  for (const {text, left, right} of stretches) {
    sheet.box(colour, 0.16, left, top + 1, right - left, height - 2);
    sheet.box(colour, 1, left, top + 1, 1, height - 2);
    const room = Math.floor((right - left - 12) / letter);
    if (room < Math.min(3, text.length)) continue;
    sheet.label(text.length > room ? `${text.slice(0, room - 1)}…` : text, sheet.frame.palette.text, 'left', left + 7, top + height / 2);
  }
}
