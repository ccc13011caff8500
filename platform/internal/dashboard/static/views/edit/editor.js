// A textarea with line numbers, colours and diagnostics. Its own text is transparent, and the lines on
// screen are drawn behind it, so typing, Tab and screen readers work as in any textarea.

import {fill, h} from '../../dom.js';
import {highlight} from './highlight.js';
import {difference} from './source/splice.js';

/** @import {Diagnostic} from '../../types.js' */

/** A line's height in CSS pixels, as in edit.css. */
const LINE = 20;

/** @param {(text: string) => void} onChange @param {AbortSignal} signal */
export function createEditor(onChange, signal) {
  let lines = [''], selected = [0, 0];
  /** @type {Diagnostic[]} */
  let diagnostics = [];
  const backdrop = h('div', {class: 'code-lines', 'aria-hidden': true});
  const input = h('textarea', {
    wrap: 'off', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off', onscroll: render, onkeydown: keepIndent,
    oninput: () => {
      lines = input.value.split('\n');
      render();
      onChange(input.value);
    },
  });

  function render() {
    const first = Math.max(0, Math.floor(input.scrollTop / LINE) - 1);
    const end = first + Math.ceil(input.clientHeight / LINE) + 2;
    backdrop.style.top = `${first * LINE - input.scrollTop}px`;
    backdrop.style.setProperty('--scroll', `${-input.scrollLeft}px`);
    fill(backdrop, highlight(lines, first, end).map((pieces, i) => {
      const number = first + i + 1;
      const messages = diagnostics.filter(({line}) => line === number).map(({message}) => message).join('; ');
      return h('div', {class: `code-line ${messages ? 'wrong' : number >= selected[0] && number <= selected[1] ? 'selected' : ''}`, 'data-line': number},
        h('span', {class: 'code-text'}, pieces, messages && h('span', {class: 'code-message'}, messages)));
    }));
  }

  /** @param {number} line */
  function reveal(line) {
    const top = line * LINE - input.scrollTop;
    if (top < LINE || top > input.clientHeight - 2 * LINE) input.scrollTop = line * LINE - input.clientHeight / 3;
  }

  /** @param {KeyboardEvent} event */
  function keepIndent(event) {
    if (event.key !== 'Enter' || event.ctrlKey || event.metaKey || event.isComposing) return;
    const before = input.value.slice(0, input.selectionStart);
    const indent = /^[ \t]*/.exec(before.slice(before.lastIndexOf('\n') + 1))?.[0];
    if (indent && document.execCommand('insertText', false, `\n${indent}`)) event.preventDefault();
  }

  const observer = new ResizeObserver(render);
  observer.observe(input);
  signal.addEventListener('abort', () => observer.disconnect());
  return {
    element: h('div', {class: 'code', id: 'code', role: 'tabpanel'}, backdrop, input),
    /** In the file that is open, the caret goes to what has changed. @param {string} name @param {string} raw @param {boolean} readOnly */
    open(name, raw, readOnly) {
      const text = raw.replace(/\r\n?/g, '\n'), another = input.ariaLabel !== name;
      if (!another && text === input.value) return;
      const change = difference(another ? text : input.value, text), caret = another ? 0 : change.from + change.text.length;
      Object.assign(input, {value: text, readOnly, ariaLabel: name});
      input.setSelectionRange(caret, caret);
      lines = text.split('\n');
      if (another) input.scrollTo(0, 0);
      else reveal(text.slice(0, caret).split('\n').length);
      render();
    },
    /** Marks the lines of what the diagram has selected, or with 0 none. @param {number} first @param {number} last */
    select(first, last) {
      if (first > 0 && first !== selected[0] && document.activeElement !== input) reveal(first);
      selected = [first, last];
      render();
    },
    /** @param {Diagnostic[]} list those of the open file */
    mark(list) {
      diagnostics = list;
      input.ariaInvalid = String(list.length > 0);
      render();
    },
    /** Puts the caret at a place, counted from 1. @param {number} line @param {number} column */
    goTo(line, column) {
      const at = lines.slice(0, Math.max(0, line - 1)).reduce((sum, text) => sum + text.length + 1, Math.max(0, column - 1));
      input.setSelectionRange(at, at);
      input.focus();
      input.scrollTop = line * LINE - input.clientHeight / 2;
    },
  };
}
