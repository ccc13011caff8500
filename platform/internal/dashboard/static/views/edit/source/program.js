// What a model's files say, as far as the diagram needs it: their elements, and the names that those make.
// It follows the platform's rules for sound models, and passes over mistakes, which are the node's to report.

import {parse} from './xml.js';

/** @import {SourceFile, Tag} from './xml.js' */
/** @typedef {(name: string) => string | undefined} Values What {NAME} stands for in some place. */
/** @typedef {{name: string, values: Values}} Copy */
/**
 * What an input can name: an agent that is made, or a port.
 * @typedef {{name: string, tags: Tag[], parts: string[]}} Member tags lead through its uses to it, and parts are their names
 */

/** Bounds on the copies of one element that are looked at, and on all names together. */
const MOST_COPIES = 2000, MOST_MEMBERS = 50_000, DEEPEST = 32;

/** The model itself, or one component. */
export class Scope {
  /** @type {Member[] | null} */
  #members = null;
  /** @type {Map<string, Member[]> | null} */
  #byName = null;

  /** @param {Program} program @param {Tag} tag what new elements go into @param {Tag[]} blocks its ports, agents and uses */
  constructor(program, tag, blocks) {
    this.program = program;
    this.tag = tag;
    this.blocks = blocks;
    /** The component's, or '' for the model. */
    this.name = tag.kind === 'component' ? tag.name : '';
  }

  /** In a component, the arguments are those of its first use. @returns {Values} */
  get values() {
    return this.name ? this.program.firstArguments(this) : this.program.constant;
  }

  get members() {
    return this.#members ??= this.program.expandBlocks(this.blocks, this.values);
  }

  /** @param {Tag} block */
  copies(block) {
    return copiesOf(block, this.values);
  }

  /** The members that a name or pattern stands for. @param {string} name */
  match(name) {
    if (!name.includes('*')) return (this.#byName ??= Map.groupBy(this.members, member => member.name)).get(name) ?? [];
    const pattern = new RegExp(`^${name.split(/\*+/).map(quoteRegExp).join('.*')}$`);
    return this.members.filter(member => member.tags[0].kind !== 'port' && pattern.test(member.name));
  }
}

export class Program {
  /** The definitions of the constants, in all files. @type {Tag[]} */
  constants = [];
  /** @type {Map<string, Scope>} */
  components = new Map();
  /** The included files that the draft lacks. @type {string[]} */
  missing = [];
  /** @type {Map<string, string>} */
  #values = new Map();
  /** @type {Map<string, Values>} */
  #arguments = new Map();
  /** @type {Map<Tag, string[]> | null} */
  #fullNames = null;

  /** It throws a SourceError for XML that is broken. @param {string} path @param {Map<string, SourceFile>} files @param {Record<string, string>} set */
  constructor(path, files, set) {
    this.path = path;
    this.files = files;
    this.set = set;
    /** @type {Values} */
    this.constant = name => this.#values.get(name);
    this.model = new Scope(this, parse(/** @type {SourceFile} */ (files.get(path))), []);
    this.#read(this.model.tag, new Set([path]));
    this.name = this.model.tag.name || path.replace(/.*[/\\]/, '').replace(/\.[^.]*$/, '').replace(/[^\p{L}\p{M}\p{Nd}_.-]/gu, '_');
  }

  get scopes() {
    return [this.model, ...this.components.values()];
  }

  /** The component of a use. @param {Tag} use */
  componentOf(use) {
    return this.components.get(expand(use.get('component'), this.constant));
  }

  /** The names in the whole model of the agents that an element makes, or that are in it. @param {Tag} tag */
  fullNames(tag) {
    if (!this.#fullNames) {
      this.#fullNames = new Map();
      for (const {name, tags} of this.model.members) {
        for (const each of tags) this.#fullNames.get(each)?.push(name) ?? this.#fullNames.set(each, [name]);
      }
    }
    return this.#fullNames.get(tag) ?? [];
  }

  /** @param {Scope} component */
  firstArguments(component) {
    void this.model.members; // which notes them
    return this.#arguments.get(component.name) ?? this.#argumentsOf(component, undefined, this.constant);
  }

