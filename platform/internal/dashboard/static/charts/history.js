// Reads the history of one signal from the node, as points.

import {agentPath, ApiError, get} from '../api.js';
import {blankAt, levelOf, parseTime, pointOf} from './series.js';

/** @import {Signal, Trend} from '../types.js' */
/** @import {Point} from './series.js' */

/** How many points one reading may take, however many answers they come in. */
const MOST = 500_000;
const SECOND = 1000;

/**
 * Returns the points from one time to another, and the time that they reach. They begin with what is in force at the start.
 * @param {string} model @param {Signal & {type: string}} line
 * @param {{from: number, to?: number, step?: number}} span without to, it ends at the node's present; with a step, each point sums up that long
 * @param {AbortSignal} signal
 */
export async function readHistory(model, {agent, attribute, key, type}, {from, to, step = 0}, signal) {
  const query = new URLSearchParams({attribute, since: new Date(from).toISOString()});
  if (key !== undefined) query.set('key', key);
  if (to !== undefined) query.set('until', new Date(Math.ceil(to)).toISOString());
  if (step > 0) query.set('every', `${step}ms`);
  let points = [blankAt(Math.trunc(from), 'cleared')];
  for (;;) {
    /** @type {Trend} */
    const trend = await get(`${agentPath(model, agent)}/history?${query}`, AbortSignal.any([signal, AbortSignal.timeout(15_000)]));
    points = points.concat(pointsOf(trend, type, step));
    if (!trend.more) return {points, until: parseTime(trend.until).time, unreachable: trend.unreachable ?? []};
    if (points.length > MOST) throw new ApiError(400, `${agent}.${attribute} has too many samples in this span. Choose a shorter one, or use platform history.`);
    query.set('since', trend.until);
    query.set('continued', 'true');
  }
}

/**
 * Merges an answer's points with its gaps. No value holds into or across a gap.
 * @param {Trend} trend @param {string} type the attribute's present one @param {number} step
 */
export function pointsOf(trend, type, step) {
  const gaps = trend.gaps.map(gap => ({from: parseTime(gap.from).time, to: parseTime(gap.to).time}));
  const end = parseTime(trend.until).time;
  const samples = trend.series.flatMap(series => series.points.map(given => ({given, point: pointOf(series.type, given)})));
  /** @type {Point[]} */
  const points = [];
  let next = 0;
  /** The gap that is open, if any. @type {{to: number} | undefined} */
  let open;
  const passGaps = (/** @type {number} */ time) => {
    for (;;) {
      if (open && open.to <= time) points.push(blankAt(open.to, 'cleared'));
      else if (open) return;
      open = gaps[next]?.from <= time ? gaps[next++] : undefined;
      if (!open) return;
      points.push(blankAt(gaps[next - 1].from, 'gap'));
    }
  };
  for (const {given, point} of samples.sort((a, b) => a.point.time - b.point.time)) {
    passGaps(point.time);
    if (given.min !== undefined && given.min !== given.max) {
      const before = points.at(-1);
      point.summary = {low: levelOf('float', given.min), high: levelOf('float', given.max), until: Math.min(point.time + step, end)};
      if (step < SECOND) { // it may be a whole second's, which the history dates by its last sample
        point.time = Math.min(point.time, Math.max(Math.floor(point.time / SECOND) * SECOND, before?.summary?.until ?? before?.time ?? parseTime(trend.since).time));
        point.nanos = step > 0 ? undefined : point.nanos;
      }
    }
    if (typeof point.value === 'string' && type !== 'string' && Number.isNaN(point.level) && point.value !== 'NaN') point.value = undefined; // of an earlier type
    points.push(point);
    if (open) points.push(blankAt(Math.min(point.summary?.until ?? point.time, open.to), 'gap')); // a device's own time has put it there
  }
  passGaps(end);
  if (points.at(-1)?.time === end && points.at(-1)?.quality === 'cleared') points.pop(); // the gap may go on
  return points;
}
