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
import * as model from './views/model.js';

/** The first picture does not wait for the code of the other views. */
const views = [
  {name: 'model', title: 'Model', load: async () => model},
  {name: 'operate', title: 'Operate', load: () => import('./views/operate.js')},
  {name: 'signals', title: 'Signals', load: () => import('./views/signals.js')},
  {name: 'fleets', title: 'Fleets', load: () => import('./views/fleets.js')},
  {name: 'cluster', title: 'Cluster', load: () => import('./views/cluster.js')},
  {name: 'edit', title: 'Edit', load: () => import('./views/edit.js'), allowed: () => session.allows('engineer', session.model)},
  {name: 'revisions', title: 'Revisions', load: () => import('./views/revisions.js')},
  {name: 'events', title: 'Events', load: () => import('./views/events.js')},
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
const firstStatus = new AbortController();
app.on('status', () => {
  firstStatus.abort();
  setTimeout(loadViews, 700);
}, firstStatus.signal);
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
  const own = root, {signal} = mounted.lifetime;
  view.load().then(
    ({mount}) => signal.aborted || mount(own, app, signal),
    () => own.append(empty('This view could not be loaded', 'Reload the page once the node answers again.')));
}

/** Fetches all views while the node is there, so that they also open without it. One that fails says so when it is opened. */
function loadViews() {
  for (const view of views) view.load().catch(() => {});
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
