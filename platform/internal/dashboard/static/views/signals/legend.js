// Turns the picked signals into the entries of diagrams, with the controls of their legends.

import {ApiError} from '../../api.js';
import {COLOURS} from '../../charts/palette.js';
import {fill, h, iconButton} from '../../dom.js';
import {findKeys} from '../../keys.js';
import {createMarks, overridesOf} from '../../marks.js';

/** @import {App} from '../../app.js' */
/** @import {Entry} from '../../charts/lane.js' */
/** @import {Line} from '../../charts/line.js' */
/** @import {Signal} from '../../types.js' */

/** How many keys are offered at a time. */
const OFFERED = 30;
let lists = 0;

/**
 * Returns an entry for each picked attribute that the model has.
 * @param {App} app @param {Line[]} lines @param {AbortSignal} signal ends when the entries are replaced
 * @returns {Entry[]}
 */
export function createEntries(app, lines, signal) {
  return [...Map.groupBy(app.picked, ({agent, attribute}) => `${agent}.${attribute}`)].flatMap(([name, [{agent, attribute}]]) => {
    const described = app.described.get(agent), type = described?.attributes.find(other => other.name === attribute)?.type;
    if (!described || !type || described.foreign) return [];
    const marks = createMarks(), own = lines.filter(line => line.agent === agent && line.attribute === attribute);
    const showMarks = () => {
      const forces = own.flatMap(line => overridesOf(app.agents.get(agent), attribute, line.key).forces ?? []);
      marks.show({forces: [...new Set(forces)], settings: app.agents.get(agent)?.settings});
    };
    app.on('status', showMarks, signal);
    showMarks();
    const traces = own.map(line => ({
      key: line.key, series: line.series, colour: lines.indexOf(line) % COLOURS,
      controls: line.key !== undefined && own.length > 1 && iconButton('close', `Remove ${line.key} from ${name}`, () => app.togglePick(line)),
    }));
    const chooser = described.keyed_by ? keyChooser(app, {agent, attribute}, described.keyed_by, signal) : [];
    return [{name, type, traces, controls: [marks.element, ...chooser, iconButton('close', `Remove ${name}`, () => app.togglePick({agent, attribute}))]}];
  });
}

/** A field that adds a key's line, and offers the keys that contain what has been typed. @param {App} app @param {Signal} picked @param {string} label @param {AbortSignal} signal */
function keyChooser(app, {agent, attribute}, label, signal) {
  const offers = h('datalist', {id: `keys-${lists++}`});
  let asking = new AbortController(), timer = 0;
  const field = h('input', {
    class: 'field', list: offers.id, placeholder: `Add ${label}…`, autocomplete: 'off', 'aria-label': `Add a key to ${agent}.${attribute}`,
    onfocus: offer,
    oninput(event) {
      clearTimeout(timer);
      if (event instanceof InputEvent && event.inputType !== 'insertReplacementText') timer = setTimeout(offer, 200);
      else add(); // it was chosen from the list
    },
    onkeydown: event => event.key === 'Enter' && add(),
  });
  return [field, offers];

  function add() {
    const key = field.value.trim();
    if (key && !app.isPicked({agent, attribute, key})) addKeys(app, {agent, attribute}, [key]);
  }

  async function offer() {
    asking.abort();
    asking = new AbortController();
    const wanted = AbortSignal.any([signal, asking.signal]);
    try {
      fill(offers, (await findKeys(app, agent, field.value.trim(), OFFERED, wanted)).map(value => h('option', {value})));
    } catch (error) {
      if (!wanted.aborted && !(error instanceof ApiError)) throw error; // a key can be typed without the list
    }
  }
}

/** Picks keys of an attribute, in place of its pick without a key. @param {App} app @param {Signal} picked @param {string[]} keys */
export function addKeys(app, {agent, attribute}, keys) {
  const added = keys.map(key => ({agent, attribute, key}));
  const at = app.picked.findIndex(other => other.agent === agent && other.attribute === attribute && other.key === undefined);
  app.pick(at < 0 ? [...app.picked, ...added] : app.picked.toSpliced(at, 1, ...added));
}
