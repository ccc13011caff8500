// Reads XML with the place of every part, so that an edit can leave all the rest as it is.

/** @typedef {{path: string, text: string, holds: (character: string) => boolean}} SourceFile holds tells what its encoding can hold */
/** @typedef {{name: string, value: string, start: number, from: number, to: number}} Attribute Its value lies between from and to. */
/** @typedef {{from: number, to: number, literal: boolean}} Piece A stretch of text. In a literal one, & and < stand for themselves. */

const NAME = String.raw`[^\s<>/="']+`;
const OPENING = new RegExp(`<(${NAME})`, 'y');
const ATTRIBUTE = new RegExp(String.raw`\s+(${NAME})\s*=\s*(?:"([^"<]*)"|'([^'<]*)')`, 'y');
const TAG_END = /\s*(\/?)>/y;
const CLOSING = new RegExp(String.raw`</(${NAME})\s*>`, 'y');
const PASSED_OVER = /<!--[^]*?-->|<\?[^]*?\?>|<!DOCTYPE[^>[]*(?:\[[^\]]*\]\s*)?>/y;
const CDATA = /<!\[CDATA\[([^]*?)\]\]>/y;
const SPECIAL = /&(?:#x[\da-fA-F]+|#\d+|\w+);|\r\n?/g;
/** @type {Record<string, string | undefined>} */
const ENTITIES = {'&lt;': '<', '&gt;': '>', '&amp;': '&', '&quot;': '"', '&apos;': "'", '\r': '\n', '\r\n': '\n'};

/** A place in a file at which the diagram can do no more. */
export class SourceError extends Error {
  /** @param {string} message @param {SourceFile} file @param {number} at */
  constructor(message, file, at) {
    super(message);
    this.place = placeOf(file, at);
  }
}

/** The line and column of an offset, counted from 1. @param {SourceFile} file @param {number} at */
export function placeOf({path, text}, at) {
  const lines = text.slice(0, at).split(/\r\n?|\n/);
  return {file: path, line: lines.length, column: lines[lines.length - 1].length + 1};
}

export class Tag {
  /** @type {Attribute[]} */
  attributes = [];
  /** @type {Tag[]} */
  children = [];
  /** The text in it, apart from white space between other things. @type {Piece[]} */
  pieces = [];
  /** Where its attributes end, where its content begins and ends, and where it ends. */
  attributesEnd = 0;
  inner = 0;
  innerEnd = 0;
  end = 0;
  selfClosing = false;

  /** @param {SourceFile} file @param {string} written its name, with any prefix @param {number} start */
  constructor(file, written, start) {
    this.file = file;
    this.written = written;
    this.kind = written.replace(/.*:/, '');
    this.start = start;
  }

  get name() {
    return this.get('name');
  }

  get place() {
    return placeOf(this.file, this.start);
  }

  get text() {
    return this.pieces.map(piece => decode(this.file.text.slice(piece.from, piece.to), piece.literal).text).join('').trim();
  }

  /** @param {string} name */
  attribute(name) {
    return this.attributes.find(attribute => attribute.name === name);
  }

  /** An attribute's value, or ''. @param {string} name */
  get(name) {
    return this.attribute(name)?.value.trim() ?? '';
  }

  /** @param {string} kind */
  all(kind) {
    return this.children.filter(child => child.kind === kind);
  }

  /** @param {string} kind @param {string} name */
  find(kind, name) {
    return this.children.find(child => child.kind === kind && child.name === name);
  }
}

/**
 * Replaces entities and line ends.
 * @param {string} raw @param {boolean} literal
 * @returns {{text: string, offset: (at: number) => number}} offset leads from a place in text to the same in raw
 */
export function decode(raw, literal) {
  /** From where in the text on it is shorter than raw, and by how much. @type {[number, number][]} */
  const shifts = [];
  let shift = 0;
  const text = raw.replace(SPECIAL, (match, at) => {
    if (literal && match[0] === '&') return match;
    const code = match[1] === '#' ? Number(`0${match.slice(2, -1)}`) : NaN;
    const character = code <= 0x10ffff ? String.fromCodePoint(code) : ENTITIES[match] ?? match;
    shifts.push([at - shift + character.length, shift += match.length - character.length]);
    return character;
  });
  return {text, offset: at => at + (shifts.findLast(([from]) => from <= at)?.[1] ?? 0)};
}

/** Returns a file's root, or throws a SourceError. @param {SourceFile} file */
export function parse(file) {
  const {text} = file, top = new Tag(file, '', 0), open = [top];
  let at = 0;
  /** @param {RegExp} pattern */
  const take = pattern => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const broken = (where = at) => new SourceError('The XML is broken.', file, where);
  while (at < text.length) {
    const parent = open[open.length - 1], start = at;
    let match;
    if (text[at] !== '<') {
      at = (text.indexOf('<', at) + 1 || text.length + 1) - 1;
      if (text.slice(start, at).trim()) parent.pieces.push({from: start, to: at, literal: false});
    } else if ((match = take(CDATA))) {
      parent.pieces.push({from: at - 3 - match[1].length, to: at - 3, literal: true});
    } else if ((match = take(CLOSING))) {
      if (match[1] !== parent.written) throw broken(start);
      [parent.innerEnd, parent.end] = [start, at];
      open.pop();
    } else if (!take(PASSED_OVER)) {
      if (!(match = take(OPENING))) throw broken();
      const tag = new Tag(file, match[1], start);
      for (let from = at; (match = take(ATTRIBUTE)); from = at) {
        const raw = match[2] ?? match[3];
        tag.attributes.push({name: match[1], value: decode(raw, false).text, start: from, from: at - 1 - raw.length, to: at - 1});
      }
      tag.attributesEnd = at;
      if (!(match = take(TAG_END))) throw broken();
      tag.selfClosing = match[1] === '/';
      tag.inner = tag.innerEnd = tag.end = at;
      parent.children.push(tag);
      if (!tag.selfClosing) open.push(tag);
    }
  }
  if (open.length > 1) throw broken(open[open.length - 1].start);
  if (top.children.length !== 1 || top.children[0].kind !== 'model') throw new SourceError('The file must hold one <model>.', file, 0);
  return top.children[0];
}
