// The smallest changes of a text that change its XML. They follow its indentation, quotes and line ends.

import {SourceError, decode} from './xml.js';

/** @import {SourceFile, Tag} from './xml.js' */
/** @typedef {{path: string, from: number, to: number, text: string}} Splice */
/** @typedef {{kind: string, attributes: Record<string, string>, text?: string}} Markup A new element. Its empty attributes are left out. */

/** @type {Record<string, string>} */
const ESCAPES = {'&': '&amp;', '<': '&lt;', '"': '&quot;', "'": '&apos;', ']]>': ']]&gt;'};

/** Splices at one place go in in their order. One within another is dropped. @param {string} text @param {Splice[]} splices */
export function applySplices(text, splices) {
  let result = '', at = 0;
  for (const splice of splices.toSorted((a, b) => a.from - b.from || Math.sign(a.to - a.from) - Math.sign(b.to - b.from) || b.to - a.to)) {
    if (splice.from < at && splice.to <= at) continue;
    result += text.slice(at, Math.max(at, splice.from)) + splice.text;
    at = splice.to;
  }
  return result + text.slice(at);
}

/** The part of a text that another has in another way. @param {string} before @param {string} after */
export function difference(before, after) {
  const most = Math.min(before.length, after.length), isSecondHalf = (/** @type {string} */ unit = '') => /[\udc00-\udfff]/.test(unit);
  let head = 0, tail = 0;
  while (head < most && before[head] === after[head]) head++;
  if (isSecondHalf(after[head])) head--;
  while (tail < most - head && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  if (tail > 0 && isSecondHalf(after[after.length - tail])) tail--;
  return {from: head, to: before.length - tail, text: after.slice(head, after.length - tail)};
}

/** The line end that new lines get. @param {string} text */
export function newlineOf(text) {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

/** Sets an XML attribute, or with '' removes it. @param {Tag} tag @param {string} name @param {string} value @returns {Splice[]} */
export function setAttribute(tag, name, value) {
  const {file} = tag, old = tag.attribute(name);
  if (old && value === '') return [splice(file, old.start, old.to + 1, '')];
  if (old) return old.value === value ? [] : [splice(file, old.from, old.to, escape(file, value, file.text[old.to]))];
  return value === '' ? [] : [splice(file, tag.attributesEnd, tag.attributesEnd, attributeText(tag, name, value))];
}

/** An element's text for a form, without the indentation of its lines. @param {Tag} tag */
export function plainText(tag) {
  return tag.text.replaceAll(`\n${textIndent(tag)}`, '\n');
}

/** Sets what plainText gives. @param {Tag} tag @param {string} value */
export function setPlainText(tag, value) {
  const indent = tag.text.includes('\n') ? textIndent(tag) : (indentOf(tag) ?? '') + indentStep(tag.file);
  return setText(tag, value.trim().replace(/\n(?=[^\n])/g, `\n${indent}`));
}

/** Sets an element's text. The white space, comments and CDATA around it stay. @param {Tag} tag @param {string} value @returns {Splice[]} */
export function setText(tag, value) {
  const {file, pieces: [piece, ...others]} = tag;
  if (value === tag.text) return [];
  if (others.length > 0) throw new SourceError('This text is in several pieces, so edit it in the file.', file, tag.start);
  if (tag.selfClosing) return [splice(file, tag.attributesEnd, tag.end, `>${escape(file, value)}</${tag.written}>`)];
  if (!piece) return [splice(file, tag.inner, tag.inner, escape(file, value))];
  const {text, offset} = decode(file.text.slice(piece.from, piece.to), piece.literal);
  const lead = text.length - text.trimStart().length;
  if (value.includes(']]>') || (piece.literal && ![...value].every(file.holds))) { // then only text that is escaped as a whole will do
    return [splice(file, piece.from - (piece.literal ? 9 : 0), piece.to + (piece.literal ? 3 : 0), escape(file, value))];
  }
  const change = difference(text.trim(), value);
  return [splice(file, piece.from + offset(lead + change.from), piece.from + offset(lead + change.to), piece.literal ? change.text : escape(file, change.text))];
}

/** Adds a child after another, or as the first. @param {Tag} parent @param {Tag | undefined} after @param {Markup} markup */
export function insert(parent, after, {kind, attributes, text}) {
  const name = parent.written.slice(0, -parent.kind.length) + kind;
  const opening = name + Object.entries(attributes).map(([key, value]) => value && attributeText(parent.attributes[0] ? parent : after ?? parent, key, value)).join('');
  return insertText(parent, after, text === undefined ? `<${opening}/>` : `<${opening}>${escape(parent.file, text)}</${name}>`);
}

/** Adds XML as it is. @param {Tag} parent @param {Tag | undefined} after @param {string} xml @returns {Splice[]} */
export function insertText(parent, after, xml) {
  const {file} = parent, neighbour = after ?? parent.children[0];
  if (neighbour) {
    const indent = indentOf(neighbour), at = after?.end ?? parent.inner;
    if (indent === null) return [splice(file, at, at, xml)];
    // A comment at the end of a line stays with that line.
    const end = at + (/^[ \t]*(?:<!--(?:(?!-->).)*-->[ \t]*)?(?=[\r\n])/.exec(file.text.slice(at, at + 1000))?.[0].length ?? 0);
    return [splice(file, end, end, `\n${indent}${xml}`)];
  }
  const indent = indentOf(parent), outer = indent === null ? '' : `\n${indent}`, line = (outer && outer + indentStep(file)) + xml;
  if (parent.selfClosing) return [splice(file, parent.attributesEnd, parent.end, `>${line}${outer}</${parent.written}>`)];
  const content = file.text.slice(parent.inner, parent.innerEnd), at = parent.inner + content.trimEnd().length;
  return [splice(file, at, at, /[\r\n]/.test(file.text.slice(at, parent.innerEnd)) ? line : line + outer)];
}

/** Removes an element, with its line if that has nothing else. @param {Tag} tag @returns {Splice[]} */
export function remove(tag) {
  const {file} = tag, indent = indentOf(tag), rest = /^[ \t]*(?:\r\n?|\n)/.exec(file.text.slice(tag.end, tag.end + 1000));
  return [indent !== null && rest ? splice(file, tag.start - indent.length, tag.end + rest[0].length, '') : splice(file, tag.start, tag.end, '')];
}

/** @param {SourceFile} file @param {number} from @param {number} to @param {string} text @returns {Splice} */
function splice(file, from, to, text) {
  return {path: file.path, from, to, text: text.replace(/\r\n?|\n/g, newlineOf(file.text))};
}

/** @param {SourceFile} file @param {string} value @param {string} [quote] that of an attribute's value */
function escape(file, value, quote = '') {
  return value.replace(new RegExp(`[&<${quote}]|\\]\\]>`, 'g'), special => ESCAPES[special])
    .replace(/[^\0-\x7f]/gu, character => file.holds(character) ? character : `&#${character.codePointAt(0)};`);
}

/** An attribute in the quotes that an element uses, unless its value has those. @param {Tag} like @param {string} name @param {string} value */
function attributeText({file, attributes}, name, value) {
  const usual = attributes[0] ? file.text[attributes[0].to] : '"', other = usual === '"' ? "'" : '"';
  const quote = value.includes(usual) && !value.includes(other) ? other : usual;
  return ` ${name}=${quote}${escape(file, value, quote)}${quote}`;
}

/** The white space before an element, or null if it does not begin its line. @param {Tag} tag */
function indentOf({file: {text}, start}) {
  let from = start;
  while (text[from - 1] === ' ' || text[from - 1] === '\t') from--;
  return from === 0 || text[from - 1] === '\n' || text[from - 1] === '\r' ? text.slice(from, start) : null;
}

/** @param {SourceFile} file */
function indentStep({text}) {
  return /[\r\n]([ \t]+)<\w/.exec(text)?.[1] ?? '  ';
}

/** What the later lines of an element's text all begin with. @param {Tag} tag */
function textIndent(tag) {
  const indents = tag.text.match(/(?<=\n)[ \t]*(?=\S)/g) ?? [''];
  return indents.reduce((least, indent) => indent.length < least.length ? indent : least);
}
