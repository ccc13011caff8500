// Writes samples as CSV.

import {blankAt, exactTime, isNumeric} from './series.js';

/** @import {Point, Series} from './series.js' */

// A spreadsheet skips what cannot be seen before it looks for a formula. Text that looks guarded
// already is guarded again, because csv.read takes one apostrophe off. csv.write has the same rules.
const FORMULA = /^'*[\p{C}\p{Z}\p{M}\p{Default_Ignorable_Code_Point}\uFFFD]*[=+\-@＝＋－＠\t\r]/u;
const NUMBER = /^'*[ \n]*[+-](\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/;

/**
 * Quotes text, and puts an apostrophe before what a spreadsheet would run as a formula.
 * @param {string} text
 */
function textCell(text) {
  const inert = FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** @param {Point | undefined} point @param {string} type */
function valueCell(point, type) {
  const value = point?.value;
  if (value === undefined) return '';
  if (Array.isArray(value)) return `[${value.join(' ')}]`;
  return isNumeric(type) ? String(value) : textCell(String(value));
}

/** @type {Record<string, string>} */
const NOTES = {gap: 'not recorded', stale: 'stale', lost: 'failed', mixed: 'partly stale', forced: 'forced', omitted: 'too large'};

/**
 * Returns a span as a table, with a row for its start and for each later time at which a line has a point. Every cell has the
 * value that was then in force, and is empty if there was none or it is not known. A line with summaries also gets their least
 * and greatest. The last column names the lines that are not good.
 * @param {{name: string, series: Series}[]} lines @param {number} from @param {number} to
 */
export function toCSV(lines, from, to) {
  const columns = lines.map(({name, series}) => {
    const points = series.points.flatMap((point, i) => unfold(point, series.points[i + 1])).filter(point => point.time <= to);
    if (series.silent && series.known < to) points.push(blankAt(Math.max(series.known, points.at(-1)?.time ?? from), 'gap'));
    return {name, type: series.type, points, at: -1, summed: points.some(point => point.summary)};
  });
  const header = columns.flatMap(({name, summed}) => summed ? [name, `${name}_min`, `${name}_max`] : name);
  const rows = [`${['time', ...header.map(textCell), 'notes'].join(',')}\r\n`];
  /** @type {{time: number, nanos?: number} | undefined} */
  let now = {time: Math.floor(from)};
  while (now) {
    const {time} = now;
    for (const column of columns) column.at = advance(column.points, column.at, time);
    const cells = columns.flatMap(({type, points, at, summed}) => {
      const summary = points[at]?.time === time ? points[at].summary : undefined;
      return summed ? [valueCell(points[at], type), summary?.low ?? '', summary?.high ?? ''] : valueCell(points[at], type);
    });
    const notes = columns.flatMap(({name, points, at}) => NOTES[points[at]?.quality] ? `${name} ${NOTES[points[at].quality]}` : []);
    rows.push(`${exactTime(now)},${cells.join(',')},${textCell(notes.join('; '))}\r\n`);
    now = undefined;
    for (const {points, at} of columns) {
      // The start of a summary needs no row, and nor does the end of a gap that comes with a sample.
      const [first, second] = [points[at + 1], points[at + 2]], next = second && first.value === undefined && (second.summary || second.time === first.time) ? second : first;
      if (next?.time < (now?.time ?? Infinity)) now = next;
    }
  }
  return new Blob(rows, {type: 'text/csv;charset=utf-8'});
}

/** Returns the index of the point in force at a time. Samples of that very time each get a row. @param {Point[]} points @param {number} at @param {number} time */
function advance(points, at, time) {
  while (points[at + 1]?.time <= time) {
    at++;
    if (points[at].time === time && points[at].value !== undefined) break;
  }
  return at;
}

/**
 * A summary's value is that of its last sample, and until then nothing says which was in force. If single samples take over
 * before that, it has only its least and greatest.
 * @param {Point} point @param {Point | undefined} next @returns {Point[]}
 */
function unfold(point, next) {
  if (!point.summary) return [point];
  const cut = next && next.time < point.summary.until;
  return [blankAt(point.time, 'cleared'), cut ? {...point, time: next.time - 0.001, nanos: undefined, value: undefined} : {...point, time: point.summary.until}];
}
