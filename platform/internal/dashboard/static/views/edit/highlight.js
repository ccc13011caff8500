// Colours XML, line by line.

import {h} from '../../dom.js';

const TOKEN = /<!--|<\/?[\w:.?-]*|[/?]?>|"[^"]*"|'[^']*'|[\w:.-]+(?==)|\{[\w-]+\}/g;

/**
 * Returns a range of lines as coloured pieces.
 * @param {string[]} lines @param {number} first @param {number} end
 */
export function highlight(lines, first, end) {
  const before = lines.slice(0, first).join('\n');
  let inComment = before.lastIndexOf('<!--') > before.lastIndexOf('-->');
  let inTag = !inComment && before.lastIndexOf('<') > before.lastIndexOf('>');
  return lines.slice(first, end).map(line => {
    /** @type {(string | HTMLElement)[]} */
    const pieces = [];
    let at = 0;
    /** @type {(until: number, kind?: string) => void} */
    const take = (until, kind) => {
      pieces.push(kind ? h('span', {class: `xml-${kind}`}, line.slice(at, until)) : line.slice(at, until));
      at = until;
    };
    // A very long line is left plain.
    while (at < line.length && line.length < 4000) {
      if (inComment) {
        const close = line.indexOf('-->', at);
        inComment = close < 0;
        take(inComment ? line.length : close + 3, 'comment');
        continue;
      }
      TOKEN.lastIndex = at;
      const match = TOKEN.exec(line);
      if (!match) break;
      const [token] = match;
      take(match.index);
      if (token === '<!--') inComment = true;
      else if (token[0] === '<' || (inTag && token.endsWith('>'))) {
        inTag = token[0] === '<';
        take(at + token.length, 'tag');
      } else if (token[0] === '{') take(at + token.length, 'constant');
      else if (inTag) take(at + token.length, /^["']/.test(token) ? 'value' : 'name');
      else take(at + 1);
    }
    take(line.length);
    return pieces;
  });
}
