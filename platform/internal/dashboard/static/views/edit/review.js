// Has the node check a draft as it changes, and applies it.

import {ApiError, get, modelPath, send} from '../../api.js';
import {sameSource, versionOf} from './draft.js';
import {summarise} from './outcome.js';
import {isMaskedFormOf} from './secrets.js';

/** @import {App} from '../../app.js' */
/** @import {Change, Description, Diagnostic, Submission} from '../../types.js' */
/** @import {Draft} from './draft.js' */
/** @import {Outlet} from './source/blocks.js' */
/** @import {Outline} from './types.js' */

/** How long typing must pause before a check, and how long the node may take over an Apply, in milliseconds. */
const SETTLE = 350, PATIENCE = 120_000;

/** It has the event "change". */
export class Review extends EventTarget {
  /** @type {'checking' | 'sound' | 'wrong'} */
  state = 'checking';
  /** Of the last check, until the next one ends. @type {Diagnostic[]} */
  diagnostics = [];
  /** Why the draft cannot be applied, if that is no mistake in its text. */
  refusal = '';
  /** What applying a sound draft would do. @type {{model: Description, change: Change} | null} */
  preview = null;
  /** By agent. @type {Map<string, Outlet[]>} */
  attributes = new Map();
  /** The node's text, or null if it has none to give. @type {Submission | null} */
  latest = null;
  /** Whether the node has a model of the draft's name. */
  running = false;
  /** Whether Apply was asked for before the check had ended. */
  queued = false;

  #app;
  #draft;
  #signal;
  #checking = new AbortController();
  /** The model and version that latest is known to be of. */
  #fetched = '';

