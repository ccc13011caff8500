// The Edit view: finds the draft to work on, or helps to begin one.

import {ApiError, get, messageOf} from '../api.js';
import {openDialog} from '../dialog.js';
import {empty, fill, h} from '../dom.js';
import {session} from '../session.js';
import {Draft, versionOf} from './edit/draft.js';
import {fetchSource} from './edit/review.js';
import {createStart} from './edit/start.js';
import * as store from './edit/store.js';
import {mountWorkbench} from './edit/workbench.js';

/** @import {App} from '../app.js' */
/** @import {Language} from './edit/types.js' */

/** @param {HTMLElement} root @param {App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  let lifetime = new AbortController();
  /** @type {Language} */
  let language = {classes: {}, elements: {}};
  app.openAgent(''); // the draft's own form needs the room
  load();

  async function load() {
    const until = renew();
    try {
      language = await get(`/v1/language?${new URLSearchParams({model: app.model})}`, until);
      for (const {parameters} of Object.values(language.classes)) for (const {name, secret} of parameters) if (secret) store.secretNames.add(name);
      const kept = [store.byId(app.params.get('draft') ?? ''), app.model ? store.byModel(app.model) : undefined]
        .find(draft => draft && session.allows('engineer', draft.name || session.model));
      if (kept) edit(kept);
      else if (app.model) edit(store.keep(new Draft(app.model, versionOf(await fetchSource(app.model, until)))));
      else offerStart('No model is running', 'Begin one here. It runs only once you press Start.');
    } catch (error) {
      if (until.aborted) return;
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 404) offerStart('The model’s text is not available', messageOf(error));
      else fill(root, empty('The editor could not be loaded', messageOf(error)));
      app.on(error.status === 404 ? 'description' : 'status', load, until);
    }
  }

  function renew() {
    lifetime.abort();
    lifetime = new AbortController();
    return AbortSignal.any([signal, lifetime.signal]);
  }

  /** @param {string} title @param {string} hint */
  function offerStart(title, hint) {
    fill(root, h('div', {class: 'start-page'}, h('h2', null, title), h('p', {class: 'muted'}, hint), createStart(app, edit)));
  }

  /** @param {Draft} draft */
  function edit(draft) {
    if (signal.aborted) return;
    const until = renew();
    // The route names the draft, so that it stays open over a reload, and when its model stops.
    const remember = () => app.setParam('draft', draft.id);
    const follow = () => {
      if (draft.model !== app.model && !draft.sent && app.status.models.some(({name}) => name === draft.model)) app.choose(draft.model);
    };
    draft.addEventListener('stored', remember, {signal: until});
    draft.addEventListener('discarded', load, {signal: until});
    app.on('status', follow, until);
    remember();
    mountWorkbench(root, app, draft, language, () => {
      const dialog = openDialog('New model, or another draft', 'wide', h('div', {class: 'dialog-body'}, createStart(app, other => {
        dialog.close();
        edit(other);
      })));
    }, until);
  }
}
