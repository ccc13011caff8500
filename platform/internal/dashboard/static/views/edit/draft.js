// A model's files, with the changes that have not been applied, and one history of them for text and diagram.

import {decode, encode, holds, toBase64} from './encoding.js';
import {Program} from './source/program.js';
import {applySplices, difference, newlineOf} from './source/splice.js';
import {SourceError, decode as normalise} from './source/xml.js';

/** @import {Submission} from '../../types.js' */
/** @import {TextFile} from './encoding.js' */
/** @import {Splice} from './source/splice.js' */
/**
 * One step of the history. It is never changed.
 * @typedef {object} Version
 * @property {Submission | null} base what the node had when editing began, or null for a new model
 * @property {string} path of the model's own file
 * @property {Record<string, string>} set
 * @property {Record<string, TextFile>} files
 */

/** Bounds on the history: its steps, and the characters that they hold. */
const MOST_STEPS = 500, MOST_TEXT = 64e6;
/** Edits of one thing within so many milliseconds are undone together. */
const BURST = 1200;

/** It has the event "change". */
export class Draft extends EventTarget {
  /** The storage knows it by this. */
  id = newId();
  /** What is being applied, or has been sent with no answer. @type {{submission: Submission, version: Version, since: number, waiting: boolean} | null} */
  sent = null;
  /** What came of the last Apply, if it went wrong. */
  failure = '';
  /** @type {Version[]} */
  #past = [];
  /** @type {Version[]} */
  #future = [];
  #burst = {subject: '', at: 0};
  /** @type {Program | SourceError | null} */
  #program = null;

  /** @param {string} model its name on the node, or '' while it is new @param {Version} version */
  constructor(model, version) {
    super();
    this.model = model;
    this.version = version;
    /** The file in the editor. */
    this.open = version.path;
  }

  /** It is an error while the XML is broken. */
  get program() {
    const {path, files, set} = this.version;
    try {
      const sources = Object.entries(files).map(([path, file]) => ({path, text: file.text, holds: (/** @type {string} */ c) => holds(file, c)}));
      return this.#program ??= new Program(path, new Map(sources.map(file => [file.path, file])), set);
    } catch (error) {
      if (error instanceof SourceError) return this.#program = error;
      throw error;
    }
  }

  /** The model that applying it would start or update. */
  get name() {
    return this.model || (this.program instanceof Program ? this.program.name : '');
  }

  get paths() {
    return [...new Set([this.version.path, ...Object.keys(this.version.files)])];
  }

  get dirty() {
    return this.paths.some(path => this.edited(path));
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** @param {string} path */
  edited(path) {
    return isEdited(this.version, path);
  }

  /** Returns a file in base64. One that was not edited keeps its very bytes. @param {string} path */
  content(path) {
    const {base, files} = this.version;
    return base && !this.edited(path) ? base.files[path] : toBase64(encode(files[path]));
  }

  /** @returns {Submission} */
  submission() {
    const {base, path, set} = this.version;
    return {...base, path, set, files: Object.fromEntries(this.paths.map(path => [path, this.content(path)]))};
  }

  /** Returns a path as seen from the model's folder. @param {string} path */
  shorten(path) {
    const folder = this.version.path.replace(/[^/\\]*$/, '');
    return path.startsWith(folder) ? path.slice(folder.length) : path;
  }

  /** Makes one step of the history, unless it goes on with the last. @param {Splice[]} splices @param {string} [subject] what is being typed into */
  splice(splices, subject) {
    const files = {...this.version.files};
    for (const [path, own] of Map.groupBy(splices, splice => splice.path)) {
      if (files[path].readOnly) throw new SourceError('This browser cannot decode the file, so it is read-only.', {path, text: '', holds: () => true}, 0);
      files[path] = {...files[path], text: applySplices(files[path].text, own)};
    }
    if (splices.length > 0) this.push({...this.version, files}, subject);
  }

  /** Takes the open file from a textarea, which ends all lines alike. The lines that it has not changed keep their own ends. @param {string} typed */
  type(typed) {
    const path = this.open, raw = this.version.files[path].text, {text, offset} = normalise(raw, true), change = difference(text, typed);
    this.splice([{path, from: offset(change.from), to: offset(change.to), text: change.text.replaceAll('\n', newlineOf(raw))}], path);
  }

  /** @param {Version} version @param {string} [subject] */
  push(version, subject = '') {
    const now = performance.now(), size = Object.values(version.files).reduce((sum, file) => sum + file.text.length, 1);
    if (!subject || subject !== this.#burst.subject || now - this.#burst.at > BURST) this.#past.push(this.version);
    this.#past = this.#past.slice(-Math.min(MOST_STEPS, Math.ceil(MOST_TEXT / size)));
    this.#future = [];
    this.#burst = {subject, at: now};
    this.failure = '';
    this.replace(version);
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  /** Takes what has been applied of it as the base of all its versions. @param {Submission} base @param {Version} applied */
  rebase(base, applied) {
    const rebased = (/** @type {Version} */ version) => version === applied ? versionOf(base) : {...version, base};
    [this.#past, this.#future, this.model] = [this.#past.map(rebased), this.#future.map(rebased), this.name];
    this.replace(rebased(this.version));
  }

  /** Changes the present version without a step of the history. @param {Version} version */
  replace(version) {
    if (version !== this.version) this.#program = null;
    this.version = version;
    if (!Object.hasOwn(version.files, this.open)) this.open = version.path;
    this.dispatchEvent(new Event('change'));
  }

  /** @param {Version[]} from @param {Version[]} to */
  #travel(from, to) {
    const version = from.pop();
    if (!version) return;
    to.push(this.version);
    this.#burst.subject = '';
    const changed = Object.keys(version.files).filter(path => version.files[path].text !== this.version.files[path]?.text);
    if (!changed.includes(this.open)) this.open = changed[0] ?? this.open;
    this.replace(version);
  }
}

export function newId() {
  return String(Math.random()).slice(2);
}

/** @type {WeakMap<Submission, Record<string, TextFile>>} */
const decoded = new WeakMap();

/** @param {Submission} source */
export function filesOf(source) {
  const files = decoded.get(source) ?? Object.fromEntries(Object.entries(source.files).map(([path, content]) => [path, decode(content)]));
  decoded.set(source, files);
  return files;
}

/** A source as it is. @param {Submission} base @returns {Version} */
export function versionOf(base) {
  return {base, path: base.path, set: base.set ?? {}, files: filesOf(base)};
}

/** @param {Version} version @param {string} path */
export function isEdited({base, files}, path) {
  return !base || files[path].text !== filesOf(base)[path]?.text;
}

/** @type {(a: Submission | null, b: Submission | null) => boolean} */
export function sameSource(a, b) {
  /** @type {(x?: Record<string, string>, y?: Record<string, string>) => boolean} */
  const same = (x = {}, y = {}) => Object.keys({...x, ...y}).every(key => x[key] === y[key]);
  return a?.path === b?.path && same(a?.files, b?.files) && same(a?.set, b?.set);
}
