// Tells the user when the page no longer shows the present, and why.

import {ApiError, stream} from './api.js';
import {fill, h} from './dom.js';
import {formatMoment} from './format.js';

/** @import {App} from './app.js' */
/** @typedef {{closing: boolean, status?: import('./types.js').Status}} Shutdown */

const shutdownName = 'tsdl.shutdown';

/** @param {App} app */
export function createBanner(app) {
  const banner = h('div', {class: 'banner', role: 'alert'});
  const show = () => {
    const [tone, title, text] = describe(app);
    if (banner.textContent === title + text) return;
    banner.dataset.tone = tone;
    fill(banner, title !== '' && [h('strong', null, title), text]);
  };
  app.on('connection', show);
  app.on('status', show);
  return banner;
}

/** @param {App} app @returns {[tone: string, title: string, text: string]} */
function describe(app) {
  const age = app.updated ? `What you see is from ${formatMoment(app.updated)}.` : '', model = app.modelStatus;
  if (app.connection === 'hanging') return ['warn', 'The node is not answering. ', `${age} Still waiting…`];
  if (app.connection === 'lost') return ['error', 'Connection lost. ', `${app.trouble.replace(/\.?$/, '.')} ${age} Reconnecting…`];
  if (app.connection !== 'ended') return ['', '', ''];
  if (!model?.ended) return ['idle', 'The node has been shut down. ', age];
  return model.error ? ['error', 'The run has failed. ', `${model.error.replace(/\.?$/, '.')} ${age}`] : ['idle', 'The run has ended. ', age];
}

/**
 * Keeps a request open that the node answers when it shuts down. A browser has only six connections to a host,
 * so one tab does that for all.
 * @param {App} app
 */
export async function watchShutdown(app) {
  const tabs = new BroadcastChannel(shutdownName);
  tabs.addEventListener('message', (/** @type {MessageEvent<Shutdown>} */ {data}) => app.shutDown(data.status));
  const listen = () => stream('/v1/shutdown', (/** @type {Shutdown} */ line) => {
    if (!line.closing) return;
    app.shutDown(line.status);
    tabs.postMessage(line);
  });
  for (;;) {
    while (app.connection !== 'live') await new Promise(resolve => setTimeout(resolve, 100));
    try {
      await ('locks' in navigator ? navigator.locks.request(shutdownName, listen) : listen());
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
    await new Promise(resolve => setTimeout(resolve, 1000));
  }
}
