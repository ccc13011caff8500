// Draws time diagrams on canvases.

import {formatValue} from '../format.js';
import {levelAxis} from './scale.js';
import {doubtOf, isNumeric} from './series.js';

/** @import {Palette} from './palette.js' */
/** @import {Tick} from './scale.js' */
/** @import {Column, Series} from './series.js' */
/**
 * @typedef {object} Frame
 * @property {number} from the time at the left edge
 * @property {number} to
 * @property {Tick[]} ticks
 * @property {Palette} palette
 */
/** @typedef {{series: Series, colour: number}} Stroke */

/** The room for the labels of levels, and at the right edge, in CSS pixels. */
export const LEFT = 64;
export const RIGHT = 12;
const PAD = 9;

/** A cleared canvas with a pixel for each of the screen's, addressed in CSS pixels. */
class Sheet {
  /** @param {HTMLCanvasElement} canvas @param {Frame} frame @param {number} left @param {number} right */
  constructor(canvas, frame, left = LEFT, right = RIGHT) {
    this.frame = frame;
    this.left = left;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.inner = Math.max(1, this.width - left - right);
    const [width, height] = [Math.round(this.width * devicePixelRatio), Math.round(this.height * devicePixelRatio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.pen.reset();
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = frame.palette.font;
    this.pen.textBaseline = 'middle';
  }

  /** A time beyond an edge is put just outside it. @param {number} time */
  x(time) {
    const x = this.left + ((time - this.frame.from) / (this.frame.to - this.frame.from)) * this.inner;
    return Math.max(this.left - 4, Math.min(this.left + this.inner + 4, x));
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

  /** @param {Series} series */
  thin(series) {
    return series.thin(this.frame.from, this.frame.to, this.inner * devicePixelRatio);
  }
}

/** @param {HTMLCanvasElement} canvas @param {Frame} frame */
export function drawTimeAxis(canvas, frame) {
  const sheet = new Sheet(canvas, frame);
  for (const {at, label} of frame.ticks) {
    const x = sheet.x(at);
    sheet.box(frame.palette.muted, 0.6, x, 0, 1, 4);
    if (x + sheet.pen.measureText(label).width / 2 < sheet.width) sheet.label(label, frame.palette.muted, 'center', x, 15);
  }
}

/** Draws lines of one type against one axis. @param {HTMLCanvasElement} canvas @param {Stroke[]} strokes @param {Frame} frame */
export function drawLane(canvas, strokes, frame) {
  const sheet = new Sheet(canvas, frame);
  const {pen, height, inner} = sheet, {palette} = frame;
  const thinned = strokes.map(({series}) => sheet.thin(series));
  const axis = axisOf(strokes.map(({series}) => series.type), thinned.flat(), Math.min(9, Math.max(3, height / 32)));
  const y = (/** @type {number} */ level) => height - PAD - axis.share(level) * (height - 2 * PAD);
  for (const {at} of frame.ticks) sheet.box(palette.grid, 0.6, sheet.x(at), 0, 1, height);
  for (const {at, label} of axis.ticks) {
    sheet.box(palette.grid, 0.6, LEFT, y(at), inner, 1);
    sheet.label(label, palette.muted, 'right', LEFT - 8, y(at), LEFT - 10);
  }
  pen.rect(LEFT, 0, inner, height);
  pen.clip();
  const row = (height - 6) / strokes.length;
  strokes.forEach(({series}, i) => drawDoubts(sheet, series, thinned[i], 1 / strokes.length));
  strokes.forEach(({series, colour}, i) => {
    if (isNumeric(series.type)) drawLine(sheet, series, thinned[i], y, palette.series[colour], series.type !== 'bool');
    else drawTexts(sheet, series, thinned[i], 3 + i * row, row, palette.series[colour]);
  });
}

/** Draws a small trend of numbers or bools, without axes. @param {HTMLCanvasElement} canvas @param {Series} series @param {Frame} frame */
export function drawSpark(canvas, series, frame) {
  const sheet = new Sheet(canvas, frame, 0, 2), columns = sheet.thin(series);
  const {share} = axisOf([series.type], columns, 1);
  drawDoubts(sheet, series, columns, 0.45);
  drawLine(sheet, series, columns, level => sheet.height - 3 - share(level) * (sheet.height - 6), frame.palette.muted, false);
}

/** @param {string[]} types @param {Column[]} columns @param {number} ticks @returns {ReturnType<typeof levelAxis>} */
function axisOf(types, columns, ticks) {
  if (types[0] === 'bool') return {share: level => level, ticks: [{at: 0, label: 'false'}, {at: 1, label: 'true'}]};
  let [least, greatest] = [Infinity, -Infinity];
  for (const column of columns) [least, greatest] = [Math.min(least, column.least), Math.max(greatest, column.greatest)];
  return levelAxis(least, greatest, ticks, types.every(type => type === 'int'));
}

/**
 * Shades what is stale or forced, hatches what is not known, and marks NaN and the infinities at the top.
 * @param {Sheet} sheet @param {Series} series @param {Column[]} columns @param {number} strength
 */
function drawDoubts(sheet, series, columns, strength) {
  const {pen, height, frame: {palette, to}} = sheet;
  /** @type {Record<string, Path2D>} */
  const areas = {stale: new Path2D(), forced: new Path2D(), gap: new Path2D(), odd: new Path2D()};
  /** @type {(doubt: string, left: number, right: number) => void} */
  const cover = (doubt, left, right) => areas[doubt].rect(left, 0, Math.max(1, right - left), doubt === 'odd' ? 3 : height);
  const final = series.points.length - 1;
  for (const {first, last, doubts} of columns) {
    const left = sheet.x(series.points[first].time), lasting = doubtOf(series.points[last], series.type);
    const right = lasting === 'gap' && last === final ? sheet.x(to) : sheet.x(series.endOf(last));
    for (const doubt of doubts ?? []) cover(doubt, left, left);
    if (lasting && right > left) cover(lasting, left, right);
  }
  const unknownFrom = final < 0 ? -Infinity : series.endOf(final);
  if (series.silent && unknownFrom < to) cover('gap', sheet.x(unknownFrom), sheet.x(to));
  pen.save();
  for (const [doubt, fillStyle, globalAlpha] of [['stale', palette.stale, 0.2 * strength], ['forced', palette.forced, 0.18 * strength], ['odd', palette.wrong, 1]]) {
    Object.assign(pen, {fillStyle, globalAlpha});
    pen.fill(areas[doubt]);
  }
  pen.clip(areas.gap);
  pen.beginPath();
  for (let x = sheet.left - height; x < sheet.width; x += 7) {
    pen.moveTo(x, height);
    pen.lineTo(x + height, 0);
  }
  Object.assign(pen, {strokeStyle: palette.muted, globalAlpha: 0.35 * strength});
  pen.stroke();
  pen.restore();
}

/**
 * Draws each value as a step that lasts until the next, which is what its readers saw. A summary is a band, since nothing
 * is known of the way that its samples took.
 * @param {Sheet} sheet @param {Series} series @param {Column[]} columns @param {(level: number) => number} y
 * @param {string} colour @param {boolean} dotted whether samples that are far apart get a dot
 */
function drawLine(sheet, series, columns, y, colour, dotted) {
  const {pen} = sheet, {points} = series;
  const [line, dots] = [new Path2D(), new Path2D()];
  let joined = false;
  for (const {first, last, least, greatest} of columns) {
    const {level, summary, quality} = points[last], right = sheet.x(series.endOf(last));
    let x = sheet.x(points[first].time);
    joined &&= Number.isFinite(points[first].level);
    const banded = summary ? Math.min(right, sheet.x(summary.until)) : x;
    if (banded - x > 3 && least <= greatest) {
      sheet.box(colour, 0.3, x, y(greatest), banded - x, Math.max(1, y(least) - y(greatest)));
      [x, joined] = [banded, false];
    } else if (least <= greatest) {
      if (!joined) line.moveTo(x, y(least));
      line.lineTo(x, y(least));
      line.lineTo(x + 0.01, y(greatest)); // which also gives a lone sample a dot
      joined = true;
    }
    if (Number.isFinite(level)) {
      if (!joined) line.moveTo(x, y(level));
      line.lineTo(x, y(level));
      line.lineTo(right, y(level));
    }
    joined = Number.isFinite(level);
    if (dotted && right - x >= 14 && joined && !summary && quality !== 'held') dots.roundRect(x - 2, y(level) - 2, 4, 4, 2);
  }
  Object.assign(pen, {strokeStyle: colour, fillStyle: colour, lineWidth: 1.5, lineJoin: 'round', lineCap: 'round'});
  pen.stroke(line);
  pen.fill(dots);
}

/**
 * Draws text or vectors as a band, which is cut wherever the value changes.
 * @param {Sheet} sheet @param {Series} series @param {Column[]} columns @param {number} top @param {number} height @param {string} colour
 */
function drawTexts(sheet, series, columns, top, height, colour) {
  /** @type {{text: string, left: number, right: number}[]} */
  const stretches = [];
  for (const {first, last} of columns) {
    const {value} = series.points[last];
    if (value === undefined) continue;
    const text = formatValue(value).slice(0, 120), before = stretches.at(-1);
    const [left, right] = [sheet.x(series.points[first].time), sheet.x(series.endOf(last))];
    const even = series.points.slice(first, last).every(other => other.value === value || other.quality === 'cleared');
    if (before?.text === text && even && before.right >= left - 1) before.right = right;
    else stretches.push({text, left, right});
  }
  const letter = sheet.pen.measureText('0').width;
  for (const {text, left, right} of stretches) {
    sheet.box(colour, 0.16, left, top + 1, right - left, height - 2);
    sheet.box(colour, 1, left, top + 1, 1, height - 2);
    const room = Math.floor((right - left - 12) / letter);
    if (room < Math.min(3, text.length)) continue;
    sheet.label(text.length > room ? `${text.slice(0, room - 1)}…` : text, sheet.frame.palette.text, 'left', left + 9, top + height / 2);
  }
}
