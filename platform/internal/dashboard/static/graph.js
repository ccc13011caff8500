// Draws a model as a graph that can be panned, zoomed and walked with the keyboard.

import {fill, h, iconButton, svg} from './dom.js';
import {BoxView} from './graph/box.js';
import {fold, isLarge, stem} from './graph/group.js';
import {layOut} from './graph/layout.js';
import {Viewport} from './graph/viewport.js';

/** @import {AgentStatus, Description, Values} from './types.js' */
/** @import {Edge, Grouping} from './graph/group.js' */
/** @import {Rect} from './graph/layout.js' */
/** @typedef {'added' | 'changed' | 'removed'} Mark */
/** @typedef {Map<string, Mark> | Record<string, Mark>} Marks */
/**
 * @typedef {object} Options
 * @property {boolean} [live] leaves room for states and values
 * @property {(agent: string) => void} [onOpen] is told of a click on an agent
 * @property {AbortSignal} [signal] ends the graph
 */

const markTones = {added: 'ok', changed: 'warn', removed: 'error'};
/** @type {Record<string, [number, number] | undefined>} */
const arrows = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

/** Adds a graph that fills root. @param {HTMLElement} root @param {Options} [options] */
export function createGraph(root, options = {}) {
  return new Graph(root, options);
}

class Graph {
  #sheet = h('div', {class: 'graph-sheet'});
  #regroup = h('button', {type: 'button', class: 'button quiet', hidden: true, onclick: () => this.groupBy(this.#grouping)}, 'Close groups');
  #viewport;
  #options;
  /** @type {Description | null} */
  #description = null;
  /** @type {Map<string, Mark>} */
  #marks = new Map();
  /** @type {Map<string, AgentStatus>} */
  #statuses = new Map();
  /** @type {Grouping | null} */
  #grouping = null;
  /** The groups that the user has opened. @type {Set<string>} */
  #opened = new Set();
  /** @type {Set<string> | null} */
  #matches = null;
  #selected = '';
  /** What was drawn, to tell whether a description changes anything. */
  #drawn = '';
  /** @type {BoxView[]} */
  #views = [];
  /** @type {Rect[]} */
  #rects = [];
  /** @type {{edge: Edge, path: SVGPathElement}[]} */
  #edges = [];
  /** The box that Tab leads to. */
  #current = 0;

