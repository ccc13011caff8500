// What the last check says of each block: its mistakes, and whether applying would add or change it.

import {Program} from './source/program.js';

/** @import {Diagnostic} from '../../types.js' */
/** @import {Draft} from './draft.js' */
/** @import {Review} from './review.js' */
/** @import {Block, Sheet} from './source/blocks.js' */
/** @import {Tag} from './source/xml.js' */

export class Findings {
  /** By the names of scope and block, which outlast an edit as lines do not. @type {Map<string, Diagnostic[]>} */
  #mistakes = new Map();
  /** The scope and block of each mistake. @type {Map<Diagnostic, {scope: string, id: string}>} */
  owners = new Map();
  #added = new Set();
  #changed = new Set();

  /** Takes in a check of the draft as it is now. @param {Draft} draft @param {Review} review */
  update({program}, {diagnostics, preview, running}) {
    [this.#added, this.#changed] = [new Set(running ? preview?.change.added : []), new Set(preview?.change.changed)];
    [this.#mistakes, this.owners] = [new Map(), new Map()];
    if (!(program instanceof Program)) return;
    for (const diagnostic of diagnostics) {
      const {file, line, column} = diagnostic, text = program.files.get(file)?.text ?? '';
      const at = (text.match(/[^\r\n]*(?:\r\n?|\n)/g) ?? []).slice(0, line - 1).reduce((sum, {length}) => sum + length, column - 1);
      for (const scope of program.scopes) {
        const tag = scope.blocks.find(block => block.file.path === file && block.start <= at && at < block.end), key = `${scope.name} ${tag?.name}`;
        if (!tag) continue;
        this.#mistakes.set(key, [...this.#mistakes.get(key) ?? [], diagnostic]);
        this.owners.set(diagnostic, {scope: scope.name, id: tag.name});
      }
    }
  }

  /** Those of a use include the mistakes in its component. @param {Sheet} sheet @param {Block} block */
  mistakesOf({scope}, {kind, tag}) {
    const component = kind === 'use' ? scope.program.componentOf(tag) : undefined;
    /** @type {(scope: string, block: Tag) => Diagnostic[]} */
    const own = (scope, block) => this.#mistakes.get(`${scope} ${block.name}`) ?? [];
    return kind === 'foreign' ? [] : [...own(scope.name, tag), ...component?.blocks.flatMap(block => own(component.name, block)) ?? []];
  }

  /** @param {Sheet} sheet @param {Block} block */
  markOf({scope}, {tag}) {
    const names = scope.program.fullNames(tag);
    if (names.length > 0 && names.every(name => this.#added.has(name))) return 'added';
    return names.some(name => this.#added.has(name) || this.#changed.has(name)) ? 'changed' : '';
  }
}
