// The picks and the span as the address has them, so that a reload or a shared link shows the same.

/** @import {App} from '../../app.js' */
/** @import {Signal} from '../../types.js' */
/** @typedef {{length: number, until: number | null, overlay: boolean}} Look */

/** @type {Record<string, number>} */
const UNITS = {d: 86400e3, h: 3600e3, m: 60e3, s: 1e3, ms: 1};

/** AGENT/ATTRIBUTE, or AGENT/ATTRIBUTE/KEY. @param {Signal} signal */
function writeSignal({agent, attribute, key}) {
  return `${agent}/${attribute.replaceAll('%', '%25').replaceAll('/', '%2F')}${key === undefined ? '' : `/${key}`}`;
}

/** @param {string} text @returns {Signal} */
function readSignal(text) {
  const [agent, attribute = '', ...key] = text.split('/');
  return {agent, attribute: attribute.replaceAll('%2F', '/').replaceAll('%25', '%'), key: key.length > 0 ? key.join('/') : undefined};
}

/** @param {number} length in milliseconds */
function writeLength(length) {
  const whole = Math.round(length), unit = Object.keys(UNITS).find(name => whole % UNITS[name] === 0) ?? 'ms';
  return `${whole / UNITS[unit]}${unit}`;
}

/** The address of some signals' trends, over a span that suits them. @param {App} app @param {Signal[]} signals */
export function trendLink(app, signals) {
  const recorded = signals.every(({agent}) => app.described.get(agent)?.recorded);
  return app.link('signals', ...signals.map(signal => ['signal', writeSignal(signal)]), ['span', recorded ? '1h' : '1m']);
}

/** Returns what the address says, which may be only a part. @param {App} app @returns {{signals: Signal[] | null, look: Partial<Look>}} */
export function readRoute({params}) {
  const [, amount, unit] = /^([\d.]+)(d|h|m|s|ms)$/.exec(params.get('span') ?? '') ?? [];
  const texts = [...new Set(params.getAll('signal'))], length = Number(amount) * UNITS[unit], until = Date.parse(params.get('until') ?? '');
  if (texts.length === 0 && !length) return {signals: null, look: {}};
  return {signals: texts.map(readSignal), look: {...length > 0 && {length}, until: Number.isNaN(until) ? null : until, overlay: params.has('overlay')}};
}

/** @param {App} app @param {Look} look */
export function writeRoute(app, {length, until, overlay}) {
  app.setParams({
    signal: app.picked.map(writeSignal), span: writeLength(length),
    until: until === null ? '' : new Date(until).toISOString(), overlay: overlay ? 'true' : '',
  });
}
