// Draws one block of the diagram.

import {h, icon} from '../../dom.js';

/** @import {Block, Sheet} from './source/blocks.js' */
/**
 * All that decides how a block looks.
 * @typedef {object} Look
 * @property {string} id
 * @property {Block['kind']} kind
 * @property {string} subtitle
 * @property {boolean} repeated
 * @property {boolean} readable whether anything can read it
 * @property {{label: string, title: string, state: string}[]} inlets
 * @property {{name: string, type?: string}[]} outlets
 * @property {string} mark
 * @property {number} mistakes
 */

/** The heights of a block's head and of a row, as in diagram.css. */
const HEAD = 44, ROW = 24;
/** Beyond so many outlets, only those with wires are shown. */
const MOST_OUTLETS = 10;

/** @param {Sheet} sheet @param {Block} block @param {Set<string> | undefined} wired its outlets that have wires @param {string} mark @param {number} mistakes @returns {Look} */
export function lookOf({scope}, block, wired, mark, mistakes) {
  const {id, kind, tag} = block, repeated = kind !== 'foreign' && Boolean(tag.attribute('count') ?? tag.attribute('each'));
  const subtitle = kind === 'foreign' ? 'of another model' : kind === 'port' ? 'port'
    : [tag.get('class') || tag.get('component'), tag.get('period'), repeated && `× ${tag.get('count') || scope.copies(tag).length}`].filter(Boolean).join(' · ');
  const inlets = block.inlets.map(({label, port, input, dangling}) => ({
    label: label || '+ input', title: [port?.doc, input && `Reads ${input.name}.`].filter(Boolean).join(' '),
    state: dangling ? 'dangling' : input ? 'wired' : port && !port.optional ? 'needed' : 'free',
  }));
  const outlets = block.outlets.filter(({name}, i) => i < MOST_OUTLETS || wired?.has(name));
  return {id, kind, subtitle, repeated, readable: kind === 'port' || Boolean(wired?.has('')) || block.outlets.length > 1, inlets, outlets, mark, mistakes};
}

/** @param {Look} look */
export function heightOf({inlets, outlets}) {
  const rows = Math.max(inlets.length, outlets.length);
  return HEAD + rows * ROW + (rows > 0 ? 6 : 2);
}

/** How far below a block's top a wire meets a row, or for -1 its head. @param {number} row */
export function levelOf(row) {
  return 1 + (row < 0 ? HEAD / 2 : HEAD + (row + 0.5) * ROW);
}

/** @param {Look} look */
export function drawBlock({id, kind, subtitle, repeated, readable, inlets, outlets, mark, mistakes}) {
  const rows = Array.from({length: Math.max(inlets.length, outlets.length)}, (_, i) => h('div', {class: 'block-row'},
    inlets[i] && h('button', {class: `inlet ${inlets[i].state}`, 'data-inlet': i, title: inlets[i].title, 'aria-label': `Input ${inlets[i].label}`, tabindex: -1},
      h('span', null, inlets[i].label)),
    outlets[i] && h('button', {class: 'outlet', 'data-outlet': outlets[i].name, title: outlets[i].type, 'aria-label': `Connect ${outlets[i].name}`, tabindex: -1},
      h('span', null, outlets[i].name))));
  return h('div', {
    class: `block block-${kind} ${mark} ${repeated ? 'repeated' : ''} ${mistakes > 0 ? 'wrong' : ''}`, 'data-block': id, tabindex: -1, role: 'group',
    'aria-label': [id, subtitle, mark, mistakes > 0 && 'has a mistake'].filter(Boolean).join(', '),
  }, h('div', {class: 'block-head'},
    h('div', null, h('strong', null, id), h('span', {class: 'muted'}, subtitle)),
    mistakes > 0 ? h('span', {class: 'badge error'}, mistakes) : mark && h('span', {class: `badge ${mark === 'added' ? 'ok' : 'warn'}`}, mark),
    kind === 'use' && h('button', {class: 'button quiet square', 'data-open': true, title: 'Open the component', 'aria-label': `Open ${id}`, tabindex: -1}, icon('enter')),
    readable && h('button', {class: 'outlet whole', 'data-outlet': '', title: 'All of it', 'aria-label': `Connect all of ${id}`, tabindex: -1})), rows);
}
