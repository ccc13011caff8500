// Where the diagram's blocks are. A model's text has no positions, so they are the browser's own.
// A scope is laid out by its flow until the user works on its diagram. From then on, no block moves by itself.

import {boxWidth, layOut} from '../../graph/layout.js';
import {remember} from '../../storage.js';

/** @import {Rect} from '../../graph/layout.js' */
/** @import {Sheet} from './source/blocks.js' */
/** @typedef {{x: number, y: number}} Point */

export const WIDTH = 200;
const PITCH = WIDTH + 72, GAP = 24, GRID = 8;

export class Places {
  /** By scope and id, with a space between. @type {Map<string, Point>} */
  #pinned = new Map();
  /** What is drawn now, by the same keys. @type {Map<string, Rect>} */
  #shown = new Map();
  /** The blocks beside which new ones are wanted. @type {Map<string, string>} */
  #beside = new Map();
  #model;

  /** @param {() => string} model gives the name under which they are stored */
  constructor(model) {
    this.#model = model;
    try {
      this.#pinned = new Map(JSON.parse(localStorage.getItem(`tsdl.places.${model()}`) ?? '[]'));
    } catch {
      // The diagram is laid out afresh.
    }
  }

  /** @param {Sheet} sheet @param {Map<string, number>} heights by id @returns {Map<string, Rect>} by id */
  arrange(sheet, heights) {
    const ids = [...sheet.blocks.keys()], key = (/** @type {string} */ id) => `${sheet.scope.name} ${id}`;
    const loose = ids.filter(id => !this.#pinned.has(key(id)));
    /** @type {Map<string, Rect>} */
    let rects = new Map();
    if (loose.length === ids.length || loose.length > Math.max(4, ids.length / 2)) {
      rects = byFlow(sheet, heights);
    } else {
      for (const id of ids) {
        const point = this.#pinned.get(key(id));
        if (point) rects.set(id, {...point, width: WIDTH, height: heights.get(id) ?? 0});
      }
      makeRoom([...rects.values()]);
      for (const id of loose) {
        const near = rects.get(this.#beside.get(key(id)) ?? sheet.wires.find(wire => wire.to.id === id && rects.has(wire.from.id))?.from.id ?? '');
        const rect = freeSpot([...rects.values()], near, heights.get(id) ?? 0);
        this.#pinned.set(key(id), {x: rect.x, y: rect.y});
        rects.set(id, rect);
      }
    }
    this.#shown = new Map([...rects].map(([id, rect]) => [key(id), rect]));
    return rects;
  }

  /** Keeps all that is drawn where it is. */
  pin() {
    for (const [key, {x, y}] of this.#shown) this.#pinned.set(key, {x, y});
    this.#save();
  }

  /** @param {string} scope @param {string} id @param {Point} point */
  move(scope, id, {x, y}) {
    this.#pinned.set(`${scope} ${id}`, {x: Math.round(x / GRID) * GRID, y: Math.round(y / GRID) * GRID});
    this.#save();
  }

  /** Tells where a new block is wanted. @param {string} scope @param {string} id @param {Point | undefined} at @param {string} [beside] */
  add(scope, id, at, beside) {
    this.#pinned.delete(`${scope} ${id}`);
    if (at) this.move(scope, id, at);
    else if (beside) this.#beside.set(`${scope} ${id}`, beside);
  }

  /** The old name keeps its place too, for an undo. @param {string} scope @param {string} old @param {string} id */
  rename(scope, old, id) {
    const point = this.#pinned.get(`${scope} ${old}`);
    if (point) this.#pinned.set(`${scope} ${id}`, point);
    this.#save();
  }

  /** Has a scope laid out by its flow again. @param {string} scope */
  tidy(scope) {
    for (const key of this.#pinned.keys()) if (key.startsWith(`${scope} `)) this.#pinned.delete(key);
    this.#save();
  }

  #save() {
    remember(localStorage, `tsdl.places.${this.#model()}`, JSON.stringify([...this.#pinned]));
  }
}

/** @param {Sheet} sheet @param {Map<string, number>} heights */
function byFlow({blocks, wires}, heights) {
  const ids = [...blocks.keys()], index = new Map(ids.map((id, i) => [id, i]));
  const edges = new Map(wires.filter(({from, to}) => from !== to).map(({from, to, inlet}) => {
    const edge = {from: index.get(from.id) ?? 0, to: index.get(to.id) ?? 0, delayed: to.inlets[inlet].input?.get('delay') === 'true'};
    return [`${edge.from} ${edge.to}`, edge];
  }));
  const {rects} = layOut(ids.map(id => heights.get(id) ?? 0), [...edges.values()], 12);
  return new Map(ids.map((id, i) => [id, {...rects[i], x: Math.round(rects[i].x * WIDTH / boxWidth * 1.03), y: Math.round(rects[i].y), width: WIDTH}]));
}

/** Pushes blocks down from under those that have grown. @param {Rect[]} rects */
function makeRoom(rects) {
  rects.sort((a, b) => a.y - b.y).forEach((rect, i) => {
    for (const above of rects.slice(Math.max(0, i - 200), i)) if (overlap(above, rect, 4)) rect.y = above.y + above.height + GAP / 2;
  });
}

/** To the right of a block, or else below all. @param {Rect[]} taken @param {Rect | undefined} near @param {number} height */
function freeSpot(taken, near, height) {
  const rect = {x: near ? near.x + PITCH : Math.min(...taken.map(({x}) => x)), y: near?.y ?? Math.min(...taken.map(({y}) => y)), width: WIDTH, height};
  for (let other; (other = taken.find(each => overlap(each, rect, GAP)));) rect.y = other.y + other.height + GAP;
  return rect;
}

/** @param {Rect} a @param {Rect} b @param {number} margin */
function overlap(a, b, margin) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height + margin && b.y < a.y + a.height + margin;
}
