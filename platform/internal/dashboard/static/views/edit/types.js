// The JSON of the routes that only the Edit view uses. Only the type checker reads this file.

/** @import {ClassParameter} from '../../types.js' */

/** @typedef {{name: string, doc?: string, type?: string, optional?: boolean}} Port */
/**
 * @typedef {{summary: string, doc: string, parameters: (ClassParameter & {secret?: boolean})[], inputs: Port[], attributes: Port[],
 *   self_starting?: boolean}} Manual
 */
/** @typedef {{name: string, doc: string, required?: boolean, choices?: string[]}} XmlAttribute */
/** @typedef {{classes: Record<string, Manual>, elements: Record<string, XmlAttribute[]>}} Language */
/** @typedef {{agents: {name: string, attributes: {name: string, type?: string}[]}[]}} Outline */
/** @typedef {{file: string, line: number, column: number}} Place */

/** @typedef {{agent: string, attribute: string, at: string, value?: string, stale?: boolean}} TryValue */
/** @typedef {{agent: string, attribute: string, key?: string}} TrySignal */
/** @typedef {{name: string, class: string, stubbed?: boolean, attributes: {name: string, type: string}[]}} TryAgent */
/** @typedef {TrySignal & {type: string, points: {t: number, value: import('../../types.js').Value, stale?: boolean}[]}} TryCurve */
/** @typedef {{elapsed_s: number, start: string, agents: TryAgent[], curves: TryCurve[], stopped?: string, notes?: string[]}} TryResult */

export {};
