// A form for an agent's parameters.

import {agentPath, messageOf, send} from '../api.js';
import {runCommand} from '../command.js';
import {fill, h, icon, setText} from '../dom.js';
import {parameterValue} from '../format.js';
import {session} from '../session.js';
import {prose, section} from './section.js';

/** @import {App} from '../app.js' */
/** @import {Agent, Change, ClassParameter, Parameter, Setting} from '../types.js' */

/** @param {App} app @param {Agent} agent @param {AbortSignal} signal */
export function parametersSection(app, agent, signal) {
  const owner = agent.of ?? agent.name;
  /** @type {Map<string, Field>} */
  let fields = new Map();
  const list = h('div', {class: 'agent-parameters'});
  const error = h('p', {class: 'error-text', id: 'parameter-error', role: 'alert'});
  const apply = h('button', {class: 'button primary'}, 'Apply');
  const actions = h('div', {class: 'row agent-actions', hidden: true}, h('button', {type: 'reset', class: 'button'}, 'Revert'), apply);
  const form = h('form', {oninput: showEdits, onsubmit, onreset}, list, error, actions);
  const element = section('Parameters', form);
  app.on('description', load, signal);
  load();
  return element;

  /** Takes the model's values, except into fields that the user has edited. */
  function load() {
    const {agents = [], classes = {}, settings = []} = app.description ?? {};
    const current = agents.find(({name}) => name === owner) ?? agent;
    const specs = classes[current.class]?.parameters ?? [];
    const names = new Set([...current.parameters, ...specs].map(({name}) => name).filter(name => name !== '*'));
    const before = [...fields.values()];
    fields = new Map([...names].map(name => {
      const given = current.parameters.find(other => other.name === name) ?? {name}, old = fields.get(name);
      const spec = specs.find(other => other.name === name) ?? specs.find(other => other.name === '*');
      const field = old && old.env === given.env && old.hidden === given.hidden ? old : new Field(given, spec, unset);
      field.allow(session.allows(current.class === 'setpoint' && name === 'value' ? 'operate' : 'engineer', app.model) && app.description?.clock === 'real');
      field.load(given.value ?? '');
      field.showSetting(settings.find(setting => setting.agent === owner && setting.parameter === name));
      return [name, field];
    }));
    const after = [...fields.values()];
    if (after.length !== before.length || after.some(field => !before.includes(field))) fill(list, after.map(field => field.element));
    element.hidden = fields.size === 0;
    showEdits();
  }

  function edited() {
    return [...fields.values()].filter(field => field.edited);
  }

  function showEdits() {
    for (const field of fields.values()) field.element.classList.toggle('edited', field.edited);
    const none = edited().length === 0;
    if (none && actions.contains(document.activeElement)) form.closest('aside')?.focus();
    actions.hidden = none;
    if (none) blame([], '');
  }

  /** Shows an error, under its field if that is known. @param {Field[]} suspects @param {string} message */
  function blame(suspects, message) {
    for (const field of fields.values()) field.input.ariaInvalid = String(suspects.includes(field));
    if (suspects.length === 1) suspects[0].input.after(error);
    else list.after(error);
    setText(error, message);
  }

  /** @param {Event} event */
  function onreset(event) {
    event.preventDefault();
    for (const field of fields.values()) field.revert();
    showEdits();
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    runCommand(apply, submit);
  }

  async function submit() {
    const sent = edited(), typed = sent.map(field => field.input.value), path = `${agentPath(app.model, owner)}/parameters`;
    if (app.connection !== 'live') return blame([], 'Not sent, because the node does not answer.');
    if (sent.length === 0) return;
    try {
      /** @type {Change} */
      const {notes = []} = await send('PATCH', path, Object.fromEntries(sent.map(field => [field.name, field.wish])));
      sent.forEach((field, i) => { field.saved = typed[i]; });
      showEdits();
      app.notify(`Set ${sent.map(field => field.name).join(', ')} of ${owner}.`, 'ok');
      notes.forEach(note => app.notify(note, 'warn'));
    } catch (cause) {
      const message = messageOf(cause), named = sent.filter(field => message.includes(`"${field.name}"`));
      if (signal.aborted) app.notify(message, 'error');
      return blame(named.length > 0 ? named : sent, message);
    }
    await app.refresh();
    load(); // the model may be the same as before
  }

  /** Ends a field's setting. @param {Field} field */
  async function unset(field) {
    try {
      await send('DELETE', `${agentPath(app.model, owner)}/parameters?${new URLSearchParams({name: field.name})}`);
    } catch (cause) {
      if (signal.aborted) app.notify(messageOf(cause), 'error');
      return blame([field], messageOf(cause));
    }
    field.revert();
    field.input.focus();
    app.notify(`Unset ${field.name} of ${owner}.`, 'ok');
    await app.refresh();
  }
}

