// The form for what is selected in the diagram: a block, one of its inputs, or else the open scope.

import {range} from '../../agent/parameters.js';
import {prose} from '../../agent/section.js';
import {fill, h, icon, iconButton} from '../../dom.js';
import {adder, field, folded, group} from './fields.js';
import {MASK, RETYPE} from './secrets.js';
import {classOf, isAny} from './source/blocks.js';
import {disconnect, renameComponent, setChild, setVariable} from './source/edits.js';
import {plainText, remove, setAttribute, setPlainText} from './source/splice.js';

/** @import {Child} from '../../dom.js' */
/** @import {Builder} from './builder.js' */
/** @import {Findings} from './findings.js' */
/** @import {Block, Sheet} from './source/blocks.js' */
/** @import {Splice} from './source/splice.js' */
/** @import {Tag} from './source/xml.js' */
/** @import {Manual} from './types.js' */
/** @typedef {(sheet: Sheet) => Tag | undefined} Finder Finds an element in the draft as it is by then. */

export class Inspector {
  element = h('section', {class: 'inspector', 'aria-label': 'Details'});
  /** They come last, so that no field moves under the pointer when a check ends. */
  #mistakes = h('div', {class: 'form-fields own-mistakes', role: 'status'});
  #builder;
  #findings;
  /** While it is set, the change comes from a field of the form, which must keep its focus and what is typed. */
  #typing = false;
  /** The version of the draft that the form shows. @type {object | null} */
  #shown = null;
  /** The parameters that the user wants from the environment, but has named no variable for yet. */
  #fromEnvironment = new Set();

