// The rows of a card: a value, a setpoint, a button or an alarm.

import {agentPath, send} from '../../api.js';
import {isNumeric} from '../../charts/series.js';
import {Outcome} from '../../command.js';
import {h, setText} from '../../dom.js';
import {exactValue, formatMoment, formatValue, parameterValue} from '../../format.js';
import {createMarks, overridesOf} from '../../marks.js';
import {session} from '../../session.js';
import {condition} from '../../state.js';
import {trendLink} from '../signals/route.js';

/** @import {App} from '../../app.js' */
/** @import {Reading} from '../../types.js' */
/** @import {Item} from './layout.js' */
/** @typedef {{item: Item, element: HTMLElement, spark: HTMLCanvasElement | null, show: (reading: Reading | undefined) => void}} Row */

/** @param {Item} item @param {string} name */
function parameterOf({agent}, name) {
  return agent.parameters.find(parameter => parameter.name === name)?.value ?? '';
}

/** @param {App} app */
function mayOperate(app) {
  return session.allows('operate', app.model) && app.description?.clock === 'real';
}

/** The badges that say why a value cannot be taken at its face. @param {App} app @param {Item} item */
function createCaveats(app, {agent, attribute}) {
  const marks = createMarks(), trouble = h('span', {hidden: true});
  return {
    element: h('span', {class: 'marks'}, trouble, marks.element),
    /** @param {Reading | undefined} reading */
    show(reading) {
      const status = app.agents.get(agent.name), {label, tone} = status ? condition(status) : {label: '', tone: 'ok'};
      const [text, kind] = tone !== 'ok' && tone !== 'idle' ? [label, tone] : reading?.quality === 'stale' ? ['stale', 'warn'] : ['', ''];
      setText(trouble, text);
      Object.assign(trouble, {hidden: !text, className: `badge ${kind}`, title: status?.outage ?? ''});
      marks.show(overridesOf(status, attribute));
    },
  };
}

/** A name, a small trend and a value, which together lead to the full trend. @param {App} app @param {Item} item @returns {Row} */
export function readingRow(app, item) {
  const spark = isNumeric(item.type) ? h('canvas', {class: 'spark', 'aria-hidden': true}) : null;
  const value = h('span', null, '–'), caveats = createCaveats(app, item), unit = item.agent.class === 'setpoint' ? parameterOf(item, 'unit') : '';
  const element = h('li', {class: 'plant-row', 'data-signal': `${item.agent.name}.${item.attribute}`},
    h('a', {class: 'reading', href: trendLink(app, [{agent: item.agent.name, attribute: item.attribute}])},
      h('span', {class: 'reading-name'}, h('span', null, item.label), caveats.element), spark,
      h('span', {class: 'reading-value'}, value, unit && h('small', {class: 'muted'}, ` ${unit}`))));
  return {item, element, spark, show(reading) {
    // What an operator has typed is shown with just its own digits.
    setText(value, !reading ? '–' : item.agent.class === 'setpoint' ? exactValue(reading.value) : formatValue(reading.value, 4));
    value.title = reading ? `${exactValue(reading.value)} at ${formatMoment(reading.time)}` : 'No value';
    value.className = reading?.quality === 'stale' ? 'stale' : '';
    caveats.show(reading);
  }};
}

