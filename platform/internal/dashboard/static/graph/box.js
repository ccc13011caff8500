// One box of a graph: an agent with its first values, or a group.

import {h, setText} from '../dom.js';
import {formatCount, formatDuration, formatValue, plural} from '../format.js';
import {keyCount} from '../keys.js';
import {createMarks} from '../marks.js';
import {condition, worst} from '../state.js';

/** @import {AgentStatus, Attributes} from '../types.js' */
/** @import {Box} from './group.js' */

const maxRows = 3;

export class BoxView {
  #badge = h('span', {class: 'badge'});
  #marks = createMarks();
  #node = h('span', {class: 'box-node'});
  #summary = h('span', {class: 'box-row muted'});
  #rows;

  /** @param {Box} box @param {boolean} live whether there will be states and values */
  constructor(box, live) {
    const [agent] = box.agents;
    this.box = box;
    this.isGroup = box.agents.length > 1;
    // No one value stands for a whole fleet.
    this.isFleet = !this.isGroup && !agent.foreign && Boolean(agent.keyed_by);
    const attributes = live && !this.isGroup && !this.isFleet && !agent.foreign ? agent.attributes : [];
    const shown = attributes.slice(0, attributes.length > maxRows ? maxRows - 1 : maxRows), more = attributes.length - shown.length;
    this.#rows = shown.map(({name}) => ({name, value: h('span', {class: 'box-value'}, '–')}));
    const rows = [
      ...this.#rows.map(({name, value}) => h('span', {class: 'box-row'}, h('span', {class: 'muted'}, name), value)),
      ...more > 0 ? [h('span', {class: 'box-row muted'}, `and ${more} more`)] : [],
      ...live && (this.isGroup || this.isFleet) ? [this.#summary] : [],
    ];
    this.height = 46 + (rows.length && 9 + 18 * rows.length);
    this.element = h('button', {
      type: 'button', tabindex: -1, class: `box${this.isGroup ? ' group' : agent.foreign ? ' foreign' : ''}`,
      'data-name': box.title, title: box.title, 'aria-expanded': this.isGroup ? false : null,
    },
    h('span', {class: 'box-head'}, live && h('span', {class: 'dot'}), h('span', {class: 'box-title'}, box.title),
      this.isGroup && h('span', {class: 'muted'}, `×${formatCount(box.agents.length)}`), this.#marks.element, this.#badge),
    h('span', {class: 'box-kind'}, h('span', null, kindOf(box)), this.#node),
    rows.length > 0 && h('span', {class: 'box-rows'}, rows));
  }

  /** The agent whose values it shows, or ''. */
  get polled() {
    return this.#rows.length > 0 ? this.box.title : '';
  }

  /** @param {string} text @param {string} tone */
  showBadge(text, tone) {
    setText(this.#badge, text);
    if (this.element.dataset.tone === tone) return;
    this.#badge.className = `badge ${tone}`;
    this.element.dataset.tone = tone;
  }

  /** @param {Map<string, AgentStatus>} statuses */
  showStatus(statuses) {
    const all = this.box.names.flatMap(name => statuses.get(name) ?? []);
    if (all.length === 0) return;
    const {label, tone} = worst(all), nodes = new Set(all.map(status => status.node).filter(Boolean));
    this.showBadge(label === 'running' || this.isGroup ? '' : label, tone);
    setText(this.#node, nodes.size > 1 ? plural(nodes.size, 'node') : [...nodes].join());
    this.#marks.show({forces: all.flatMap(status => status.forces ?? []), settings: all.flatMap(status => status.settings ?? [])});
    const [agent] = this.box.agents;
    if (this.isFleet) setText(this.#summary, agent.key && !agent.tasks ? keyCount(all) : `values for each ${agent.keyed_by}`);
    if (!this.isGroup) return;
    const counts = Map.groupBy(this.box.agents.flatMap(agent => statuses.get(agent.name) ?? []), status => condition(status).label);
    const worstFirst = [...counts].sort(([a], [b]) => Number(b === label) - Number(a === label));
    setText(this.#summary, worstFirst.map(([state, members]) => `${formatCount(members.length)} ${state}`).join(', '));
  }

  /** @param {Attributes | undefined} attributes undefined for an agent that is out of reach */
  showValues(attributes) {
    for (const {name, value} of this.#rows) {
      const reading = attributes && Object.hasOwn(attributes, name) ? attributes[name] : undefined, stale = reading?.quality === 'stale';
      setText(value, reading ? (stale ? 'stale ' : '') + formatValue(reading.value, 5) : '–');
      value.classList.toggle('stale', stale);
      value.classList.toggle('forced', Boolean(reading?.forced));
    }
  }
}

/** @param {Box} box */
function kindOf({agents}) {
  const [agent] = agents, classes = new Set(agents.map(member => member.class));
  if (classes.size > 1) return `${classes.size} classes`;
  if (agent.foreign) return 'of another model';
  const clocked = agent.period_ms > 0 && agents.every(member => member.period_ms === agent.period_ms);
  return [agent.class, clocked && formatDuration(agent.period_ms / 1000), agent.key && 'keyed'].filter(Boolean).join(' · ');
}