  /** @param {Builder} builder @param {Findings} findings */
  constructor(builder, findings) {
    this.#builder = builder;
    this.#findings = findings;
    builder.addEventListener('change', () => {
      if (this.#typing || this.#shown === builder.draft.version) this.#showMistakes();
      else this.#draw();
      this.#shown = builder.draft.version;
    });
    builder.addEventListener('select', () => {
      this.#fromEnvironment.clear();
      this.#draw();
      this.element.scrollTop = 0;
    });
    builder.addEventListener('edit', () => this.element.querySelector('input')?.select());
  }

  #draw() {
    const {sheet, selected, selection, obstacle} = this.#builder, {activeElement} = document;
    const focused = this.element.contains(activeElement) ? activeElement?.getAttribute('data-key') : null;
    this.element.inert = obstacle !== null;
    if (!sheet) return;
    this.#typing = true; // a field that is removed reports its change
    const inlet = selection?.inlet ?? -1;
    const form = !selected ? this.#scopeForm(sheet) : selected.inlets[inlet]?.input ? this.#inputForm(selected, inlet) : this.#blockForm(sheet, selected);
    fill(this.element, form, this.#mistakes);
    this.#typing = false;
    this.#showMistakes();
    if (focused) this.#focus(focused);
  }

  /** @param {string} key */
  #focus(key) {
    /** @type {HTMLElement | null} */ (this.element.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus();
  }

  #showMistakes() {
    const {sheet, selected} = this.#builder;
    fill(this.#mistakes, sheet && selected && this.#findings.mistakesOf(sheet, selected).map(({message}) => h('p', {class: 'callout error'}, message)));
  }

  /** An edit from a field. @param {Finder} find @param {(tag: Tag) => Splice[]} edit @param {string} [subject] */
  #edit(find, edit, subject) {
    if (this.#typing) return;
    this.#typing = true;
    this.#builder.change(sheet => {
      const tag = find(sheet);
      return tag ? edit(tag) : [];
    }, subject);
    this.#typing = false;
  }

  /** An edit after which the form has other fields. @param {Finder} find @param {(tag: Tag) => Splice[]} edit @param {string} [key] of the field to go to */
  #reshape(find, edit, key = '') {
    this.#edit(find, edit);
    setTimeout(() => { // once Tab has moved the focus
      this.#draw();
      this.#focus(key);
    });
  }

  /** @param {string} title @param {string} kind @param {Finder} find @param {...Child} tools */
  #head(title, kind, find, ...tools) {
    const builder = this.#builder, goTo = () => {
      const tag = builder.sheet && find(builder.sheet);
      if (tag) builder.goTo(tag.place);
    };
    return h('header', {class: 'row'}, h('h2', null, title), h('span', {class: 'badge'}, kind), h('span', {class: 'spacer'}), iconButton('code', 'Show it in the text', goTo), ...tools);
  }

  /** Fields for an element's XML attributes: those that it has or often has, and then the rest. @param {Tag} tag @param {Finder} find @param {string[]} usual @param {string[]} [left] those to leave out */
  #settings(tag, find, usual, left = ['name']) {
    const rules = this.#builder.language.elements[tag.kind].filter(({name}) => !left.includes(name));
    const [first, rest] = [true, false].map(wanted => rules.filter(({name}) => (usual.includes(name) || Boolean(tag.attribute(name))) === wanted).map(({name, doc, choices}) => field({
      key: `${tag.kind} ${name}`, label: name, value: tag.get(name), doc, choices: name === 'class' ? Object.keys(this.#builder.language.classes) : choices,
      commit: value => ['class', 'component', 'key'].includes(name) ? this.#reshape(find, now => setAttribute(now, name, value)) : this.#edit(find, now => setAttribute(now, name, value)),
    })));
    return [...first, rest.length > 0 && folded(tag.kind, 'More settings', rest)];
  }

  /** @param {Sheet} sheet @param {Block} block @returns {Child} */
  #blockForm({scope, language}, block) {
    const builder = this.#builder, {id, kind, tag} = block;
    /** @type {Finder} */
    const find = sheet => sheet.blocks.get(id)?.tag;
    const manual = kind === 'agent' ? classOf(scope, tag, language) : undefined, component = kind === 'use' ? scope.program.componentOf(tag) : undefined;
    const head = this.#head(id, tag.get('class') || tag.get('component') || kind, find,
      kind !== 'foreign' && iconButton('copy', 'Duplicate (Ctrl+D)', () => builder.duplicate()),
      iconButton('trash', 'Delete (Del)', () => builder.remove()), iconButton('close', 'Close', () => builder.select(null)));
    if (kind === 'foreign') return [head, h('p', {class: 'muted'}, 'This agent belongs to another model. Edit it there.')];
    const rename = (/** @type {string} */ name) => this.#typing || setTimeout(() => builder.selection?.id === id ? builder.rename(name) : this.#renameUnselected(id, name));
    return [head,
      manual && h('p', {class: 'muted'}, prose(manual.summary)),
      component && h('button', {class: 'button', onclick: () => builder.enter(block)}, icon('enter'), `Open ${component.name}`),
      field({key: 'name', label: 'name', value: tag.name, commit: rename}),
      block.inlets.length > 0 && group('Inputs', block.inlets.map((_, i) => this.#inletRow(block, i))),
      kind === 'agent' && (manual?.parameters.length !== 0 || tag.all('parameter').length > 0) && group('Parameters', this.#parameters(tag, find, manual)),
      component?.tag.all('argument')[0] && group('Arguments', component.tag.all('argument').map(({name, text}) =>
        this.#child(tag, find, 'argument', name, {placeholder: text, required: !text}))),
      kind !== 'port' && group('Settings', this.#settings(tag, find, ['period'], ['name', 'component'])),
      manual && folded('help', `About ${tag.get('class')}`, h('pre', {class: 'manual'}, manual.doc.trim()))];
  }

  /** For a name that was typed, and then left by a click on another block. @param {string} id @param {string} name */
  #renameUnselected(id, name) {
    const builder = this.#builder, {selection} = builder;
    builder.selection = {id, inlet: -1};
    builder.rename(name);
    builder.select(selection?.id ?? null, selection?.inlet);
  }

  /** @param {Block} block @param {number} i */
  #inletRow({id, inlets}, i) {
    const builder = this.#builder, {label, port, input} = inlets[i], source = input && [input.name, input.get('attribute')].filter(Boolean).join(' › ');
    const cut = () => builder.change(sheet => {
      const now = sheet.blocks.get(id)?.inlets ?? [];
      return disconnect(now, now.slice(i, i + 1).flatMap(inlet => inlet.input ?? []));
    });
    return h('div', {class: 'inlet-row'},
      (port || input?.get('as')) && h('span', {title: port?.doc}, label, port && !port.optional && h('span', {class: 'required'}, ' *')),
      h('button', {class: `button source ${input ? '' : 'quiet'}`, 'data-key': `inlet ${i}`, onclick: () => builder.connectChosen(id, i)}, source ?? (port ? 'Connect…' : 'Add an input…')),
      input && [h('button', {class: 'button quiet', 'aria-label': `Options of ${label}`, onclick: () => builder.select(id, i)}, 'Options'), iconButton('close', `Disconnect ${label}`, cut)]);
  }

  /** @param {Block} block @param {number} i @returns {Child} */
  #inputForm({id, inlets}, i) {
    const builder = this.#builder, input = /** @type {Tag} */ (inlets[i].input), index = builder.selected?.tag.children.indexOf(input) ?? 0;
    /** @type {Finder} */
    const find = sheet => sheet.blocks.get(id)?.tag.children[index];
    return [this.#head(inlets[i].label, `input of ${id}`, find, iconButton('trash', 'Disconnect (Del)', () => builder.remove()), iconButton('close', 'Close', () => builder.select(id))),
      this.#settings(input, find, builder.language.elements.input.map(({name}) => name), [])];
  }

  /** @param {Tag} agent @param {Finder} find @param {Manual | undefined} manual */
  #parameters(agent, find, manual) {
    const specs = manual?.parameters ?? [], open = manual ? specs.find(isAny) : {doc: ''}, given = agent.all('parameter').map(({name}) => name);
    const names = [...new Set([...specs.filter(spec => !isAny(spec)).map(({name}) => name), ...given, ...manual && open && given.length === 0 ? ['value'] : []])];
    const [first, rest] = [true, false].map(wanted => names.filter((name, i) =>
      (names.length <= 8 || i < 3 || given.includes(name) || Boolean(specs.find(spec => spec.name === name)?.required)) === wanted).map(name => {
      const spec = specs.find(other => other.name === name);
      if (!spec) return this.#child(agent, find, 'parameter', name, {doc: open?.doc, lines: true, removable: true});
      return this.#child(agent, find, 'parameter', name, {
        doc: (spec.doc ?? '') + (range(spec) || ''), placeholder: spec.default ?? (spec.type === 'string' ? '' : spec.type), required: spec.required, secret: spec.secret,
        choices: spec.enum ?? (spec.type === 'bool' ? ['true', 'false'] : undefined), lines: spec.type === 'string',
      });
    }));
    return [...first, rest.length > 0 && folded('parameters', 'More parameters', rest), open && this.#childAdder(find, 'parameter', 'Add one by its name')];
  }

  /**
   * The field for a child that has a name and a text. Left empty, the child is removed, unless it has a button for that.
   * @param {Tag} parent @param {Finder} find @param {string} kind @param {string} name
   * @param {Partial<import('./fields.js').FieldSpec> & {removable?: boolean}} spec
   */
  #child(parent, find, kind, name, spec) {
    const child = parent.find(kind, name), key = `${kind} ${name}`, value = child ? plainText(child) : '';
    /** @type {(now: Tag) => Splice[]} */
    const drop = now => [now.find(kind, name)].flatMap(tag => tag ? remove(tag) : []);
    const fromEnvironment = Boolean(child?.attribute('env')) || this.#fromEnvironment.has(name);
    const toggle = () => {
      if (!this.#fromEnvironment.delete(name) && !fromEnvironment) this.#fromEnvironment.add(name);
      this.#reshape(find, now => now.find(kind, name)?.attribute('env') ? drop(now) : [], key);
    };
    const tools = [
      (spec.secret || fromEnvironment) && h('button', {class: 'link', onclick: toggle}, fromEnvironment ? 'Type it here' : 'Take it from a variable'),
      spec.removable && child && iconButton('trash', `Remove ${name}`, () => this.#reshape(find, drop)),
    ];
    if (fromEnvironment) {
      return field({key, label: name, value: child?.get('env') ?? '', placeholder: 'VARIABLE', doc: 'The environment variable that has the value, where the agent runs.', tools,
        commit: env => this.#edit(find, now => env ? setVariable(now, name, env) : drop(now))});
    }
    const hidden = spec.secret && (MASK.test(value) || value === RETYPE), placeholder = !hidden ? spec.placeholder : value === RETYPE ? 'type it again' : 'hidden';
    return field({
      ...spec, key, label: name, tools, placeholder, value: hidden ? '' : value, secret: spec.secret && !/^\{.*\}$/.test(hidden ? '' : value),
      type: text => this.#edit(find, now => setChild(now, kind, name, hidden && !text ? value : text), `${this.#builder.selection?.id} ${key}`),
      commit: text => text || hidden || spec.removable || this.#edit(find, drop, `${this.#builder.selection?.id} ${key}`),
    });
  }

  /** @param {Finder} find @param {string} kind @param {string} placeholder */
  #childAdder(find, kind, placeholder) {
    return adder(`new ${kind}`, placeholder, name => this.#reshape(find, now => now.find(kind, name) ? [] : setChild(now, kind, name, ''), `${kind} ${name}`));
  }

  /** @param {Sheet} sheet @returns {Child} */
  #scopeForm({scope}) {
    const builder = this.#builder, {tag, program} = scope;
    /** @type {Finder} */
    const find = sheet => sheet.scope.tag;
    if (scope.name) {
      const rename = (/** @type {string} */ name) => name && !program.components.has(name) && this.#reshape(find, () => {
        builder.trail = builder.trail.map(open => open === scope.name ? name : open);
        return renameComponent(builder.sheet?.scope ?? scope, name);
      });
      return [this.#head(scope.name, 'component', find, iconButton('trash', 'Delete the component', () => builder.change(sheet => remove(sheet.scope.tag)))),
        h('p', {class: 'muted'}, 'What you change here changes for all its uses.'),
        field({key: 'name', label: 'name', value: scope.name, commit: rename}),
        group('Arguments, with their defaults', tag.all('argument').map(({name}) => this.#child(tag, find, 'argument', name, {removable: true, placeholder: 'each use gives it'})),
          this.#childAdder(find, 'argument', 'Add an argument by its name'))];
    }
    const others = tag.children.filter(({kind}) => kind === 'include' || kind === 'plugin');
    return [this.#head(program.name, 'model', find),
      this.#settings(tag, find, ['name', 'period'], builder.draft.model ? ['name'] : []),
      group('Constants', program.constants.map(constant => this.#constant(constant)), this.#childAdder(find, 'constant', 'Add a constant by its name')),
      group('Components', h('div', {class: 'edit-chips'},
        [...program.components.keys()].map(name => h('button', {class: 'button', onclick: () => builder.open([name])}, icon('enter'), name)),
        h('button', {class: 'button quiet new-component', onclick: () => builder.addComponent()}, icon('plus'), 'New'))),
      others.length > 0 && group('Edited only as text', others.map(other =>
        h('button', {class: 'link mono', onclick: () => builder.goTo(other.place)}, `<${other.kind}> ${other.get('path') || other.text}`)))];
  }

  /** It may be in any file. @param {Tag} constant */
  #constant(constant) {
    const {name} = constant, key = `constant ${name}`, {set} = this.#builder.draft.version;
    /** @type {Finder} */
    const find = sheet => sheet.scope.program.constants.find(other => other.name === name);
    return field({
      key, label: name, value: plainText(constant), lines: true, doc: Object.hasOwn(set, name) ? `The model was applied with \`--set ${name}=${set[name]}\`, which counts instead.` : '',
      type: text => this.#edit(find, now => setPlainText(now, text), key), tools: iconButton('trash', `Remove ${name}`, () => this.#reshape(find, remove)),
    });
  }
}
