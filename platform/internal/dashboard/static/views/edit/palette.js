// The classes and components beside the diagram, to click or to drag into it.

import {fill, h} from '../../dom.js';
import {drag} from './drag.js';
import {search} from './picker.js';
import {WIDTH} from './places.js';

/** @import {Builder} from './builder.js' */
/** @import {Diagram} from './diagram.js' */
/** @import {Option} from './picker.js' */
/** @import {Part} from './source/edits.js' */

/** @param {Builder} builder @param {Diagram} diagram */
export function createPalette(builder, diagram) {
  const list = h('div', {class: 'palette-list'});
  const field = h('input', {class: 'field', type: 'search', placeholder: 'Search classes', 'aria-label': 'Search classes', oninput: show, onkeydown});
  let shown = '';
  builder.addEventListener('change', show);
  return h('section', {class: 'palette', 'aria-label': 'Classes'}, field, list);

  function show() {
    const options = search(builder.parts(), field.value);
    if (shown === (shown = JSON.stringify(options.map(option => option.value)))) return;
    // The diagram's own Add serves the keyboard, without a stop at each class.
    fill(list, [...Map.groupBy(options, option => option.group)].map(([group, members]) => [h('h3', null, group), ...members.map(option =>
      h('button', {'data-part': option.label, title: option.hint, tabindex: -1, onclick: () => add(option.value), onpointerdown: event => pull(event, option)}, option.label))]));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown({key, ctrlKey, metaKey}) {
    const [first] = search(builder.parts(), field.value);
    if (key === 'Enter' && !ctrlKey && !metaKey && field.value && first) add(first.value);
  }

  /** @param {Part} part @param {import('./places.js').Point} [at] */
  function add(part, at) {
    if (builder.add(part, at)) diagram.focus();
  }

  /** @param {PointerEvent} down @param {Option<Part>} option */
  function pull(down, {label, value}) {
    const ghost = h('div', {class: 'palette-ghost card'}, label);
    drag(down, ({clientX, clientY}) => {
      Object.assign(ghost.style, {left: `${clientX}px`, top: `${clientY}px`});
      document.body.append(ghost);
    }, event => {
      ghost.remove();
      if (!event || !diagram.frame.contains(document.elementFromPoint(event.clientX, event.clientY))) return;
      const {x, y} = diagram.locate(event);
      diagram.viewport.pan(0, 0);
      add(value, {x: x - WIDTH / 2, y: y - 22});
    });
  }
}
