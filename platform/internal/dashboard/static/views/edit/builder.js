// What the user does to a draft through the diagram and its forms. It knows which scope is open and what is selected.

import {pick} from './picker.js';
import {Sheet} from './source/blocks.js';
import {addPart, connect, disconnect, duplicate, removeBlock} from './source/edits.js';
import {Program} from './source/program.js';
import {rename} from './source/rename.js';
import {insert} from './source/splice.js';
import {SourceError} from './source/xml.js';

/** @import {App} from '../../app.js' */
/** @import {Draft} from './draft.js' */
/** @import {Option} from './picker.js' */
/** @import {Places, Point} from './places.js' */
/** @import {Review} from './review.js' */
/** @import {Block, Source} from './source/blocks.js' */
/** @import {Part} from './source/edits.js' */
/** @import {Splice} from './source/splice.js' */
/** @import {Language, Place} from './types.js' */

/** It has the events "change", "select", "warn", and "edit" when the user wants to type into the form. */
export class Builder extends EventTarget {
  /** The components that are open, the innermost last. @type {string[]} */
  trail = [];
  /** The id of the selected block, and the index of its selected inlet or -1. @type {{id: string, inlet: number} | null} */
  selection = null;
  /** What the last edit could not do. @type {SourceError[]} */
  warnings = [];
  /** The open scope. While the XML is broken, it is the last that could be read. @type {Sheet | null} */
  sheet = null;

  #app;
  #review;

  /** @param {App} app @param {Draft} draft @param {Review} review @param {Language} language @param {Places} places @param {(place: Place) => void} goTo */
  constructor(app, draft, review, language, places, goTo) {
    super();
    this.#app = app;
    this.#review = review;
    this.draft = draft;
    this.language = language;
    this.places = places;
    /** Shows a place in the text. */
    this.goTo = goTo;
  }

  /** Why the diagram cannot be edited now, if it cannot. */
  get obstacle() {
    return this.draft.program instanceof SourceError ? this.draft.program : null;
  }

  get selected() {
    return this.selection ? this.sheet?.blocks.get(this.selection.id) : undefined;
  }

  /** Reads the draft again, if it or the node's word on it has changed. */
  refresh() {
    const {program} = this.draft, known = this.#review.attributes;
    if (program instanceof Program) {
      this.trail = this.trail.filter(name => program.components.has(name));
      const scope = program.components.get(this.trail.at(-1) ?? '') ?? program.model;
      if (this.sheet?.scope !== scope || this.sheet.known !== known) this.sheet = new Sheet(scope, this.language, known);
    }
    this.#emit('change');
  }

  /** @param {string | null} id */
  select(id, inlet = -1) {
    this.selection = id === null ? null : {id, inlet};
    this.#emit('select');
  }

  /** Selects a block, and puts the focus into its form. @param {string} id */
  inspect(id) {
    this.select(id);
    this.#emit('edit');
  }

  /** Opens components, or closes them. @param {string[]} trail */
  open(trail) {
    [this.trail, this.selection] = [trail, null];
    this.refresh();
    this.#emit('select');
  }

  /** @param {Block} use */
  enter(use) {
    const component = this.sheet?.scope.program.componentOf(use.tag);
    if (component) this.open([...this.trail, component.name]);
  }

  /**
   * Makes one edit, and reports whether it could.
   * @param {(sheet: Sheet) => Splice[]} edit @param {string} [subject] as in Draft.splice
   */
  change(edit, subject) {
    this.warnings = [];
    try {
      if (this.obstacle) throw this.obstacle;
      this.places.pin();
      if (this.sheet) this.draft.splice(edit(this.sheet), subject);
      return true;
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      this.warnings = [error];
      return false;
    } finally {
      this.#emit('warn');
    }
  }

  /** What can be added to the open scope. @returns {Option<Part>[]} */
  parts() {
    const components = [...this.sheet?.scope.program.components.keys() ?? []].filter(name => !this.trail.includes(name));
    const groups = ['Sources', 'Calculations', 'Outputs'];
    /** @type {Option<Part>[]} */
    const classes = Object.entries(this.language.classes).map(([of, {summary, inputs, attributes}]) =>
      ({label: of, hint: summary, group: groups[inputs.length === 0 ? 0 : attributes.length > 0 ? 1 : 2], value: {kind: 'agent', of}}));
    /** @type {Option<Part>[]} */
    const own = components.map(of => ({label: of, hint: 'A use of this component.', group: 'Components', value: {kind: 'use', of}}));
    if (this.trail.length > 0) own.push({label: 'port', hint: 'An input of this component.', group: 'Components', value: {kind: 'port', of: 'port'}});
    return [...own, ...groups.flatMap(group => classes.filter(option => option.group === group))];
  }

  /** Adds a part and selects it. It returns its id. @param {Part} part @param {Point} [at] */
  add(part, at) {
    let name = '';
    const added = this.change(({scope}) => {
      const result = addPart(scope, part, this.language);
      this.places.add(scope.name, name = result.name, at, this.selection?.id);
      return result.splices;
    });
    if (added) this.select(name);
    return added ? name : undefined;
  }

