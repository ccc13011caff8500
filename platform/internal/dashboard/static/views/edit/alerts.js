// What the user must know of a draft before going on: above the diagram and the text.

import {fill, h} from '../../dom.js';
import {showConflict} from './conflict.js';
import {RETYPE} from './secrets.js';
import {Program} from './source/program.js';
import {baseName, fileButton, textFile, withIncluded} from './start.js';
import {isUnsaved} from './store.js';

/** @import {App} from '../../app.js' */
/** @import {Child} from '../../dom.js' */
/** @import {Builder} from './builder.js' */
/** @import {Review} from './review.js' */

/** @param {App} app @param {Review} review @param {Builder} builder @param {() => void} revert @param {AbortSignal} signal */
export function createAlerts(app, review, builder, revert, signal) {
  const {draft} = builder, element = h('div', {class: 'edit-alerts', role: 'alert'});
  let shown = '';
  review.addEventListener('change', show);
  builder.addEventListener('warn', show);
  draft.addEventListener('stored', show, {signal});
  return element;

  function show() {
    /** @type {(kind: string, ...children: Child[]) => HTMLElement} */
    const alert = (kind, ...children) => h('div', {class: `callout ${kind}`}, ...children);
    /** @type {(label: string, onclick: () => void) => HTMLElement} */
    const link = (label, onclick) => h('button', {class: 'link', onclick}, label);
    const {program, sent, version} = draft, [missing] = program instanceof Program ? program.missing : [];
    const alerts = [
      sent && (sent.waiting ? app.connection !== 'live' : app.connection !== 'live' || draft.failure) && alert('warn pending',
        'The node has not said what came of Apply. The change may still take effect, so the draft cannot be reverted until it answers.'),
      !sent && draft.failure && alert('error failure', draft.failure),
      review.conflict && alert('warn conflict',
        version.base ? 'Another text has been applied since you began. Applying yours replaces it. ' : `A model called ${draft.name} is running. Applying this replaces it. `,
        review.latest && link('Show the other text', () => review.latest && showConflict(draft, review.latest, revert))),
      draft.model && review.state !== 'checking' && !review.running && !review.refusal && alert('info stopped', `The model ${draft.model} is not running. Your draft is kept, and Start runs it afresh.`),
      Object.values(version.files).some(({text}) => text.includes(RETYPE)) && alert('warn', `The browser keeps no secrets. Type them again where the text has ${RETYPE}.`),
      isUnsaved(draft) && alert('warn', 'The browser has no room for this draft. Download it before you close the tab, or open New… and discard other drafts.'),
      missing && alert('warn missing', `The model includes ${draft.shorten(missing)}, which the draft lacks. `,
        fileButton(app, 'Open it…', files => withIncluded(draft, files, true)),
        h('button', {class: 'button', onclick: () => withIncluded(draft, {[baseName(missing)]: textFile('<model>\n</model>\n')}, true)}, 'Make it')),
      ...builder.warnings.slice(0, 3).map(({message, place}) => alert('warn refused', `${message} `, link(`Go to line ${place.line}`, () => builder.goTo(place)))),
    ].filter(each => each instanceof HTMLElement);
    // Drawing the same again would take the focus, and be read out again.
    if (shown !== (shown = alerts.map(each => each.textContent).join())) fill(element, alerts);
  }
}
