// The Revisions view: a model's earlier texts, what each changed, and the way back to one.

import {ApiError, get, messageOf, modelPath, send} from '../api.js';
import {openDialog} from '../dialog.js';
import {showDiff} from '../diff.js';
import {empty, fill, h, setText} from '../dom.js';
import {formatMoment, plural} from '../format.js';
import {session} from '../session.js';
import {filesOf} from './edit/draft.js';
import {listChanges, summarise} from './edit/outcome.js';

/** @import {App} from '../app.js' */
/** @import {Change} from '../types.js' */
/**
 * @typedef {{revision: number, time?: string, by?: string, action: string, to?: number, added?: number, changed?: number, removed?: number,
 *   current?: boolean, set_aside?: number, kept_until?: string}} Revision
 */
/** @typedef {{model: string, running: boolean, revisions: Revision[]}} Revisions */

/** @param {HTMLElement} root @param {App} app @param {AbortSignal} signal */
export function mount(root, app, signal) {
  /** It may be one that has stopped. */
  let model = app.params.get('of') ?? app.model;
  /** @type {Revisions | null} */
  let known = null;
  let chosen = 0, seen = '', loading = new AbortController();

  const chooser = h('select', {class: 'field', 'aria-label': 'Whose revisions', onchange() {
    app.setParam('of', model = chooser.value);
    chosen = 0;
    load();
  }});
  const against = h('select', {class: 'field', 'aria-label': 'Compare', onchange: compare},
    h('option', {value: 'before'}, 'What it changed'), h('option', {value: 'now'}, 'What going back to it would change'));
  const rollBack = h('button', {class: 'button primary rollback', hidden: true, onclick: () => confirmRollback(app, model, chosen, load)});
  const list = h('div', {class: 'revision-list', role: 'group', 'aria-label': 'Revisions'});
  const differences = h('div', {class: 'revision-diff'});
  const panes = h('div', {class: 'revision-panes'});
  fill(root, h('div', {class: 'toolbar'}, chooser, against, h('span', {class: 'spacer'}), rollBack), panes);
  app.on('status', follow, signal);
  follow();

  function follow() {
    if (seen !== (seen = `: ${app.status.models.map(({name, version}) => [name, version])}`)) load();
  }

  function renew() {
    loading.abort();
    loading = new AbortController();
    return AbortSignal.any([signal, loading.signal]);
  }

  /** @param {HTMLElement} where @param {unknown} error @param {AbortSignal} until */
  function fail(where, error, until) {
    if (until.aborted) return;
    if (!(error instanceof ApiError)) throw error;
    if (error.status === 0 || error.status >= 500) seen = ''; // so the next status tries again
    fill(where, empty('Nothing to show', error.message));
  }

  async function load() {
    const until = renew(), running = app.status.models.map(({name}) => name);
    try {
      /** @type {{events: {model?: string}[] | null}} */
      const {events} = await get('/v1/events?kind=stop&limit=200', until);
      const names = [...new Set([...running, model, ...(events ?? []).toReversed().map(event => event.model ?? '')])].filter(Boolean);
      model ||= names[0] ?? '';
      fill(chooser, names.map(name => h('option', {value: name, selected: name === model}, running.includes(name) ? name : `${name} (stopped)`)));
      chooser.hidden = against.hidden = rollBack.hidden = !model;
      if (!model) return fill(panes, empty('No model has run here', 'Each text that is applied will be listed here.'));
      rollBack.hidden = true;
      known = /** @type {Revisions} */ (await get(`${modelPath(model)}/revisions`, until));
      if (!known.revisions.some(({revision}) => revision === chosen)) chosen = known.revisions.at(-1)?.revision ?? 0;
      fill(list, known.revisions.toReversed().map(row));
      if (!panes.contains(list)) fill(panes, list, differences);
      compare();
    } catch (error) {
      fail(panes, error, until);
    }
  }

  /** @param {Revision} revision */
  function row({revision, time, by, action, to, added, changed, removed, current, set_aside, kept_until}) {
    const counts = Object.entries({added, changed, removed}).filter(([, count]) => count).map(([word, count]) => `${count} ${word}`).join(', ');
    return h('button', {class: 'revision', 'data-revision': revision, onclick: () => (chosen = revision, compare())},
      h('span', {class: 'row'}, h('strong', null, `Revision ${revision}`), current && known?.running && h('span', {class: 'badge ok'}, 'running'),
        action === 'rollback' && h('span', {class: 'badge info'}, `back to ${to}`)),
      h('span', {class: 'muted'}, [time && formatMoment(time), by && `by ${by}`].filter(Boolean).join(' ')), counts && h('span', null, counts),
      Boolean(set_aside) && h('span', {class: 'muted'}, `Brings back the state of ${plural(set_aside ?? 0, 'agent')}`, kept_until && ` until ${formatMoment(kept_until)}`));
  }

  async function compare() {
    const until = renew(), revisions = known?.revisions ?? [], at = revisions.findIndex(({revision}) => revision === chosen);
    const from = (against.value === 'now' ? revisions.at(-1) : revisions[at - 1])?.revision;
    for (const button of list.children) button.ariaCurrent = button.getAttribute('data-revision') === String(chosen) ? 'true' : null;
    rollBack.hidden = !session.allows('engineer', model) || at < 0 || Boolean(known?.running && revisions[at].current);
    setText(rollBack, known?.running ? `Roll back to ${chosen}…` : `Run ${chosen} again…`);
    try {
      if (!from) { // the earliest that is kept has nothing to be compared with
        const files = Object.entries(filesOf(await get(`${modelPath(model)}/revisions/${chosen}/source`, until)));
        return fill(differences, showDiff(files.flatMap(([path, {text}]) => [path, ...text.trimEnd().split(/\r\n?|\n/).map(line => ` ${line}`)])));
      }
      /** @type {{diff: string}} */
      const {diff} = await get(`${modelPath(model)}/diff?from=${from}&to=${chosen}`, until);
      fill(differences, diff ? showDiff(diff.trimEnd().split(/\r?\n/)) : empty('No differences', `Revisions ${from} and ${chosen} have the same text.`));
    } catch (error) {
      fail(differences, error, until);
    }
  }
}

