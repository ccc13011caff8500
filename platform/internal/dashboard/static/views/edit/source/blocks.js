// A scope as the diagram has it: a block for each element, with its inlets and outlets, and the wires between them.

import {expand} from './program.js';

/** @import {Language, Port} from '../types.js' */
/** @import {Member, Scope} from './program.js' */
/** @import {Tag} from './xml.js' */
/**
 * A place where an input goes in. With neither port nor input, it stands for one more input.
 * @typedef {{label: string, port?: Port, input?: Tag, dangling?: boolean}} Inlet
 */
/** @typedef {{name: string, type?: string}} Outlet An agent's attribute, or an agent in a use. */
/**
 * @typedef {object} Block
 * @property {string} id its name as it is written, made unique
 * @property {'agent' | 'use' | 'port' | 'foreign'} kind
 * @property {Tag} tag for an agent of another model, the first input that names it
 * @property {Inlet[]} inlets
 * @property {Outlet[]} outlets
 */
/** @typedef {{from: Block, outlet: string, to: Block, inlet: number}} Wire Its outlet is '' for all of the block. */
/** @typedef {{name: string, attribute: string}} Source What an input reads. */

/** How many copies of a reader are looked at for its wires. */
const MOST_READERS = 50;

export class Sheet {
  /** @type {Wire[]} */
  wires = [];
  /** @type {Map<string, Block>} */
  blocks = new Map();
  /** @type {Map<Tag, Block>} */
  #byTag = new Map();

  /** @param {Scope} scope @param {Language} language @param {Map<string, Outlet[]>} known the attributes that the node has told of, by agent */
  constructor(scope, language, known) {
    this.scope = scope;
    this.language = language;
    this.known = known;
    const members = Map.groupBy(scope.members, member => member.tags[0]);
    for (const tag of scope.blocks) {
      let id = tag.name;
      while (this.blocks.has(id)) id += ' ';
      const kind = /** @type {Block['kind']} */ (tag.kind);
      const inner = kind === 'use' ? (members.get(tag) ?? []).filter(member => this.attributesOf(member).length > 0).map(innerName) : [];
      const outlets = kind === 'agent' ? this.#attributes(tag) : [...new Set(inner)].map(name => ({name}));
      this.#byTag.set(tag, this.#add({id, kind, tag, inlets: inletsOf(scope, tag, language), outlets}));
    }
    for (const block of this.#byTag.values()) block.inlets.forEach((inlet, i) => this.#wire(block, inlet, i));
  }

  /** @param {Member} member */
  attributesOf({tags}) {
    return this.#attributes(tags[tags.length - 1]);
  }

  /**
   * The ways in which an inlet could read an outlet, or with '' a whole block: there are several if it has copies, or if an attribute must be chosen.
   * @param {Block} from @param {string} outlet @param {Block} to @param {Inlet} inlet @returns {Source[]}
   */
  sources(from, outlet, to, inlet) {
    if (from.kind === 'foreign' || from.kind === 'port') return [{name: from.id.trim(), attribute: outlet}];
    const takesAll = to.kind === 'use' || !inlet.port, isUse = from.kind === 'use';
    const members = this.scope.members.filter(member => member.tags[0] === from.tag && (!isUse || !outlet || innerName(member) === outlet));
    return [...Map.groupBy(members, innerName)].flatMap(([inner, copies]) => {
      const written = [from.tag.name, inner].filter(Boolean).join('.'), repeated = /\{(i|item)\}/g;
      const alike = ['count', 'each'].every(name => from.tag.get(name) === to.tag.get(name));
      const names = copies.length === 1 && !written.match(repeated) ? [written]
        : [...alike ? [written] : [], ...takesAll ? [written.replace(repeated, '*')] : [], ...copies.map(copy => copy.name)];
      const all = this.attributesOf(copies[0]).map(({name}) => name);
      let attributes = !isUse && outlet ? [outlet] : takesAll ? ['', ...isUse ? all : []] : all;
      if (all.length <= 1) attributes = all.length > 0 || !isUse ? [''] : [];
      return names.flatMap(name => attributes.map(attribute => ({name, attribute})));
    });
  }

  /** @param {Block} block */
  #add(block) {
    this.blocks.set(block.id, block);
    return block;
  }

