// Folds a model's agents into the boxes and edges that a graph draws.

/** @import {Agent, Description} from '../types.js' */
/**
 * One agent with its parts, or a group of them.
 * @typedef {{id: string, title: string, agents: Agent[], names: string[]}} Box names includes the parts
 */
/** @typedef {{from: number, to: number, delayed: boolean}} Edge between indexes of boxes */
/** @typedef {(agent: Agent) => string} Grouping names an agent's group, or gives '' to leave it alone */

/** What pump0 and pump999, or room-east and room-west, have in common. @type {Grouping} */
export function stem({name}) {
  return /\d/.test(name) ? name.replace(/\d+/g, '*') : name.replace(/([-_.])[^-_.]+$/, '$1*');
}

/** Whether a model has too many agents to take in without groups. @param {Description} description */
export function isLarge(description) {
  return description.agents.filter(agent => !agent.of).length > 40;
}

/** @param {Description} description @param {Grouping} grouping @returns {{boxes: Box[], edges: Edge[]}} */
export function fold({agents}, grouping) {
  const known = new Set(agents.map(agent => agent.name));
  /** @param {Agent} agent */
  const owner = agent => agent.of && known.has(agent.of) ? agent.of : agent.name;
  const parts = Map.groupBy(agents, owner);
  const groups = Map.groupBy(agents.filter(agent => owner(agent) === agent.name), agent => grouping(agent) || agent);
  const boxes = [...groups].map(([group, members]) => {
    const title = members.length > 1 ? String(group) : members[0].name;
    const names = members.flatMap(member => parts.get(member.name) ?? []).map(part => part.name);
    return {id: `${members.length > 1 ? 'group' : 'agent'} ${title}`, title, agents: members, names};
  });

  const boxOf = new Map(boxes.flatMap((box, i) => box.names.map(name => [name, i])));
  /** @type {Map<string, Edge>} */
  const edges = new Map();
  for (const agent of agents) {
    for (const input of agent.inputs) {
      const from = boxOf.get(input.agent), to = boxOf.get(agent.name), delayed = Boolean(input.delayed);
      if (from === undefined || to === undefined || (from === to && !delayed)) continue;
      edges.set(`${from} ${to} ${delayed}`, {from, to, delayed});
    }
  }
  return {boxes, edges: [...edges.values()]};
}