  /** @param {HTMLElement} root @param {Options} options */
  constructor(root, options) {
    this.#options = options;
    const frame = h('div', {
      class: 'graph', role: 'group', 'aria-label': 'Agents by flow. The arrow keys move between them.',
      onkeydown: event => this.#press(event),
    }, this.#sheet, h('div', {class: 'graph-tools card'}, this.#regroup,
      iconButton('minus', 'Zoom out (-)', () => this.#viewport.zoom(1 / 1.4)),
      iconButton('plus', 'Zoom in (+)', () => this.#viewport.zoom(1.4)),
      iconButton('fit', 'Fit (0)', () => this.#viewport.fit())));
    root.append(frame);
    this.#viewport = new Viewport(frame, this.#sheet, options.signal);
  }

  /** Draws a model. A marked agent is never grouped with unmarked ones. @param {Description} description @param {Marks} [marks] */
  show(description, marks = {}) {
    this.#marks = marks instanceof Map ? marks : new Map(Object.entries(marks));
    const known = new Set(description.agents.map(agent => agent.name));
    const gone = [...this.#marks.keys()].filter(name => !known.has(name))
      .map(name => ({name, class: '', period_ms: 0, parameters: [], inputs: [], attributes: []}));
    this.#description = {...description, agents: [...description.agents, ...gone]};
    this.#draw();
  }

  /** @param {Grouping | null} grouping null groups a large model by stem */
  groupBy(grouping) {
    this.#grouping = grouping;
    this.#opened.clear();
    this.#viewport.fit();
    this.#draw();
  }

  /** @param {Map<string, AgentStatus>} statuses */
  showStatus(statuses) {
    this.#statuses = statuses;
    for (const view of this.#views) view.showStatus(statuses);
  }

  /** The agents whose values can be read on the screen. */
  visible() {
    return this.#views.filter((view, i) => view.polled && this.#viewport.shows(this.#rects[i])).map(view => view.polled);
  }

  /** @param {string[]} asked @param {Values} values */
  showValues(asked, values) {
    const names = new Set(asked);
    for (const view of this.#views) if (names.has(view.polled)) view.showValues(values[view.polled]);
  }

  /** Dims all but the named agents, or with null none. @param {Set<string> | null} names */
  highlight(names) {
    this.#matches = names;
    this.#emphasise();
  }

  /** Marks an agent and its edges, and brings it into view. @param {string} name */
  select(name) {
    this.#selected = name;
    this.#emphasise();
    const i = this.#indexOf(name);
    if (i < 0) return;
    this.#makeCurrent(i);
    this.#viewport.reveal(this.#rects[i]);
  }

  #draw() {
    if (!this.#description) return;
    const grouping = this.#grouping ?? (isLarge(this.#description) ? stem : () => '');
    const {boxes, edges} = fold(this.#description, agent => {
      const group = grouping(agent), mark = this.#marks.get(agent.name), title = group && mark ? `${group} (${mark})` : group;
      return this.#opened.has(title) ? '' : title;
    });
    this.#regroup.hidden = this.#opened.size === 0;
    const looks = boxes.map(({id, names, agents: [agent]}) => [id, names, agent.class, agent.period_ms, agent.key, agent.keyed_by, agent.attributes]);
    const drawn = JSON.stringify([looks, edges, [...this.#marks]]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;

    const hadFocus = this.#sheet.contains(document.activeElement), current = this.#views[this.#current]?.box.agents[0].name;
    this.#views = boxes.map(box => new BoxView(box, Boolean(this.#options.live)));
    const {rects, paths, bounds} = layOut(this.#views.map(view => view.height), edges);
    this.#rects = rects;
    this.#edges = edges.map(edge => ({edge, path: svg('path', {class: edge.delayed ? 'edge delayed' : 'edge', d: paths.get(edge)})}));
    const heads = [...new Set(edges.map(edge => rects[edge.to]))].map(({x, y, height}) => `M${x} ${y + height / 2}l-7 -3.5v7z`);
    this.#views.forEach((view, i) => this.#place(view, i));
    this.#viewport.setBounds(bounds); // first, since it measures the page, which is slow once it is full
    fill(this.#sheet,
      svg('svg', {'aria-hidden': 'true'}, this.#edges.map(({path}) => path), svg('path', {class: 'heads', d: heads.join('')})),
      this.#views.map(view => view.element));
    this.showStatus(this.#statuses);
    this.#emphasise();
    this.#makeCurrent(Math.max(0, this.#indexOf(current)));
    if (hadFocus) this.#views[this.#current]?.element.focus();
  }

  /** @param {BoxView} view @param {number} i */
  #place(view, i) {
    const {element, box} = view, {x, y, width, height} = this.#rects[i];
    Object.assign(element.style, {left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`});
    const mark = this.#marks.get(box.agents[0].name) ?? box.names.map(name => this.#marks.has(name) && /** @type {Mark} */ ('changed')).find(Boolean);
    if (mark) {
      element.classList.add(mark);
      view.showBadge(view.isGroup ? '' : mark, markTones[mark]);
    }
    element.addEventListener('keyup', event => event.key === 'Tab' && this.#viewport.reveal(this.#rects[i]));
    element.addEventListener('click', () => {
      this.#makeCurrent(i);
      if (!view.isGroup) return this.#options.onOpen?.(box.title);
      this.#opened.add(box.title);
      this.#draw();
      this.#viewport.reveal(this.#rects[this.#current]);
    });
  }

  #emphasise() {
    const selected = this.#indexOf(this.#selected), matches = this.#matches;
    this.#views.forEach(({element, box}, i) => {
      element.ariaCurrent = i === selected ? 'true' : null;
      element.classList.toggle('dim', matches !== null && !box.names.some(name => matches.has(name)));
    });
    for (const {edge, path} of this.#edges) {
      // The selected edges go on top of those that share their way.
      if (path.classList.toggle('selected', edge.from === selected || edge.to === selected)) path.parentNode?.lastElementChild?.before(path);
    }
  }

  /** @param {string} name */
  #indexOf(name) {
    return this.#views.findIndex(view => view.box.names.includes(name));
  }

  /** @param {number} i */
  #makeCurrent(i) {
    this.#views[this.#current]?.element.setAttribute('tabindex', '-1');
    this.#current = i;
    this.#views[i]?.element.setAttribute('tabindex', '0');
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = arrows[event.key];
    if (arrow && event.shiftKey) this.#viewport.pan(-80 * arrow[0], -80 * arrow[1]);
    else if (arrow) this.#step(...arrow);
    else if (event.key === '+' || event.key === '=') this.#viewport.zoom(1.4);
    else if (event.key === '-') this.#viewport.zoom(1 / 1.4);
    else if (event.key === '0') this.#viewport.fit();
    else return;
    event.preventDefault();
  }

  /** Moves the focus to the nearest box in a direction. @param {number} right @param {number} down */
  #step(right, down) {
    const from = this.#rects[this.#current];
    let best = -1, least = Infinity;
    this.#rects.forEach((rect, i) => {
      const x = rect.x - from.x, y = rect.y + rect.height / 2 - from.y - from.height / 2;
      const ahead = x * right + y * down, distance = ahead + 2 * Math.abs(x * down + y * right);
      if (ahead > 0 && distance < least) [best, least] = [i, distance];
    });
    if (best < 0) return;
    this.#makeCurrent(best);
    this.#viewport.reveal(this.#rects[best]);
    this.#views[best].element.focus();
  }
}
