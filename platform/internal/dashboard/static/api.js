// Requests to the node that served the page.

/** @import {Diagnostic} from './types.js' */

const tokenKey = 'tsdl.token';

/** A refusal, or with status 0 a node that did not answer. */
export class ApiError extends Error {
  /** @param {number} status @param {string} message @param {Diagnostic[]} [diagnostics] */
  constructor(status, message, diagnostics = []) {
    super(message);
    this.status = status;
    this.diagnostics = diagnostics;
  }
}

/** Keeps the token for this tab. @param {string} token */
export function setToken(token) {
  sessionStorage.setItem(tokenKey, token);
}

export function token() {
  return sessionStorage.getItem(tokenKey) ?? '';
}

export function hasToken() {
  return token() !== '';
}

/** @param {string} model */
export function modelPath(model) {
  return `/v1/models/${encodeURIComponent(model)}`;
}

/** @param {string} model @param {string} agent */
export function agentPath(model, agent) {
  return `${modelPath(model)}/agents/${encodeURIComponent(agent)}`;
}

/** @template T @param {string} path @param {AbortSignal} [signal] @returns {Promise<T>} */
export function get(path, signal) {
  return send('GET', path, undefined, signal);
}

/**
 * @template T
 * @param {string} method @param {string} path @param {object} [body] @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function send(method, path, body, signal) {
  const response = await request(method, path, body, signal);
  return parse(await reach(response.text(), signal));
}

/**
 * Hands each line of a stream to onLine, and resolves at its end. A line that is an error rejects.
 * @template T
 * @param {string} path @param {(line: T) => void} onLine @param {AbortSignal} [signal]
 */
export async function stream(path, onLine, signal) {
  const response = await request('GET', path, undefined, signal);
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const {done, value} = await reach(reader.read(), signal);
    if (done) return;
    const lines = (rest + value).split('\n');
    rest = lines.pop() ?? '';
    for (const text of lines.filter(Boolean)) {
      /** @type {T & {error?: string}} */
      const line = parse(text);
      if (line.error) throw new ApiError(500, line.error);
      onLine(line);
    }
  }
}

/** What to tell the user about something that was thrown. @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Runs a job again and again until the signal aborts, never two at once, and not while the tab is hidden.
 * A job that fails for want of an answer is simply run again.
 * @param {number} pause in milliseconds @param {() => Promise<void>} job @param {AbortSignal} signal
 */
export async function poll(pause, job, signal) {
  while (!signal.aborted) {
    try {
      if (!document.hidden) await job();
    } catch (error) {
      if (!signal.aborted && !(error instanceof ApiError)) reportError(error);
    }
    await new Promise(resolve => setTimeout(resolve, pause));
  }
}

/** @param {string} method @param {string} path @param {object | undefined} body @param {AbortSignal} [signal] */
async function request(method, path, body, signal) {
  /** @type {Record<string, string>} */
  const headers = {Authorization: `Bearer ${encodeURIComponent(token())}`};
  if (body) headers['Content-Type'] = 'application/json';
  const response = await reach(fetch(path, {method, headers, signal, body: body && JSON.stringify(body), cache: 'no-store'}), signal);
  if (response.ok) return response;
  const text = await reach(response.text(), signal);
  /** @type {{error: string, diagnostics?: Diagnostic[]}} */
  const refusal = text.startsWith('{') ? parse(text) : {error: text.trim() || response.statusText};
  throw new ApiError(response.status, refusal.error, refusal.diagnostics);
}

/**
 * Turns a failure of the network, or a timeout, into an ApiError.
 * @template T @param {Promise<T>} transfer @param {AbortSignal} [signal]
 */
async function reach(transfer, signal) {
  try {
    return await transfer;
  } catch (error) {
    if (signal?.aborted && signal.reason?.name !== 'TimeoutError') throw error;
    throw new ApiError(0, 'The node does not answer.');
  }
}

/** Parses JSON, with integers beyond 2^53 as BigInt. @template T @param {string} text @returns {T} */
function parse(text) {
  // A reviver is slow, and few texts need one.
  return /[:,[]\s*-?\d{16}/.test(text) ? JSON.parse(text, exact) : JSON.parse(text);
}

/** @param {string} _key @param {unknown} value @param {{source?: string}} [context] */
function exact(_key, value, context) {
  const source = context?.source ?? '';
  return typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
}
