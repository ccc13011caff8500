// Shows the text that someone else has applied while a draft was being edited.

import {openDialog} from '../../dialog.js';
import {merge, showChanged} from '../../diff.js';
import {h} from '../../dom.js';
import {filesOf, versionOf} from './draft.js';

/** @import {Submission} from '../../types.js' */
/** @import {Draft, Version} from './draft.js' */

/** @param {Draft} draft @param {Submission} theirs @param {() => void} revert */
export function showConflict(draft, theirs, revert) {
  const {base, path: own, files: mine} = draft.version, before = base ? filesOf(base) : mine, merged = base && mergeVersions(draft.version, base, theirs);
  const files = Object.entries(filesOf(theirs)).map(([path, {text}]) => ({path, text, old: before[path === theirs.path ? base?.path ?? own : path]?.text ?? ''}));
  const shown = files.filter(({text, old}) => text !== old);
  /** @type {(label: string, kind: string, action: () => void) => HTMLElement} */
  const choice = (label, kind, action) => h('button', {class: `button ${kind}`, onclick: () => (dialog.close(), action())}, label);
  const dialog = openDialog('The other text', 'wide',
    h('p', {class: 'muted'}, base ? 'This is what runs now. Its changes since you began are marked.' : 'This is what runs now. Where it differs from your draft is marked.'),
    h('div', {class: 'dialog-body'}, (shown.length > 0 ? shown : files).map(({path, text, old}) => [h('h3', null, draft.shorten(path)), showChanged(old, text)])),
    h('footer', null,
      base && !merged && h('span', {class: 'muted'}, 'You have both changed the same lines, so the texts cannot be merged.'),
      choice('Take theirs', 'take', revert),
      merged && choice('Merge into my draft', 'primary merge', () => draft.push(merged))));
  dialog.querySelector('ins, del')?.scrollIntoView({block: 'center'});
}

/** Returns their version with my changes, or null. @param {Version} mine @param {Submission} base @param {Submission} theirs */
function mergeVersions(mine, base, theirs) {
  const version = versionOf(theirs), files = {...version.files};
  for (const [path, file] of Object.entries(mine.files)) {
    // They may have applied the same files from another folder.
    const folder = (/** @type {Submission} */ source) => source.path.replace(/[^/\\]*$/, '');
    const target = path === base.path ? theirs.path : path.startsWith(folder(base)) ? folder(theirs) + path.slice(folder(base).length) : path;
    const old = filesOf(base)[path]?.text ?? '', text = merge(old, file.text, files[target]?.text ?? '');
    if (file.text === old) continue;
    if (text === null) return null;
    files[target] = {...files[target] ?? file, text};
  }
  return {...version, files};
}
