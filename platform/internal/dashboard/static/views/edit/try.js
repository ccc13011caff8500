// Runs the draft on the node in virtual time, whenever it is sound, and plots what it does.

import {ApiError, send} from '../../api.js';
import {createPlot} from '../../charts/fixed.js';
import {fill, h, iconButton, setText} from '../../dom.js';
import {formatDuration} from '../../format.js';
import {remember} from '../../storage.js';
import {field, group} from './fields.js';
import {pick} from './picker.js';

/** @import {Draft} from './draft.js' */
/** @import {Review} from './review.js' */
/** @import {TryAgent, TryResult, TrySignal, TryValue} from './types.js' */
/** @typedef {{length: string, start: string, signals: TrySignal[], given: Record<string, Record<string, string>>}} Setup given is by agent and attribute */

const MOST_SIGNALS = 32, MOST_FIELDS = 100;

/** @param {Draft} draft @param {Review} review @param {AbortSignal} signal */
export function createTry(draft, review, signal) {
  const key = `tsdl.try.${draft.name}`;
  /** @type {Setup} */
  const setup = {length: '', start: '', signals: [], given: {}, ...JSON.parse(sessionStorage.getItem(key) ?? '{}')};
  /** @type {TryResult | null} */
  let result = null;
  /** @type {AbortController | null} */
  let running = null;
  /** What was last tried, so that the same is not tried again unasked. @type {object | null} */
  let tried = null;
  let shown = false, drawnInputs = '';

  const plot = createPlot(signal);
  const state = h('span', {class: 'try-state muted spacer', role: 'status'});
  const button = h('button', {class: 'button try-run', onclick: () => running ? cancel('Cancelled.') : run()}, 'Run');
  const adding = h('button', {class: 'button add-signal', hidden: true, onclick: addSignal}, 'Add a signal…');
  const [notes, inputs, plotted] = ['try-notes', 'form-fields', 'form-fields'].map(name => h('div', {class: name}));
  const element = h('section', {class: 'edit-try', 'aria-label': 'Try'},
    h('div', {class: 'try-setup form-fields'},
      h('div', {class: 'try-time'},
        field({key: 'try for', label: 'Run for', value: setup.length, placeholder: '1m', commit: length => change({length})}),
        field({key: 'try start', label: 'From', value: setup.start, placeholder: '2026-01-05T06:00', commit: start => change({start})})),
      inputs, plotted),
    h('div', {class: 'try-result'}, h('div', {class: 'row'}, button, state, adding), notes, plot.element));
  review.addEventListener('change', follow);
  signal.addEventListener('abort', () => running?.abort());
  return {
    element,
    /** @param {boolean} visible */
    show(visible) {
      shown = visible;
      if (!shown && running) [tried] = [null, cancel('')];
      follow();
    },
  };

  function follow() {
    if (!shown || tried === draft.version.files) return;
    element.classList.add('outdated');
    if (review.state === 'checking') cancel('Checking…');
    else if (review.diagnostics.length > 0) cancel('It will run once its mistakes are mended.');
    else run();
  }

  /** @param {Partial<Setup>} changes */
  function change(changes) {
    remember(sessionStorage, key, JSON.stringify(Object.assign(setup, changes)));
    run();
  }

  /** @param {string} why */
  function cancel(why) {
    running?.abort();
    running = null;
    setText(button, 'Run');
    setText(state, why);
  }

  async function run() {
    cancel('Running…');
    const own = running = new AbortController();
    tried = draft.version.files;
    setText(button, 'Cancel');
    element.classList.add('outdated');
    try {
      const give = Object.entries(setup.given).flatMap(([agent, texts]) => valuesOf(agent, texts));
      /** @type {TryResult} */
      const answer = await send('POST', '/v1/tries', {model: {...draft.submission(), start: setup.start}, for: setup.length, give, signals: setup.signals}, own.signal);
      if (!own.signal.aborted) showResult(answer);
    } catch (error) {
      if (own.signal.aborted) return;
      if (!(error instanceof ApiError)) throw error;
      cancel('It could not be tried.');
      fill(notes, h('p', {class: 'callout error'}, error.message));
    }
  }

  /** @param {TryResult} answer */
  function showResult(answer) {
    result = answer;
    cancel(`${formatDuration(answer.elapsed_s)} of virtual time`);
    element.classList.remove('outdated');
    const unfed = answer.agents.filter(({name, stubbed}) => stubbed && !Object.values(setup.given[name] ?? {}).some(Boolean)).map(({name}) => name);
    fill(notes, answer.stopped && h('p', {class: 'callout error'}, `It ended early: ${answer.stopped}`),
      unfed.length > 0 && h('p', {class: 'callout info'}, `These need the outside world, and write only the values that you give them: ${unfed.slice(0, 8).join(', ')}${unfed.length > 8 ? ', …' : '.'}`),
      answer.notes?.slice(0, 5).map(note => h('p', {class: 'callout warn'}, note)));
    plot.show(answer.curves.map(({agent, attribute, key, type, points}) =>
      ({name: `${agent}.${attribute}`, key, type, points: points.map(({t, value, stale}) => [t, value, Boolean(stale)])})), answer.elapsed_s);
    showInputs(answer.agents);
    fill(plotted, group('Signals', h('div', {class: 'edit-chips'}, signals().map(chip))));
    adding.hidden = signals().length >= MOST_SIGNALS;
  }

  /** @param {TrySignal} signal @param {number} i */
  function chip({agent, attribute, key}, i) {
    const name = [`${agent}.${attribute}`, key].filter(Boolean).join(' ');
    return h('span', {class: 'edit-chip'}, name, iconButton('close', `Remove ${name}`, () => change({signals: signals().toSpliced(i, 1)})));
  }

  /** @returns {TrySignal[]} */
  function signals() {
    return setup.signals.length > 0 ? setup.signals : result?.curves.map(({agent, attribute}) => ({agent, attribute})) ?? [];
  }

  async function addSignal() {
    const options = result?.agents.flatMap(({name: agent, attributes}) => attributes.map(({name: attribute, type}) => ({label: `${agent}.${attribute}`, hint: type, value: {agent, attribute}}))) ?? [];
    /** @param {string} text */
    const withKey = text => {
      const [, label, key] = /^(\S+)\s+(.+)$/.exec(text) ?? [], option = options.find(other => other.label === label);
      return option ? {label: text, hint: `For the key ${key}.`, value: {...option.value, key}} : null;
    };
    const chosen = await pick('Plot a signal', options, withKey);
    if (chosen) change({signals: [chosen, ...signals()]});
  }

  /** @param {TryAgent[]} agents */
  function showInputs(agents) {
    const givable = [...agents.filter(agent => agent.stubbed), ...agents.filter(agent => !agent.stubbed && ['setpoint', 'button'].includes(agent.class))];
    setup.given = Object.fromEntries(givable.map(({name, attributes}) => [name, Object.fromEntries(attributes.map(each => [each.name, setup.given[name]?.[each.name] ?? '']))]));
    if (drawnInputs === (drawnInputs = JSON.stringify(givable))) return;
    fill(inputs, givable.length > 0 && group('Give values', h('small', {class: 'muted'}, 'Such as ', h('code', null, '1; 2.5 at 10s; stale at 1m')),
      givable.flatMap(({name: agent, class: kind, attributes}) => attributes.map(({name, type}) => field({
        key: `give ${agent}.${name}`, label: `${agent}.${name}`, value: setup.given[agent][name], placeholder: kind === 'button' ? 'press at 10s' : type,
        commit: text => change({given: {...setup.given, [agent]: {...setup.given[agent], [name]: text}}}),
      }))).slice(0, MOST_FIELDS)));
  }
}

/**
 * Reads what the user has given an agent's attributes. Each sample has all that were given no time, as each message has its device's key.
 * @param {string} agent @param {Record<string, string>} texts @returns {TryValue[]}
 */
function valuesOf(agent, texts) {
  const lists = Object.entries(texts).map(([attribute, text]) => text.split(';').map(item => item.trim()).filter(Boolean).map(item => {
    const [, value, at = '0'] = /^(.*?)(?:\s+at\s+(\S+))?$/s.exec(item) ?? [];
    return {agent, attribute, at, ...value === 'stale' ? {stale: true} : {value}};
  }));
  const times = [...new Set(lists.flat().map(({at}) => at))];
  return lists.flatMap(list => list.length === 1 && list[0].at === '0' ? times.map(at => ({...list[0], at})) : list);
}
