// Lets the user choose from a list that can be searched.

import {openDialog} from '../../dialog.js';
import {fill, h} from '../../dom.js';

/** @template T @typedef {{label: string, hint?: string, group?: string, value: T}} Option */

const MOST_SHOWN = 200;

/** Those that have every word, and first those whose label begins with the text. @template T @param {Option<T>[]} options @param {string} text */
export function search(options, text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {(option: Option<T>) => number} */
  const rank = ({label}) => [label.toLowerCase() === words[0], label.toLowerCase().startsWith(words[0]), label.toLowerCase().includes(words[0]), true].indexOf(true);
  const found = options.filter(({label, hint}) => words.every(word => `${label} ${hint ?? ''}`.toLowerCase().includes(word)));
  return words.length > 0 ? found.sort((a, b) => rank(a) - rank(b)) : found;
}

/**
 * Resolves to the chosen value, or to undefined.
 * @template T
 * @param {string} title @param {Option<T>[]} options
 * @param {(text: string) => Option<T> | null} [invent] makes one more option of what has been typed
 * @returns {Promise<T | undefined>}
 */
export function pick(title, options, invent) {
  return new Promise(resolve => {
    let shown = options, current = 0;
    const list = h('ul', {class: 'options dialog-body', id: 'options', role: 'listbox'});
    const field = h('input', {
      class: 'field', type: 'text', role: 'combobox', placeholder: 'Search', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', autofocus: true,
      'aria-label': title, 'aria-controls': list.id, 'aria-expanded': true, oninput: show, onkeydown,
    });
    const dialog = openDialog(title, 'picker', field, list);
    dialog.addEventListener('close', () => resolve(undefined));
    show();

    function show() {
      const invented = invent?.(field.value.trim());
      shown = [...search(options, field.value).slice(0, MOST_SHOWN), ...invented ? [invented] : []];
      fill(list, shown.map((option, i) => h('li', {id: `option-${i}`, role: 'option', 'data-label': option.label, onclick: () => choose(option)},
        h('strong', null, option.label), h('span', {class: 'muted'}, option.hint))), shown.length === 0 && h('li', {class: 'muted'}, 'Nothing fits.'));
      move(0);
    }

    /** @param {number} to */
    function move(to) {
      list.children[current]?.removeAttribute('aria-selected');
      current = (to + shown.length) % shown.length || 0;
      list.children[current]?.setAttribute('aria-selected', String(shown.length > 0));
      list.children[current]?.scrollIntoView({block: 'nearest'});
      field.setAttribute('aria-activedescendant', `option-${current}`);
    }

    /** @param {KeyboardEvent} event */
    function onkeydown(event) {
      if (event.key === 'ArrowDown' || event.key === 'ArrowUp') move(current + (event.key === 'ArrowDown' ? 1 : -1));
      else if (event.key === 'Enter' && shown[current]) choose(shown[current]);
      else return;
      event.preventDefault();
    }

    /** @param {Option<T>} option */
    function choose(option) {
      resolve(option.value);
      dialog.close();
      dialog.remove(); // now, or it would keep the focus if what had that before is gone
    }
  });
}
