// Draws the open scope of a draft as blocks and wires.

import {fill, h, iconButton, svg} from '../../dom.js';
import {formatCount} from '../../format.js';
import {Viewport} from '../../graph/viewport.js';
import {drawBlock, heightOf, levelOf, lookOf} from './block.js';
import {handleGestures} from './gestures.js';
import {WIDTH} from './places.js';
import {curve, route} from './wire.js';

/** @import {Rect} from '../../graph/layout.js' */
/** @import {Look} from './block.js' */
/** @import {Builder} from './builder.js' */
/** @import {Findings} from './findings.js' */
/** @import {Point} from './places.js' */
/** @import {Wire} from './source/blocks.js' */

/** With many blocks, the diagram waits for a pause in typing. */
const MANY_BLOCKS = 200, MOST_BLOCKS = 1500;

export class Diagram {
  /** The blocks that are drawn, by id. @type {Map<string, {look: Look, drawn: string, element: HTMLElement, rect: Rect}>} */
  blocks = new Map();
  sheet = h('div', {class: 'graph-sheet'});
  /** The wire that is being drawn. */
  loose = svg('path', {class: 'wire loose'});

  #wires = svg('g');
  /** @type {{wire: Wire, element: SVGGElement}[]} */
  #drawnWires = [];
  #trail = h('nav', {class: 'trail-of-scopes card', 'aria-label': 'Open components'});
  #message = h('div', {class: 'diagram-message', role: 'status'});
  #builder;
  #findings;
  /** @type {string | null} */
  #scope = null;

