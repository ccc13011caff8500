// An agent's state as a word and a tone.

/** @import {AgentStatus} from './types.js' */

/** From good to bad. */
const tones = ['ok', 'idle', 'info', 'warn', 'error'];

/** Whether no node has told of an agent, so that nothing is known of its present. @param {AgentStatus} status */
export function isOutOfReach({state, outage}) {
  return state === 'created' && Boolean(outage);
}

/** @param {AgentStatus} status */
export function condition(status) {
  const {state, outage, node} = status;
  if (state === 'failed') return {label: state, tone: 'error'};
  if (isOutOfReach(status)) return {label: node ? 'unreachable' : 'no node', tone: 'error'};
  if (state === 'holding') return {label: state, tone: 'info'};
  if (outage) return {label: 'outage', tone: 'warn'};
  return {label: state, tone: state === 'running' ? 'ok' : 'idle'};
}

/** Orders agents, the worst first. @param {AgentStatus} a @param {AgentStatus} b */
export function worstFirst(a, b) {
  return tones.indexOf(condition(b).tone) - tones.indexOf(condition(a).tone);
}

/** @param {AgentStatus[]} statuses at least one */
export function worst(statuses) {
  return statuses.map(condition).reduce((a, b) => tones.indexOf(b.tone) > tones.indexOf(a.tone) ? b : a);
}