  /** What the node has told, or else what the class and the text let one expect. @param {Tag} agent @returns {Outlet[]} */
  #attributes(agent) {
    if (agent.kind !== 'agent') return [];
    const told = this.scope.program.fullNames(agent).slice(0, MOST_READERS).flatMap(name => this.known.get(name) ?? []);
    const manual = classOf(this.scope, agent, this.language), fixed = manual?.attributes.filter(port => !isAny(port)) ?? [];
    const formulas = manual?.parameters.some(isAny) && manual.attributes.some(isAny) ? agent.all('parameter').filter(({name}) => name !== 'when') : [];
    /** @type {Outlet[][]} */
    const guesses = [told, [...fixed, ...formulas], manual?.attributes.some(isAny) ? [{name: 'value'}] : []];
    return [...new Map(guesses.find(list => list.length > 0)?.map(({name, type}) => [name, {name, type}])).values()];
  }

  /** @param {Block} to @param {Inlet} inlet @param {number} index */
  #wire(to, inlet, index) {
    const {input} = inlet, drawn = new Set();
    if (!input) return;
    /** @type {(from: Block, outlet: string) => void} */
    const draw = (from, outlet) => {
      if (outlet && !from.outlets.some(({name}) => name === outlet)) from.outlets.push({name: outlet});
      if (drawn.size < drawn.add(`${from.id}\n${outlet}`).size) this.wires.push({from, outlet, to, inlet: index});
    };
    for (const copy of this.scope.copies(to.tag).slice(0, MOST_READERS)) {
      const name = expand(input.name, copy.values), attribute = expand(input.get('attribute'), copy.values);
      if (name.includes('/')) draw(this.blocks.get(name) ?? this.#add({id: name, kind: 'foreign', tag: input, inlets: [], outlets: []}), attribute);
      for (const member of this.scope.match(name)) {
        const from = /** @type {Block} */ (this.#byTag.get(member.tags[0])), names = from.outlets.map(outlet => outlet.name);
        if (name.includes('*') && (member.name === copy.name || this.attributesOf(member).length === 0)) continue;
        if (from.kind === 'use') draw(from, innerName(member));
        else draw(from, attribute || (names.length === 1 ? names[0] : inlet.port && to.kind === 'agent' && names.includes('value') ? 'value' : ''));
      }
    }
    inlet.dangling = drawn.size === 0;
  }
}

/** @param {{name: string}} port */
export function isAny({name}) {
  return name === '*';
}

/** @param {Scope} scope @param {Tag} agent @param {Language} language */
export function classOf(scope, agent, {classes}) {
  const name = expand(agent.get('class'), scope.values);
  return Object.hasOwn(classes, name) ? classes[name] : undefined;
}

/** Gives each input its port, as the platform does: the one that it names, or else the next free one. @param {Scope} scope @param {Tag} tag @param {Language} language */
export function inletsOf(scope, tag, language) {
  /** @type {Port[] | undefined} */
  const ports = tag.kind === 'port' ? [] : tag.kind === 'use'
    ? scope.program.componentOf(tag)?.tag.all('port').map(({name}) => ({name})) : classOf(scope, tag, language)?.inputs;
  let inputs = tag.all('input');
  /** @type {(input: Tag) => Inlet} */
  const labelled = input => ({label: input.get('as') || [input.name, input.get('attribute')].filter(Boolean).join('.'), input});
  if (!ports || ports.some(isAny)) return [...inputs.map(labelled), {label: ''}];
  /** @type {Inlet[]} */
  const inlets = ports.map(port => ({label: port.name, port})), key = tag.get('key');
  const holder = key ? inputs.find(input => (input.get('as') || input.name) === key) ?? inputs.find(input => input.get('attribute') === key) : undefined;
  inputs = inputs.filter(input => input !== holder);
  const surplus = [...inputs.filter(input => input.get('as')), ...inputs.filter(input => !input.get('as'))].filter(input => {
    const free = inlets.find(inlet => !inlet.input && (!input.get('as') || inlet.label === input.get('as')));
    if (free) free.input = input;
    return !free;
  });
  return [...key ? [{label: `${key} (key)`, port: {name: key, doc: 'Tells the instances apart.'}, input: holder}] : [], ...inlets, ...surplus.map(labelled)];
}

/** A member's name within its outermost use. @param {Member} member */
function innerName({parts}) {
  return parts.slice(1).join('.');
}