  /** @param {Builder} builder @param {Findings} findings @param {AbortSignal} signal */
  constructor(builder, findings, signal) {
    this.#builder = builder;
    this.#findings = findings;
    this.sheet.append(svg('svg', {'aria-hidden': 'true'}, this.#wires, this.loose));
    this.frame = h('div', {class: 'graph diagram', tabindex: 0, role: 'group', 'aria-label': 'Diagram. The arrow keys move between its blocks, and A adds one.'}, this.sheet);
    this.viewport = new Viewport(this.frame, this.sheet, signal);
    const tidy = () => {
      builder.places.tidy(builder.sheet?.scope.name ?? '');
      this.draw();
      this.viewport.fit();
    };
    this.element = h('section', {class: 'edit-diagram', 'aria-label': 'Diagram'}, this.frame, this.#trail, this.#message,
      h('div', {class: 'graph-tools card'},
        h('button', {class: 'button quiet add', title: 'Add an agent (A)', onclick: () => builder.addChosen()}, 'Add'),
        h('button', {class: 'button quiet tidy', title: 'Lay the diagram out by its flow', onclick: tidy}, 'Tidy'),
        iconButton('minus', 'Zoom out (-)', () => this.viewport.zoom(1 / 1.4)),
        iconButton('plus', 'Zoom in (+)', () => this.viewport.zoom(1.4)),
        iconButton('fit', 'Fit (0)', () => this.viewport.fit())));
    let timer = 0;
    builder.addEventListener('change', () => {
      clearTimeout(timer);
      if (this.blocks.size > MANY_BLOCKS && document.activeElement?.matches('input, textarea')) timer = setTimeout(() => this.draw(), 300);
      else this.draw();
    });
    builder.addEventListener('select', () => {
      const {activeElement} = document, selected = this.blocks.get(builder.selection?.id ?? '');
      this.#showSelection();
      if (selected && this.frame.clientWidth > 0) this.viewport.approach(selected.rect);
      if (!selected?.element.contains(activeElement) && (activeElement === document.body || this.element.contains(activeElement))) this.focus();
    });
    // On a phone, the form of what has just been selected takes half of the room.
    const resizes = new ResizeObserver(() => {
      const selected = this.blocks.get(builder.selection?.id ?? '');
      if (selected && this.frame.clientWidth > 0) this.viewport.reveal(selected.rect);
    });
    resizes.observe(this.frame);
    signal.addEventListener('abort', () => resizes.disconnect());
    handleGestures(this, builder);
  }

  draw() {
    const builder = this.#builder, {sheet} = builder, hadFocus = this.frame.contains(document.activeElement);
    const tooLarge = sheet !== null && sheet.blocks.size > MOST_BLOCKS, blocks = sheet && !tooLarge ? [...sheet.blocks.values()] : [];
    this.#explain(tooLarge);
    if (!sheet) return;
    const wired = new Map([...Map.groupBy(sheet.wires, wire => wire.from)].map(([block, wires]) => [block, new Set(wires.map(wire => wire.outlet))]));
    const looks = blocks.map(block => lookOf(sheet, block, wired.get(block), this.#findings.markOf(sheet, block), this.#findings.mistakesOf(sheet, block).length));
    const rects = blocks.length > 0 ? builder.places.arrange(sheet, new Map(looks.map(look => [look.id, heightOf(look)]))) : new Map();
    const old = this.blocks;
    this.blocks = new Map(looks.map(look => {
      const drawn = JSON.stringify(look), kept = old.get(look.id);
      return [look.id, {look, drawn, element: kept?.drawn === drawn ? kept.element : drawBlock(look), rect: rects.get(look.id)}];
    }));
    for (const [id, {element}] of old) if (this.blocks.get(id)?.element !== element) element.remove();
    for (const {element, rect} of this.blocks.values()) {
      place(element, rect);
      if (!element.parentNode) this.sheet.append(element);
    }
    this.#drawnWires = (tooLarge ? [] : sheet.wires).map(wire => ({wire, element: svg('g', {
      class: wire.to.inlets[wire.inlet].input?.get('delay') === 'true' ? 'wire delayed' : 'wire', 'data-to': wire.to.id, 'data-inlet': wire.inlet, 'data-from': wire.from.id,
    }, svg('path'), svg('path'))}));
    fill(this.#wires, this.#drawnWires.map(({element}) => element));
    this.#route(() => true);
    this.viewport.setBounds(boundsOf([...rects.values()]));
    const inView = (/** @type {Diagram['blocks']} */ drawn) => [...drawn.values()].some(({rect}) => this.viewport.shows(rect));
    if (this.#scope !== sheet.scope.name || (inView(old) && !inView(this.blocks))) this.viewport.fit();
    this.#scope = sheet.scope.name;
    this.#showSelection();
    if (hadFocus && !this.frame.contains(document.activeElement)) this.focus();
  }

  focus() {
    (this.blocks.get(this.#builder.selection?.id ?? '')?.element ?? this.frame).focus({preventScroll: true});
  }

  /** Shows a block at another place, while it is dragged. @param {string} id @param {Point} point */
  shift(id, point) {
    const block = this.blocks.get(id);
    if (!block) return;
    place(block.element, block.rect = {...block.rect, ...point});
    this.#route(wire => wire.from.id === id || wire.to.id === id);
  }

  /** Where a pointer is on the sheet. @param {{clientX: number, clientY: number}} pointer @returns {Point} */
  locate({clientX, clientY}) {
    const {left, top} = this.frame.getBoundingClientRect();
    const {x, y} = new DOMMatrix(this.sheet.style.transform).inverse().transformPoint({x: clientX - left, y: clientY - top});
    return {x, y};
  }

  /** @param {string} id @param {string} outlet @returns {Point} */
  outletAt(id, outlet) {
    const block = this.blocks.get(id);
    return {x: (block?.rect.x ?? 0) + WIDTH, y: (block?.rect.y ?? 0) + levelOf(block?.look.outlets.findIndex(({name}) => name === outlet) ?? -1)};
  }

  /** @param {string} id @param {number} inlet @returns {Point} */
  inletAt(id, inlet) {
    const rect = this.blocks.get(id)?.rect;
    return {x: rect?.x ?? 0, y: (rect?.y ?? 0) + levelOf(inlet)};
  }

  /** Shows the wire that is being drawn, or without its ends none. @param {Point} [from] @param {Point} [to] */
  stretch(from, to) {
    this.loose.setAttribute('d', from && to ? curve(from, to) : '');
  }

  /** @param {(wire: Wire) => boolean} concerned */
  #route(concerned) {
    const rects = [...this.blocks.values()].map(({rect}) => rect), lanes = new Map();
    for (const {wire, element} of this.#drawnWires) {
      const from = this.outletAt(wire.from.id, wire.outlet), source = `${from.x} ${from.y}`;
      if (!lanes.has(source)) lanes.set(source, lanes.size);
      if (!concerned(wire)) continue;
      const path = route(from, this.inletAt(wire.to.id, wire.inlet), rects, lanes.get(source));
      for (const stroke of element.children) stroke.setAttribute('d', path);
    }
  }

  #showSelection() {
    const {selection} = this.#builder, selected = this.blocks.get(selection?.id ?? '');
    for (const element of this.sheet.querySelectorAll('[aria-current], [tabindex="0"]')) Object.assign(element, {ariaCurrent: null, tabIndex: -1});
    for (const {wire, element} of this.#drawnWires) {
      const touches = selection?.inlet === -1 ? wire.from.id === selection.id || wire.to.id === selection.id : false;
      element.classList.toggle('near', touches);
      element.classList.toggle('selected', wire.to.id === selection?.id && wire.inlet === selection.inlet);
    }
    if (!selected) return;
    for (const element of [selected.element, ...selected.element.querySelectorAll('button')]) element.tabIndex = 0;
    (selected.element.querySelector(`[data-inlet="${selection?.inlet}"]`) ?? selected.element).ariaCurrent = 'true';
  }

  /** @param {boolean} tooLarge */
  #explain(tooLarge) {
    const builder = this.#builder, {obstacle, trail, sheet} = builder;
    this.frame.classList.toggle('outdated', obstacle !== null);
    this.#trail.hidden = trail.length === 0;
    fill(this.#trail, [builder.draft.name, ...trail].map((name, depth) => depth === trail.length
      ? h('strong', null, name) : [h('button', {class: 'link', onclick: () => builder.open(trail.slice(0, depth))}, name), '›']),
    iconButton('close', 'Close the component (Esc)', () => builder.open(trail.slice(0, -1))));
    const place = obstacle?.place ?? sheet?.scope.tag.place;
    const text = obstacle ? `${obstacle.message} The diagram follows again once that is mended.`
      : tooLarge ? `The diagram shows up to ${formatCount(MOST_BLOCKS)} elements, and this has more.` : '';
    fill(this.#message, text && place ? h('p', {class: 'callout warn'}, text, ' ', h('button', {class: 'link', onclick: () => builder.goTo(place)}, `Go to line ${place.line}`))
      : sheet?.blocks.size === 0 && h('p', {class: 'muted'}, 'Drag a class here, or press Add.'));
  }
}

/** @param {HTMLElement} element @param {Rect} rect */
function place(element, {x, y, width, height}) {
  Object.assign(element.style, {left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`});
}

/** @param {Rect[]} rects @returns {Rect} */
function boundsOf(rects) {
  if (rects.length === 0) return {x: 0, y: 0, width: 3 * WIDTH, height: WIDTH};
  const x = Math.min(...rects.map(rect => rect.x)) - 24, y = Math.min(...rects.map(rect => rect.y)) - 8;
  return {x, y, width: Math.max(...rects.map(rect => rect.x + rect.width)) + 24 - x, height: Math.max(...rects.map(rect => rect.y + rect.height)) + 16 - y};
}
