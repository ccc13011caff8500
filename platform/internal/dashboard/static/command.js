// Sends an operator's commands, and shows that they are under way and what came of them.

import {ApiError, messageOf} from './api.js';
import {h, setText} from './dom.js';

/** @import {App} from './app.js' */
/** @import {Props} from './dom.js' */
/** @import {Change} from './types.js' */

/** How long, in milliseconds, a command's success stays on screen. A failure stays until the next command. */
const shownFor = 6000;

/** Shows a button as busy until a job is done, and does nothing while it is. @param {HTMLElement} button @param {() => Promise<unknown>} job */
export async function runCommand(button, job) {
  if (button.ariaBusy === 'true') return;
  button.ariaBusy = 'true';
  try {
    await job();
  } finally {
    button.ariaBusy = null;
  }
}

/**
 * Returns a button that takes a double click as one.
 * @param {Props} props @param {string} label @param {(button: HTMLButtonElement) => unknown} action
 */
export function commandButton(props, label, action) {
  const button = h('button', {type: 'button', class: 'button', ...props}, label);
  button.addEventListener('click', event => event.detail <= 1 && action(button));
  return button;
}

/** A line of text that tells how the latest of some commands has fared. */
export class Outcome {
  element = h('p', {class: 'outcome', role: 'status'});
  #timer = 0;
  #app;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
  }

  /** Returns a button that runs a command. @param {string} label @param {() => Promise<Change>} request @param {string} done @param {Props} [props] */
  button(label, request, done, props = {}) {
    return commandButton(props, label, button => this.run(button, request, done));
  }

  /**
   * Sends nothing to a node that does not answer, since it might act on that much later.
   * @param {HTMLElement} button @param {() => Promise<Change>} request
   * @param {string} done what to say if it succeeds, which may be nothing
   * @returns {Promise<boolean>} whether it has taken effect
   */
  async run(button, request, done) {
    let effective = false;
    await runCommand(button, async () => {
      if (this.#app.connection !== 'live') return this.show('error', 'Not sent, because the node does not answer.');
      this.show('', '');
      this.#timer = setTimeout(() => this.show('', 'Waiting for the node…'), 1000);
      try {
        const {notes = []} = await request();
        effective = true;
        await this.#app.refresh();
        if (notes.length > 0) this.show('warn', notes.map(sentence).join(' '));
        else this.show('done', done);
      } catch (error) {
        const unanswered = error instanceof ApiError && error.status === 0;
        this.show('error', unanswered ? 'The node has not answered. The command may still take effect, so check before you repeat it.' : sentence(messageOf(error)));
      }
    });
    return effective;
  }

  /** @param {'' | 'done' | 'warn' | 'error'} tone @param {string} text */
  show(tone, text) {
    clearTimeout(this.#timer);
    this.element.className = `outcome ${tone}`;
    setText(this.element, text);
    if (tone === 'done') this.#timer = setTimeout(() => this.show('', ''), shownFor);
    if (!this.element.isConnected && (tone === 'warn' || tone === 'error')) this.#app.notify(text, tone);
  }
}

/** @param {string} text */
function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, '.');
}
