// What a preview has found: the mistakes, or what applying would change.

import {h} from '../../dom.js';
import {parameterValue, plural} from '../../format.js';

/** @import {Change, Description, Diagnostic, Setting} from '../../types.js' */
/** @typedef {'added' | 'changed' | 'removed'} Mark */

/** @type {[Mark, string][]} */
const MARKS = [['added', 'ok'], ['changed', 'warn'], ['removed', 'error']];
/** How many mistakes, or agents of one kind, are listed. */
const MOST = 100;

/** @param {Diagnostic[]} diagnostics @param {(path: string) => string} shorten @param {(place: Diagnostic) => void} goTo */
export function listDiagnostics(diagnostics, shorten, goTo) {
  return h('ul', {class: 'diagnostics'}, diagnostics.slice(0, MOST).map(diagnostic => h('li', null,
    h('button', {class: 'link mono', onclick: () => goTo(diagnostic)}, `${shorten(diagnostic.file)}:${diagnostic.line}:${diagnostic.column}`),
    h('span', null, diagnostic.message))));
}

/** Such as "1 added, 2 changed", or ''. @param {Change} change */
export function summarise(change) {
  const counts = [...MARKS.map(([mark]) => [change[mark]?.length, mark]), [change.renamed?.length, 'renamed']];
  return counts.filter(([count]) => count).map(pair => pair.join(' ')).join(', ');
}

/** @param {Change} change @param {Description | null} before @param {Description | null} after */
export function listChanges(change, before, after) {
  const rows = MARKS.flatMap(([mark, kind]) => {
    const names = change[mark] ?? [];
    const items = names.slice(0, MOST).map(name => {
      const details = [
        ...mark === 'changed' && after ? differences(name, before, after) : [],
        ...(change.parameters ?? []).filter(({agent}) => agent === name).map(p => `${p.parameter}: ${parameterValue(p.old)} → ${parameterValue(p.new)}`),
        ...(change.verdicts ?? []).filter(({agent}) => agent === name).map(({verdict, reason}) => `${verdict}: ${reason}`),
        change.placed && Object.hasOwn(change.placed, name) && `on ${change.placed[name]}`,
      ];
      return h('li', null, h('span', {class: `badge ${kind}`}, mark), h('strong', null, name), h('span', {class: 'muted'}, details.filter(Boolean).join(' · ')));
    });
    return names.length > MOST ? [...items, h('li', {class: 'muted'}, `${plural(names.length - MOST, 'more agent')} ${mark}`)] : items;
  });
  rows.push(...(change.renamed ?? []).slice(0, MOST).map(({from, to}) =>
    h('li', null, h('span', {class: 'badge info'}, 'renamed'), h('strong', null, to), h('span', {class: 'muted'}, `was ${from}`))));
  return [
    rows.length > 0 ? h('ul', {class: 'changes'}, rows) : h('p', {class: 'muted'}, 'The model is sound, and no agent would change.'),
    ...listNames(change.restored, 'ok', 'These agents get back the state that they had:'),
    ...listNames(change.set_aside, 'warn', 'The state of these agents would be set aside, from where a rollback brings it back:'),
    ...listSettings(change.ended_settings, 'warn', 'These settings would end:'),
    ...listSettings(change.kept_settings, 'info', 'These settings stay in force, in place of what the text says:'),
    ...listNotes(change),
  ];
}

/** @param {Change} change */
export function listNotes({notes = []}) {
  return notes.map(note => h('p', {class: 'callout info'}, note));
}

/** @param {string[] | undefined} names @param {string} kind @param {string} heading */
function listNames(names, kind, heading) {
  if (!names?.length) return [];
  return [h('p', {class: `callout ${kind}`}, `${heading} ${names.slice(0, MOST).join(', ')}${names.length > MOST ? ', …' : ''}`)];
}

/** @param {Setting[] | undefined} settings @param {string} kind @param {string} heading */
function listSettings(settings, kind, heading) {
  if (!settings) return [];
  const items = settings.slice(0, MOST).map(({agent, parameter, set}) => `${agent} ${parameter}=${parameterValue(set)}`);
  if (settings.length > MOST) items.push(plural(settings.length - MOST, 'more setting'));
  return [h('p', {class: `callout settings ${kind}`}, `${heading} ${items.join(', ')}`)];
}

/** What differs in an agent, apart from its parameters. @param {string} name @param {Description | null} before @param {Description} after */
function differences(name, before, after) {
  const [old, fresh] = [before, after].map(description => {
    const agent = description?.agents.find(other => other.name === name);
    return new Map(agent && [
      ['class', agent.class],
      ['period', agent.period_ms ? `${agent.period_ms} ms` : 'none'],
      ['inputs', agent.inputs.map(input => `${input.agent}.${input.attribute}`).join(' ')],
    ]);
  });
  return [...new Set([...old.keys(), ...fresh.keys()])].filter(key => old.get(key) !== fresh.get(key))
    .map(key => `${key} ${old.get(key) ?? 'unset'} → ${fresh.get(key) ?? 'unset'}`);
}
