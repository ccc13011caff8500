// The side panel, which shows one agent beside any view.

import {attributesSection} from './agent/attributes.js';
import {controls} from './agent/controls.js';
import {healthSection, troubles} from './agent/health.js';
import {parametersSection} from './agent/parameters.js';
import {agentLink, prose, section} from './agent/section.js';
import {fill, h, iconButton} from './dom.js';
import {formatDuration} from './format.js';

/** @import {App} from './app.js' */
/** @import {Agent} from './types.js' */

/** @param {HTMLElement} root @param {App} app */
export function mountAgentPanel(root, app) {
  let lifetime = new AbortController();
  let drawn = '';
  /** Where the focus goes back to. @type {Element | null} */
  let opener = null;
  root.tabIndex = -1;
  root.addEventListener('keydown', event => event.key === 'Escape' && app.openAgent(''));
  // On a narrow screen it lies over the view, and would hide the one that the user has just chosen.
  addEventListener('hashchange', () => !root.hidden && getComputedStyle(root).position === 'absolute' && app.openAgent(''));
  app.on('description', draw);
  app.on('agent', () => {
    const hadFocus = root.contains(document.activeElement);
    if (!hadFocus) opener = document.activeElement;
    draw();
    if (!root.hidden) root.focus();
    else if (hadFocus && opener instanceof HTMLElement) opener.focus();
  });

  /** Rebuilds the panel only if the agent's form has changed, since the user may be typing in it. */
  function draw() {
    const agent = app.description?.agents.find(({name}) => name === app.agent);
    const form = agent ? JSON.stringify([app.model, {...agent, parameters: null, file: null, line: null}]) : '';
    if (form === drawn) return;
    drawn = form;
    if (agent && root.contains(document.activeElement)) root.focus();
    lifetime.abort();
    lifetime = new AbortController();
    root.hidden = !agent;
    root.ariaLabel = `Agent ${app.agent}`;
    fill(root, agent && content(app, agent, lifetime.signal));
  }
}

/** @param {App} app @param {Agent} agent @param {AbortSignal} signal */
function content(app, agent, signal) {
  const summary = agent.foreign ? 'This agent belongs to another model.' : app.description?.classes[agent.class]?.summary ?? '';
  const timing = agent.period_ms ? `every ${formatDuration(agent.period_ms / 1000)}` : 'triggered';
  const traits = [timing, agent.key && `keyed by ${agent.key}`, agent.container && `container ${agent.container}`, agent.where && `where ${agent.where}`];
  return [
    h('header', null,
      h('div', {class: 'row'}, h('h2', null, agent.name), iconButton('close', 'Close (Esc)', () => app.openAgent(''))),
      !agent.foreign && h('p', {class: 'muted'}, h('code', null, agent.class), traits.filter(Boolean).map(trait => ` · ${trait}`)),
      h('p', {class: 'muted'}, prose(summary)),
      !agent.foreign && controls(app, agent, signal)),
    !agent.foreign && h('div', {class: 'agent-body'},
      troubles(app, agent, signal),
      attributesSection(app, agent, signal),
      healthSection(app, agent, signal),
      parametersSection(app, agent, signal),
      inputsSection(app, agent)),
  ];
}

/** What an agent and its parts read from others. @param {App} app @param {Agent} agent */
function inputsSection(app, agent) {
  const parts = (app.description?.agents ?? []).filter(other => other !== agent && other.of === agent.name);
  const outer = [agent, ...parts].flatMap(part => part.inputs).filter(input => !parts.some(part => part.name === input.agent));
  const inputs = [...new Map(outer.map(input => [JSON.stringify(input), input])).values()];
  return inputs.length > 0 && section('Inputs', h('ul', {class: 'agent-inputs'}, inputs.map(input => h('li', {class: 'row'},
    h('span', null, agentLink(app, input.agent), `.${input.attribute}`),
    input.delayed && h('span', {class: 'badge'}, 'delayed'),
    h('span', {class: 'spacer'}),
    input.label && !input.label.startsWith(input.agent) && h('span', {class: 'muted'}, `as ${input.label}`)))));
}
