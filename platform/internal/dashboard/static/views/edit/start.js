// Where a draft comes from: a template, the user's files, or the drafts that the browser has kept.

import {fill, h, icon, iconButton} from '../../dom.js';
import {download} from '../../download.js';
import {formatMoment} from '../../format.js';
import {session} from '../../session.js';
import {Draft, isEdited} from './draft.js';
import {decode, encode, toBase64} from './encoding.js';
import {Program} from './source/program.js';
import * as store from './store.js';
import {modelText, templates} from './templates.js';

/** @import {App} from '../../app.js' */
/** @import {Version} from './draft.js' */
/** @import {TextFile} from './encoding.js' */

/** The most that a node keeps of a model's text, in bytes. */
const MOST_TEXT = 4 << 20;

/** @param {App} app @param {(draft: Draft) => void} edit */
export function createStart(app, edit) {
  const kept = h('div', {class: 'start-drafts'});
  /** @type {(path: string, files: Record<string, TextFile>) => Draft} */
  const draftOf = (path, files) => new Draft('', {base: null, path, set: {}, files});
  /** @param {typeof templates[number]} template */
  const begin = ({name: stem, body}) => {
    const taken = new Set([...app.status.models, ...store.list()].map(({name}) => name));
    let name = session.model || stem;
    for (let number = 2; !session.model && taken.has(name); number++) name = `${stem}${number}`;
    edit(store.keep(draftOf('model.xml', {'model.xml': textFile(modelText(name, body))})));
  };
  /** @param {Record<string, TextFile>} chosen */
  const open = chosen => {
    // The model's own file is the one that includes most of the others.
    const drafts = Object.keys(chosen).map(path => withIncluded(draftOf(path, {[path]: chosen[path]}), chosen));
    const worth = (/** @type {Draft} */ draft) => draft.program instanceof Program ? draft.paths.length : 0;
    edit(store.keep(drafts.reduce((best, draft) => worth(draft) > worth(best) ? draft : best)));
  };
  showKept();
  return h('div', {class: 'start'},
    h('h3', null, 'From a template'),
    h('div', {class: 'templates'}, templates.map(template =>
      h('button', {class: 'card', 'data-template': template.name, onclick: () => begin(template)}, h('strong', null, template.title), h('span', {class: 'muted'}, template.about)))),
    h('h3', null, 'From your files'),
    h('div', {class: 'row'}, fileButton(app, 'Open…', open), h('span', {class: 'muted'}, 'Choose the model together with the files that it includes.')),
    kept);

  function showKept() {
    store.saveAll();
    const list = store.list().filter(({name}) => session.allows('engineer', name || session.model));
    fill(kept, list.length > 0 && [h('h3', null, 'Drafts in this browser'), ...list.map(({id, name, saved, aside, version}) => {
      const reopen = () => {
        const draft = store.byId(id);
        if (draft) edit(draft);
      };
      const discard = h('button', {class: 'button quiet', 'aria-label': `Discard the draft of ${name}`, onclick() {
        if (discard.textContent === 'Discard') return void (discard.textContent = 'Discard for good');
        store.discard(id);
        showKept();
      }}, 'Discard');
      return h('div', {class: 'row kept-draft'},
        h('button', {class: 'link', onclick: reopen}, name || 'unnamed'), aside && h('span', {class: 'badge'}, 'reverted'),
        !app.status.models.some(model => model.name === name) && h('span', {class: 'badge'}, 'not running'),
        h('span', {class: 'muted spacer'}, formatMoment(saved)),
        iconButton('download', 'Download', () => downloadEdited(version)), discard);
    })]);
  }
}

/** @param {Version} version */
function downloadEdited(version) {
  for (const [path, file] of Object.entries(version.files)) if (isEdited(version, path)) saveFile(path, encode(file));
}

/** Gives a draft those of some files, by their names, that it includes and lacks. @param {Draft} draft @param {Record<string, TextFile>} chosen */
export function withIncluded(draft, chosen, step = false) {
  for (let found; draft.program instanceof Program && (found = draft.program.missing.find(path => Object.hasOwn(chosen, baseName(path))));) {
    const version = {...draft.version, files: {...draft.version.files, [found]: chosen[baseName(found)]}};
    if (step) draft.push(version);
    else draft.replace(version);
  }
  return draft;
}

/** A button that reads files from the user's disk. @param {App} app @param {string} label @param {(files: Record<string, TextFile>) => void} onRead */
export function fileButton(app, label, onRead) {
  const input = h('input', {type: 'file', multiple: true, hidden: true, async onchange() {
    const files = [...input.files ?? []];
    input.value = '';
    if (files.reduce((sum, file) => sum + file.size, 0) > MOST_TEXT) return app.notify('The editor takes up to 4 MiB. Use platform apply for more.', 'error');
    const entries = await Promise.all(files.map(async file => [file.name, decode(toBase64(new Uint8Array(await file.arrayBuffer())))]));
    if (entries.length > 0) onRead(Object.fromEntries(entries));
  }});
  return h('span', null, input, h('button', {class: 'button', onclick: () => input.click()}, icon('folder'), label));
}

/** @param {string} text @returns {TextFile} */
export function textFile(text) {
  return {text, encoding: 'utf-8', marked: false, readOnly: false};
}

/** @param {string} path @param {Uint8Array<ArrayBuffer>} bytes */
export function saveFile(path, bytes) {
  download(baseName(path), new Blob([bytes], {type: 'application/xml'}));
}

/** @param {string} path */
export function baseName(path) {
  return path.replace(/.*[/\\]/, '');
}
