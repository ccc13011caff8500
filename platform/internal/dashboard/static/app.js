// What the views share: the node's status, the chosen model, the route and the picked signals.

import {ApiError, get, hasToken, modelPath} from './api.js';

/** @import {AgentStatus, Description, Signal, Status} from './types.js' */
/** @typedef {'status' | 'description' | 'picked' | 'connection' | 'agent' | 'model'} Topic */
/** @typedef {'info' | 'ok' | 'warn' | 'error'} NoticeKind */

/** How long a node may take over its status before it counts as lost, in milliseconds. */
const patience = 8000;

export class App {
  /** The latest status. It stays while the node is lost. @type {Status} */
  status = {leader: '', nodes: [], models: []};
  /** The chosen model's name, or '' if none runs. */
  model = '';
  /** @type {Description | null} */
  description = null;
  /** The chosen model's picked signals, which the tab remembers. @type {Signal[]} */
  picked = [];
  /** The agent that the side panel shows, or ''. */
  agent = '';
  /** It is 'locked' without a good token. @type {'connecting' | 'live' | 'lost' | 'locked'} */
  connection = 'connecting';
  /** Why the connection is not live. */
  trouble = '';
  /** When the status came. @type {Date | null} */
  updated = null;
  /** The status of the chosen model's agents, by name. @type {Map<string, AgentStatus>} */
  agents = new Map();

  #events = new EventTarget();
  #asked = 0;
  #answered = 0;
  #outdated = false;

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

  /** Sets one of the route's parameters, or with '' removes it. The view stays. @param {string} name @param {string} value */
  setParam(name, value) {
    const params = this.params;
    if (value) params.set(name, value);
    else params.delete(name);
    history.replaceState(null, '', (location.hash.split('?')[0] || '#/model') + (params.size ? `?${params}` : ''));
  }

  /** Shows an agent in the side panel, which '' closes. @param {string} name */
  openAgent(name) {
    this.agent = name;
    this.#emit('agent');
  }

  /** @param {Signal} signal */
  isPicked({agent, attribute}) {
    return this.picked.some(other => other.agent === agent && other.attribute === attribute);
  }

  /** @param {Signal} signal */
  togglePick({agent, attribute}) {
    const others = this.picked.filter(other => other.agent !== agent || other.attribute !== attribute);
    this.picked = others.length < this.picked.length ? others : [...others, {agent, attribute}];
    sessionStorage.setItem(`tsdl.picked.${this.model}`, JSON.stringify(this.picked));
    this.#emit('picked');
  }

  /** @param {string} model */
  choose(model) {
    this.setParam('model', model);
    if (model === this.model) return;
    this.model = model;
    this.description = null;
    this.picked = JSON.parse(sessionStorage.getItem(`tsdl.picked.${model}`) ?? '[]');
    this.#index();
    this.openAgent('');
    this.#emit('model');
  }

  /** Fetches the status now, and the description if the model has changed. */
  async refresh() {
    if (!hasToken()) return this.#connect('locked', '');
    const turn = ++this.#asked;
    try {
      /** @type {Status} */
      const status = await get('/v1/status', AbortSignal.timeout(patience));
      if (turn < this.#answered) return;
      this.#answered = turn;
      this.#accept(status);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (turn < this.#answered) return;
      this.#outdated = true; // another run may come back with the same version
      return this.#connect(error.status === 401 ? 'locked' : 'lost', error.message);
    }
    await this.#describe();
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
    this.#connect('live', '');
    this.#emit('status');
  }

  async #describe() {
    const {model} = this;
    if (!model || (!this.#outdated && this.description?.version === this.modelStatus?.version)) return;
    try {
      /** @type {Description} */
      const description = await get(modelPath(model), AbortSignal.timeout(patience));
      if (model !== this.model) return;
      this.description = description;
      this.#outdated = false;
      this.#emit('description');
    } catch (error) {
      if (!(error instanceof ApiError)) throw error; // otherwise the next refresh tries again
    }
  }

  #index() {
    this.agents = new Map(this.modelStatus?.agents?.map(agent => [agent.name, agent]));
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
