// Works out from a model what its operators see, and in which groups.

/** @import {Agent, Description} from '../../types.js' */
/** @typedef {{agent: Agent, attribute: string, type: string, label: string}} Item One attribute, under its name within its group. */
/**
 * The agents of one use of a component, or those of the model itself.
 * @typedef {{name: string, component: string, setpoints: Item[], buttons: Item[], alarms: Item[], readings: Item[], others: Item[]}} Group
 */

/** How many readings a group shows until it is asked for all. */
const READINGS = 8;
/** The attribute that tells most of an agent, by class. @type {Record<string, string | undefined>} */
const TELLING = {states: 'state', total: 'value'};

/** @param {Description} description @returns {Group[]} */
export function layOutPlant({name, agents, uses = []}) {
  const own = agents.filter(agent => !agent.foreign && !agent.of && !agent.keyed_by);
  const telling = tellingAttributes(agents), byUse = Map.groupBy(own, agent => agent.use ?? '');
  return [{name: '', component: ''}, ...uses].map(use => {
    const members = byUse.get(use.name) ?? [];
    /** @type {(agent: Agent, only?: string) => Item[]} */
    const itemsOf = (agent, only) => agent.attributes.filter(attribute => !only || attribute.name === only).map(({name: attribute, type}) => {
      const local = use.name && agent.name.startsWith(`${use.name}.`) ? agent.name.slice(use.name.length + 1) : agent.name;
      return {agent, attribute, type, label: only || agent.attributes.length === 1 || attribute === 'value' ? local : `${local}.${attribute}`};
    });
    const ofClass = (/** @type {string} */ kind, /** @type {string} */ attribute) => members.filter(agent => agent.class === kind).flatMap(agent => itemsOf(agent, attribute));
    const values = members.filter(agent => !['setpoint', 'button', 'alarm'].includes(agent.class)).flatMap(agent => itemsOf(agent));
    const main = values.filter(({agent, attribute}) => telling.has(`${agent.name} ${attribute}`));
    const readings = (main.length > 0 ? main : values.filter(({type}) => type !== 'floats')).slice(0, READINGS);
    return {
      name: use.name || name, component: use.component, setpoints: ofClass('setpoint', 'value'), buttons: ofClass('button', 'value'), alarms: ofClass('alarm', 'state'),
      readings, others: values.filter(item => !readings.includes(item)),
    };
  }).filter(group => group.setpoints.length + group.buttons.length + group.alarms.length + group.readings.length > 0);
}

/**
 * Returns `AGENT ATTRIBUTE` for what comes from the plant, what controllers measure and put out, states, totals, and the
 * numbers from which alarms are derived.
 * @param {Agent[]} agents
 */
function tellingAttributes(agents) {
  const byName = new Map(agents.map(agent => [agent.name, agent]));
  /** @type {Set<string>} */
  const telling = new Set();
  /** @type {Set<string>} */
  const traced = new Set();
  /** @param {Agent} reader */
  const trace = reader => {
    if (traced.has(reader.name)) return;
    traced.add(reader.name);
    for (const {agent, attribute} of reader.inputs) {
      const producer = byName.get(agent), type = producer?.attributes.find(({name}) => name === attribute)?.type;
      if (type === 'float' || type === 'int') telling.add(`${agent} ${attribute}`);
      else if (producer && producer.class !== 'states') trace(producer);
    }
  };
  for (const agent of agents) {
    const isSource = agent.inputs.length === 0 && agent.class !== 'constant', first = agent.attributes[0]?.name;
    for (const {name, type} of agent.attributes) {
      if ((isSource && type !== 'floats') || TELLING[agent.class] === name || (agent.class === 'pid' && name === first)) telling.add(`${agent.name} ${name}`);
    }
    if (agent.class === 'pid') for (const input of agent.inputs) if (input.label === 'measured' || input.label === 'setpoint') telling.add(`${input.agent} ${input.attribute}`);
    if (agent.class === 'alarm') trace(agent);
  }
  return telling;
}
