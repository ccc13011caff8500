// Finds the keys of a fleet.

import {agentPath, get} from './api.js';
import {plural} from './format.js';

/** @import {App} from './app.js' */
/** @import {Agent, AgentStatus, KeyTable} from './types.js' */

/** The bool that says that something is wrong, by class. @type {Record<string, string | undefined>} */
const ABNORMAL = {alarm: 'active', threshold: 'active', watchdog: 'silent'};

/** Whether it is abnormal for an attribute to be true. @param {Agent | undefined} agent @param {string} attribute */
export function isAbnormal(agent, attribute) {
  return ABNORMAL[agent?.class ?? ''] === attribute;
}

/** Whether an agent keeps an instance for each key, and so has a table of them. @param {Agent} agent */
export function hasInstances(agent) {
  return Boolean(agent.key) && !agent.tasks && !agent.of && !agent.foreign;
}

/** @param {AgentStatus[]} parts an agent and its shards */
export function keyCount(parts) {
  return plural(parts.reduce((sum, status) => sum + (status.keys ?? 0), 0), 'key');
}

/** Returns the agent whose table has an agent's keys: itself or, for the source of a fleet, one of its readers. @param {App} app @param {string} name */
export function holderOf(app, name) {
  const agent = app.described.get(name);
  if (!agent?.keyed_by || hasInstances(agent)) return agent;
  const readers = [...app.described.values()].filter(other => other.key && other.inputs.some(input => input.agent === name && input.attribute === agent.keyed_by));
  return readers.map(reader => app.described.get(reader.of ?? reader.name)).find(reader => reader && hasInstances(reader));
}

/**
 * @param {App} app @param {string} agent @param {Record<string, string>} question @param {AbortSignal} signal
 * @returns {Promise<KeyTable>}
 */
export function getKeys(app, agent, question, signal) {
  return get(`${agentPath(app.model, agent)}/keys?${new URLSearchParams(question)}`, AbortSignal.any([signal, AbortSignal.timeout(20_000)]));
}

/** Returns the first keys of an agent that contain a text. @param {App} app @param {string} name @param {string} search @param {number} limit @param {AbortSignal} signal */
export async function findKeys(app, name, search, limit, signal) {
  const holder = holderOf(app, name);
  return holder ? (await getKeys(app, holder.name, {search, limit: String(limit)}, signal)).rows.map(row => row.key) : [];
}
