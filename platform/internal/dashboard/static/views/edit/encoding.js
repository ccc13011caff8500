// Turns a model's files into text and back, by the rules with which the platform reads them.

/**
 * @typedef {object} TextFile
 * @property {string} text with every line ended by \n, as a textarea has it
 * @property {string} encoding
 * @property {boolean} marked whether it begins with a byte order mark
 * @property {string} newline
 * @property {boolean} readOnly whether the browser cannot decode it faithfully
 */

/**
 * Returns the encoding that a text declares. Only the bytes tell the kinds of Unicode apart.
 * @param {string} text
 */
function declared(text) {
  const name = /^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)["']/.exec(text.slice(0, 1024))?.[1].toLowerCase();
  return !name || name.startsWith('utf') ? 'utf-8' : name;
}

/**
 * @param {string} base64
 * @returns {TextFile}
 */
export function decode(base64) {
  const raw = atob(base64);
  const bytes = Uint8Array.from(raw, c => c.charCodeAt(0));
  const marked = /^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/.test(raw);
  let encoding = marked ? 'utf-8' : declared(raw);
  if (/^(\xff\xfe|[^\0]\0)/.test(raw)) encoding = 'utf-16le';
  else if (/^(\xfe\xff|\0[^\0])/.test(raw)) encoding = 'utf-16be';
  let [text, readOnly] = [raw, true];
  try {
    [text, readOnly] = [new TextDecoder(encoding, {fatal: true}).decode(bytes), false];
  } catch {
    // It is shown byte for byte, and sent back as it came.
  }
  return {text: text.replace(/\r\n?/g, '\n'), encoding, marked, newline: text.includes('\r\n') ? '\r\n' : '\n', readOnly};
}

/**
 * Encodes new text as its file was. What a declared encoding cannot hold becomes UTF-8 with a byte
 * order mark, which counts for more than the declaration.
 * @param {string} text
 * @param {TextFile} file
 * @returns {Uint8Array<ArrayBuffer>}
 */
export function encode(text, {encoding, marked, newline}) {
  const whole = (marked ? '\ufeff' : '') + text.replaceAll('\n', newline);
  if (encoding.startsWith('utf-16')) {
    const view = new DataView(new ArrayBuffer(2 * whole.length));
    for (let i = 0; i < whole.length; i++) view.setUint16(2 * i, whole.charCodeAt(i), encoding === 'utf-16le');
    return new Uint8Array(view.buffer);
  }
  if (marked || declared(text) === 'utf-8') return new TextEncoder().encode(whole);
  return singleBytes(whole, declared(text)) ?? new TextEncoder().encode(`\ufeff${whole}`);
}

/**
 * Returns null unless the encoding has one byte for each of the text's characters.
 * @param {string} text
 * @param {string} encoding
 */
function singleBytes(text, encoding) {
  try {
    const decoder = new TextDecoder(encoding);
    const codes = new Map(Array.from({length: 256}, (_, code) => [decoder.decode(Uint8Array.of(code)), code]));
    const bytes = Uint8Array.from(text, c => codes.get(c) ?? 0);
    return new TextDecoder(encoding, {fatal: true}).decode(bytes) === text ? bytes : null;
  } catch {
    return null;
  }
}

/** @param {Uint8Array} bytes */
export function toBase64(bytes) {
  let raw = '';
  for (let i = 0; i < bytes.length; i += 8192) raw += String.fromCharCode(...bytes.subarray(i, i + 8192));
  return btoa(raw);
}
