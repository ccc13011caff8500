// Turns layers into coordinates. A long flow wraps like text, and unconnected parts share rows.

import {arrange} from './layers.js';

/** @import {Edge} from './group.js' */
/** @import {Slot} from './layers.js' */
/** @typedef {{x: number, y: number, width: number, height: number}} Rect */
/** @typedef {{x: number, y: number, bottom: number}} Point bottom is that of its row of layers */

export const boxWidth = 184;
const pitch = boxWidth + 60;
const gap = 36;
/** The shape to aim for, as width over height. */
const aspect = 1.7;

/**
 * @param {number[]} heights of the boxes @param {Edge[]} edges @param {number} [unbroken] how many layers a row has at least
 * @returns {{rects: Rect[], paths: Map<Edge, string>, bounds: Rect}}
 */
export function layOut(heights, edges, unbroken = 6) {
  const parts = connectedParts(heights.length, edges).map(part => measure(arrange(part.boxes, part.edges, heights), unbroken));
  const area = parts.reduce((sum, part) => sum + part.width * (part.height + gap), 0);
  const limit = parts.reduce((widest, part) => Math.max(widest, part.width), Math.sqrt(area * aspect));
  /** @type {Rect[]} */
  const rects = [];
  /** @type {Map<Edge, string>} */
  const paths = new Map();
  const bounds = {x: -gap / 2, y: 0, width: 0, height: 0};
  let left = 0, top = 0;
  for (const part of parts.sort((a, b) => b.slots.size - a.slots.size)) {
    if (left + part.width > limit) [left, top] = [0, bounds.height + gap];
    /** @param {Slot} slot */
    const locate = slot => part.locate(slot, left, top);
    for (const [box, slot] of part.slots) {
      const {x, y} = locate(slot);
      rects[box] = {x, y: y - slot.height / 2, width: boxWidth, height: slot.height};
    }
    for (const [edge, route] of part.routes) paths.set(edge, trace(route.map(locate), route[0] === part.slots.get(edge.to)));
    left += part.width;
    bounds.width = Math.max(bounds.width, left - pitch + boxWidth + gap);
    bounds.height = Math.max(bounds.height, top + part.height);
  }
  return {rects, paths, bounds};
}

/** @param {number} count @param {Edge[]} edges */
function connectedParts(count, edges) {
  const parent = Array.from({length: count}, (_, box) => box);
  /** @param {number} box */
  const root = box => {
    while (parent[box] !== box) box = parent[box] = parent[parent[box]];
    return box;
  };
  for (const {from, to} of edges) parent[root(from)] = root(to);
  const edgesOf = Map.groupBy(edges, edge => root(edge.from));
  return [...Map.groupBy(parent.keys(), root)].map(([key, boxes]) => ({boxes, edges: edgesOf.get(key) ?? []}));
}

/** Breaks a part's layers into rows. @param {ReturnType<typeof arrange>} part @param {number} unbroken */
function measure({layers, slots, routes}, unbroken) {
  const thickness = layers.reduce((sum, layer) => sum + extent(layer).height + gap, 0) / layers.length;
  const wanted = Math.max(unbroken, Math.sqrt(layers.length * thickness * aspect / pitch));
  const columns = Math.ceil(layers.length / Math.max(1, Math.round(layers.length / wanted)));
  /** @type {{shift: number, bottom: number}[]} */
  const rows = [];
  let height = -gap;
  for (let first = 0; first < layers.length; first += columns) {
    const row = extent(layers.slice(first, first + columns).flat());
    const shift = height + gap - row.top;
    height += gap + row.height;
    rows.push({shift, bottom: height});
  }
  return {
    slots, routes, height, width: columns * pitch,
    /** @param {Slot} slot @param {number} left @param {number} top @returns {Point} */
    locate(slot, left, top) {
      const {shift, bottom} = rows[Math.floor(slot.layer / columns)];
      return {x: left + slot.layer % columns * pitch, y: Math.round(top + shift + slot.y), bottom: top + bottom};
    },
  };
}

/** @param {Slot[]} slots */
function extent(slots) {
  const top = slots.reduce((least, slot) => Math.min(least, slot.y - slot.height / 2), slots[0]?.y ?? 0);
  return {top, height: slots.reduce((most, slot) => Math.max(most, slot.y + slot.height / 2), top) - top};
}

/** An edge's SVG path. One that runs back turns around at both ends. @param {Point[]} points @param {boolean} back */
function trace(points, back) {
  let path = `M${points[0].x + (back ? 0 : boxWidth)} ${points[0].y}`;
  for (let i = 1; i < points.length; i++) {
    const from = points[i - 1], {x, y, bottom} = points[i], exit = from.x + boxWidth, last = i === points.length - 1;
    if (back && i === 1) {
      path += `h-8C${from.x - 30} ${from.y} ${x - 30} ${y} ${x - 8} ${y}`;
    } else if (back && last) {
      path += `C${exit + 26} ${from.y} ${x + boxWidth + 26} ${y} ${x + boxWidth} ${y}`;
    } else if (bottom === from.bottom) {
      path += `C${exit + 30} ${from.y} ${x - 34} ${y} ${x - 6} ${y}H${x}`;
    } else { // on to the next row, through the gap between the two
      path += `h8q8 0 8 8V${from.bottom + gap / 2 - 8}q0 8 -8 8H${x - 12}q-8 0 -8 8V${y - 8}q0 8 8 8H${x}`;
    }
    if (!last) path += `H${x + boxWidth}`;
  }
  return path;
}
