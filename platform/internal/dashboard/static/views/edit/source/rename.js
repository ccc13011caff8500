// Renames an agent, a use or a port, with all that refers to it.

import {classOf} from './blocks.js';
import {mentions, occurrences, takesAny} from './edits.js';
import {Program, expand, quoteRegExp} from './program.js';
import {applySplices, insertText, setAttribute, setText} from './splice.js';
import {SourceError} from './xml.js';

/** @import {Language} from '../types.js' */
/** @import {Member, Scope} from './program.js' */
/** @import {Splice} from './splice.js' */
/** @import {Tag} from './xml.js' */
/** @typedef {{input: Tag, old: string, next: string}} Relabelling An input whose producer has another name. */

/** The built-in classes whose parameters are formulas, and what in a line of them is not. @type {Record<string, RegExp | undefined>} */
const FORMULAS = {expr: /(?!)/, assert: /(?!)/, states: /^[^:\n]*(?::|$)|^\s*#.*|\b(?:for|after)\s+[\d{]\S*\s*$/};
/** Words that mean something else in a formula. */
const KEYWORDS = /^(?:true|false|nil|and|or|not|in|matches|contains|startsWith|endsWith|let|if|else|for|after)$/;
const DOTTED = /^[\p{L}_][\p{L}\p{Nd}_]*(?:\.[\p{L}_][\p{L}\p{Nd}_]*)*$/u;

/**
 * It throws a SourceError if the name will not do. The warnings tell what it could not carry over.
 * @param {Scope} home @param {Tag} tag @param {string} name @param {Language} language @param {Set<string>} running the names of the running agents
 * @returns {{splices: Splice[], warnings: SourceError[]}}
 */
export function rename(home, tag, name, language, running) {
  const {program} = home, splices = setAttribute(tag, 'name', name);
  const refusal = (/** @type {string} */ why) => new SourceError(why, tag.file, tag.start);
  if (!/^[\p{L}\p{M}\p{Nd}_.-]{1,128}$/u.test(name.replace(/\{[^{}]+\}/g, 'x'))) throw refusal('A name has up to 128 letters, digits, _, - and dots.');
  const renamed = new Program(program.path, new Map(program.files).set(tag.file.path, {...tag.file, text: applySplices(tag.file.text, splices)}), program.set);
  const distinct = (/** @type {Scope} */ scope) => new Set(scope.blocks.flatMap(block => scope.copies(block).map(copy => copy.name))).size;
  if (distinct(renamed.scopes[program.scopes.indexOf(home)]) < distinct(home)) {
    throw refusal(home.copies(tag).length > 1 && !name.includes('{') ? 'The name of copies needs {i} or {item}.' : `The name ${name} is taken.`);
  }
  /** @type {SourceError[]} */
  const warnings = [];
  const runs = (/** @type {Tag} */ block) => program.fullNames(block).some(each => running.has(each));

  program.scopes.forEach((scope, i) => {
    const follower = new Follower(scope, renamed.scopes[i], tag, name, warnings);
    for (const reader of follower.isConcerned ? scope.blocks : []) {
      const followed = reader.all('input').map(input => follower.follow(reader, input));
      splices.push(...followed.flatMap(each => each.splices));
      if (reader.kind === 'agent' && takesAny(classOf(scope, reader, language))) {
        splices.push(...relabel(reader, followed.flatMap(each => each.relabellings), runs(reader), follower.attributesOf(language), warnings));
      }
    }
    for (const use of tag.kind === 'port' ? scope.blocks.filter(block => block.kind === 'use' && program.componentOf(block) === home) : []) {
      splices.push(...use.all('input').filter(input => input.get('as') === tag.name).flatMap(input => setAttribute(input, 'as', name)));
    }
  });
  // While a rename is not applied, was already has the running name.
  if (tag.kind !== 'port' && runs(tag)) splices.push(...setAttribute(tag, 'was', tag.name));
  else if (tag.get('was') === name) splices.push(...setAttribute(tag, 'was', ''));
  // Once its rename has been applied, another block has no more claim on the name.
  for (const other of home.blocks.filter(block => block !== tag && block.get('was') === name && runs(block))) splices.push(...setAttribute(other, 'was', ''));
  return {splices, warnings};
}

/** Keeps the inputs of one scope on the agents that they read. */
class Follower {
  /** @param {Scope} before @param {Scope} after @param {Tag} tag @param {string} name @param {SourceError[]} warnings */
  constructor(before, after, tag, name, warnings) {
    this.before = before;
    this.after = after;
    this.warnings = warnings;
    /** Each member as it is afterwards. The rename changes neither their number nor their order. */
    this.next = new Map(before.members.map((member, i) => [member, after.members[i]]));
    /** What to replace by what. */
    this.spellings = new Map([[tag.name, name]]);
    for (const [old, next] of this.next) {
      const depth = old.tags.indexOf(tag);
      if (depth >= 0) this.spellings.set(old.parts[depth], next.parts[depth]);
    }
    // What stands around {item} or {i} may also stand around a * or another {item}.
    const [oldStems, stems] = [tag.name, name].map(text => text.split(/\{(?:i|item)\}/));
    for (const middle of oldStems.length === stems.length ? ['*', '{i}', '{item}'] : []) this.spellings.set(oldStems.join(middle), stems.join(middle));
    this.isConcerned = before.members.some(member => member.tags.includes(tag));
  }

  /** @param {Tag} reader @param {Tag} input @returns {{splices: Splice[], relabellings: Relabelling[]}} */
  follow(reader, input) {
    const {before, after} = this, copies = before.copies(reader), isPattern = input.name.includes('*');
    /** @type {(scope: Scope, text: string) => Member[][]} */
    const read = (scope, text) => (text.includes('{') ? copies : copies.slice(0, 1)).map(copy => scope.match(expand(text, copy.values))
      .filter(member => !isPattern || member.tags[0] !== scope.blocks[before.blocks.indexOf(reader)]));
    const old = read(before, input.name), wanted = old.map(members => members.map(member => /** @type {Member} */ (this.next.get(member))));
    const fits = (/** @type {string} */ text) => read(after, text).every((members, i) => String(members.map(nameOf)) === String(wanted[i]?.map(nameOf)));
    const moved = old.flat().filter(member => member.name !== this.next.get(member)?.name);
    const relabellings = [...new Set(moved)].map(member => ({input, old: member.name, next: this.next.get(member)?.name ?? ''}));
    if (old.flat().length === 0) return {splices: [], relabellings};
    const text = [input.name, ...[...this.spellings].flatMap(([from, to]) =>
      occurrences(input.name, from, /[^.*]/).map(at => input.name.slice(0, at) + to + input.name.slice(at + from.length)))].find(fits);
    if (text !== undefined) return {splices: setAttribute(input, 'name', text), relabellings};

    const now = new Set(read(after, input.name).flat()), lost = wanted.flat().filter(member => !now.has(member));
    if (!isPattern || wanted.length > 1 || lost.length === 0) {
      const why = lost.length > 0 ? `The input ${input.name} could not follow the new name.` : `The input ${input.name} now reads the renamed agent too.`;
      this.warnings.push(new SourceError(why, input.file, input.start));
      return {splices: [], relabellings: []};
    }
    // Those that have left a pattern get inputs of their own, with its options.
    const own = lost.slice(now.size > 0 ? 0 : 1).flatMap(member => insertText(reader, input, applySplices(input.file.text.slice(input.start, input.end),
      setAttribute(input, 'name', member.name).map(each => ({...each, from: each.from - input.start, to: each.to - input.start})))));
    return {splices: [...now.size > 0 ? [] : setAttribute(input, 'name', lost[0].name), ...own], relabellings};
  }

  /** The attribute that an input without one reads, if its producer has only one. @param {Language} language */
  attributesOf(language) {
    return (/** @type {string} */ name) => {
      const agent = this.before.match(name)[0]?.tags.at(-1);
      const manual = agent?.kind === 'agent' ? classOf(this.before, agent, language) : undefined;
      return manual?.attributes.flatMap(port => port.name === '*' ? agent?.all('parameter').map(nameOf) ?? [] : port.name) ?? [];
    };
  }
}

/**
 * An input without "as" is labelled by its producer's name. Formulas take the new name. Elsewhere a label may
 * be a column or a topic that others rely on, so it is kept.
 * @param {Tag} reader @param {Relabelling[]} relabellings @param {boolean} running
 * @param {(agent: string) => string[]} attributesOf @param {SourceError[]} warnings
 */
function relabel(reader, relabellings, running, attributesOf, warnings) {
  const skipped = Object.hasOwn(FORMULAS, reader.get('class')) ? FORMULAS[reader.get('class')] : undefined;
  const texts = new Map(reader.all('parameter').map(parameter => [parameter, parameter.text]));
  /** @type {(edit: (text: string) => string) => void} */
  const rewrite = edit => texts.forEach((text, parameter) => texts.set(parameter, edit(text)));
  /** @type {Splice[]} */
  const splices = [];
  for (const {input, old, next} of relabellings.filter(each => !each.input.get('as'))) {
    if (!mentions(reader, old) && (skipped || !running)) continue;
    const taken = mentions(reader, next) || KEYWORDS.test(next) || reader.children.some(child => child.get('as') === next || (child.kind === 'parameter' && child.name === next));
    const [only, ...others] = input.get('attribute') ? [input.get('attribute')] : attributesOf(old);
    if (skipped && DOTTED.test(next) && !taken && input.name === old && !occurrences(reader.get('key'), old, /\w/).length) {
      rewrite(text => replaceName(text, old, next, skipped));
    } else if (input.name !== old) {
      if (skipped && DOTTED.test(next) && input.name.includes('*')) rewrite(text => replaceName(text, old, next, skipped));
      else warnings.push(new SourceError(`The labels of the input ${input.name} change with the name.`, input.file, input.start));
    } else if (skipped) {
      splices.push(...setAttribute(input, 'as', only && others.length === 0 && mentions(reader, `${old}.${only}`) ? `${old}.${only}` : old));
    } else {
      const single = only && others.length === 0 && (running || mentions(reader, `${old}.${only}`));
      splices.push(...setAttribute(input, 'as', single ? `${old}.${only}` : old));
    }
  }
  return [...splices, ...[...texts].flatMap(([parameter, text]) => setText(parameter, text))];
}

/** Replaces a name in formulas, but not in their strings, constants, functions or fields. @param {string} text @param {string} old @param {string} next @param {RegExp} skipped */
function replaceName(text, old, next, skipped) {
  const name = quoteRegExp(old), word = String.raw`[\p{L}\p{Nd}_]`;
  const pattern = new RegExp(String.raw`(\$env\[\s*["'])${name}(?=["'.])|${skipped.source}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\{[\w.-]+\}`
    + String.raw`|(?<!${word}|[^.]\.)(${DOTTED.test(old) ? name : '(?!)'})(?!${word}|\s*\()`, 'gmu');
  return text.replace(pattern, (whole, lookUp, bare) => lookUp ? lookUp + next : bare ? next : whole);
}

/** @param {{name: string}} named */
function nameOf({name}) {
  return name;
}