  /** Asks what to add, and connects that to an outlet if one is given. @param {Point} [at] @param {{id: string, outlet: string}} [from] */
  async addChosen(at, from) {
    const reads = (/** @type {Option<Part>} */ {value}) => value.kind === 'use' || this.language.classes[value.of]?.inputs.length > 0;
    const part = await pick(from ? `Add what reads ${from.id}` : 'Add', this.parts().filter(option => !from || reads(option)));
    const id = part && this.add(part, at);
    if (id && from) await this.connect(from.id, from.outlet, id, this.selected?.inlets.findIndex(inlet => !inlet.input) ?? -1);
  }

  /** Connects an outlet to an inlet, or with -1 to one that is free. It asks what it cannot tell. @param {string} fromId @param {string} outlet @param {string} toId @param {number} index */
  async connect(fromId, outlet, toId, index) {
    const {sheet} = this, from = sheet?.blocks.get(fromId), to = sheet?.blocks.get(toId);
    if (!sheet || !from || !to) return;
    if (to.inlets.length === 0) return this.#app.notify(`${to.id} takes no inputs.`, 'warn');
    const inlets = to.inlets.map((inlet, value) => ({label: inlet.label, hint: inlet.input ? `now reads ${inlet.input.name}` : inlet.port?.doc, value}));
    const free = inlets.filter(({value}) => !to.inlets[value].input);
    const chosen = index >= 0 ? index : await choose(`Which input of ${to.id}?`, free.length === 1 ? free : inlets);
    if (chosen === undefined) return;
    const sources = sheet.sources(from, outlet, to, to.inlets[chosen]);
    if (sources.length === 0) return this.#app.notify(`${from.id} has no attributes to read.`, 'warn');
    this.#read(toId, chosen, await choose(`What should ${to.id} read?`, sources.map(optionOf)));
  }

  /** Asks what an inlet is to read. @param {string} id @param {number} index */
  async connectChosen(id, index) {
    const {sheet} = this, to = sheet?.blocks.get(id), inlet = to?.inlets[index];
    if (!sheet || !to || !inlet) return;
    const options = [...sheet.blocks.values()].flatMap(from => {
      const outlets = from.outlets.map(({name}) => name), whole = from.kind === 'port' || (from.kind === 'agent' && !inlet.port && outlets.length > 1);
      return [...whole ? [''] : [], ...outlets].flatMap(outlet => sheet.sources(from, outlet, to, inlet)).map(optionOf);
    });
    const typed = (/** @type {string} */ name) => /[*/]/.test(name) ? {label: name, hint: 'A pattern, or model/agent.', value: {name, attribute: ''}} : null;
    this.#read(id, index, await pick(`What should ${[to.id, inlet.port?.name].filter(Boolean).join(': ')} read?`, options, typed));
  }

  /** Removes the selected input, or else the selected block. */
  remove() {
    const block = this.selected, input = block?.inlets[this.selection?.inlet ?? -1]?.input;
    if (block && this.change(sheet => input ? disconnect(block.inlets, [input]) : removeBlock(sheet, block))) this.select(input ? block.id : null);
  }

  duplicate() {
    const block = this.selected;
    let name = '';
    if (!block || block.kind === 'foreign') return;
    const added = this.change(({scope}) => {
      const result = duplicate(scope, block.tag);
      this.places.add(scope.name, name = result.name, undefined, block.id);
      return result.splices;
    });
    if (added) this.select(name);
  }

  /** Renames the selected block. @param {string} name */
  rename(name) {
    const block = this.selected, {description} = this.#app;
    if (!block || name === block.tag.name) return;
    const running = new Set(description?.name === this.draft.name ? description.agents.map(agent => agent.name) : []);
    this.change(({scope}) => {
      const {splices, warnings} = rename(scope, block.tag, name, this.language, running);
      this.places.rename(scope.name, block.id, name);
      [this.selection, this.warnings] = [{id: name, inlet: -1}, warnings];
      return splices;
    });
  }

  /** Adds an empty component, and opens it. */
  addComponent() {
    let name = 'component';
    const added = this.change(({scope: {program}}) => {
      for (let number = 2; program.components.has(name); number++) name = `component${number}`;
      return insert(program.model.tag, program.model.tag.children.at(-1), {kind: 'component', attributes: {name}});
    });
    if (added) this.open([name]);
  }

  /** It looks for the block again, since the draft may have changed while the user chose. @param {string} id @param {number} index @param {Source | undefined} source */
  #read(id, index, source) {
    const to = this.sheet?.blocks.get(id), inlet = to?.inlets[index];
    if (to && inlet && source && this.change(() => connect(to, inlet, source))) this.select(id);
  }

  /** @param {string} type */
  #emit(type) {
    this.dispatchEvent(new Event(type));
  }
}

/** Asks only if there is a choice. @template T @param {string} title @param {Option<T>[]} options */
function choose(title, options) {
  return options.length === 1 ? options[0].value : pick(title, options);
}

/** @param {Source} source @returns {Option<Source>} */
function optionOf(source) {
  const hint = source.name.includes('*') ? 'All copies.' : /\{(i|item)\}/.test(source.name) ? 'Each copy reads its own.' : '';
  return {label: [source.name, source.attribute].filter(Boolean).join(' › '), hint, value: source};
}