/** Shows what a rollback would do, and does it if the user says so. @param {App} app @param {string} model @param {number} revision @param {() => void} done */
async function confirmRollback(app, model, revision, done) {
  const body = h('div', {class: 'dialog-body rollback-preview', role: 'status'}, 'Checking…');
  const go = h('button', {class: 'button primary confirm', disabled: true, onclick: rollBack}, 'Roll back');
  const cancel = h('button', {class: 'button', onclick: () => dialog.close()}, 'Cancel');
  const dialog = openDialog(`Roll ${model} back to revision ${revision}`, '', body, h('footer', null, cancel, go));
  /** @param {boolean} dry_run @returns {Promise<Change>} */
  const request = dry_run => send('POST', `${modelPath(model)}/rollback`, {revision, dry_run, base_version: dry_run ? undefined : previewed}, AbortSignal.timeout(120_000));
  /** The version of the model that the preview is of. @type {number | undefined | null} */
  let previewed = null;
  await preview();

  /** Reports whether the user has seen what would happen now. */
  async function preview() {
    go.disabled = true;
    try {
      const change = await request(true), seen = change.version === previewed;
      fill(body, !seen && previewed !== null && h('p', {class: 'callout warn'}, 'The model has changed meanwhile, so look again.'), listChanges(change, null, null));
      [previewed, go.disabled] = [change.version, seen];
      return seen;
    } catch (error) {
      fill(body, h('p', {class: 'callout error'}, messageOf(error)));
      return false;
    }
  }

  async function rollBack() {
    if (!await preview() || !dialog.open) return;
    setText(go, 'Rolling back…');
    setText(cancel, 'Close'); // it cannot be called back
    try {
      app.notify([`Rolled ${model} back to revision ${revision}`, summarise(await request(false))].filter(Boolean).join(': '), 'ok');
      dialog.close();
    } catch (error) {
      if (error instanceof ApiError && error.status === 409 && dialog.open) {
        setText(go, 'Roll back');
        setText(cancel, 'Cancel');
        if (await preview()) go.disabled = false;
        return;
      }
      const unknown = error instanceof ApiError && (error.status === 0 || error.status === 503);
      const text = messageOf(error) + (unknown ? ' The rollback may still take effect.' : '');
      setText(go, 'Roll back');
      if (dialog.open) fill(body, h('p', {class: 'callout error'}, text));
      else app.notify(text, 'error');
    }
    await app.refresh();
    done();
  }
}
