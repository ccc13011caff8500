// What the diagram can do to a model, as splices of its text.

import {inletsOf, isAny} from './blocks.js';
import {expand} from './program.js';
import {applySplices, insert, insertText, remove, setAttribute, setPlainText} from './splice.js';

/** @import {Language} from '../types.js' */
/** @import {Block, Inlet, Sheet, Source} from './blocks.js' */
/** @import {Scope} from './program.js' */
/** @import {Splice} from './splice.js' */
/** @import {Tag} from './xml.js' */
/** @typedef {{kind: 'agent' | 'use' | 'port', of: string}} Part What can be added: an agent of a class, a use of a component, or a port. */

/** The stem itself if nothing in the scope has that name, and else with a number. @param {Scope} scope @param {string} stem */
export function freeName(scope, stem) {
  const taken = new Set([...scope.blocks.flatMap(block => [block.name, block.get('was')]), ...scope.members.map(member => member.parts[0])]);
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}${number}`;
  return name;
}

/** @param {Scope} scope @param {Part} part @param {Language} language */
export function addPart(scope, {kind, of}, language) {
  const name = freeName(scope, of.replace(/[^\p{L}\p{Nd}_]/gu, '_')), {tag} = scope;
  if (kind === 'port') return {name, splices: insert(tag, tag.children.findLast(child => ['argument', 'port'].includes(child.kind)), {kind, attributes: {name}})};
  const manual = kind === 'agent' ? language.classes[of] : undefined;
  // Nothing else would make such a source step. One with a parameter for its time column may go by that.
  const idle = manual?.inputs.length === 0 && !manual.self_starting && !manual.parameters.some(({name}) => name === 'time');
  const period = idle && !scope.program.model.tag.get('period') ? '1s' : '';
  return {name, splices: insert(tag, tag.children.at(-1), {kind, attributes: {name, [kind === 'use' ? 'component' : 'class']: of, period}})};
}

/** Adds a copy right after the original. Where that reads itself, so does the copy. @param {Scope} scope @param {Tag} tag */
export function duplicate(scope, tag) {
  const name = freeName(scope, tag.name.includes('{') ? `${tag.name}_copy` : tag.name.replace(/(?<=\D)\d+$/, ''));
  const changes = [...setAttribute(tag, 'name', name), ...setAttribute(tag, 'was', '')];
  for (const input of tag.all('input').filter(each => each.name === tag.name)) {
    const label = [`${tag.name}.${input.get('attribute')}`, tag.name].find(word => mentions(tag, word));
    changes.push(...setAttribute(input, 'name', name), ...label && !input.get('as') ? setAttribute(input, 'as', label) : []);
  }
  const xml = applySplices(tag.file.text.slice(tag.start, tag.end), changes.map(each => ({...each, from: each.from - tag.start, to: each.to - tag.start})));
  return {name, splices: insertText(tag, tag, xml)};
}

/** An inlet that has an input reads the new source, and keeps its options. @param {Block} to @param {Inlet} inlet @param {Source} source */
export function connect({tag, inlets}, {input, port}, {name, attribute}) {
  if (input) {
    // Formulas and columns go by the label, and a key by its name.
    const isKey = port && port.name === tag.get('key'), label = port ? (isKey && attribute !== port.name ? port.name : '') : /^[\p{L}_][\p{L}\p{Nd}_]*$/u.exec(input.name)?.[0];
    const keeps = !input.get('as') && label && (isKey || (name !== input.name && mentions(tag, label)));
    return [...setAttribute(input, 'name', name), ...setAttribute(input, 'attribute', attribute), ...keeps ? setAttribute(input, 'as', label) : []];
  }
  const obvious = !port || inlets.length === 1 || (port.name === tag.get('key') && port.name === attribute);
  return insert(tag, tag.all('input').at(-1) ?? tag.all('argument').at(-1), {kind: 'input', attributes: {name, attribute, as: obvious ? '' : port.name}});
}

/** Removes inputs. Those that had a port by their order keep it by its name. @param {Inlet[]} inlets all of one block @param {Tag[]} inputs */
export function disconnect(inlets, inputs) {
  let shifted = false;
  return inlets.flatMap(({input, port, label}) => {
    if (!input) return [];
    const goes = inputs.includes(input), isPort = port?.name === label;
    shifted ||= goes && isPort;
    return goes ? remove(input) : shifted && isPort && !input.get('as') ? setAttribute(input, 'as', label) : [];
  });
}

/** Removes a block, and all inputs that read nothing else. @param {Sheet} sheet @param {Block} block @returns {Splice[]} */
export function removeBlock({scope: home, language}, {kind, tag, id}) {
  const splices = kind === 'foreign' ? [] : remove(tag);
  for (const scope of home.program.scopes) {
    for (const reader of scope.blocks.filter(other => other !== tag)) {
      const inlets = inletsOf(scope, reader, language), copies = scope.copies(reader);
      const inputs = inlets.flatMap(({input, port}) => {
        if (!input) return [];
        if (kind === 'port' && port?.name === tag.name && reader.kind === 'use' && scope.program.componentOf(reader) === home) return [input];
        const names = [...new Set(copies.map(copy => expand(input.name, copy.values)))];
        const read = names.flatMap(name => scope.match(name).filter(member => !name.includes('*') || member.tags[0] !== reader));
        return (kind === 'foreign' ? scope === home && String(names) === id : read.length > 0 && read.every(member => member.tags.includes(tag))) ? [input] : [];
      });
      splices.push(...disconnect(inlets, inputs));
    }
  }
  return splices;
}

/**
 * Sets the text of a parameter, an argument or a constant, which is added if need be.
 * @param {Tag} parent @param {string} kind @param {string} name @param {string} value
 */
export function setChild(parent, kind, name, value) {
  const child = parent.find(kind, name);
  if (child) return setPlainText(child, value);
  return insert(parent, parent.all(kind).at(-1) ?? (kind === 'parameter' ? parent.children.at(-1) : undefined), {kind, attributes: {name}, text: value.trim()});
}

/** Has a parameter come from an environment variable. @param {Tag} agent @param {string} name @param {string} env */
export function setVariable(agent, name, env) {
  const old = agent.find('parameter', name);
  if (!old) return insert(agent, agent.children.at(-1), {kind: 'parameter', attributes: {name, env}});
  return [...setAttribute(old, 'env', env), ...setPlainText(old, '')];
}

/** @param {Scope} component @param {string} name */
export function renameComponent(component, name) {
  const uses = component.program.scopes.flatMap(scope => scope.blocks).filter(block => block.kind === 'use' && block.get('component') === component.name);
  return [...setAttribute(component.tag, 'name', name), ...uses.flatMap(use => setAttribute(use, 'component', name))];
}

/** Whether a class takes any inputs, and so goes by their labels. @param {{inputs: {name: string}[]} | undefined} manual */
export function takesAny(manual) {
  return manual?.inputs.some(isAny) ?? true;
}

/** Whether a word stands in an agent's parameters or in its key. @param {Tag} agent @param {string} word */
export function mentions(agent, word) {
  return [agent.get('key'), ...agent.all('parameter').map(({text}) => text)].some(text => occurrences(text, word, /[\p{L}\p{Nd}_]/u).length > 0);
}

/** Where a word stands in a text, other than next to some characters. @param {string} text @param {string} word @param {RegExp} joining */
export function occurrences(text, word, joining) {
  const found = [];
  for (let at = text.indexOf(word); word && at >= 0; at = text.indexOf(word, at + 1)) {
    if (!joining.test(text[at - 1] ?? '') && !joining.test(text[at + word.length] ?? '')) found.push(at);
  }
  return found;
}
