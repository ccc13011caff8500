// The shell: the header, the route's view, the agent's panel and the login.

import {mountAgentPanel} from './agent.js';
import {ApiError, poll, setToken} from './api.js';
import {App} from './app.js';
import {createBanner, watchShutdown} from './connection.js';
import {empty, h, iconButton} from './dom.js';
import {createHeader} from './header.js';
import {createLogin} from './login.js';
import {createOthers} from './others.js';
import {identify, session} from './session.js';
import * as cluster from './views/cluster.js';
import * as edit from './views/edit.js';
import * as events from './views/events.js';
import * as fleets from './views/fleets.js';
import * as model from './views/model.js';
import * as operate from './views/operate.js';
import * as revisions from './views/revisions.js';
import * as signals from './views/signals.js';

const views = [
  {name: 'model', title: 'Model', mount: model.mount},
  {name: 'operate', title: 'Operate', mount: operate.mount},
  {name: 'signals', title: 'Signals', mount: signals.mount},
  {name: 'fleets', title: 'Fleets', mount: fleets.mount},
  {name: 'cluster', title: 'Cluster', mount: cluster.mount},
  {name: 'edit', title: 'Edit', mount: edit.mount, allowed: () => session.allows('engineer', session.model)},
  {name: 'revisions', title: 'Revisions', mount: revisions.mount},
  {name: 'events', title: 'Events', mount: events.mount},
];

const notices = h('div', {class: 'notices', role: 'status'});
const app = new App(notify);
const header = createHeader(app, views);
const banner = createBanner(app);
const panel = h('aside', {class: 'agent', hidden: true});
let root = h('main', {class: 'view'}, empty('Connecting…'));
const workspace = h('div', {class: 'workspace'}, root, panel);
const login = createLogin(app, refresh);
let mounted = {key: '', lifetime: new AbortController()};
/** Whether the address has named no view. */
let landing = !/^#\/|\broute=/.test(location.hash);

takeToken();
document.body.append(header.element, banner, createOthers(app), workspace, login, notices);
mountAgentPanel(panel, app);
app.on('model', showView);
app.on('connection', showConnection);
addEventListener('hashchange', followRoute);
watchShutdown(app);
poll(1000, refresh, new AbortController().signal);

/** No view is shown until it is known what the token allows. */
async function refresh() {
  try {
    await identify();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error; // otherwise the status meets the same trouble, and tells of it
  }
  if (landing && session.role === 'operate') history.replaceState(null, '', '#/operate');
  landing &&= !session.name;
  await app.refresh();
  showView();
}

/** Moves the token of a login link out of the address, and so out of the history. */
function takeToken() {
  const params = new URLSearchParams(location.hash.slice(1)), token = params.get('token');
  if (token === null || location.hash.startsWith('#/')) return;
  setToken(token);
  history.replaceState(null, '', `#${params.get('route')?.match(/^\/.*/)?.[0] ?? '/model'}`);
}

function followRoute() {
  takeToken();
  const wanted = app.status.models.find(({name}) => name === app.params.get('model'));
  if (app.model) app.choose(wanted?.name ?? app.model);
  showView();
  refresh();
}

function showView() {
  const view = views.find(({name, allowed}) => location.hash.split('?')[0] === `#/${name}` && (allowed?.() ?? true)) ?? views[0];
  const key = `${view.name}/${app.model}`;
  if (!app.updated || !session.name || key === mounted.key) return;
  mounted.lifetime.abort();
  mounted = {key, lifetime: new AbortController()};
  const previous = root;
  root = h('main', {class: `view view-${view.name}`, 'aria-label': view.title});
  previous.replaceWith(root);
  document.title = [view.title, app.model, 'TSDL'].filter(Boolean).join(' · ');
  header.show(view.name);
  view.mount(root, app, mounted.lifetime.signal);
}

function showConnection() {
  document.body.dataset.connection = app.connection;
  workspace.hidden = app.connection === 'locked';
  showView();
}

/** @param {string} text @param {import('./app.js').NoticeKind} [kind] */
function notify(text, kind = 'info') {
  const notice = h('div', {class: `notice ${kind}`}, h('span', null, text), iconButton('close', 'Dismiss', () => notice.remove()));
  notices.append(notice);
  if (notices.childElementCount > 4) notices.firstElementChild?.remove();
  setTimeout(() => notice.remove(), kind === 'error' ? 15000 : 5000);
}
