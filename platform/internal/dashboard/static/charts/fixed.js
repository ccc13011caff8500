// Diagrams of values that are all there already, on an axis that counts from the start of their run.

import {createDiagrams} from './diagrams.js';
import {COLOURS} from './palette.js';
import {elapsedScale} from './scale.js';
import {levelOf, Series} from './series.js';
import {Span} from './span.js';

/** @typedef {{name: string, key?: string, type: string, points: [seconds: number, value: import('../types.js').Value, stale?: boolean][]}} FixedLine */

/** @param {AbortSignal} signal */
export function createPlot(signal) {
  const bounds = {shortest: 1, longest: 1, earliest: 0, present: () => bounds.longest};
  const span = new Span(1, bounds), diagrams = createDiagrams(span, elapsedScale, signal);
  return {
    element: diagrams.element,
    /** Lines of one name share a diagram. @param {FixedLine[]} lines @param {number} seconds the run's length */
    show(lines, seconds) {
      bounds.longest = Math.max(1, seconds * 1000);
      span.set(bounds.longest, bounds.longest);
      const traces = lines.map(({name, key, type, points}, i) => {
        const series = new Series(type);
        series.set(points.map(([time, value, stale]) => ({time: time * 1000, quality: stale ? 'stale' : 'good', value, level: levelOf(type, value)})));
        series.known = bounds.longest;
        return {name, key, series, colour: i % COLOURS};
      });
      diagrams.show([...Map.groupBy(traces, trace => trace.name)].map(([name, own]) => [{name, type: own[0].series.type, traces: own}]));
    },
  };
}
