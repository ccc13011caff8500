// What the views share: the node's status, the chosen model, the route and the picked signals.

import {ApiError, get, hasToken, modelPath} from './api.js';
import {isOutOfReach} from './state.js';
import {remember} from './storage.js';

/** @import {Agent, AgentStatus, Description, Signal, Status} from './types.js' */
/** @typedef {'status' | 'description' | 'picked' | 'connection' | 'agent' | 'model'} Topic */
/** @typedef {'info' | 'ok' | 'warn' | 'error'} NoticeKind */

/** How long a node may take over its status before it counts as lost, in milliseconds. */
const patience = 8000;
/** How long an answer vouches for the present. A node that takes that much longer than usual counts as hanging. */
const grace = 2500;

export class App {
  /** The latest status. It stays while the node is lost. @type {Status} */
  status = {leader: '', nodes: [], models: []};
  /** The chosen model's name, or '' if none runs. */
  model = '';
  /** @type {Description | null} */
  description = null;
  /** The description's agents, by name. @type {Map<string, Agent>} */
  described = new Map();
  /** The chosen model's picked signals, which the tab remembers. @type {Signal[]} */
  picked = [];
  /** The agent that the side panel shows, or ''. */
  agent = '';
  /**
   * It is 'hanging' while an answer is overdue, 'ended' once the node has shut down in good order, and 'locked' without a good token.
   * @type {'connecting' | 'live' | 'hanging' | 'lost' | 'ended' | 'locked'}
   */
  connection = 'connecting';
  /** Why the connection is not live. */
  trouble = '';
  /** When the status came. @type {Date | null} */
  updated = null;
  /** The status of the chosen model's agents, by name. @type {Map<string, AgentStatus>} */
  agents = new Map();
  /** When the chosen model was found to have ended, on the node's clock. @type {number | null} */
  endedAt = null;

  #events = new EventTarget();
  #asked = 0;
  #answered = 0;
  #outdated = false;
  /** How long the last status took, and how far the node's clock is ahead of this one. */
  #took = 0;
  #offset = 0;
  /** The node's time when the last status was asked for. */
  #heard = -Infinity;
  /** The same for the last status that had news of each agent that is now out of reach. @type {Map<string, number>} */
  #silent = new Map();

  /** @param {(text: string, kind?: NoticeKind) => void} notify shows a short message */
  constructor(notify) {
    this.notify = notify;
  }

  /** The route's parameters. */
  get params() {
    return new URLSearchParams(location.hash.replace(/^[^?]*/, ''));
  }

  get modelStatus() {
    return this.status.models.find(model => model.name === this.model);
  }

  /** Calls a listener at each later change. @param {Topic} topic @param {() => void} listener @param {AbortSignal} [signal] */
  on(topic, listener, signal) {
    this.#events.addEventListener(topic, () => listener(), {signal});
  }

  /** The node's time in milliseconds since 1970, since an edge machine's clock may be far from the browser's. */
  now() {
    return Date.now() + this.#offset;
  }

  /** The time on the node's clock until which an agent's last values are known to hold. @param {string} agent */
  knownUntil(agent) {
    return this.#silent.get(agent) ?? this.endedAt ?? this.#heard + (this.connection === 'live' ? grace + this.#took : 0);
  }

  /** Sets one of the route's parameters, or with '' removes it. The view stays. @param {string} name @param {string | string[]} value */
  setParam(name, value) {
    this.setParams({[name]: value});
  }

  /** @param {Record<string, string | string[]>} values */
  setParams(values) {
    const params = this.params;
    for (const [name, value] of Object.entries(values)) {
      if (typeof value === 'string' && value) params.set(name, value);
      else params.delete(name);
      if (Array.isArray(value)) for (const item of value) params.append(name, item);
    }
    history.replaceState(null, '', routeTo(location.hash.split('?')[0].slice(2) || 'model', params));
  }

  /** The address of a view of the chosen model. @param {string} view @param {string[][]} params */
  link(view, ...params) {
    return routeTo(view, new URLSearchParams([['model', this.model], ...params]));
  }

  /** Shows an agent in the side panel, which '' closes. @param {string} name */
  openAgent(name) {
    this.agent = name;
    this.#emit('agent');
  }

  /** Without a key, it tells whether any of the attribute's is picked. @param {Signal} signal */
  isPicked(signal) {
    return this.picked.some(other => covers(signal, other));
  }

  /** @param {Signal} signal */
  togglePick({agent, attribute, key}) {
    const others = this.picked.filter(other => !covers({agent, attribute, key}, other));
    this.pick(others.length < this.picked.length ? others : [...others, {agent, attribute, key}]);
  }

  /** @param {Signal[]} signals in place of those that were picked */
  pick(signals) {
    this.picked = signals;
    remember(sessionStorage, `tsdl.picked.${this.model}`, JSON.stringify(signals));
    this.#emit('picked');
  }

