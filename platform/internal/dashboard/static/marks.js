// Marks what operators have forced, and what they have set otherwise than the model's file.

import {fill, h} from './dom.js';
import {formatDuration, parameterValue} from './format.js';

/** @import {Force, Setting} from './types.js' */
/** @typedef {{forces?: Force[], settings?: Setting[]}} Overrides */

/** Such as `level of f17 is forced to 4.2`. @param {Force} force */
export function describeForce({attribute, key, value, stale}) {
  const shown = value === undefined ? 'be stale' : `${stale ? 'a stale ' : ''}${value}`;
  return `${attribute}${key === undefined ? '' : ` of ${key}`} is forced to ${shown}`;
}

/** @param {Force} force */
export function describeEnd({remaining_s: seconds}) {
  return seconds ? `for another ${formatDuration(Math.ceil(seconds))}` : 'until it is released';
}

/** Such as `kp is set to 3; the file has 2`. @param {Setting} setting */
export function describeSetting({parameter, set, file}) {
  return `${parameter} is ${set ? `set to ${parameterValue(set)}` : 'left out'}; the file ${file ? `has ${parameterValue(file)}` : 'leaves it out'}`;
}

/**
 * Narrows an agent's overrides to one attribute and, if given, one key. A setting may bear on any of them.
 * @param {Overrides | undefined} overrides @param {string} attribute @param {string} [key] @returns {Overrides}
 */
export function overridesOf(overrides, attribute, key) {
  const forces = overrides?.forces?.filter(force => force.attribute === attribute && (key === undefined || force.key === undefined || force.key === key));
  return {forces, settings: overrides?.settings};
}

/** @param {Overrides | undefined} overrides */
export function badgesOf({forces = [], settings = []} = {}) {
  return [
    ...forces.length > 0 ? [h('span', {class: 'badge forced', title: forces.slice(0, 10).map(describeForce).join('\n')}, 'forced')] : [],
    ...settings.length > 0 ? [h('span', {class: 'badge set', title: settings.slice(0, 10).map(describeSetting).join('\n')}, 'set')] : [],
  ];
}

/** Returns badges that can be kept up to date cheaply. */
export function createMarks() {
  const element = h('span', {class: 'marks'});
  let shown = '';
  return {
    element,
    /** @param {Overrides | undefined} overrides */
    show(overrides) {
      const wanted = [overrides?.forces?.map(describeForce), overrides?.settings?.map(describeSetting)].flat().join('');
      if (wanted !== shown) fill(element, badgesOf(overrides));
      shown = wanted;
    },
  };
}
