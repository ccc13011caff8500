// Finds agents by name, class, node or state, and opens the chosen one.

import {fill, h} from '../../dom.js';
import {formatCount} from '../../format.js';
import {condition} from '../../state.js';

const maxListed = 12;

/**
 * @param {import('../../app.js').App} app
 * @param {(names: Set<string> | null) => void} onMatch is given null while there is no query
 * @param {AbortSignal} signal
 */
export function createSearch(app, onMatch, signal) {
  /** @type {string[]} */
  let listed = [];
  let active = 0;
  const list = h('ul', {id: 'search-results', role: 'listbox', tabindex: -1, 'aria-label': 'Matching agents'});
  const note = h('p', {class: 'muted', role: 'status'});
  const popup = h('div', {class: 'search-popup card', hidden: true, onmousedown: event => event.preventDefault()}, list, note);
  const input = h('input', {
    class: 'field', id: 'search', type: 'search', placeholder: 'Find by name, class, node or state', autocomplete: 'off', spellcheck: 'false',
    role: 'combobox', 'aria-label': 'Find agents', 'aria-controls': list.id, 'aria-expanded': false, 'aria-keyshortcuts': '/',
    oninput: search, onclick: search, onblur: () => expand(false), onkeydown,
  });
  addEventListener('keydown', event => {
    if (event.key !== '/' || document.activeElement?.matches('.field')) return;
    event.preventDefault();
    input.focus();
    input.select();
  }, {signal});
  return h('div', {class: 'search'}, input, popup);

  function search() {
    const query = input.value.trim().toLowerCase(), words = query.split(/\s+/);
    const found = [...app.agents.values()].filter(agent => {
      const text = `${agent.name} ${agent.class} ${agent.node} ${condition(agent).label}`.toLowerCase();
      return words.every(word => text.includes(word));
    }).sort((a, b) => Number(b.name.toLowerCase() === query) - Number(a.name.toLowerCase() === query));
    const first = found.slice(0, maxListed);
    listed = first.map(agent => agent.name);
    fill(list, first.map((agent, i) => h('li', {id: `search-result-${i}`, role: 'option', onclick: () => open(i)},
      h('span', null, agent.name), h('span', {class: 'muted'}, `${agent.class} · ${condition(agent).label}`))));
    fill(note, found.length === 0 ? 'No agent matches.' : found.length > maxListed && `and ${formatCount(found.length - maxListed)} more`);
    activate(0);
    expand(query !== '');
    onMatch(query ? new Set(found.map(agent => agent.name)) : null);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (!['ArrowDown', 'ArrowUp', 'Enter'].includes(event.key)) return;
    event.preventDefault();
    if (popup.hidden) search();
    else if (event.key === 'Enter') open(active);
    else activate((active + (event.key === 'ArrowDown' ? 1 : listed.length - 1)) % listed.length);
  }

  /** @param {number} i */
  function activate(i) {
    active = i;
    [...list.children].forEach((item, j) => { item.ariaSelected = String(i === j); });
    input.setAttribute('aria-activedescendant', list.children[i]?.id ?? '');
  }

  /** @param {boolean} expanded */
  function expand(expanded) {
    popup.hidden = !expanded;
    input.ariaExpanded = String(expanded);
  }

  /** @param {number} i */
  function open(i) {
    const name = listed[i];
    if (!name) return;
    input.value = '';
    search();
    app.openAgent(name);
  }
}
