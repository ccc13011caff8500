// The fields of the forms beside the diagram.

import {prose} from '../../agent/section.js';
import {fill, h} from '../../dom.js';

/** @import {Child} from '../../dom.js' */
/**
 * @typedef {object} FieldSpec
 * @property {string} key tells it from the form's other fields, and from one drawing to the next
 * @property {string} label
 * @property {string} value
 * @property {string} [doc]
 * @property {string} [placeholder]
 * @property {string[]} [choices] words to offer
 * @property {boolean} [required]
 * @property {boolean} [secret]
 * @property {boolean} [lines] whether it may have several
 * @property {(value: string) => void} [type] is told of each key
 * @property {(value: string) => void} [commit] is told when the user leaves it, or presses Enter
 * @property {Child} [tools] buttons beside the label
 */

/** @param {FieldSpec} spec */
export function field({key, label, value, doc, placeholder, choices, required, secret, lines, type, commit, tools}) {
  const id = `field-${encodeURIComponent(key)}`;
  const props = {
    class: 'field mono', id, 'data-key': key, 'data-live': Boolean(type), placeholder, spellcheck: 'false', autocapitalize: 'off', autocomplete: secret ? 'new-password' : 'off',
    'aria-describedby': `${id}-doc`, 'aria-required': Boolean(required), oninput: () => type?.(input.value), onchange: () => commit?.(input.value.trim()),
  };
  const input = lines && !secret && !choices ? h('textarea', {...props, rows: 1}, value) : h('input', {...props, value, type: secret ? 'password' : 'text', list: choices && `${id}-choices`});
  return h('div', {class: 'form-field'},
    h('div', {class: 'row'}, h('label', {for: id}, label, required && h('span', {class: 'required', title: 'Required'}, ' *')), h('span', {class: 'spacer'}), tools),
    input, choices && h('datalist', {id: `${id}-choices`}, choices.map(choice => h('option', {value: choice}))),
    h('small', {class: 'muted', id: `${id}-doc`}, prose(doc ?? '')));
}

/** A field for the name of one more item. @param {string} key @param {string} placeholder @param {(name: string) => void} add */
export function adder(key, placeholder, add) {
  const input = h('input', {
    class: 'field mono', 'data-key': key, placeholder, 'aria-label': placeholder, spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off',
    onchange: () => input.value.trim() && add(input.value.trim()),
  });
  return input;
}

/** The sections that are unfolded, by key. @type {Set<string>} */
const unfolded = new Set();

/** A section that is folded until the user opens it, and stays so in later forms. @param {string} key @param {string} title @param {...Child} children */
export function folded(key, title, ...children) {
  const details = h('details', {open: unfolded.has(key), ontoggle: () => details.open ? unfolded.add(key) : unfolded.delete(key)});
  fill(details, h('summary', null, title), h('div', {class: 'form-fields'}, ...children));
  return details;
}

/** @param {string} title @param {...Child} children */
export function group(title, ...children) {
  return h('section', {class: 'form-fields'}, h('h3', null, title), ...children);
}