  /** @param {Tag[]} blocks @param {Values} values */
  expandBlocks(blocks, values) {
    /** @type {Member[]} */
    const members = [];
    let budget = MOST_MEMBERS;
    /** @type {(blocks: Tag[], values: Values, outer: Tag[], names: string[]) => void} */
    const visit = (blocks, values, outer, names) => {
      for (const block of blocks) {
        if (outer.includes(block) || (block.kind === 'port' && outer.length > 0)) continue;
        for (const copy of copiesOf(block, values)) {
          if (budget-- <= 0) return;
          const tags = [...outer, block], parts = [...names, copy.name];
          const component = block.kind === 'use' && this.components.get(expand(block.get('component'), copy.values));
          if (block.kind !== 'use') members.push({name: parts.join('.'), tags, parts});
          if (!component || tags.length > DEEPEST) continue;
          const given = this.#argumentsOf(component, block, copy.values);
          if (!this.#arguments.has(component.name)) this.#arguments.set(component.name, given);
          visit(component.blocks, given, tags, parts);
        }
      }
    };
    visit(blocks, values, [], []);
    return members;
  }

  /** @param {Scope} component @param {Tag | undefined} use @param {Values} outer @returns {Values} */
  #argumentsOf(component, use, outer) {
    const own = new Map(), values = (/** @type {string} */ name) => own.get(name) ?? this.constant(name);
    for (const {name, text} of component.tag.all('argument')) {
      const given = use?.find('argument', name);
      if (given || text) own.set(name, given ? expand(given.text, outer) : expand(text, values));
    }
    return values;
  }

  /** @param {Tag} root @param {Set<string>} visited */
  #read(root, visited) {
    for (const tag of root.children) {
      if (tag.kind === 'agent' || tag.kind === 'use') {
        this.model.blocks.push(tag);
      } else if (tag.kind === 'constant') {
        this.constants.push(tag);
        this.#values.set(tag.name, Object.hasOwn(this.set, tag.name) ? this.set[tag.name] : expand(tag.text, this.constant));
      } else if (tag.kind === 'component' && tag.name && !this.components.has(tag.name)) {
        this.components.set(tag.name, new Scope(this, tag, tag.children.filter(({kind}) => ['port', 'agent', 'use'].includes(kind))));
      } else if (tag.kind === 'include') {
        const names = expand([tag.text, ...tag.all('file').map(file => file.name)].join('\n'), this.constant).split('\n');
        for (const name of names.map(line => line.trim()).filter(Boolean)) this.#include(resolve(root.file.path, name), visited);
      }
    }
  }

  /** @param {string} wanted @param {Set<string>} visited */
  #include(wanted, visited) {
    const file = [...this.files.values()].find(({path}) => path.replaceAll('\\', '/') === wanted);
    if (visited.has(file?.path ?? wanted)) return;
    visited.add(file?.path ?? wanted);
    if (file) this.#read(parse(file), visited);
    else this.missing.push(wanted);
  }
}

/** Replaces the constants that are known. @param {string} text @param {Values} values */
export function expand(text, values) {
  return text.replace(/(?<!\$)(?:\{(\{[\p{L}_][\p{L}\p{M}\p{Nd}_.-]*\})\}|\{([\p{L}_][\p{L}\p{M}\p{Nd}_.-]*)\})/gu,
    (whole, escaped, name) => escaped ?? values(name) ?? whole);
}

/** @param {Tag} block @param {Values} outer @returns {Copy[]} */
function copiesOf(block, outer) {
  const items = block.attribute('each') && expand(block.get('each'), outer).split(/\s+/).filter(Boolean);
  const count = items ? items.length : Number(expand(block.get('count'), outer) || NaN);
  if (!(count >= 0)) return [{name: expand(block.name, outer), values: outer}];
  return Array.from({length: Math.min(count, MOST_COPIES)}, (_, i) => {
    /** @type {Values} */
    const values = name => name === 'i' ? String(i) : (name === 'item' && items?.[i]) || outer(name);
    return {name: expand(block.name, values), values};
  });
}

/** The path of a file that another names. @param {string} from @param {string} name */
function resolve(from, name) {
  const [base, path] = [from, name].map(text => text.replaceAll('\\', '/'));
  /** @type {string[]} */
  const parts = [];
  for (const part of (/^(\/|\w:)/.test(path) ? path : base.replace(/[^/]*$/, '') + path).split('/')) {
    if (part === '..' && parts.at(-1) && parts.at(-1) !== '..') parts.pop();
    else if (part !== '.' && (part || parts.length === 0)) parts.push(part);
  }
  return parts.join('/');
}

/** @param {string} text */
export function quoteRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
