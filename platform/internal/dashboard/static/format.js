// Values, amounts and times as text.

/** @import {Value} from './types.js' */

/**
 * A value for the eye: whole and short numbers keep their own digits, and others are rounded.
 * @param {Value} value @param {number} [digits] @returns {string}
 */
export function formatValue(value, digits = 6) {
  if (Array.isArray(value)) {
    const more = value.length > 8 ? `, … ${value.length} in all` : '';
    return `[${value.slice(0, 8).map(item => formatValue(item, digits)).join(', ')}${more}]`;
  }
  if (typeof value !== 'number' || Number.isSafeInteger(value) || Number(value.toPrecision(digits - 1)) === value) return String(value);
  return Math.abs(value) < 1e-4 ? value.toExponential(digits - 1) : value.toPrecision(digits);
}

/** A value with all its digits. @param {Value} value */
export function exactValue(value) {
  return Array.isArray(value) ? `[${value.join(', ')}]` : String(value);
}

/** 12,345. @param {number | bigint} count */
export function formatCount(count) {
  return count.toLocaleString('en-US');
}

/** 1 agent, or 2 agents. @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** An amount with an SI prefix, such as 1.5 MB/s. @param {number | bigint} amount @param {string} [unit] */
export function formatAmount(amount, unit = '') {
  const prefixes = ['', 'k', 'M', 'G', 'T', 'P'];
  let rest = Number(amount), step = 0;
  for (; Math.abs(rest) >= 999.5 && step < prefixes.length - 1; step++) rest /= 1000;
  return `${round(rest)} ${prefixes[step]}${unit}`.trim();
}

/** 410 µs, 2.5 s or 3 h 20 min. @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds === 0) return '0 s';
  if (seconds < 0.001) return `${round(seconds * 1e6)} µs`;
  if (seconds < 1) return `${round(seconds * 1e3)} ms`;
  if (seconds < 60) return `${round(seconds)} s`;
  const minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
  if (hours === 0) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** An age in its largest unit, which fits a narrow column. @param {number} seconds */
export function formatAge(seconds) {
  return seconds < 1.5 ? 'now' : formatDuration(Math.round(seconds)).split(' ', 2).join(' ');
}

/** The local time of day, with 0 to 3 decimals. @param {string | number | Date} time @param {number} [decimals] */
export function formatTime(time, decimals = 0) {
  const date = new Date(time);
  const fraction = String(date.getMilliseconds()).padStart(3, '0').slice(0, decimals);
  return date.toTimeString().slice(0, 8) + (fraction && `.${fraction}`);
}

/** 28 Mar, with the year unless it is this one. @param {string | number | Date} time */
export function formatDay(time) {
  const date = new Date(time);
  return date.toLocaleDateString('en-GB', {day: 'numeric', month: 'short', year: date.getFullYear() === new Date().getFullYear() ? undefined : 'numeric'});
}

/** The local time of day, after the date unless that is today. @param {string | number | Date} time @param {number} [decimals] */
export function formatMoment(time, decimals = 0) {
  const today = new Date(time).toDateString() === new Date().toDateString();
  return (today ? '' : `${formatDay(time)} `) + formatTime(time, decimals);
}

/** @param {number} number */
function round(number) {
  return Number(number.toPrecision(3));
}

/** A parameter's value, as far as the node shows it. @param {import('./types.js').ShownValue | undefined} shown */
export function parameterValue(shown) {
  if (!shown) return '(default)';
  if (shown.hidden) return '(hidden)';
  return shown.env ? `$${shown.env}` : shown.value ?? '""';
}
