// Finds the secrets in a model's text, also while its XML is broken. When in doubt, it takes a value for one.

import {filesOf, isEdited} from './draft.js';
import {quoteRegExp} from './source/program.js';

/** @import {Submission} from '../../types.js' */
/** @import {Version} from './draft.js' */

/** What the node gives out in place of a secret. */
export const MASK = /\(hidden:[\w.#-]+\s*\)/;
/** What a stored draft has in place of one. It is an unknown constant, so the draft cannot be applied until it is typed again. */
export const RETYPE = '{TYPE_THE_SECRET_AGAIN}';

const SECRET_NAME = /passw|passphrase|secret|token|credential|(?:api|access|private)[-_]?key|(?:^|[-_])(?:pass|pwd?)$|[-_]key$/i;
/** A value that is no secret whatever its constant's name, as that of LOW_PASS. */
const QUANTITY = /^\s*(?:(?:\d{0,3}|\d*\.\d+)(?:[mun]?s|m|h)?|true|false)\s*$/;
/** Services name their secret headers as they like. */
const HEADER = /(^[ \t]*(?!accept|content-)[\w-]+[ \t]*:[ \t]*)([^\r\n\]]+)/gim;
/** An element that has a value, which ends at its end tag or, while that is missing, before the next element. */
const VALUED = /(<(?:[\w.-]+:)?(parameter|constant|argument)\b[^<>]*?\bname\s*=\s*["']([^"']*)["'][^<>]*(?<!\/)>)([^]*?)(?=<\/|[\r\n]\s*<(?!!)|$)/g;
/** What comes before a secret in any text, and then the secret. */
const IN_TEXT = [
  /(:\/\/[^/\s:<]*:)((?!\d+(?![^/\s<]*@)|\{[\w.-]+\}(?![^/\s<]*@))(?:[^/\s<]*(?=@)|[^/\s<"']+))/g,
  /((?:passw(?:or)?d|pwd|secret|token|[?&;_-](?:key|sig|signature|auth|code|appid)|apikey)(?:["']\s*:\s*["']?|=(?!=)))([^\s&"'<]+)/gi,
  /((?:authorization|cookie|api-key):[ \t]*)([^\r\n<]+)/gi,
  /(\w:\/\/[^\s<"']*?[/=]|:\/\/)((?=[\w-]*[\dA-Z])(?:[\w-]{30,}|[a-zA-Z\d]{16,}))/g,
  /(\bname\s*=\s*["'][\w-]*(?:password|token|secret)["']\s+value\s*=\s*["'])([^"'\r\n]+)/gi,
];

/**
 * Returns a version with RETYPE in place of the secrets that the user has brought. What the node has given out stays.
 * @param {Version} version @param {Set<string>} tagged the names of the parameters that some class marks as secret
 * @returns {Version}
 */
export function withoutSecrets(version, tagged) {
  const values = Object.values(version.files).flatMap(({text}) => [...text.matchAll(VALUED)]);
  /** The constants and arguments that go into a secret. */
  const feeding = new Set();
  /** @type {(kind: string, name: string, value: string) => boolean} */
  const isSecret = (kind, name, value) => kind === 'parameter'
    ? SECRET_NAME.test(name) || tagged.has(name) : feeding.has(name) || (SECRET_NAME.test(name) && !QUANTITY.test(value));
  for (let known = -1; known < feeding.size;) {
    known = feeding.size;
    for (const [, , kind, name, value] of values) {
      const secrets = isSecret(kind, name, value) ? [value] : [...IN_TEXT, ...name === 'headers' ? [HEADER] : []].flatMap(pattern => [...value.matchAll(pattern)].map(match => match[2]));
      for (const [, constant] of secrets.join(' ').matchAll(/\{([^{}\s]+)\}/g)) feeding.add(constant);
    }
  }
  const files = Object.entries(version.files).map(([path, file]) => {
    if (!isEdited(version, path)) return [path, file];
    const given = version.base ? filesOf(version.base)[path]?.text ?? '' : '';
    /** @type {(whole: string, before: string, secret: string) => string} */
    const strike = (whole, before, secret) => {
      const bare = secret.replace(new RegExp(String.raw`${MASK.source}|\$?\{[^{}\s]+\}|^(?:Bearer|Basic) |\s`, 'g'), '');
      return bare === '' || given.includes(whole) ? whole : before + RETYPE;
    };
    const text = file.text.replace(VALUED, (whole, before, kind, name, value) =>
      isSecret(kind, name, value) ? strike(whole, before, value) : name === 'headers' ? before + value.replace(HEADER, strike) : whole);
    return [path, {...file, text: IN_TEXT.reduce((rest, pattern) => rest.replace(pattern, strike), text)}];
  });
  return {...version, files: Object.fromEntries(files)};
}

/** Whether the node's text is what it would give out for a version. @param {Submission} source @param {Version} version */
export function isMaskedFormOf(source, version) {
  const files = filesOf(source);
  return source.path === version.path && Object.keys({...files, ...version.files}).every(path => {
    const [masked, plain] = [files, version.files].map(each => each[path]?.text ?? '');
    // A mask has as many lines as what it hides.
    const pattern = () => masked.split(new RegExp(`(${MASK.source})`)).map((part, i) => i % 2 ? part.split('\n').map(() => '[^\\n]*').join('\\n') : quoteRegExp(part));
    return masked === plain || (MASK.test(masked) && new RegExp(`^${pattern().join('')}$`).test(plain));
  });
}
