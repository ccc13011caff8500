// The bar at the top: the model chooser, the views, the connection, who is logged in, and the theme.

import {fill, h, iconButton, setText} from './dom.js';
import {formatMoment} from './format.js';
import {logOut, session} from './session.js';
import {remember} from './storage.js';

const themeKey = 'tsdl.theme';
const connections = {connecting: 'Connecting', live: 'Live', hanging: 'No answer', ended: 'Ended', lost: 'Offline', locked: 'Logged out'};

/** @param {import('./app.js').App} app @param {{name: string, title: string, allowed?: () => boolean}[]} views */
export function createHeader(app, views) {
  const chooser = h('select', {class: 'field', id: 'model-chooser', 'aria-label': 'Model', hidden: true, onchange() {
    location.hash = `${location.hash.split('?')[0]}?${new URLSearchParams({model: chooser.value})}`;
  }});
  const links = views.map(view => h('a', {href: `#/${view.name}`, hidden: Boolean(view.allowed)}, view.title));
  const tabs = h('nav', {'aria-label': 'Views', hidden: true}, links); // until the chooser beside them has its width
  const picked = h('span', {class: 'count', title: 'Picked signals'});
  links[views.findIndex(view => view.name === 'signals')].append(picked);
  const connection = h('span', {class: 'connection', role: 'status'}, connections.connecting);
  const user = h('span', {class: 'user'});
  const leave = iconButton('leave', 'Log out', logOut);
  leave.classList.add('log-out');
  const showPicked = () => setText(picked, String(app.picked.length || ''));
  const revealTab = () => links.find(link => link.ariaCurrent)?.scrollIntoView({block: 'nearest', inline: 'center'});

  addEventListener('resize', revealTab);
  app.on('status', () => {
    const names = app.status.models.map(model => model.name);
    if (String(names) !== String([...chooser.options].map(option => option.value))) {
      fill(chooser, names.map(name => h('option', {value: name, selected: name === app.model}, name)));
    }
    chooser.hidden = names.length === 0;
  });
  app.on('connection', () => setText(connection, connections[app.connection]));
  app.on('picked', showPicked);
  document.documentElement.dataset.theme = localStorage.getItem(themeKey) ?? '';

  return {
    element: h('header', {class: 'top'},
      h('h1', null, h('img', {src: 'assets/icon.svg', alt: ''}), h('span', null, 'TSDL')),
      chooser, tabs, connection, user, leave,
      iconButton('theme', 'Switch between light and dark', switchTheme)),
    /** @param {string} current the name of the view that is shown */
    show(current) {
      tabs.hidden = false;
      chooser.value = app.model;
      showPicked();
      fill(user, h('strong', null, session.name), h('span', {class: 'badge'}, session.role));
      user.title = [`Logged in with the token ${session.name}, whose role is ${session.role}.`, session.model && `It is only for the model ${session.model}.`,
        session.expires && `It ends at ${formatMoment(session.expires)}.`].filter(Boolean).join(' ');
      views.forEach(({name, allowed}, i) => {
        links[i].hidden = !(allowed?.() ?? true);
        links[i].href = `#/${name}${app.model && `?${new URLSearchParams({model: app.model})}`}`;
        links[i].ariaCurrent = name === current ? 'page' : null;
      });
      revealTab();
    },
  };
}

/** Going back to the system's theme follows the system again. */
function switchTheme() {
  const {dataset} = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
  dataset.theme = next === system ? '' : next;
  remember(localStorage, themeKey, dataset.theme);
}
