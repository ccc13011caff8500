// One diagram: a canvas, under a legend that gives each line's value.

import {fill, h, iconButton, setText} from '../../dom.js';
import {exactValue, formatValue} from '../../format.js';
import {drawLane} from './plot.js';
import {MAX_KEYS} from './recorder.js';
import {EXPIRED, GAP, STALE} from './series.js';

/** @import {Frame} from './plot.js' */
/** @import {Track} from './recorder.js' */
/** @import {Series} from './series.js' */
/** @typedef {{track: Track, key: string, name: string, series: Series, colour: number}} Line */
/** @typedef {{remove: (track: Track) => void, choose: (track: Track, keys: string[]) => void}} Actions */

let lists = 0;

/** @param {Track[]} tracks those that share the diagram @param {Actions} actions */
export function createLane(tracks, actions) {
  const legends = tracks.map(track => createLegend(track, actions));
  const canvas = h('canvas', {role: 'img', 'aria-label': `Time diagram of ${tracks.map(track => track.name).join(', ')}`});
  const element = h('div', {class: `lane lane-${tracks[0].type}`},
    h('div', {class: 'legend'}, legends.map(legend => legend.element)), h('div', {class: 'lane-plot'}, canvas));
  return {
    element,
    /** @param {Line[]} lines of all lanes @param {Frame} frame */
    draw(lines, frame) {
      const own = lines.filter(line => tracks.includes(line.track));
      element.style.setProperty('--lines', String(Math.max(1, own.length)));
      drawLane(canvas, own, frame);
    },
    /** @param {Line[]} lines @param {number} time */
    read(lines, time) {
      legends.forEach((legend, i) => legend.read(lines.filter(line => line.track === tracks[i]), time));
    },
  };
}

/** @param {Track} track @param {Actions} actions */
function createLegend(track, actions) {
  const readouts = h('span', {class: 'readouts'});
  const offers = h('datalist', {id: `keys-${lists++}`});
  const chooser = h('input', {
    class: 'field', list: offers.id, value: track.wanted.join(', '), placeholder: `First ${MAX_KEYS} keys`,
    'aria-label': `Keys of ${track.name}, with commas between them`,
    onfocus: () => fill(offers, [...track.offered].map(value => h('option', {value}))),
    onchange: () => {
      const text = chooser.value;
      actions.choose(track, track.offered.has(text) ? [text] : text.split(',').map(key => key.trim()).filter(Boolean));
    },
  });
  /** @type {HTMLElement[]} */
  let outputs = [];
  let shown = '';
  return {
    element: h('div', {class: 'legend-entry'}, h('strong', null, track.name), readouts, track.key !== '' && [chooser, offers],
      iconButton('close', `Remove ${track.name}`, () => actions.remove(track))),
    /** @param {Line[]} lines @param {number} time */
    read(lines, time) {
      const wanted = JSON.stringify(lines.map(({key, colour}) => [key, colour]));
      if (wanted !== shown) {
        shown = wanted;
        outputs = lines.map(() => h('span', {class: 'mono'}));
        fill(readouts, lines.length === 0 && h('span', {class: 'muted'}, 'no value yet'), lines.map(({key, colour}, i) => {
          const readout = h('span', {class: 'readout'}, key && h('span', {class: 'muted'}, key), outputs[i]);
          readout.style.setProperty('--line', `var(--series-${colour + 1})`);
          return readout;
        }));
      }
      lines.forEach(({series}, i) => {
        const at = series.indexAt(time);
        const missing = at < 0 || (at + 1 < series.length && series.flags[at + 1] & GAP && series.times[at] < time);
        const stale = !missing && Boolean(series.flags[at] & (STALE | EXPIRED));
        setText(outputs[i], missing ? '–' : formatValue(series.valueAt(at)) + (stale ? ' stale' : ''));
        outputs[i].title = missing ? '' : exactValue(series.valueAt(at));
        outputs[i].classList.toggle('stale', stale);
      });
    },
  };
}
