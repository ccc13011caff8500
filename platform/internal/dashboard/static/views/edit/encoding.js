// Turns a model's files into text and back, by the rules with which the platform reads them.

/**
 * @typedef {object} TextFile
 * @property {string} text with its own line ends
 * @property {string} encoding
 * @property {boolean} marked whether it begins with a byte order mark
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
  return {text, encoding, marked, readOnly};
}

/**
 * Encodes a file as it was. What a declared encoding cannot hold becomes UTF-8 with a byte
 * order mark, which counts for more than the declaration.
 * @param {TextFile} file
 * @returns {Uint8Array<ArrayBuffer>}
 */
export function encode(file) {
  const {text, encoding, marked} = file, whole = (marked ? '\ufeff' : '') + text;
  if (file.readOnly) return Uint8Array.from(text, c => c.charCodeAt(0));
  if (encoding.startsWith('utf-16')) {
    const view = new DataView(new ArrayBuffer(2 * whole.length));
    for (let i = 0; i < whole.length; i++) view.setUint16(2 * i, whole.charCodeAt(i), encoding === 'utf-16le');
    return new Uint8Array(view.buffer);
  }
  const codes = legacyCodes(file), characters = codes ? [...text] : [];
  if (!codes) return new TextEncoder().encode(whole);
  return characters.every(c => codes.has(c)) ? Uint8Array.from(characters.flatMap(c => codes.get(c) ?? [])) : new TextEncoder().encode(`\ufeff${whole}`);
}

/** Whether a file's encoding has a character. @param {TextFile} file @param {string} character */
export function holds(file, character) {
  return legacyCodes(file)?.has(character) ?? true;
}

/** By encoding. @type {Map<string, Map<string, number[]>>} */
const codeTables = new Map();

/** Returns the one or two bytes of each character, or null for Unicode. A browser can only decode the others. @param {TextFile} file */
function legacyCodes({text, encoding, marked}) {
  const name = marked || encoding.startsWith('utf-16') ? 'utf-8' : declared(text);
  if (name === 'utf-8') return null;
  const codes = codeTables.get(name) ?? new Map();
  if (codeTables.has(name)) return codes;
  codeTables.set(name, codes);
  try {
    const decoder = new TextDecoder(name);
    /** @param {number[]} bytes */
    const learn = bytes => {
      const character = decoder.decode(Uint8Array.from(bytes)), whole = character.length === 1 && character !== '\ufffd';
      if (whole && !codes.has(character)) codes.set(character, bytes);
      return whole;
    };
    const leads = Array.from({length: 256}, (_, byte) => byte).filter(byte => !learn([byte]));
    for (const lead of leads) for (let byte = 0x40; byte < 256; byte++) learn([lead, byte]);
  } catch {
    // The browser does not know the encoding, which then holds nothing.
  }
  return codes;
}

/** @param {Uint8Array} bytes */
export function toBase64(bytes) {
  let raw = '';
  for (let i = 0; i < bytes.length; i += 8192) raw += String.fromCharCode(...bytes.subarray(i, i + 8192));
  return btoa(raw);
}
