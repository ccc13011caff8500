// The links between neighbours, with their pheromone.

import {h, svg} from '../../dom.js';
import {formatCount} from '../../format.js';

/** @import {Link, NodeStatus} from '../../types.js' */
/** @typedef {{x: number, y: number}} Point */

const [WIDTH, HEIGHT] = [420, 300];
/** Beyond this many links, numbers beside them would overlap. */
const MAX_LABELLED = 12;

/** Returns the classes that have pheromone of their own on any link. @param {NodeStatus[]} nodes */
export function classesOf(nodes) {
  return [...new Set(nodes.flatMap(node => node.negotiation?.links ?? []).flatMap(link => Object.keys(link.pheromone ?? {})))].sort();
}

/** @param {Link} link @param {string} chosen a class, or '' for the strongest */
function pheromoneOf({pheromone = {}, base_pheromone: base}, chosen) {
  if (chosen) return Object.hasOwn(pheromone, chosen) ? pheromone[chosen] : base;
  return Math.max(base, ...Object.values(pheromone));
}

/** Unused pheromone fades to nearly nothing, but never to zero. @param {number} level */
function formatLevel(level) {
  return level < 0.1 ? '<0.1' : level.toFixed(level < 10 ? 1 : 0);
}

/**
 * Draws the nodes in a ring, with an arrow for each direction of a link.
 * @param {NodeStatus[]} nodes @param {string} leader @param {string} chosen
 */
export function drawLinks(nodes, leader, chosen) {
  const radius = Math.max(4, Math.min(15, 150 / nodes.length));
  const places = new Map(nodes.map(({name}, i) => {
    const angle = 2 * Math.PI * (i / nodes.length) - (nodes.length === 2 ? Math.PI : Math.PI / 2);
    return [name, {x: WIDTH / 2 + 140 * Math.cos(angle), y: HEIGHT / 2 + (nodes.length === 3 ? 26 : 0) + (nodes.length === 3 ? 128 : 108) * Math.sin(angle)}];
  }));
  const links = nodes.flatMap(node => (node.negotiation?.links ?? []).map(link => ({from: node.name, link, level: pheromoneOf(link, chosen)})));
  const strongest = Math.max(100, ...links.map(({level}) => level));
  const arrows = links.map(({from, link, level}) => {
    const [start, end] = [places.get(from), places.get(link.node)];
    const title = `${from} to ${link.node}: pheromone ${formatLevel(level)}${link.retiring ? ', about to be dropped' : ''}`;
    return start && end && svg('g', {class: `trail ${link.retiring ? 'retiring' : ''}`, role: 'img', 'aria-label': title}, svg('title', null, title),
      arrow(start, end, radius + 6, level / strongest, links.length <= MAX_LABELLED ? formatLevel(level) : ''));
  });
  const marks = nodes.map(({name, state}) => {
    const {x, y} = /** @type {Point} */ (places.get(name));
    return svg('g', {class: `peer ${state} ${name === leader ? 'leader' : ''}`, transform: `translate(${x} ${y})`},
      svg('title', null, `${name}: ${state}`), svg('circle', {r: radius}), svg('circle', {class: 'core', r: radius / 3}),
      svg('text', {y: (y < HEIGHT / 2 ? -1 : 1) * (radius + 12)}, name.length > 18 ? `${name.slice(0, 17)}…` : name));
  });
  return svg('svg', {class: 'trails', viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: 'group', 'aria-label': 'Links between neighbours'}, arrows, marks);
}

/**
 * An arrow bends to its own right, which keeps it clear of the one that comes back.
 * @param {Point} start @param {Point} end @param {number} margin @param {number} strength from 0 to 1 @param {string} label
 */
function arrow(start, end, margin, strength, label) {
  const length = Math.hypot(end.x - start.x, end.y - start.y);
  const [dx, dy] = [(end.x - start.x) / length, (end.y - start.y) / length];
  /** @type {(along: number, aside: number) => Point} */
  const point = (along, aside) => ({x: start.x + along * dx - aside * dy, y: start.y + along * dy + aside * dx});
  /** @type {(along: number, aside: number) => string} */
  const at = (along, aside) => Object.values(point(along, aside)).join(' ');
  const [width, tip] = [1.25 + 4 * strength, length - margin];
  return [
    svg('path', {d: `M${at(margin, 6)}Q${at(length / 2, 16)} ${at(tip - 8, 6)}`, 'stroke-width': width, opacity: 0.45 + 0.45 * strength}),
    svg('polygon', {points: `${at(tip, 5)} ${at(tip - 8.5, 3.5 - width / 2)} ${at(tip - 7.5, 8.5 + width / 2)}`}),
    svg('text', point(length / 2, 25), label),
  ];
}

/** How the nodes' searches for a taker have gone, in all. @param {NodeStatus[]} nodes */
export function negotiationFacts(nodes) {
  const all = nodes.flatMap(node => node.negotiation ?? []);
  const sum = (/** @type {'requests' | 'accepted' | 'hops'} */ field) => all.reduce((total, one) => total + one[field], 0);
  const facts = [
    ['Strategy', [...new Set(all.map(one => one.strategy))].join(', ') || '–'],
    ['Searches', formatCount(sum('requests'))],
    ['Found a taker', formatCount(sum('accepted'))],
    ['Mean hops', sum('accepted') ? (sum('hops') / sum('accepted')).toFixed(1) : '–'],
  ];
  return h('dl', {class: 'trail-facts'}, facts.map(([term, value]) => h('div', null, h('dt', {class: 'muted'}, term), h('dd', null, value))));
}
