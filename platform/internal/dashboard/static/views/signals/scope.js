// The diagrams of the picked signals, with their controls.

import {ApiError, messageOf} from '../../api.js';
import {toCSV} from '../../charts/csv.js';
import {createDiagrams} from '../../charts/diagrams.js';
import {Feed} from '../../charts/feed.js';
import {readHistory} from '../../charts/history.js';
import {clockScale} from '../../charts/scale.js';
import {Span} from '../../charts/span.js';
import {runCommand} from '../../command.js';
import {empty, fill, h, icon, iconButton, setText} from '../../dom.js';
import {download} from '../../download.js';
import {formatDuration} from '../../format.js';
import {findKeys} from '../../keys.js';
import {isOutOfReach} from '../../state.js';
import {createEventMarks} from './events.js';
import {addKeys, createEntries} from './legend.js';
import {readRoute, writeRoute} from './route.js';

/** @import {App} from '../../app.js' */
/** @import {Line} from '../../charts/line.js' */

const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
/** The spans on offer, in milliseconds. */
const SPANS = [1e3, 10e3, 30e3, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 8 * HOUR, DAY, 7 * DAY, 30 * DAY];
/** How many keys a fleet's attribute begins with. */
const FIRST_KEYS = 4;

/** It outlasts a change of view. */
let remembered = {length: 30e3, overlay: false};

/** @param {App} app @param {AbortSignal} signal */
export function createScope(app, signal) {
  /** @type {Feed} */
  const feed = new Feed(app, {exactSpan: 5 * MINUTE, pause: 1000, points: 1500, onLoad: () => diagrams.redraw()}, signal);
  const span = new Span(remembered.length, {shortest: 5, longest: 400 * DAY, earliest: 0, present: () => feed.present(), onChange: showSpan});
  const events = createEventMarks(app, signal);
  const diagrams = createDiagrams(span, clockScale, signal, {before, strip: events.strip});
  let {overlay} = remembered, entries = new AbortController(), routing = 0, arranged = '';

  const pause = h('button', {class: 'button pause', onclick: () => span.togglePause()});
  const zoomed = h('option', {hidden: true});
  const spans = h('select', {class: 'field', 'aria-label': 'Span', onchange: chooseSpan},
    zoomed, SPANS.map(value => h('option', {value}, spanName(value))), h('option', {value: 'yesterday'}, 'Yesterday'));
  const until = h('input', {class: 'field until', type: 'datetime-local', step: 1, 'aria-label': 'Until', title: 'The time at the right edge', onchange() {
    if (until.value && new Date(until.value).getFullYear() >= 1970) span.set(span.length, new Date(until.value).getTime());
  }});
  const overlayButton = h('button', {class: 'button', title: 'Draw all numbers against one axis', onclick() {
    overlay = !overlay;
    arrange();
  }}, 'Overlay');
  const state = h('span', {role: 'status'}), note = h('p', {class: 'scope-note muted', role: 'status'});
  const save = h('button', {class: 'button csv', title: 'Download the samples of the span on screen', onclick: () => runCommand(save, saveCSV)}, icon('download'), 'CSV');
  const nothing = empty('Pick a signal', 'Choose attributes in the table to see them over time.');
  const element = h('section', {class: 'scope', 'aria-label': 'Diagrams'},
    h('div', {class: 'toolbar'}, pause, spans, h('span', {class: 'row zoom'}, iconButton('minus', 'Zoom out', () => span.zoom(2, 0.5)), iconButton('plus', 'Zoom in', () => span.zoom(0.5, 0.5))),
      until, state, h('span', {class: 'spacer'}), overlayButton, save),
    note, diagrams.element, nothing, events.list, createFooter());

  function followRoute() {
    if (!location.hash.startsWith('#/signals') || (app.params.get('model') ?? app.model) !== app.model) return;
    const {signals, look} = readRoute(app);
    overlay = look.overlay ?? overlay;
    span.set(look.length ?? span.length, look.until === undefined ? span.until : look.until);
    if (signals) app.pick(signals);
    else arrange();
  }

  function arrange() {
    arranged = formOf(app);
    feed.follow(app.picked);
    entries.abort();
    entries = new AbortController();
    const all = createEntries(app, feed.lines, AbortSignal.any([signal, entries.signal]));
    const shared = all.filter(({type}) => overlay && (type === 'float' || type === 'int'));
    diagrams.show([shared, ...all.filter(entry => !shared.includes(entry)).map(entry => [entry])].filter(group => group.length > 0));
    overlayButton.ariaPressed = String(overlay);
    diagrams.element.hidden = save.disabled = all.length === 0;
    nothing.hidden = all.length > 0;
    showSpan();
    chooseFirstKeys(AbortSignal.any([signal, entries.signal]));
  }

  /** @param {AbortSignal} wanted */
  async function chooseFirstKeys(wanted) {
    try {
      for (const picked of app.picked.filter(({agent, key}) => key === undefined && app.described.get(agent)?.keyed_by)) {
        const keys = await findKeys(app, picked.agent, '', FIRST_KEYS, wanted);
        if (keys.length > 0) return addKeys(app, picked, keys);
      }
    } catch (error) {
      if (!wanted.aborted && !(error instanceof ApiError)) throw error; // the user can still name a key
    }
  }

  function chooseSpan() {
    if (spans.value !== 'yesterday') return span.set(Number(spans.value), span.until);
    const midnight = new Date(feed.present());
    const to = midnight.setHours(0, 0, 0, 0);
    span.set(to - midnight.setDate(midnight.getDate() - 1), to);
  }

  function showSpan() {
    remembered = {length: span.length, overlay};
    Object.assign(zoomed, {value: String(span.length), textContent: spanName(span.length)});
    spans.selectedIndex = SPANS.indexOf(span.length) + 1;
    const action = span.until === null ? 'Pause' : 'Go live';
    if (pause.textContent !== action) fill(pause, icon(span.until === null ? 'pause' : 'play'), action);
    if (document.activeElement !== until) until.value = span.until === null ? '' : localTime(span.until);
    until.classList.toggle('unset', span.until === null);
    // Browsers limit how often the address may change, and a drag changes the span at every frame.
    routing ||= setTimeout(() => {
      routing = 0;
      if (!signal.aborted && location.hash.startsWith('#/signals')) writeRoute(app, {length: span.length, until: span.until, overlay});
    }, 150);
    diagrams.redraw();
  }

  /** @param {number} from @param {number} to */
  function before(from, to) {
    feed.look(from, to, span.until === null);
    if (feed.lines.length > 0) events.show(from, to);
    const [tone, text] = stateOf(app, feed, span);
    Object.assign(state, {className: `badge ${tone}`, hidden: feed.lines.length === 0});
    setText(state, text);
    setText(note, noteOf(app, feed));
  }

  async function saveCSV() {
    const to = span.to, from = to - span.length, stamp = new Date(to).toISOString().replace(/[-:]|\.\d+/g, '');
    try {
      const lines = [];
      for (const line of feed.lines) lines.push({name: line.key === undefined ? line.name : `${line.name}[${line.key}]`, series: await samplesOf(line, from, to)});
      download(`${app.model}-${stamp}.csv`, toCSV(lines, from, to));
    } catch (error) {
      if (!signal.aborted) app.notify(messageOf(error), 'error');
    }
  }

  /** A diagram has only about a point for each pixel of the history. @param {Line} line @param {number} from @param {number} to */
  async function samplesOf(line, from, to) {
    if (!line.recorded || app.connection !== 'live') return line.series;
    const {points, until: reached} = await readHistory(app.model, line, {from, to}, signal);
    return line.withPast(points, reached, true);
  }

  app.on('picked', arrange, signal);
  app.on('description', () => formOf(app) !== arranged && arrange(), signal); // the user may be typing a key
  addEventListener('hashchange', followRoute, {signal});
  followRoute();
  return element;
}

