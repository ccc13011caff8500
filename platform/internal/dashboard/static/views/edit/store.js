// Keeps drafts in the browser. Its lasting storage gets them without secrets, and the tab's own, which logging out clears, whole.

import {hasToken} from '../../api.js';
import {remember} from '../../storage.js';
import {Draft, newId} from './draft.js';
import {withoutSecrets} from './secrets.js';

/** @import {Version} from './draft.js' */
/**
 * @typedef {object} Stored
 * @property {1} format
 * @property {string} id
 * @property {string} model as in Draft
 * @property {string} name
 * @property {number} saved the date, which also tells whether another tab has written it since
 * @property {boolean} aside whether it is only kept in case Revert was a mistake
 * @property {Version} version
 */

const PREFIX = 'tsdl.draft.';
/** How long typing must pause before a draft is stored, in milliseconds. */
const SETTLE = 300;
/** How many reverted drafts are kept. The others are never dropped. */
const MOST_ASIDE = 10;

/** The drafts of this tab, each with the date of the copy that it last read or wrote. @type {Map<Draft, {saved: number, timer: number, failed: boolean}>} */
const open = new Map();
/** The names of the parameters that classes mark as secret. @type {Set<string>} */
export const secretNames = new Set();

addEventListener('pagehide', saveAll);
addEventListener('beforeunload', event => {
  saveAll();
  if ([...open].some(([draft, {failed}]) => failed || draft.sent?.waiting)) event.preventDefault();
});

/** Stores a draft from now on, whenever it differs from the node's text. @param {Draft} draft */
export function keep(draft, saved = 0) {
  const state = {saved, timer: 0, failed: false};
  open.set(draft, state);
  draft.addEventListener('change', () => {
    clearTimeout(state.timer);
    state.timer = setTimeout(() => save(draft), SETTLE);
  });
  if (!saved) save(draft);
  return draft;
}

/** Whether the browser has refused to store a draft. @param {Draft} draft */
export function isUnsaved(draft) {
  return open.get(draft)?.failed ?? false;
}

/** The draft with an id, from this tab or from the storage. @param {string} id */
export function byId(id) {
  const live = [...open.keys()].find(draft => draft.id === id), lasting = read(localStorage, PREFIX + id);
  const stored = read(sessionStorage, PREFIX + id) ?? lasting;
  if (live || !stored) return live;
  const draft = keep(Object.assign(new Draft(stored.model, stored.version), {id}), Math.min(stored.saved, lasting?.saved ?? Infinity));
  if (lasting?.saved !== stored.saved) save(draft); // only this tab has this text
  return draft;
}

/** The draft that editing a model goes on with. @param {string} model */
export function byModel(model) {
  const live = [...open.keys()].filter(draft => draft.model === model), own = readAll(sessionStorage).concat(readAll(localStorage));
  return live.findLast(draft => draft.dirty) ?? live.at(-1) ?? byId(own.find(stored => stored.model === model && !stored.aside)?.id ?? '');
}

/** The stored drafts, newest first. */
export function list() {
  const lasting = readAll(localStorage), ids = new Set(lasting.map(({id}) => id));
  return [...lasting, ...readAll(sessionStorage).filter(({id}) => !ids.has(id))].sort((a, b) => b.saved - a.saved);
}

/** Keeps what a draft has now as a reverted one, and reports whether there was room. @param {Draft} draft */
export function setAside(draft) {
  if (!draft.dirty) return true;
  save(draft);
  // It takes the place of the draft's own copy, so it needs no more room.
  if (isUnsaved(draft) || !write(record(draft, true))) return false;
  draft.id = newId();
  draft.dispatchEvent(new Event('stored'));
  for (const {id} of list().filter(stored => stored.aside).slice(MOST_ASIDE)) erase(id);
  return true;
}

/** Discards a draft, which then has the event "discarded". @param {string} id */
export function discard(id) {
  erase(id);
  for (const [draft, {timer}] of open) {
    if (draft.id !== id) continue;
    open.delete(draft);
    clearTimeout(timer);
    draft.dispatchEvent(new Event('discarded'));
  }
}

/** Also tries again those for which there was no room. */
export function saveAll() {
  for (const [draft, {timer, failed}] of open) if (timer || failed) save(draft);
}

/** @param {Draft} draft */
function save(draft) {
  const state = open.get(draft);
  if (!state) return;
  clearTimeout(state.timer);
  state.timer = 0;
  const theirs = read(localStorage, PREFIX + draft.id);
  if (theirs && theirs.saved !== state.saved) { // another tab has gone on with it, so they part
    sessionStorage.removeItem(PREFIX + draft.id);
    draft.id = newId();
  }
  const stored = record(draft, false);
  state.failed = draft.dirty && !write(stored);
  if (!draft.dirty) erase(draft.id);
  else if (!state.failed) state.saved = stored.saved;
  draft.dispatchEvent(new Event('stored'));
}

/** @param {Draft} draft @param {boolean} aside @returns {Stored} */
function record({id, model, name, version}, aside) {
  return {format: 1, id, model, name, saved: Date.now(), aside, version};
}

/** Reports whether the lasting storage had room. The tab's own has room of its own. @param {Stored} stored */
function write(stored) {
  const key = PREFIX + stored.id;
  const lasts = remember(localStorage, key, JSON.stringify({...stored, version: withoutSecrets(stored.version, secretNames)}));
  const whole = hasToken() && remember(sessionStorage, key, JSON.stringify(stored));
  if (lasts && !whole) sessionStorage.removeItem(key); // it would hide the newer lasting copy
  return lasts;
}

/** @param {string} id */
function erase(id) {
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(PREFIX + id);
}

/** @param {Storage} storage */
function readAll(storage) {
  return Object.keys(storage).flatMap(key => read(storage, key) ?? []).sort((a, b) => b.saved - a.saved);
}

/** @param {Storage} storage @param {string} key @returns {Stored | undefined} */
function read(storage, key) {
  try {
    const stored = key.startsWith(PREFIX) ? JSON.parse(storage.getItem(key) ?? 'null') : null;
    return stored?.format === 1 ? stored : undefined;
  } catch {
    return undefined;
  }
}
