// What the panel's sections share.

import {h} from '../dom.js';

/** @param {string} title @param {...import('../dom.js').Child} children */
export function section(title, ...children) {
  return h('section', {'aria-label': title}, h('h3', null, title), ...children);
}

/** @param {import('../app.js').App} app @param {string} name */
export function agentLink(app, name) {
  return h('button', {type: 'button', class: 'link', onclick: () => app.openAgent(name)}, name);
}

/** A class's documentation, in which backticks mark code. @param {string} text */
export function prose(text) {
  return text.split('`').map((part, i) => i % 2 ? h('code', null, part) : part);
}