  /** @param {string} model */
  choose(model) {
    this.setParam('model', model);
    if (model === this.model) return;
    this.model = model;
    this.description = this.endedAt = null;
    this.described = new Map();
    this.picked = JSON.parse(sessionStorage.getItem(`tsdl.picked.${model}`) ?? '[]');
    this.#index();
    this.openAgent('');
    this.#emit('model');
  }

  /** Fetches the status now, and the description if the model has changed. */
  async refresh() {
    if (!hasToken()) return this.#connect('locked', '');
    const turn = ++this.#asked, asked = Date.now();
    const overdue = setTimeout(() => this.connection === 'live' && turn > this.#answered && this.#connect('hanging', ''), grace + 2 * this.#took);
    try {
      /** @type {Status} */
      const status = await get('/v1/status', AbortSignal.timeout(patience));
      if (turn < this.#answered) return;
      if (this.connection !== 'live') this.#setClock();
      [this.#answered, this.#took] = [turn, Math.min(Date.now() - asked, grace)];
      this.#accept(status);
      this.#heard = asked + this.#offset;
      this.#connect('live', '');
      this.#emit('status');
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (turn < this.#answered) return;
      this.#outdated = true; // another run may come back with the same version
      if (error.status === 401) this.#connect('locked', error.message);
      else if (this.connection !== 'ended') this.#connect('lost', error.message);
      return;
    } finally {
      clearTimeout(overdue);
    }
    await this.#describe();
  }

  /** Notes that the node has shut down in good order. @param {Status} [status] its last, if all its models have ended */
  shutDown(status) {
    if (this.connection === 'locked' || !this.updated) return;
    this.#answered = ++this.#asked;
    this.#outdated = true;
    if (status) this.#accept({...status, models: status.models.filter(model => this.status.models.some(({name}) => name === model.name))});
    this.#connect('ended', '');
    this.#emit('status');
  }

  async #setClock() {
    const asked = Date.now();
    const response = await fetch('/healthz', {cache: 'no-store'}).catch(() => null);
    // The header has whole seconds. A clock that it does not contradict is taken to be right.
    const second = Date.parse(response?.headers.get('Date') ?? '');
    if (Number.isNaN(second)) return;
    const offset = second > Date.now() || second + 1000 < asked ? second + 500 - Date.now() : 0;
    [this.#heard, this.#offset] = [this.#heard + offset - this.#offset, offset];
  }

  /** @param {Status} status */
  #accept(status) {
    this.status = {...status, nodes: status.nodes ?? [], models: status.models ?? []};
    this.updated = new Date();
    this.#index();
    if (!this.modelStatus) {
      const models = this.status.models;
      if (this.model) this.notify(`The model ${this.model} has stopped.`);
      this.choose((models.find(model => model.name === this.params.get('model')) ?? models[0])?.name ?? '');
    }
    this.endedAt = this.modelStatus?.ended ? this.endedAt ?? this.now() : null;
  }

  async #describe() {
    const {model} = this;
    if (!model || (!this.#outdated && this.description?.version === this.modelStatus?.version)) return;
    try {
      /** @type {Description} */
      const description = await get(modelPath(model), AbortSignal.timeout(patience));
      if (model !== this.model) return;
      this.description = description;
      this.described = new Map(description.agents.map(agent => [agent.name, agent]));
      this.#outdated = false;
      this.#emit('description');
    } catch (error) {
      if (!(error instanceof ApiError)) throw error; // otherwise the next refresh tries again
    }
  }

  #index() {
    const {agents, forces = [], settings = []} = this.modelStatus ?? {};
    this.agents = new Map(agents?.map(agent => [agent.name, agent]));
    for (const agent of agents ?? []) agent.forces = agent.settings = undefined;
    for (const [name, own] of Map.groupBy(forces, force => force.agent)) Object.assign(this.agents.get(name) ?? {}, {forces: own});
    for (const [name, own] of Map.groupBy(settings, setting => setting.agent)) Object.assign(this.agents.get(name) ?? {}, {settings: own});
    this.#silent = new Map(agents?.filter(isOutOfReach).map(({name}) => [name, this.#silent.get(name) ?? this.#heard]));
  }

  /** @param {App['connection']} connection @param {string} trouble */
  #connect(connection, trouble) {
    if (connection === this.connection && trouble === this.trouble) return;
    this.connection = connection;
    this.trouble = trouble;
    this.#emit('connection');
  }

  /** @param {Topic} topic */
  #emit(topic) {
    this.#events.dispatchEvent(new Event(topic));
  }
}

/** Whether a signal is another or, having no key, stands for all its keys. @param {Signal} signal @param {Signal} other */
function covers({agent, attribute, key}, other) {
  return other.agent === agent && other.attribute === attribute && (key === undefined || other.key === key);
}

/** Slashes and colons stay legible. @param {string} view @param {URLSearchParams} params */
function routeTo(view, params) {
  return `#/${view}${params.size ? `?${params}`.replaceAll('%2F', '/').replaceAll('%3A', ':') : ''}`;
}
