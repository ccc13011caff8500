// One diagram: a canvas, under a legend that gives each line's value.

import {h, setText} from '../dom.js';
import {exactValue, formatValue} from '../format.js';
import {drawLane} from './plot.js';
import {doubtOf} from './series.js';

/** @import {Child} from '../dom.js' */
/** @import {Frame} from './plot.js' */
/** @import {Series} from './series.js' */
/** @typedef {{key?: string, series: Series, colour: number, controls?: Child}} Trace One line, with what its legend shows after the value. */
/** @typedef {{name: string, type: string, traces: Trace[], controls?: Child}} Entry One attribute, with a line for each key. */

/** @param {Entry[]} entries those that share the diagram */
export function createLane(entries) {
  const traces = entries.flatMap(entry => entry.traces);
  const readouts = new Map(traces.map(trace => [trace, createReadout(trace)]));
  const canvas = h('canvas', {role: 'img', 'aria-label': `Time diagram of ${entries.map(entry => entry.name).join(', ')}`});
  const element = h('div', {class: `lane lane-${entries[0].type}`},
    h('div', {class: 'legend'}, entries.map(entry => h('div', {class: 'legend-entry'}, h('strong', null, entry.name),
      h('span', {class: 'readouts'}, entry.traces.map(trace => readouts.get(trace)?.element)), entry.controls))),
    h('div', {class: 'lane-plot'}, canvas));
  element.style.setProperty('--lines', String(Math.max(1, traces.length)));
  return {
    element,
    /** @param {Frame} frame */
    draw: frame => drawLane(canvas, traces, frame),
    /** @param {number} time @param {boolean} pointed whether the user points at that time */
    read: (time, pointed) => readouts.forEach(readout => readout.read(time, pointed)),
  };
}

/** @param {Trace} trace */
function createReadout({key, series, colour, controls}) {
  const output = h('span', {class: 'mono'});
  const element = h('span', {class: 'readout'}, key !== undefined && h('span', {class: 'muted'}, key), output, controls);
  element.style.setProperty('--line', `var(--series-${colour + 1})`);
  return {
    element,
    /** @param {number} time @param {boolean} pointed */
    read(time, pointed) {
      const point = series.at(time), doubt = point ? doubtOf(point, series.type) : '', summary = point?.summary;
      const value = point?.value, marked = value !== undefined && (doubt === 'stale' || (doubt === 'forced' && pointed));
      const text = value === undefined ? '–'
        : pointed && summary && time < summary.until && series.type !== 'bool' ? `${formatValue(summary.low)} to ${formatValue(summary.high)}` : formatValue(value);
      setText(output, marked ? `${text} ${doubt}` : text);
      output.title = value === undefined ? '' : exactValue(value);
      output.classList.toggle('stale', marked && doubt === 'stale');
    },
  };
}
