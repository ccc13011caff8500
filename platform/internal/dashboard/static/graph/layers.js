// Puts boxes into layers by flow, and orders and spaces each layer so that few edges cross.

/** @import {Edge} from './group.js' */
/**
 * A place in a layer, for a box or for edges that pass through.
 * @typedef {{layer: number, y: number, height: number, before: Slot[], after: Slot[]}} Slot y is its middle
 */

/** Beyond so many slots for edges, the rest are drawn straight. */
const maxLanes = 8000;

/**
 * Arranges one connected part of a graph.
 * @param {number[]} boxes @param {Edge[]} edges @param {number[]} heights of all boxes
 * @returns {{layers: Slot[][], slots: Map<number, Slot>, routes: Map<Edge, Slot[]>}} routes run left to right
 */
export function arrange(boxes, edges, heights) {
  const outgoing = Map.groupBy(edges, edge => edge.from), incoming = Map.groupBy(edges, edge => edge.to);
  const layerOf = assignLayers(boxes, edges.filter(edge => !edge.delayed));
  /** @type {Slot[][]} */
  const sparse = [];
  /** @param {number} layer @param {number} height */
  const add = (layer, height) => {
    /** @type {Slot} */
    const slot = {layer, y: 0, height, before: [], after: []};
    (sparse[layer] ??= []).push(slot);
    return slot;
  };
  const slots = new Map(boxes.map(box => [box, add(layerOf[box], heights[box])]));

  /** @type {Map<string, Slot>} */
  const lanes = new Map();
  const routes = new Map(edges.map(edge => {
    const from = /** @type {Slot} */ (slots.get(edge.from)), to = /** @type {Slot} */ (slots.get(edge.to));
    const forward = from.layer < to.layer;
    // Edges that share their busier end travel together.
    const fansOut = (outgoing.get(edge.from)?.length ?? 0) >= (incoming.get(edge.to)?.length ?? 0);
    const bundle = `${fansOut ? `from ${edge.from}` : `to ${edge.to}`} ${forward} ${edge.delayed}`;
    const [first, last] = forward ? [from.layer + 1, to.layer - 1] : [to.layer, from.layer];
    const route = [forward ? from : to];
    for (let layer = first; layer <= last && lanes.size < maxLanes; layer++) {
      const lane = lanes.get(`${bundle} ${layer}`) ?? add(layer, 0);
      lanes.set(`${bundle} ${layer}`, lane);
      route.push(lane);
    }
    route.push(forward ? to : from);
    route.slice(1).forEach((slot, i) => link(route[i], slot));
    return [edge, route];
  }));

  const layers = Array.from(sparse, layer => layer ?? []);
  untangle(layers);
  straighten(layers);
  return {layers, slots, routes};
}

/**
 * Gives each box the first layer after its producers that has room, so that a wide fan fills several.
 * @param {number[]} boxes @param {Edge[]} edges
 */
function assignLayers(boxes, edges) {
  const outgoing = Map.groupBy(edges, edge => edge.from), incoming = Map.groupBy(edges, edge => edge.to);
  const room = Math.max(12, Math.ceil(1.3 * Math.sqrt(boxes.length)));
  const waiting = new Map(boxes.map(box => [box, incoming.get(box)?.length ?? 0]));
  const ready = boxes.filter(box => !incoming.has(box)).reverse();
  /** @type {Record<number, number>} */
  const layerOf = {};
  /** @type {number[]} */
  const counts = [];
  while (waiting.size > 0) {
    const [box] = ready.length > 0 ? ready.splice(-1) : waiting.keys(); // groups can form a loop
    waiting.delete(box);
    let layer = (incoming.get(box) ?? []).reduce((least, edge) => Math.max(least, (layerOf[edge.from] ?? -1) + 1), 0);
    while (counts[layer] >= room) layer++;
    counts[layer] = (counts[layer] ?? 0) + 1;
    layerOf[box] = layer;
    for (const {to} of outgoing.get(box)?.toReversed() ?? []) {
      const left = waiting.get(to);
      if (left) waiting.set(to, left - 1);
      if (left === 1) ready.push(to);
    }
  }
  // A source moves up to its first consumer.
  for (const box of boxes.filter(box => !incoming.has(box) && outgoing.has(box))) {
    const layer = (outgoing.get(box) ?? []).reduce((least, edge) => Math.min(least, layerOf[edge.to] - 1), Infinity);
    if (counts[layer] >= room || counts[layerOf[box]] === 1) continue;
    counts[layerOf[box]]--;
    counts[layer]++;
    layerOf[box] = layer;
  }
  return layerOf;
}