/** @param {ClassParameter} spec */
export function range(spec) {
  const [min, max] = [spec.min, spec.max].map(limit => limit?.endsWith('Inf') ? '' : limit);
  if (min && max) return ` From ${min} to ${max}.`;
  return min ? ` At least ${min}.` : max && ` At most ${max}.`;
}

/** One parameter. A secret has no input on the page, only its variable's name. A password can be replaced, but not read. */
class Field {
  /** The model's value, as the input holds it. */
  saved = '';

  /** @param {Parameter} given @param {ClassParameter | undefined} spec @param {(field: Field) => void} unset */
  constructor({name, value = '', env, hidden}, spec, unset) {
    this.name = name;
    this.env = env;
    this.hidden = hidden;
    this.spec = spec;
    const id = `parameter-${encodeURIComponent(name)}`, choices = spec?.enum ?? (spec?.type === 'bool' ? ['true', 'false'] : null);
    const props = {class: 'field mono', id, spellcheck: 'false', autocomplete: 'off', placeholder: spec?.default, 'aria-describedby': `${id}-doc`, 'aria-errormessage': 'parameter-error'};
    if (hidden) {
      this.input = h('input', {...props, type: 'password', autocomplete: 'new-password', placeholder: 'hidden'});
    } else if (choices) {
      const unset = spec?.default ? `${spec.default} (default)` : 'not set';
      this.input = h('select', props, [...new Set([...spec?.required ? [] : [''], value, ...choices])].map(choice => h('option', {value: choice}, choice || unset)));
    } else {
      this.input = value.includes('\n') ? h('textarea', {...props, rows: 4}) : h('input', props);
    }
    this.fileValue = h('span');
    this.unset = h('button', {type: 'button', class: 'link', 'aria-label': `Unset ${name}`, onclick: () => unset(this)}, 'Unset');
    this.setting = h('small', {class: 'setting', hidden: true}, h('span', {class: 'badge set'}, 'set'), ' ', this.fileValue, ' ', this.unset);
    this.element = h('div', {class: 'parameter'},
      h('label', {for: env ? null : id}, name),
      env ? h('span', {class: 'row secret', title: 'Read from this environment variable where the agent runs'}, icon('lock'), h('code', null, `$${env}`)) : this.input,
      this.setting,
      h('small', {class: 'muted', id: `${id}-doc`}, prose(spec?.doc ?? ''), spec && range(spec)));
  }

  get edited() {
    return this.input.value !== this.saved;
  }

  /** What to set it to. It is null for an optional parameter that has been emptied, which leaves it out. */
  get wish() {
    const {spec, input: {value}} = this;
    return value.trim() !== '' || !spec || spec.required || spec.name === '*' ? value : null;
  }

  /** @param {boolean} allowed whether the user may change it */
  allow(allowed) {
    if (this.input instanceof HTMLSelectElement) this.input.disabled = !allowed;
    else this.input.readOnly = !allowed;
    this.unset.hidden = !allowed;
  }

  /** @param {string} value */
  load(value) {
    if (this.edited) this.saved = value;
    else if (value !== this.saved) {
      this.input.value = value;
      this.saved = this.input.value;
    }
  }

  /** @param {Setting | undefined} setting */
  showSetting(setting) {
    this.setting.hidden = !setting;
    setText(this.fileValue, `${setting?.set ? 'Set' : 'Left out'} by an operator. The file ${setting?.file ? `has ${parameterValue(setting.file)}` : 'leaves it out'}.`);
  }

  revert() {
    this.input.value = this.saved;
    this.saved = this.input.value;
  }
}
