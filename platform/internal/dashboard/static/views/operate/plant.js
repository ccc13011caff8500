// A card for each group. Only the rows on screen get values and trends.

import {get, modelPath, poll} from '../../api.js';
import {Feed} from '../../charts/feed.js';
import {createPalette} from '../../charts/palette.js';
import {drawSpark} from '../../charts/plot.js';
import {empty, fill, h, setText} from '../../dom.js';
import {formatCount, plural} from '../../format.js';
import {hasInstances} from '../../keys.js';
import {layOutPlant} from './layout.js';
import {alarmRow, buttonRow, readingRow, setpointRow} from './rows.js';

/** @import {App} from '../../app.js' */
/** @import {Values} from '../../types.js' */
/** @import {Group, Item} from './layout.js' */
/** @import {Row} from './rows.js' */

/** How many cards are shown at first, and how many further values a card unfolds. */
const [CARDS, OTHERS] = [24, 200];
/** The lengths of the small trends, in minutes. A model that has just started has the shorter ones. */
const SPANS = [1, 3, 10];

/** @param {App} app @param {AbortSignal} signal */
export function createPlant(app, signal) {
  const feed = new Feed(app, {exactSpan: 0, pause: 2000, points: 120}, signal), palette = createPalette();
  /** @type {Group[]} */
  let groups = [];
  /** Rows outlast a change of the model, since the user may be typing in one. @type {Map<string, Row>} */
  let rows = new Map();
  /** @type {Set<Element>} */
  const visible = new Set();
  /** @type {Set<string>} */
  const unfolded = new Set();
  let [limit, drawn] = [CARDS, ''];

  const search = h('input', {class: 'field', type: 'search', placeholder: 'Find a component', 'aria-label': 'Find a component', oninput: draw});
  const toolbar = h('div', {class: 'plant-tools', hidden: true}, search);
  const cards = h('div', {class: 'plant-cards'}), footer = h('div', {class: 'plant-footer muted'}), spanNote = h('span');
  const element = h('div', {class: 'plant'}, toolbar, cards, footer, palette.element);
  const observer = new IntersectionObserver(entries => {
    for (const {target, isIntersecting} of entries) visible[isIntersecting ? 'add' : 'delete'](target);
  }, {root: element, rootMargin: '200px'});
  signal.addEventListener('abort', () => observer.disconnect());

  function describe() {
    groups = app.description ? layOutPlant(app.description) : [];
    toolbar.hidden = groups.length <= 8;
    draw();
  }

  function draw() {
    if (!app.description) return;
    const words = search.value.toLowerCase().split(/\s+/);
    const found = groups.filter(group => words.every(word => `${group.name} ${group.component}`.toLowerCase().includes(word)));
    const form = JSON.stringify([found.slice(0, limit), found.length, [...unfolded]], (name, value) => name === 'agent' ? formOf(value) : value);
    if (form === drawn) return;
    drawn = form;
    const before = rows, focused = document.activeElement;
    rows = new Map();
    /** @type {(create: (app: App, item: Item) => Row) => (item: Item) => HTMLElement} */
    const rowOf = create => item => {
      const id = JSON.stringify([formOf(item.agent), item.attribute, item.type, item.label]), row = before.get(id) ?? create(app, item);
      rows.set(id, row);
      observer.observe(row.element);
      return row.element;
    };
    fill(cards, found.slice(0, limit).map(group => card(group, rowOf)));
    for (const [id, row] of before) if (!rows.has(id)) observer.unobserve(row.element);
    const again = focused instanceof HTMLElement && focused.dataset.group ? [...cards.querySelectorAll('button')].find(button => button.dataset.group === focused.dataset.group) : focused;
    if (again instanceof HTMLElement && cards.contains(again)) again.focus();
    fill(footer,
      groups.length === 0 && empty('Nothing to operate', 'Agents of the classes setpoint, button and alarm will show here.'),
      found.length > limit && h('button', {class: 'button', onclick: () => ((limit += CARDS), draw())}, `Show more of ${plural(found.length, 'component')}`),
      groups.length > 0 && spanNote,
      app.description.agents.some(hasInstances) && h('a', {href: app.link('fleets')}, 'The values of keyed agents are in Fleets.'));
  }

  /** @param {Group} group @param {(create: (app: App, item: Item) => Row) => (item: Item) => HTMLElement} rowOf */
  function card(group, rowOf) {
    const open = unfolded.has(group.name), others = group.others.slice(0, OTHERS), toggle = h('button', {class: 'link', 'data-group': group.name, 'aria-expanded': open, onclick() {
      if (!unfolded.delete(group.name)) unfolded.add(group.name);
      draw();
    }});
    setText(toggle, open ? 'Fewer values' : `${formatCount(others.length)} more value${others.length === 1 ? '' : 's'}`);
    const parts = [
      [...group.setpoints.map(rowOf(setpointRow)), ...group.buttons.map(rowOf(buttonRow))],
      [...group.readings, ...open ? others : []].map(rowOf(readingRow)),
      group.alarms.map(rowOf(alarmRow)),
    ];
    return h('section', {class: `card plant-card${group.component ? '' : ' wide'}`, 'aria-label': group.name},
      h('header', null, h('h2', null, group.name), h('span', {class: 'muted spacer'}, group.component), others.length > 0 && toggle),
      parts.filter(part => part.length > 0).map(part => h('ul', null, part)));
  }

  const shown = () => [...rows.values()].filter(row => visible.has(row.element));
  poll(300, async () => {
    const asked = shown(), agents = new Set(asked.map(row => row.item.agent.name));
    if (agents.size === 0 || app.connection !== 'live') return;
    /** @type {Values} */
    const values = await get(`${modelPath(app.model)}/values?${new URLSearchParams([...agents].map(agent => ['agent', agent]))}`, AbortSignal.any([signal, AbortSignal.timeout(5000)]));
    for (const row of asked) row.show(values[row.item.agent.name]?.[row.item.attribute]);
  }, signal);
  poll(500, async () => {
    const trending = shown().filter(row => row.spark);
    feed.follow(trending.map(({item}) => ({agent: item.agent.name, attribute: item.attribute})));
    const minutes = SPANS.find(length => 60 * length > (app.modelStatus?.elapsed_s ?? 0)) ?? Math.max(...SPANS);
    setText(spanNote, `Trends show the last ${minutes === 1 ? 'minute' : `${minutes} minutes`}.`);
    const to = feed.present(), frame = {from: to - minutes * 60e3, to, ticks: [], palette: palette.read()};
    feed.look(frame.from, to, true);
    for (const {item, spark} of trending) {
      const line = feed.lines.find(({agent, attribute}) => agent === item.agent.name && attribute === item.attribute);
      if (line && spark) drawSpark(spark, line.series, frame);
    }
  }, signal);
  app.on('description', describe, signal);
  describe();
  return element;
}

/** All that a row takes from its agent when it is made. A setpoint's value is not part of that. @param {import('../../types.js').Agent} agent */
function formOf({name, class: kind, parameters, recorded}) {
  return [name, kind, recorded, parameters.filter(parameter => ['min', 'max', 'choices', 'unit', 'text', 'priority'].includes(parameter.name))];
}
