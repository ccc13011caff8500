// An agent's state as a word and a tone.

/** @import {AgentStatus} from './types.js' */

/** From good to bad. */
const tones = ['ok', 'idle', 'info', 'warn', 'error'];

/** @param {AgentStatus} status */
export function condition({state, outage}) {
  if (state === 'failed') return {label: state, tone: 'error'};
  if (state === 'holding') return {label: state, tone: 'info'};
  if (outage) return {label: 'outage', tone: 'warn'};
  return {label: state, tone: state === 'running' ? 'ok' : 'idle'};
}

/** @param {AgentStatus[]} statuses at least one */
export function worst(statuses) {
  return statuses.map(condition).reduce((a, b) => tones.indexOf(b.tone) > tones.indexOf(a.tone) ? b : a);
}
