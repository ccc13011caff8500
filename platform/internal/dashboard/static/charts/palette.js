// The theme's colours, as a canvas needs them.

import {h} from '../dom.js';

/** @typedef {{text: string, muted: string, grid: string, stale: string, forced: string, wrong: string, font: string, series: string[]}} Palette */

export const COLOURS = 8;

/** Returns an element to put in the page, and a function that reads the colours there. */
export function createPalette() {
  const probes = ['text', 'muted', 'border', 'warn', 'forced', 'error', ...Array.from({length: COLOURS}, (_, i) => `series-${i + 1}`)].map(token => {
    const probe = h('span');
    probe.style.color = `var(--${token})`;
    return probe;
  });
  const element = h('span', {hidden: true}, probes);
  return {
    element,
    /** @returns {Palette} */
    read() {
      const [text, muted, grid, stale, forced, wrong, ...series] = probes.map(probe => getComputedStyle(probe).color);
      return {text, muted, grid, stale, forced, wrong, series, font: `11px ${getComputedStyle(element).fontFamily}`};
    },
  };
}
