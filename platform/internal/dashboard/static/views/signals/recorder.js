// Keeps the samples of the picked attributes, from one stream that it opens again whenever it ends.

import {messageOf, modelPath, stream} from '../../api.js';
import {Series} from './series.js';

/** @import {Sample} from '../../types.js' */

/** How many plain samples all lines may hold together: about 40 MB. */
const BUDGET = 2_000_000;
/** How many keys of one attribute are drawn, and how many are offered. */
export const MAX_KEYS = 8;
const MAX_OFFERED = 500;
const RETRY_MS = 1000;

/** One picked attribute, with a series for each key, or one under '' if its agent has none. */
export class Track {
  /** @type {Map<string, Series>} */
  series = new Map();
  /** The keys that the user wants. With none, the first to be seen are kept. @type {string[]} */
  wanted = [];
  /** @type {Set<string>} */
  offered = new Set();

  /**
   * @param {string} agent
   * @param {string} attribute
   * @param {string} type
   * @param {string} key the attribute that tells a keyed agent's instances apart, or ''
   */
  constructor(agent, attribute, type, key) {
    this.agent = agent;
    this.attribute = attribute;
    this.type = type;
    this.key = key;
    this.name = `${agent}.${attribute}`;
    this.id = JSON.stringify([agent, attribute, type, key]);
  }

  /**
   * @param {Sample} sample of this track's agent
   * @param {number} limit of each series
   */
  take({attributes, gap}, limit) {
    if (gap) for (const series of this.series.values()) series.broken = true;
    if (!Object.hasOwn(attributes, this.attribute)) return;
    const key = this.key ? String(attributes[this.key]?.value ?? '') : '';
    if (this.offered.size < MAX_OFFERED) this.offered.add(key);
    if (!this.series.has(key) && this.series.size < MAX_KEYS && (this.wanted.length === 0 || this.wanted.includes(key))) {
      this.series.set(key, new Series(this.type));
    }
    this.series.get(key)?.add(attributes[this.attribute], limit);
  }
}

export class Recorder {
  /** @type {Track[]} */
  tracks = [];
  /** Why no samples arrive, or ''. */
  problem = '';
  /** When the last stream ended, on this machine's clock, or Infinity while one is open. */
  lostAt = Infinity;
  #connection = new AbortController();
  #model;
  #signal;

  /**
   * @param {string} model
   * @param {AbortSignal} signal
   */
  constructor(model, signal) {
    this.#model = model;
    this.#signal = signal;
  }

  /**
   * Records these tracks from now on. Those that it has already keep their samples.
   * @param {Track[]} tracks
   */
  follow(tracks) {
    const known = new Map(this.tracks.map(track => [track.id, track]));
    this.tracks = tracks.map(track => known.get(track.id) ?? track);
    if (tracks.length !== known.size || tracks.some(track => !known.has(track.id))) this.#connect();
  }

  /**
   * @param {Track} track
   * @param {string[]} keys
   */
  choose(track, keys) {
    track.wanted = keys.slice(0, MAX_KEYS);
    for (const key of track.series.keys()) if (!track.wanted.includes(key)) track.series.delete(key);
    this.#connect();
  }

  /** Returns the time of the newest sample, or -Infinity. */
  newest() {
    return Math.max(...this.#series().map(series => series.times[series.length - 1]));
  }

  #series() {
    return this.tracks.flatMap(track => [...track.series.values()]);
  }

  async #connect() {
    this.#connection.abort();
    this.#connection = new AbortController();
    const signal = AbortSignal.any([this.#signal, this.#connection.signal]);
    const byAgent = new Map(this.tracks.map(({agent}) => [agent, this.tracks.filter(track => track.agent === agent)]));
    const limit = BUDGET / this.tracks.reduce((lines, track) => lines + (track.key ? MAX_KEYS : 1), 0);
    // The node thins nothing, because zooming and CSV need every sample.
    const query = new URLSearchParams([['history', 'true'], ...[...byAgent.keys()].map(agent => ['agent', agent])]);
    /** @param {Sample} sample */
    const take = sample => {
      if (signal.aborted) return;
      this.problem = '';
      this.lostAt = Infinity;
      for (const track of byAgent.get(sample.agent) ?? []) track.take(sample, limit);
    };
    this.problem = '';
    while (byAgent.size > 0 && !signal.aborted) {
      for (const series of this.#series()) series.rejoin();
      const problem = await stream(`${modelPath(this.#model)}/watch?${query}`, take, signal).then(() => 'The stream has ended.', messageOf);
      if (signal.aborted) return;
      this.problem = problem;
      this.lostAt = Math.min(this.lostAt, Date.now());
      await new Promise(resolve => setTimeout(resolve, RETRY_MS));
    }
  }
}
