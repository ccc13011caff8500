// The diagrams of the picked signals, on one time axis, with their controls.

import {empty, fill, h, icon, iconButton, setText} from '../../dom.js';
import {download} from '../../download.js';
import {formatDuration, formatTime} from '../../format.js';
import {toCSV} from './csv.js';
import {attachGestures} from './gestures.js';
import {createLane} from './lane.js';
import {drawTimeAxis, LEFT, RIGHT} from './plot.js';
import {Recorder, Track} from './recorder.js';

/** @import {Line} from './lane.js' */
/** @import {Series} from './series.js' */

/** The spans on offer, and the limits of zooming, in milliseconds. */
const SPANS = [1e3, 5e3, 10e3, 30e3, 60e3, 300e3, 900e3, 3600e3];
const [SHORTEST, LONGEST] = [5, 6 * 3600e3];
const COLOURS = 8;
const byKey = new Intl.Collator('en', {numeric: true}).compare;

/** These outlast a change of view. */
const settings = {span: 30e3, overlay: false};

/** @param {import('../../app.js').App} app @param {() => number} clock @param {AbortSignal} signal */
export function createScope(app, clock, signal) {
  const recorder = new Recorder(app.model, signal);
  /** A pause shows snapshots, while the recorder goes on. @type {{at: number, to: number, series: Map<Series, Series>} | null} */
  let pause = null;
  /** The cursor's place, from 0 to 1. @type {number | null} */
  let cursor = null;
  /** @type {ReturnType<typeof createLane>[]} */
  let lanes = [];
  let [right, drawn, timer, frame] = [clock(), '', 0, 0];

  const pauseButton = h('button', {class: 'button pause', onclick: togglePause});
  const zoomed = h('option', {hidden: true});
  const spans = h('select', {class: 'field', 'aria-label': 'Span', onchange: () => setSpan(Number(spans.value))},
    zoomed, SPANS.map(value => h('option', {value}, spanName(value))));
  const overlay = h('button', {class: 'button', title: 'Draw all numbers against one axis', onclick: () => {
    settings.overlay = !settings.overlay;
    arrange();
  }}, 'Overlay');
  const state = h('span', {role: 'status'});
  const save = h('button', {class: 'button csv', title: 'Download every sample of the span on screen', onclick: saveCSV}, icon('download'), 'CSV');
  const area = h('div', {class: 'lanes', tabindex: 0, role: 'group', 'aria-label': 'Time diagrams', 'aria-describedby': 'scope-keys'});
  const axis = h('canvas', {class: 'time-axis', 'aria-hidden': true});
  const cursorTime = h('span', {class: 'mono'});
  const hairline = h('div', {class: 'hairline', hidden: true}, cursorTime);
  const spoken = h('div', {class: 'visually-hidden', role: 'status'});
  const probes = ['text', 'muted', 'border', 'warn', 'error', ...Array.from({length: COLOURS}, (_, i) => `series-${i + 1}`)].map(token => {
    const probe = h('span', {hidden: true});
    probe.style.color = `var(--${token})`;
    return probe;
  });
  const diagrams = h('div', {class: 'diagrams'}, area, axis, hairline);
  const nothing = empty('Pick a signal', 'Choose attributes in the table to see them over time.');
  const element = h('section', {class: 'scope', 'aria-label': 'Diagrams'},
    h('div', {class: 'toolbar'}, pauseButton, spans, iconButton('minus', 'Zoom out', () => zoom(2, 0.5)),
      iconButton('plus', 'Zoom in', () => zoom(0.5, 0.5)), state, h('span', {class: 'spacer'}), overlay, save),
    diagrams, nothing, createFooter(), spoken, probes);

  function follow() {
    const agents = new Map(app.description?.agents.map(agent => [agent.name, agent]));
    recorder.follow(app.picked.flatMap(({agent: name, attribute}) => {
      const agent = agents.get(name);
      const type = agent?.attributes.find(other => other.name === attribute)?.type;
      return agent && type && !agent.foreign ? [new Track(name, attribute, type, agent.key === attribute ? '' : agent.key ?? '')] : [];
    }));
    arrange();
  }

  function arrange() {
    const {tracks} = recorder;
    const shared = tracks.filter(({type}) => settings.overlay && (type === 'float' || type === 'int'));
    const groups = [shared, ...tracks.filter(track => !shared.includes(track)).map(track => [track])];
    const focused = area.contains(document.activeElement);
    lanes = groups.filter(group => group.length > 0).map(group => createLane(group, {
      remove: track => app.togglePick(track),
      choose: (track, keys) => recorder.choose(track, keys),
    }));
    fill(area, lanes.map(lane => lane.element));
    if (focused) area.focus();
    overlay.setAttribute('aria-pressed', String(settings.overlay));
    diagrams.hidden = save.disabled = tracks.length === 0;
    nothing.hidden = tracks.length > 0;
    drawn = '';
    redraw();
  }

  /** @returns {Line[]} */
  function lines() {
    return recorder.tracks.flatMap(track => [...track.series].sort(([a], [b]) => byKey(a, b)).map(([key, live]) => (
      {track, key, name: key ? `${track.name}[${key}]` : track.name, series: pause?.series.get(live) ?? live}
    ))).map((line, i) => ({...line, colour: i % COLOURS}));
  }

  /** Returns the time on the model's clock, which stops when the model ends. */
  function present() {
    const newest = recorder.newest();
    const detached = app.modelStatus?.ended || app.modelStatus?.clock === 'virtual';
    return detached && Number.isFinite(newest) ? newest : Math.max(clock(), newest);
  }

  function hold() {
    pause ??= {at: present(), to: right, series: new Map(lines().map(({series}) => [series, series.snapshot()]))};
    redraw();
    return pause;
  }

  function togglePause() {
    if (pause) [pause, right] = [null, present()];
    else hold();
    redraw();
  }

  /** @param {number} span */
  function setSpan(span) {
    settings.span = Math.max(SHORTEST, Math.min(LONGEST, span));
    Object.assign(zoomed, {value: String(settings.span), textContent: spanName(settings.span)});
    spans.selectedIndex = SPANS.indexOf(settings.span) + 1;
    redraw();
  }

  /** A live diagram keeps the present at its right edge. @param {number} factor @param {number} around */
  function zoom(factor, around) {
    const before = settings.span;
    setSpan(before * factor);
    if (pause) pan((1 - before / settings.span) * (1 - (cursor ?? around)));
  }

  /** @param {number} by */
  function pan(by) {
    const held = hold();
    right = held.to = Math.min(held.at, held.to + by * settings.span);
  }

  /** @param {number | null} at */
  function point(at) {
    cursor = at;
    read();
  }

  /** @param {number} direction */
  function step(direction) {
    hold();
    const from = timeAt(cursor ?? 0.5);
    const pixel = settings.span / area.clientWidth;
    const times = lines().map(({series}) => {
      const i = series.indexAt(from + direction * pixel) + (direction > 0 ? 1 : 0);
      return i < series.length ? series.times[i] : NaN;
    }).filter(Number.isFinite);
    // A microsecond later, so that rounding cannot put the cursor before the sample.
    const time = times.length ? (direction > 0 ? Math.min(...times) : Math.max(...times)) + 0.001 : from;
    if (time < timeAt(0) || time > right) pan((time - timeAt(0.5)) / settings.span);
    point(1 - (right - time) / settings.span);
    setText(spoken, `${cursorTime.textContent} ${area.innerText}`);
  }

  /** @param {number} share */
  function timeAt(share) {
    return right - (1 - share) * settings.span;
  }

  function read() {
    const all = lines();
    for (const lane of lanes) lane.read(all, timeAt(cursor ?? 1));
    hairline.hidden = cursor === null;
    if (cursor === null) return;
    hairline.style.left = `${Math.round(LEFT + cursor * (area.clientWidth - LEFT - RIGHT))}px`;
    hairline.style.setProperty('--at', String(cursor));
    setText(cursorTime, formatTime(timeAt(cursor), 3));
  }

  function showState() {
    const [kind, text] = pause ? ['info', 'Paused'] : app.modelStatus?.ended ? ['', 'Ended']
      : recorder.problem ? ['warn', 'Reconnecting'] : ['ok', 'Live'];
    Object.assign(state, {className: `badge ${kind}`, title: recorder.problem, hidden: lanes.length === 0});
    setText(state, text);
    const action = pause ? 'Resume' : 'Pause';
    if (pauseButton.textContent !== action) fill(pauseButton, icon(pause ? 'play' : 'pause'), action);
  }

  /** Draws at the next frame, and from then on at a pace that leaves the browser four fifths of its time. */
  function redraw() {
    clearTimeout(timer);
    cancelAnimationFrame(frame);
    if (signal.aborted) return;
    frame = requestAnimationFrame(() => {
      const began = performance.now();
      draw();
      // The next frame comes once this one is painted, which costs more than drawing it.
      frame = requestAnimationFrame(() => {
        const pixel = Math.min(250, settings.span / 600);
        timer = setTimeout(redraw, Math.min(2000, Math.max(pixel, 4 * (performance.now() - began - 12))));
      });
    });
  }

  function draw() {
    showState();
    const now = pause?.at ?? present();
    right = pause?.to ?? now;
    const all = lines();
    read();
    const [text, muted, grid, stale, wrong, ...series] = probes.map(probe => getComputedStyle(probe).color);
    const scene = [right, settings.span, text, area.clientWidth, area.scrollHeight, devicePixelRatio, all.map(line => line.series.length)].join();
    if (scene !== drawn && lanes.length > 0) {
      drawn = scene;
      const palette = {text, muted, grid, stale, wrong, series, font: `11px ${getComputedStyle(element).fontFamily}`};
      const known = app.modelStatus?.ended ? now : Math.min(now, recorder.lostAt + clock() - Date.now());
      const view = {from: timeAt(0), to: right, known, palette};
      axis.style.width = `${area.clientWidth}px`;
      drawTimeAxis(axis, view);
      for (const lane of lanes) lane.draw(all, view);
    }
  }

  function saveCSV() {
    const stamp = new Date(right).toISOString().replace(/[-:]|\.\d+/g, '');
    download(`${app.model}-${stamp}.csv`, toCSV(lines(), timeAt(0), right));
  }

  attachGestures(area, {zoom, pan, point, step, togglePause});
  app.on('picked', follow, signal);
  app.on('description', follow, signal);
  setSpan(settings.span);
  follow();
  return element;
}

/** @param {number} span in milliseconds */
function spanName(span) {
  return formatDuration(span / 1000).replace(/ 0 \w+$/, '');
}

function createFooter() {
  const keys = [['Space', 'pause'], ['← →', 'or drag to pan'], ['+ −', 'or wheel to zoom'], ['Shift ← →', 'cursor']];
  return h('footer', {class: 'muted'},
    h('span', {id: 'scope-keys'}, keys.map(([key, action]) => h('span', null, h('kbd', null, key), ` ${action} `))),
    h('span', {class: 'spacer'}),
    [['expired', 'stale'], ['gap', 'not recorded'], ['odd', 'NaN or infinite']].map(([kind, text]) => h('span', {class: `doubt doubt-${kind}`}, text)));
}
