// The table of attributes. Only the rows on screen exist, and only their agents are polled.

import {get, modelPath, poll} from '../../api.js';
import {fill, h, setText} from '../../dom.js';
import {exactValue, formatAge, formatCount, formatValue, plural} from '../../format.js';
import {createMarks, overridesOf} from '../../marks.js';

/** @import {Signal, Values} from '../../types.js' */
/** @typedef {Signal & {type: string, keyedBy?: string, words: string}} Entry */

/** A row's height in CSS pixels, as in signals.css. */
const ROW = 28;

/** @param {import('../../app.js').App} app @param {AbortSignal} signal */
export function createTable(app, signal) {
  /** @type {Entry[]} */
  let all = [];
  /** Those that match the search. @type {Entry[]} */
  let found = [];
  /** @type {Map<number, ReturnType<typeof createRow>>} */
  const rows = new Map();
  /** @type {Values} */
  let values = {};
  let active = 0;

  const search = h('input', {
    class: 'field', type: 'search', placeholder: 'Search signals', 'aria-label': 'Search signals', oninput: () => filter(true),
    onkeydown: event => {
      if (event.key !== 'ArrowDown' && event.key !== 'Enter') return;
      event.preventDefault();
      grid.focus();
    },
  });
  const count = h('span', {class: 'muted', role: 'status'});
  const body = h('div', {class: 'signal-rows', role: 'rowgroup'});
  const head = h('div', {class: 'signal-row signal-head', role: 'row', 'aria-rowindex': 1},
    ['Signal', 'Value', 'Age'].map(title => h('span', {role: 'columnheader'}, title)));
  const grid = h('div', {
    class: 'signal-grid', role: 'grid', tabindex: 0, 'aria-multiselectable': true, onscroll: render, onkeydown: onKey,
    'aria-label': 'Signals. Space adds one to the diagram.',
  }, head, body);

  function describe() {
    all = (app.description?.agents ?? []).filter(agent => !agent.foreign && !agent.of).flatMap(agent =>
      agent.attributes.filter(({name}) => name !== agent.keyed_by).map(({name, type}) => ({
        agent: agent.name, attribute: name, type, keyedBy: agent.keyed_by, words: `${agent.name}.${name} ${agent.class} ${type}`.toLowerCase(),
      })));
    filter(false);
  }

  /** @param {boolean} rewind */
  function filter(rewind) {
    const words = search.value.toLowerCase().split(/\s+/);
    found = all.filter(entry => words.every(word => entry.words.includes(word)));
    setText(count, found.length === all.length ? plural(all.length, 'signal') : `${formatCount(found.length)} of ${formatCount(all.length)}`);
    grid.setAttribute('aria-rowcount', String(found.length + 1));
    body.style.height = `${found.length * ROW}px`;
    if (rewind) grid.scrollTop = active = 0;
    active = Math.max(0, Math.min(active, found.length - 1));
    rows.clear();
    fill(body);
    render();
  }

  function render() {
    const first = Math.max(0, Math.floor(grid.scrollTop / ROW) - 2);
    const end = Math.min(found.length, first + Math.ceil(grid.clientHeight / ROW) + 4);
    for (const [index, row] of rows) {
      if (index >= first && index < end) continue;
      row.element.remove();
      rows.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      let row = rows.get(index);
      if (!row) {
        rows.set(index, row = createRow(found[index], index, () => pick(index)));
        body.insertBefore(row.element, rows.get(index + 1)?.element ?? null);
      }
      row.update(app, values, app.isPicked(found[index]), index === active);
    }
    grid.setAttribute('aria-activedescendant', rows.get(active)?.element.id ?? '');
  }

  /** @param {number} index */
  function pick(index) {
    active = index;
    app.togglePick(found[index]);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const page = Math.floor(grid.clientHeight / ROW) - 1;
    /** @type {Record<string, number>} */
    const steps = {ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity, ' ': 0, Enter: 0};
    const step = steps[event.key];
    if (step === undefined || found.length === 0) return;
    event.preventDefault();
    active = Math.max(0, Math.min(found.length - 1, active + step));
    grid.scrollTop = Math.max(Math.min(grid.scrollTop, active * ROW), (active + 2) * ROW - grid.clientHeight);
    if (step === 0) pick(active);
    render();
  }

  const observer = new ResizeObserver(render);
  observer.observe(grid);
  signal.addEventListener('abort', () => observer.disconnect());
  app.on('description', describe, signal);
  app.on('picked', render, signal);
  describe();
  poll(300, async () => {
    render();
    const agents = new Set([...rows.keys()].map(index => found[index]).filter(entry => !entry.keyedBy).map(entry => entry.agent));
    if (agents.size === 0 || app.connection !== 'live') return;
    values = await get(`${modelPath(app.model)}/values?${new URLSearchParams([...agents].map(agent => ['agent', agent]))}`, AbortSignal.any([signal, AbortSignal.timeout(5000)]));
    render();
  }, signal);
  return h('section', {class: 'signal-table', 'aria-label': 'Attributes'}, h('div', {class: 'toolbar'}, search, count), grid);
}

/** @param {Entry} entry @param {number} index @param {() => void} onclick */
function createRow({agent, attribute, type, keyedBy}, index, onclick) {
  const value = h('span', {class: keyedBy ? 'muted' : 'mono'}), marks = createMarks();
  const stale = h('span', {class: 'badge warn', hidden: true}, 'stale');
  const age = h('span', {role: 'gridcell', class: 'muted'});
  const element = h('div', {class: 'signal-row', role: 'row', id: `signal-${index}`, 'aria-rowindex': index + 2, onclick},
    h('span', {role: 'gridcell', title: `${agent}.${attribute} (${type})`}, agent, h('span', {class: 'muted'}, `.${attribute}`)),
    h('span', {role: 'gridcell', class: 'signal-value'}, marks.element, stale, value), age);
  element.style.top = `${index * ROW}px`;
  return {
    element,
    /** @param {import('../../app.js').App} app @param {Values} values @param {boolean} picked @param {boolean} active */
    update(app, values, picked, active) {
      const reading = values[agent]?.[attribute];
      element.setAttribute('aria-selected', String(picked));
      element.classList.toggle('active', active);
      stale.hidden = reading?.quality !== 'stale';
      setText(value, reading?.time ? formatValue(reading.value) : keyedBy ? `for each ${keyedBy}` : '–');
      marks.show(overridesOf(app.agents.get(agent), attribute));
      value.title = reading?.time ? exactValue(reading.value) : '';
      setText(age, reading?.time ? formatAge((app.now() - Date.parse(reading.time)) / 1000) : '');
    },
  };
}