/** @param {Slot} left @param {Slot} right */
function link(left, right) {
  if (left.layer === right.layer) { // where an edge turns back: the lane stays beside its box
    const [lane, box] = left.height === 0 ? [left, right] : [right, left];
    (lane === left ? lane.after : lane.before).push(box);
  } else if (!right.before.includes(left)) {
    left.after.push(right);
    right.before.push(left);
  }
}

/** Sorts each layer by where its neighbours are, sweeping to and fro. @param {Slot[][]} layers */
function untangle(layers) {
  /** @param {Slot[]} layer */
  const number = layer => layer.forEach((slot, i) => { slot.y = (i + 0.5) / layer.length; });
  layers.forEach(number);
  for (let sweep = 0; sweep < 7; sweep++) {
    const rightwards = sweep % 2 === 0;
    for (const layer of rightwards ? layers : layers.toReversed()) {
      for (const slot of layer) slot.y = centre(rightwards ? slot.before : slot.after) ?? slot.y;
      number(layer.sort((a, b) => a.y - b.y));
    }
  }
}

/** Draws each slot towards its neighbours, and keeps the order. @param {Slot[][]} layers */
function straighten(layers) {
  // Without a bound, a fan that fills many layers would drift downwards.
  const height = 1.2 * layers.reduce((most, layer) => Math.max(most, space(layer, layer.map(() => 0), Infinity)), 0);
  for (let sweep = 0; sweep < 12; sweep++) {
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      space(layer, layer.map(slot => {
        const all = [...slot.before, ...slot.after];
        // A plain run of boxes matters more than the fans that join it.
        const plain = [...slot.before.filter(other => other.after.length === 1), ...slot.after.filter(other => other.before.length === 1)];
        return centre(plain) ?? centre(all) ?? slot.y;
      }), height);
    }
  }
  // Last, whatever merely continues its predecessor lines up with it.
  for (const layer of layers) {
    space(layer, layer.map(slot => {
      const [previous, ...others] = slot.before.filter(other => other.layer < slot.layer);
      return others.length === 0 && previous?.after.filter(other => other.layer === slot.layer).length === 1 ? previous.y : slot.y;
    }), height);
  }
}

/**
 * Moves slots as near to their wishes as they can be without overlap, by pooling those that collide.
 * @param {Slot[]} layer @param {number[]} wishes @param {number} height of the band around 0 that they stay in
 * @returns {number} the least height that they need
 */
function space(layer, wishes, height) {
  /** @type {{sum: number, count: number}[]} */
  const pools = [];
  let offset = 0;
  layer.forEach((slot, i) => {
    const above = layer[i - 1];
    if (above) offset += (above.height + slot.height) / 2 + (above.height && slot.height ? 26 : 16);
    slot.y = offset;
    const pool = {sum: wishes[i] - offset, count: 1};
    for (let last; (last = pools.at(-1)) && last.sum / last.count > pool.sum / pool.count; pools.pop()) {
      pool.sum += last.sum;
      pool.count += last.count;
    }
    pools.push(pool);
  });
  let next = 0;
  for (const {sum, count} of pools) {
    const shift = Math.min(Math.max(sum / count, -height / 2), height / 2 - offset);
    for (const slot of layer.slice(next, next += count)) slot.y += shift;
  }
  return offset;
}

/** @param {Slot[]} slots */
function centre(slots) {
  return slots.length > 0 ? slots.reduce((sum, slot) => sum + slot.y, 0) / slots.length : undefined;
}
