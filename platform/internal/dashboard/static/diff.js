// Compares and merges texts line by line, and shows differences.

import {h} from './dom.js';

/** @typedef {{from: number, to: number, lines: string[]}} Hunk It replaces the lines from one index up to another. */

/** Beyond so many pairs of lines, all that lies between the first difference and the last counts as one. */
const MOST_PAIRS = 4e6;
const MOST_SHOWN = 5000;

/** Each line keeps its end. @param {string} text */
function linesOf(text) {
  return text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
}

/** @param {string[]} before @param {string[]} after @returns {Hunk[]} */
function compare(before, after) {
  let head = 0, tail = 0;
  const most = Math.min(before.length, after.length);
  while (head < most && before[head] === after[head]) head++;
  while (tail < most - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const a = before.slice(head, before.length - tail), b = after.slice(head, after.length - tail);
  if (a.length * b.length > MOST_PAIRS) return [{from: head, to: head + a.length, lines: b}];
  // How many lines the rests of the two have in common.
  const common = Array.from({length: a.length + 1}, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  }
  /** @type {Hunk[]} */
  const hunks = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) {
      [i, j] = [i + 1, j + 1];
      continue;
    }
    if (hunks.at(-1)?.to !== head + i) hunks.push({from: head + i, to: head + i, lines: []});
    const hunk = hunks[hunks.length - 1];
    if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) hunk.to = head + ++i;
    else hunk.lines.push(b[j++]);
  }
  return hunks;
}

/** Returns a text with the changes of two others, or null if they meet. @param {string} base @param {string} mine @param {string} theirs */
export function merge(base, mine, theirs) {
  const lines = linesOf(base), hunks = [mine, theirs].flatMap(text => compare(lines, linesOf(text))).sort((a, b) => a.from - b.from || a.to - b.to);
  let result = '', at = 0;
  for (const [i, hunk] of hunks.entries()) {
    if (JSON.stringify(hunk) === JSON.stringify(hunks[i - 1])) continue;
    if (i > 0 && (hunk.from < at || hunk.from === hunks[i - 1].from)) return null;
    result += lines.slice(at, hunk.from).join('') + hunk.lines.join('');
    at = hunk.to;
  }
  return result + lines.slice(at).join('');
}

/** Shows all of a text, with what it has in place of an earlier one. @param {string} before @param {string} after */
export function showChanged(before, after) {
  const [old, lines] = [before, after].map(text => text.split(/\r\n?|\n/)), hunks = compare(old, lines);
  /** @type {(from: number, to: number | undefined, sign: string) => string[]} */
  const signed = (from, to, sign) => old.slice(from, to).map(line => sign + line);
  return showDiff([
    ...hunks.flatMap(({from, to, lines}, i) => [...signed(hunks[i - 1]?.to ?? 0, from, ' '), ...signed(from, to, '-'), ...lines.map(line => `+${line}`)]),
    ...signed(hunks.at(-1)?.to ?? 0, undefined, ' '),
  ]);
}

/** Shows the lines of a unified diff. @param {string[]} lines */
export function showDiff(lines) {
  const isHeading = (/** @type {number} */ i) => lines[i]?.startsWith('--- ') && lines[i + 1]?.startsWith('+++ ') && lines[i + 2]?.startsWith('@@');
  return h('div', {class: 'diff mono', tabindex: 0, role: 'group', 'aria-label': 'Differences'}, lines.slice(0, MOST_SHOWN).map((line, i) => {
    if (isHeading(i) || isHeading(i - 1)) return h('div', {class: 'diff-file'}, line);
    return line[0] === '+' ? h('ins', null, line) : line[0] === '-' ? h('del', null, line) : h('div', {class: line[0] === ' ' ? null : 'muted'}, line);
  }), lines.length > MOST_SHOWN && h('div', {class: 'muted'}, `… and ${lines.length - MOST_SHOWN} more lines`));
}
