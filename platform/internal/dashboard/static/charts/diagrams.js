// Some diagrams on one time axis, with a cursor, which the mouse, a finger and the keys zoom and pan.

import {fill, h, setText} from '../dom.js';
import {attachGestures} from './gestures.js';
import {createLane} from './lane.js';
import {createPalette} from './palette.js';
import {drawTimeAxis, LEFT, RIGHT} from './plot.js';

/** @import {Entry} from './lane.js' */
/** @import {TimeScale} from './scale.js' */
/** @import {Span} from './span.js' */

/**
 * @param {Span} span @param {TimeScale} scale
 * @param {AbortSignal} signal
 * @param {{before?: (from: number, to: number) => void, strip?: HTMLElement}} [extras] before is called ahead of each drawing,
 *   and strip goes above the time axis
 */
export function createDiagrams(span, scale, signal, {before, strip} = {}) {
  /** @type {Entry[][]} */
  let groups = [];
  /** @type {ReturnType<typeof createLane>[]} */
  let lanes = [];
  /** The cursor's place, from 0 to 1. @type {number | null} */
  let cursor = null;
  let [right, drawn, timer, frame] = [0, '', 0, 0];

  const area = h('div', {class: 'lanes', tabindex: 0, role: 'group', 'aria-label': 'Time diagrams. Arrows pan, plus and minus zoom, and Shift with an arrow reads the next sample.'});
  const axis = h('canvas', {class: 'time-axis', 'aria-hidden': true});
  const cursorTime = h('span', {class: 'mono'});
  const hairline = h('div', {class: 'hairline', hidden: true}, cursorTime);
  const spoken = h('div', {class: 'visually-hidden', role: 'status'});
  const palette = createPalette();
  const allSeries = () => groups.flat().flatMap(entry => entry.traces.map(trace => trace.series));
  const timeAt = (/** @type {number} */ share) => right - (1 - share) * span.length;

  /** @param {number | null} at */
  function point(at) {
    cursor = at;
    read();
  }

  /** Moves the cursor to the next or the previous sample. @param {number} direction */
  function step(direction) {
    span.set(span.length, right);
    const from = timeAt(cursor ?? 0.5), pixel = span.length / area.clientWidth;
    const times = allSeries().map(series => series.points[series.indexAt(from + direction * pixel) + (direction > 0 ? 1 : 0)]?.time).filter(Number.isFinite);
    // A microsecond later, so that rounding cannot put the cursor before the sample.
    const time = times.length ? (direction > 0 ? Math.min(...times) : Math.max(...times)) + 0.001 : from;
    if (time < timeAt(0) || time > right) span.pan((time - timeAt(0.5)) / span.length);
    right = span.to;
    point(1 - (right - time) / span.length);
    setText(spoken, `${cursorTime.textContent} ${area.innerText}`);
  }

  function read() {
    for (const lane of lanes) lane.read(timeAt(cursor ?? 1), cursor !== null);
    hairline.hidden = cursor === null;
    if (cursor === null) return;
    hairline.style.left = `${Math.round(LEFT + cursor * (area.clientWidth - LEFT - RIGHT))}px`;
    hairline.style.setProperty('--at', String(cursor));
    setText(cursorTime, scale.label(timeAt(cursor), span.length));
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
        const pixel = span.until === null ? Math.min(100, span.length / 600) : 100;
        timer = setTimeout(redraw, Math.min(2000, Math.max(pixel, 4 * (performance.now() - began - 12))));
      });
    });
  }

  function draw() {
    right = span.to;
    before?.(timeAt(0), right);
    read();
    const colours = palette.read(), width = area.clientWidth, inPixels = (/** @type {number} */ time) => Math.round(2 * width * time / span.length);
    const states = allSeries().map(series => [series.version, series.silent, inPixels(Math.min(series.known, right))]);
    const scene = [inPixels(right), span.length, colours.text, width, area.scrollHeight, devicePixelRatio, states].join();
    if (scene === drawn || lanes.length === 0 || width === 0) return;
    drawn = scene;
    const view = {from: timeAt(0), to: right, palette: colours, ticks: scale.ticks(timeAt(0), right, (width - LEFT - RIGHT) / 90)};
    for (const element of [axis, strip]) element?.style.setProperty('width', `${width}px`);
    drawTimeAxis(axis, view);
    for (const lane of lanes) lane.draw(view);
  }

  /** @template {unknown[]} A @param {(...args: A) => void} change */
  const redrawing = change => (/** @type {A} */ ...args) => {
    change(...args);
    redraw();
  };
  attachGestures(area, {
    point, step: redrawing(step), togglePause: redrawing(() => span.togglePause()), pan: redrawing(by => span.pan(by)),
    zoom: redrawing((factor, around) => span.zoom(factor, cursor ?? around)),
  });
  return {
    element: h('div', {class: 'diagrams'}, area, strip, axis, hairline, spoken, palette.element),
    redraw,
    /** @param {Entry[][]} shown the entries of each diagram */
    show(shown) {
      const focused = area.contains(document.activeElement);
      [groups, lanes, drawn] = [shown, shown.map(createLane), ''];
      fill(area, lanes.map(lane => lane.element));
      if (focused) area.focus();
      redraw();
    },
  };
}
