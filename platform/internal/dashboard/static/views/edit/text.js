// The draft as text, with a tab for each file.

import {fill, h, iconButton} from '../../dom.js';
import {createEditor} from './editor.js';
import {placeOf} from './source/xml.js';
import {saveFile} from './start.js';

/** @import {Builder} from './builder.js' */
/** @import {Draft} from './draft.js' */
/** @import {Review} from './review.js' */
/** @import {Place} from './types.js' */

/** @param {Draft} draft @param {Review} review @param {Builder} builder @param {AbortSignal} signal */
export function createText(draft, review, builder, signal) {
  const tabs = h('div', {class: 'file-tabs', role: 'tablist', 'aria-label': 'Files', onkeydown: onTabKey});
  const about = h('span', {class: 'muted'});
  const editor = createEditor(text => draft.type(text), signal);
  const save = () => saveFile(draft.open, Uint8Array.from(atob(draft.content(draft.open)), c => c.charCodeAt(0)));
  review.addEventListener('change', show);
  builder.addEventListener('select', () => {
    draft.open = builder.selected?.tag.file.path ?? draft.open;
    show();
  });
  return {
    element: h('section', {class: 'edit-text', 'aria-label': 'Text'},
      h('header', {class: 'row'}, tabs, h('span', {class: 'spacer'}), about, iconButton('download', 'Download this file', save)), editor.element),
    /** @param {Place} place */
    goTo({file, line, column}) {
      if (draft.paths.includes(file)) open(file);
      editor.goTo(line, column);
    },
  };

  /** @param {string} path */
  function open(path) {
    draft.open = path;
    show();
  }

  function show() {
    const {files, set} = draft.version, file = files[draft.open], {diagnostics} = review, focused = tabs.contains(document.activeElement);
    editor.open(draft.shorten(draft.open), file.text, file.readOnly);
    editor.mark(diagnostics.filter(({file}) => file === draft.open));
    const tag = builder.selected?.inlets[builder.selection?.inlet ?? -1]?.input ?? builder.selected?.tag;
    if (tag?.file.text === file.text) editor.select(tag.place.line, placeOf(tag.file, tag.end).line);
    else editor.select(0, 0);
    fill(about, [...Object.entries(set).map(([name, value]) => `--set ${name}=${value}`), file.encoding.toUpperCase(), file.readOnly && 'read-only'].filter(Boolean).join(' · '));
    fill(tabs, draft.paths.map(path => {
      const mistakes = diagnostics.filter(({file}) => file === path).length, selected = path === draft.open;
      return h('button', {role: 'tab', title: path, 'aria-selected': selected, 'aria-controls': 'code', tabindex: selected ? 0 : -1, onclick: () => open(path)},
        draft.shorten(path), draft.edited(path) && h('span', {class: 'edited', role: 'img', 'aria-label': 'edited'}),
        mistakes > 0 && h('span', {class: 'badge error'}, mistakes));
    }));
    if (focused) /** @type {HTMLElement} */ (tabs.querySelector('[tabindex="0"]')).focus();
  }

  /** @param {KeyboardEvent} event */
  function onTabKey({key}) {
    const {paths} = draft, step = Number(key === 'ArrowRight') - Number(key === 'ArrowLeft');
    if (step) open(paths[(paths.indexOf(draft.open) + step + paths.length) % paths.length]);
  }
}
