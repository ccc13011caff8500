// A dialog that keeps the focus until it is closed.

import {h, iconButton} from './dom.js';

/** @import {Child} from './dom.js' */

/** Shows a dialog, which Esc or a click beside it closes. @param {string} title @param {string} kind a class @param {...Child} children */
export function openDialog(title, kind, ...children) {
  /** @type {HTMLDialogElement} */
  const dialog = h('dialog', {
    class: `dialog card ${kind}`, 'aria-label': title, onclose: () => dialog.remove(),
    onpointerdown: event => event.target === dialog && dialog.close(),
    onkeydown: event => event.stopPropagation(),
  });
  dialog.append(h('div', null, h('header', null, h('h2', null, title), iconButton('close', 'Close', () => dialog.close())), ...children));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