/** All that the diagrams take from the model. @param {App} app */
function formOf(app) {
  return JSON.stringify(app.picked.map(({agent}) => app.described.get(agent)), ['attributes', 'name', 'type', 'keyed_by', 'recorded']);
}

/** @param {App} app @param {Feed} feed @param {Span} span @returns {[tone: string, text: string]} */
function stateOf(app, feed, span) {
  const silent = (/** @type {Line} */ {agent}) => [app.agents.get(agent)].some(status => status && isOutOfReach(status));
  if (app.connection === 'ended' || app.modelStatus?.ended) return ['', 'Ended'];
  if (app.connection !== 'live') return ['warn', 'No answer'];
  if (span.until !== null) return ['info', 'Paused'];
  if (feed.lines.some(silent)) return ['error', 'Out of reach'];
  return feed.trouble || feed.lines.some(line => line.trouble) ? ['warn', 'Reconnecting'] : ['', 'Live'];
}

/** What the diagrams lack, and why. @param {App} app @param {Feed} feed */
function noteOf(app, feed) {
  if (app.connection !== 'live' || !app.description) return '';
  const unknown = app.picked.find(({agent, attribute}) => !app.described.get(agent)?.attributes.some(({name}) => name === attribute));
  const unrecorded = feed.lines.find(line => !line.recorded), troubled = feed.lines.find(line => line.trouble || line.warning);
  if (unknown) return `The model has no signal ${unknown.agent}.${unknown.attribute}.`;
  if (troubled) return troubled.trouble || troubled.warning;
  if (!unrecorded) return '';
  if (app.description.agents.some(agent => agent.recorded)) return `${unrecorded.agent} keeps no history, so only what was watched is shown.`;
  return `This run keeps no history, so only what was watched is shown.${app.description.clock === 'real' ? ' A run has one with --data-dir.' : ''}`;
}

/** As a field of the type datetime-local wants it. @param {number} time */
function localTime(time) {
  return new Date(time - new Date(time).getTimezoneOffset() * MINUTE).toISOString().slice(0, 19);
}

/** @param {number} length in milliseconds */
function spanName(length) {
  return formatDuration(length / 1000).replace(/ 0 \w+$/, '');
}

function createFooter() {
  const keys = [['Space', 'pause'], ['← →', 'or drag to pan'], ['+ −', 'or wheel to zoom'], ['Shift ← →', 'cursor']];
  const doubts = [['stale', 'stale'], ['forced', 'forced'], ['gap', 'not recorded'], ['odd', 'NaN or infinite']];
  return h('footer', {class: 'muted'},
    h('span', {class: 'scope-keys'}, keys.map(([key, action]) => h('span', null, h('kbd', null, key), ` ${action} `))),
    h('span', {class: 'spacer'}),
    doubts.map(([kind, text]) => h('span', {class: `doubt doubt-${kind}`}, text)));
}