  /** @param {App} app @param {Draft} draft @param {AbortSignal} signal */
  constructor(app, draft, signal) {
    super();
    this.#app = app;
    this.#draft = draft;
    this.#signal = signal;
    let seen = this.#situation(), {version} = draft;
    const follow = () => {
      if (seen === (seen = this.#situation())) return;
      this.#fetched = '';
      this.queued &&= app.connection === 'live'; // nobody expects it minutes later
      this.check(0);
    };
    app.on('status', follow, signal);
    app.on('connection', follow, signal);
    draft.addEventListener('change', () => {
      const edited = version.files !== draft.version.files;
      if (edited) this.queued = false;
      else this.#fetched = '';
      [seen, version] = [this.#situation(), draft.version];
      this.check(edited ? SETTLE : 0);
    }, {signal});
  }

  /** Whether applying the draft would replace a text other than the one that it began with. */
  get conflict() {
    return this.running && !this.#draft.sent && (!this.latest || !sameSource(this.latest, this.#draft.version.base));
  }

  get applicable() {
    const {preview} = this, draft = this.#draft;
    return this.state === 'sound' && !draft.sent && this.#app.connection === 'live' && preview !== null
      && (draft.dirty || !this.running || summarise(preview.change) !== '' || Boolean(this.#status?.ended));
  }

  get #status() {
    return this.#app.status.models.find(({name}) => name === this.#draft.name);
  }

  /** Checks the draft after a delay, unless it changes again. @param {number} delay */
  async check(delay) {
    this.#checking.abort();
    this.#checking = new AbortController();
    const current = AbortSignal.any([this.#signal, this.#checking.signal]), {conflict} = this;
    this.state = 'checking';
    this.#emit();
    await new Promise(resolve => setTimeout(resolve, delay));
    if (current.aborted || this.#draft.sent?.waiting) return;
    try {
      const found = await this.#ask(current);
      // After the preview, so that no text which the preview was compared with goes unseen.
      await this.#fetchLatest(found.preview?.change.version, current);
      if (current.aborted || this.#settle()) return;
      Object.assign(this, found, {state: found.preview ? 'sound' : 'wrong'});
    } catch (error) {
      if (current.aborted) return;
      if (!(error instanceof ApiError)) throw error;
      Object.assign(this, {state: 'wrong', preview: null, diagnostics: [], refusal: error.message});
    }
    const wanted = this.queued && conflict === this.conflict;
    this.queued = false;
    if (wanted) this.apply();
    this.#emit();
  }

  /** Applies the draft now or, if it is being checked, once it has been found sound. */
  async apply() {
    const app = this.#app, draft = this.#draft, {version} = draft;
    this.queued = this.state === 'checking' && !draft.sent && app.connection === 'live';
    if (!this.applicable) return this.#emit();
    const sent = {submission: draft.submission(), version, since: Date.now(), waiting: true};
    const guard = this.running ? {base_version: this.preview?.change.version} : {fresh: true};
    [draft.sent, draft.failure] = [sent, ''];
    this.#emit();
    try {
      // Leaving the view does not cancel this, so the user always learns what came of it.
      /** @type {Change} */
      const change = await send('POST', '/v1/models', {...sent.submission, name: draft.name, ...guard}, AbortSignal.timeout(PATIENCE));
      app.notify([`${this.running ? 'Applied' : 'Started'} ${change.model}`, summarise(change)].filter(Boolean).join(': '), 'ok');
      const source = await fetchSource(change.model, AbortSignal.timeout(PATIENCE)).catch(() => null);
      if (source && isMaskedFormOf(source, version)) {
        [draft.sent, this.latest] = [null, source];
        draft.rebase(source, version);
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 409) app.notify(`Not applied: ${error.message}. Look at the new preview, and apply again.`, 'warn');
      else draft.failure = error.message;
      if (error.status >= 400 && error.status < 500) draft.sent = null;
      if (this.#signal.aborted && draft.failure) app.notify(draft.failure, 'error');
    } finally {
      sent.waiting = false;
      draft.replace(draft.version);
      app.refresh();
    }
  }

  /** @param {AbortSignal} signal */
  async #ask(signal) {
    const draft = this.#draft, submission = draft.submission();
    /** @type {(agents: Outline['agents']) => Map<string, Outlet[]>} */
    const attributesOf = agents => new Map(agents.map(({name, attributes}) => [name, attributes]));
    try {
      /** @type {NonNullable<Review['preview']>} */
      const preview = await send('POST', '/v1/previews', {...submission, name: draft.model}, signal);
      return {preview, diagnostics: [], refusal: '', attributes: attributesOf(preview.model.agents)};
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 0) throw error;
      /** @type {Outline} */
      const {agents} = await send('POST', '/v1/outlines', submission, signal).catch(() => ({agents: []}));
      const attributes = agents.length > 0 ? attributesOf(agents) : this.attributes;
      return {preview: null, diagnostics: error.diagnostics, refusal: error.diagnostics.length > 0 ? '' : error.message, attributes};
    }
  }

  /** @param {number | undefined} version @param {AbortSignal} signal */
  async #fetchLatest(version, signal) {
    const {name} = this.#draft, wanted = `${name}/${version ?? this.#status?.version}`;
    if (wanted === this.#fetched) return;
    const source = name ? await fetchSource(name, signal).catch(error => error.status === 404 || error.status === 403 ? null : Promise.reject(error)) : null;
    if (!signal.aborted) [this.latest, this.running, this.#fetched] = [source, Boolean(source ?? this.#status), wanted];
  }

  /** Follows the node's text where that loses no edit, and reports whether the draft has changed. */
  #settle() {
    const {latest} = this, draft = this.#draft, {sent, version} = draft;
    draft.sent = null;
    if (!latest || sameSource(latest, version.base)) {
      if (sent) draft.failure &&= `The node’s text has not changed: ${draft.failure}`;
      return false;
    }
    // An Apply that ends in an error, or without an answer, may have gone through all the same.
    if (sent && isMaskedFormOf(latest, sent.version)) {
      draft.failure &&= `The text has been applied, but there was trouble: ${draft.failure}`;
      draft.rebase(latest, sent.version);
    } else if (isMaskedFormOf(latest, version)) {
      draft.rebase(latest, sameSource(latest, draft.submission()) ? version : versionOf(latest));
    } else if (!draft.dirty) {
      draft.replace(versionOf(latest));
    }
    return draft.version !== version;
  }

  #situation() {
    return `${this.#app.connection === 'live'} ${this.#status?.version} ${this.#status?.ended}`;
  }

  #emit() {
    this.dispatchEvent(new Event('change'));
  }
}

/** @param {string} model @param {AbortSignal} signal @returns {Promise<Submission>} */
export function fetchSource(model, signal) {
  return get(`${modelPath(model)}/source`, signal);
}
