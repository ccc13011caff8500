// One draft in the Edit view: its diagram, text and try, with the buttons that undo, revert and apply it.

import {openDialog} from '../../dialog.js';
import {fill, h, iconButton, setText} from '../../dom.js';
import {plural} from '../../format.js';
import {remember} from '../../storage.js';
import {createAlerts} from './alerts.js';
import {Builder} from './builder.js';
import {Diagram} from './diagram.js';
import {versionOf} from './draft.js';
import {Findings} from './findings.js';
import {Inspector} from './inspector.js';
import {listChanges, listDiagnostics, listNotes, summarise} from './outcome.js';
import {createPalette} from './palette.js';
import {Places} from './places.js';
import {Review} from './review.js';
import {list, setAside} from './store.js';
import {createText} from './text.js';
import {createTry} from './try.js';

/** @import {App} from '../../app.js' */
/** @import {Diagnostic} from '../../types.js' */
/** @import {Draft} from './draft.js' */
/** @import {Language, Place} from './types.js' */

/** What is shown. A narrow screen has no room for both, and shows the details on their own. */
const MODES = {diagram: 'Diagram', both: 'Both', text: 'Text', try: 'Try', details: 'Details'};
const modeKey = 'tsdl.edit.mode';

/** @param {HTMLElement} root @param {App} app @param {Draft} draft @param {Language} language @param {() => void} openOther @param {AbortSignal} signal */
export function mountWorkbench(root, app, draft, language, openOther, signal) {
  const review = new Review(app, draft, signal), findings = new Findings();
  const builder = new Builder(app, draft, review, language, new Places(() => draft.name), goTo);
  review.addEventListener('change', follow); // first, so that the other listeners find the diagram up to date
  const diagram = new Diagram(builder, findings, signal), inspector = new Inspector(builder, findings);
  const text = createText(draft, review, builder, signal), attempt = createTry(draft, review, signal);

  const modes = Object.entries(MODES).map(([mode, label]) => h('button', {class: 'button', 'data-mode': mode, onclick: () => show(mode)}, label));
  const undo = iconButton('undo', 'Undo (Ctrl+Z)', () => draft.undo()), redo = iconButton('redo', 'Redo (Ctrl+Y)', () => draft.redo());
  const verdict = h('button', {onclick: () => isNarrow() && show('details')});
  const revertButton = h('button', {class: 'button revert', title: 'Go back to the text that runs. The draft is kept.', onclick: revert}, 'Revert');
  const applyButton = h('button', {class: 'button primary apply', title: 'Ctrl+Enter', onclick: () => review.apply()});
  const others = list().filter(({id, aside}) => id !== draft.id && !aside).length;
  const outcome = h('section', {class: 'edit-outcome', 'aria-label': 'Check'});
  const panes = h('div', {class: 'edit-panes'}, createPalette(builder, diagram),
    h('div', {class: 'edit-main'}, diagram.element, text.element, attempt.element), h('div', {class: 'edit-side'}, inspector.element, outcome));
  fill(root,
    h('div', {class: 'toolbar'}, h('div', {class: 'modes', role: 'group', 'aria-label': 'Show'}, modes), undo, redo,
      h('button', {class: 'button quiet drafts', title: 'Start a new model, or go to another draft', onclick: openOther}, 'New…',
        others > 0 && h('span', {class: 'badge info'}, plural(others, 'draft'))),
      h('div', {class: 'row edit-actions'}, h('span', {role: 'status'}, verdict), revertButton, applyButton)),
    createAlerts(app, review, builder, revert, signal), panes);

  for (const type of ['select', 'change']) builder.addEventListener(type, showSelection);
  addEventListener('keydown', onkeydown, {signal});
  root.addEventListener('beforeinput', event => {
    if (event.inputType.startsWith('history') && hasOneHistory(event.target)) travel(event, event.inputType === 'historyUndo');
  }, {signal});
  const ticker = setInterval(() => draft.sent && showButtons(), 500);
  signal.addEventListener('abort', () => clearInterval(ticker));
  show(sessionStorage.getItem(modeKey) ?? 'both');
  review.check(0);

  function isNarrow() {
    return root.clientWidth < 760;
  }

  /** @param {string} wanted */
  function show(wanted) {
    const mode = wanted === (isNarrow() ? 'both' : 'details') ? 'diagram' : wanted;
    remember(sessionStorage, modeKey, panes.dataset.mode = mode);
    for (const button of modes) button.ariaPressed = String(button.dataset.mode === mode);
    diagram.viewport.fit();
    attempt.show(mode === 'try');
  }

  /** @param {Place} place */
  function goTo(place) {
    if (!text.element.checkVisibility()) show(isNarrow() ? 'text' : 'both');
    text.goTo(place);
  }

  /** Shows a mistake in the diagram if that is all there is on the screen, and else in the text. @param {Diagnostic} diagnostic */
  function showMistake(diagnostic) {
    const owner = findings.owners.get(diagnostic);
    if (owner) {
      if (owner.scope !== builder.sheet?.scope.name) builder.open(owner.scope ? [owner.scope] : []);
      builder.select(owner.id);
    }
    if (!owner || text.element.checkVisibility()) goTo(diagnostic);
  }

  function showSelection() {
    const {sheet, selected} = builder, own = sheet && selected ? findings.mistakesOf(sheet, selected).length : 0;
    panes.classList.toggle('selecting', Boolean(selected));
    outcome.classList.toggle('repeating', own > 0 && own === review.diagnostics.length); // what the block's form says
  }

  function follow() {
    const {state, diagnostics, preview, refusal} = review;
    if (state !== 'checking') findings.update(draft, review);
    builder.refresh();
    showButtons();
    outcome.classList.toggle('outdated', state === 'checking');
    if (state === 'checking') return;
    if (preview && review.running) fill(outcome, h('h3', null, 'What would change'), listChanges(preview.change, app.description, preview.model));
    else if (preview) fill(outcome, h('p', {class: 'muted'}, `The model is sound. Start would run its ${plural(preview.change.added?.length ?? 0, 'agent')}.`), listNotes(preview.change));
    else if (diagnostics.length > 0) fill(outcome, h('h3', null, 'Mistakes'), listDiagnostics(diagnostics, path => draft.shorten(path), showMistake));
    else fill(outcome, h('h3', null, 'Why it cannot be applied'), h('p', {class: 'callout error'}, refusal), h('button', {class: 'button', onclick: () => review.check(0)}, 'Check again'));
  }

  function showButtons() {
    const {state, diagnostics, preview, running, conflict, queued} = review, {sent} = draft, summary = preview ? summarise(preview.change) : '';
    const [kind, words] = sent ? ['warn', `Applying… ${Math.floor((Date.now() - sent.since) / 1000)} s`]
      : state === 'checking' ? ['', queued ? 'Checking, and then applying…' : 'Checking…']
        : state === 'wrong' ? ['error', diagnostics.length > 0 ? plural(diagnostics.length, 'mistake') : 'Cannot be applied']
          : summary ? ['info', summary] : ['ok', draft.dirty ? 'No agent changes' : 'Up to date'];
    verdict.className = `verdict badge ${kind}`;
    setText(verdict, words);
    setText(applyButton, conflict ? 'Apply anyway' : running || (state === 'checking' && draft.model) ? 'Apply' : 'Start');
    applyButton.ariaDisabled = String(!review.applicable);
    applyButton.ariaBusy = String(Boolean(sent) || queued);
    revertButton.hidden = !review.latest && !draft.version.base;
    revertButton.ariaDisabled = String(!canRevert());
    [undo.ariaDisabled, redo.ariaDisabled] = [String(!draft.canUndo), String(!draft.canRedo)];
  }

  function canRevert() {
    return !draft.sent && (draft.dirty || review.conflict);
  }

  function revert() {
    const source = review.latest ?? draft.version.base;
    if (!source || !canRevert()) return;
    /** @param {string} notice */
    const replace = notice => {
      draft.model = draft.name;
      draft.push(versionOf(source));
      app.notify(notice);
    };
    if (setAside(draft)) return replace('Reverted. Undo brings the draft back, and New… lists it too.');
    const dialog = openDialog('The draft cannot be kept', '',
      h('p', {class: 'dialog-body'}, 'The browser has no room for it. Download it first, or open New… and discard other drafts.'),
      h('footer', null, h('button', {class: 'button', onclick: () => dialog.close()}, 'Cancel'),
        h('button', {class: 'button revert-anyway', onclick: () => (dialog.close(), replace('Reverted. Only Undo brings the draft back.'))}, 'Revert anyway')));
  }

  /** A field whose text is not in the draft yet keeps the browser's own undo. @param {EventTarget | null} target */
  function hasOneHistory(target) {
    if (!(target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement)) return true;
    return target.matches('.code textarea, .inspector [data-live]') || (inspector.element.contains(target) && target.value === target.defaultValue);
  }

  /** @param {Event} event @param {boolean} back */
  function travel(event, back) {
    event.preventDefault();
    builder.warnings = [];
    if (back) draft.undo();
    else draft.redo();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const {target} = event, key = event.key.toLowerCase();
    if (target !== document.body && !(target instanceof Node && root.contains(target))) return;
    if (key === 'escape' && target instanceof Node && inspector.element.contains(target)) return diagram.focus();
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    if ((key === 'z' || key === 'y') && hasOneHistory(target)) travel(event, key === 'z' && !event.shiftKey);
    if (key !== 'enter') return;
    event.preventDefault();
    if (target instanceof HTMLInputElement) target.blur(); // which hands in what has been typed
    setTimeout(() => review.apply());
  }
}
