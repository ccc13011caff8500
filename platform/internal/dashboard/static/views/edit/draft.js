// A model's files, with the changes that have not been applied.

import {decode, encode, toBase64} from './encoding.js';

/** @import {Submission} from '../../types.js' */

export class Draft {
  /** @param {Submission} source */
  constructor(source) {
    /** What the node had when editing began. */
    this.source = source;
    const paths = [source.path, ...Object.keys(source.files).filter(path => path !== source.path)];
    this.files = new Map(paths.map(path => [path, decode(source.files[path])]));
    this.texts = new Map([...this.files].map(([path, file]) => [path, file.text]));
    /** The file in the editor. */
    this.open = source.path;
  }

  /** @param {string} path */
  edited(path) {
    return this.texts.get(path) !== this.files.get(path)?.text;
  }

  get dirty() {
    return [...this.files.keys()].some(path => this.edited(path));
  }

  /**
   * Returns a file in base64. One that was not edited keeps its very bytes.
   * @param {string} path
   */
  content(path) {
    const file = this.files.get(path);
    return file && this.edited(path) ? toBase64(encode(this.texts.get(path) ?? '', file)) : this.source.files[path];
  }

  /** @returns {Submission} */
  submission() {
    return {...this.source, files: Object.fromEntries([...this.files.keys()].map(path => [path, this.content(path)]))};
  }

  /**
   * Takes an applied submission as the source. What has been typed since stays an edit.
   * @param {Submission} source
   */
  rebase(source) {
    this.source = source;
    for (const path of this.files.keys()) this.files.set(path, decode(source.files[path]));
  }

  /**
   * Returns a path as seen from the model's folder.
   * @param {string} path
   */
  shorten(path) {
    const folder = this.source.path.replace(/[^/\\]*$/, '');
    return path.startsWith(folder) ? path.slice(folder.length) : path;
  }
}

/** @type {(a: Submission, b: Submission) => boolean} */
export function sameSource(a, b) {
  /** @type {(x?: Record<string, string>, y?: Record<string, string>) => boolean} */
  const same = (x = {}, y = {}) => Object.keys({...x, ...y}).every(key => x[key] === y[key]);
  return a.path === b.path && same(a.files, b.files) && same(a.set, b.set);
}
