// Links to the dashboards of the other nodes, while this one does not answer.

import {ApiError, get, token} from './api.js';
import {fill, h} from './dom.js';
import {remember} from './storage.js';

const storageKey = 'tsdl.others';

/** @param {import('./app.js').App} app */
export function createOthers(app) {
  const element = h('nav', {class: 'others', 'aria-label': 'Other nodes'});
  let asked = {nodes: '', at: 0};
  app.on('status', learn);
  app.on('connection', show);
  return element;

  /** They must be known before they are needed. */
  async function learn() {
    const alive = app.status.nodes.filter(({state}) => state !== 'dead').map(({name}) => name);
    const complete = Object.keys(known()).length === alive.length - 1;
    if (alive.join() === asked.nodes && Date.now() - asked.at < (complete ? 60_000 : 3000)) return;
    asked = {nodes: alive.join(), at: Date.now()};
    try {
      remember(sessionStorage, storageKey, JSON.stringify(alive.length > 1 ? await get('/v1/dashboards', AbortSignal.timeout(8000)) : {}));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  }

  /** @returns {Record<string, string>} */
  function known() {
    return JSON.parse(sessionStorage.getItem(storageKey) ?? '{}');
  }

  function show() {
    const lost = !['live', 'connecting', 'locked'].includes(app.connection);
    // Another machine's loopback would be this one's.
    const reachable = Object.entries(known()).filter(([, url]) => /^https?:/.test(url) && (isLoopback(location.href) || !isLoopback(url)));
    fill(element, lost && reachable.length > 0 && ['Go on at another node:', ...reachable.map(([name, url]) => h('a', {href: `${url}/${location.hash}`, onclick(event) {
      event.preventDefault(); // the token is not in the link, which may be copied
      location.href = `${url}/#${new URLSearchParams({token: token(), route: location.hash.slice(1)})}`;
    }}, name))]);
  }
}

/** @param {string} url */
function isLoopback(url) {
  return /^(localhost|127\..*|\[::1\])$/.test(new URL(url).hostname);
}