/** The new value has a field of its own, which the live one never touches. @param {App} app @param {Item} item @returns {Row} */
export function setpointRow(app, item) {
  const row = readingRow(app, item), path = `${agentPath(app.model, item.agent.name)}/parameters`, outcome = new Outcome(app);
  const choices = choicesOf(item), isNumber = item.type === 'float' || item.type === 'int', [min, max] = [parameterOf(item, 'min'), parameterOf(item, 'max')];
  const props = {class: 'field', 'aria-label': `New value of ${item.agent.name}`, required: true};
  const field = choices.length > 0 ? h('select', props, h('option', {value: ''}, 'Choose…'), choices.map(choice => h('option', {value: choice}, choice))) : h('input', {
    ...props, autocomplete: 'off', inputmode: isNumber && min !== '' && Number(min) >= 0 ? 'decimal' : null, // a phone's keypad for that has no minus
    placeholder: min && max ? `${min} to ${max}` : min ? `At least ${min}` : max ? `At most ${max}` : 'New value',
  });
  const set = h('button', {class: 'button'}, 'Set'), fileValue = h('span');
  const unset = outcome.button('Unset', () => send('DELETE', `${path}?name=value`), 'Unset.', {class: 'link', title: 'Go back to the value in the model’s file'});
  const setting = h('p', {class: 'muted setpoint-file', hidden: true}, fileValue, mayOperate(app) && [' ', unset]);

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    // A decimal comma is taken, unless it could as well part the thousands.
    const typed = field.value, value = isNumber ? typed.trim().replace(/^([+-]?\d+),(\d{1,2}|\d{4,})$/, '$1.$2') : typed;
    if (!await outcome.run(set, () => send('PATCH', path, {value}).catch(unprefixed), `Set to ${value}.`)) return;
    if (field.value === typed) field.value = '';
    const status = app.agents.get(item.agent.name);
    if (status?.forces) outcome.show('warn', `Set to ${value}, but it is forced, so that has no effect yet.`);
    else if (status?.state === 'holding') outcome.show('warn', `Set to ${value}, but it is held, so that has no effect yet.`);
  }

  // What comes and goes lies beside the field, so that it moves no button from under a finger.
  row.element.append(h('form', {class: 'setpoint', onsubmit}, outcome.element, setting, mayOperate(app) && [field, set]));
  return {...row, show(reading) {
    row.show(reading);
    const own = app.agents.get(item.agent.name)?.settings?.find(({parameter}) => parameter === 'value');
    setting.hidden = !own;
    setText(fileValue, own ? `File: ${parameterValue(own.file)}` : '');
  }};
}

/** Throws a refusal again without the names of its agent and parameter, since it is shown under their field. @param {Error} error @returns {never} */
function unprefixed(error) {
  throw Object.assign(error, {message: error.message.replace(/^agent "[^"]*": parameter "value": /, '')});
}

/** @param {Item} item */
function choicesOf(item) {
  const text = parameterOf(item, 'choices').trim();
  if (!text) return item.type === 'bool' ? ['true', 'false'] : [];
  return text.split(text.includes(',') ? ',' : /\s+/).map(choice => choice.trim().replace(/\s+/g, ' '));
}

/** @param {App} app @param {Item} item @returns {Row} */
export function buttonRow(app, item) {
  const outcome = new Outcome(app), caveats = createCaveats(app, item), pulse = h('span', {class: 'badge info', hidden: true}, 'on');
  const press = outcome.button('Press', () => send('POST', `${agentPath(app.model, item.agent.name)}/press`), 'Pressed.', {'aria-label': `Press ${item.agent.name}`});
  const element = h('li', {class: 'plant-row', 'data-signal': `${item.agent.name}.${item.attribute}`},
    h('div', {class: 'reading'}, h('span', {class: 'reading-name'}, h('span', null, item.label), caveats.element), outcome.element, pulse, mayOperate(app) && press));
  return {item, element, spark: null, show(reading) {
    pulse.hidden = reading?.value !== true;
    caveats.show(reading);
  }};
}

/** @param {App} app @param {Item} item @returns {Row} */
export function alarmRow(app, item) {
  const state = h('span', {class: 'muted'}, '–'), caveats = createCaveats(app, item), priority = parameterOf(item, 'priority') || '3';
  const element = h('li', {class: 'plant-row', 'data-signal': `${item.agent.name}.${item.attribute}`},
    h('a', {class: 'reading', href: trendLink(app, [{agent: item.agent.name, attribute: item.attribute}]), title: item.agent.name},
      h('span', {class: 'reading-name'}, h('span', null, parameterOf(item, 'text') || item.label), caveats.element), state));
  return {item, element, spark: null, show(reading) {
    setText(state, reading ? String(reading.value) : '–');
    state.className = !reading || reading.value === 'normal' ? 'muted' : `badge alarm-state priority-${priority} ${reading.value}`;
    caveats.show(reading);
  }};
}
