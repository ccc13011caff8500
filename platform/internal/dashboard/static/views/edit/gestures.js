// What the mouse, a finger and the keys do in the diagram.

import {drag} from './drag.js';

/** @import {Builder} from './builder.js' */
/** @import {Diagram} from './diagram.js' */

/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

/** What an element is part of. @param {EventTarget | null} target */
function partAt(target) {
  /** @param {string} name */
  const data = name => (target instanceof Element ? target.closest(`[data-${name}]`)?.getAttribute(`data-${name}`) : null) ?? null;
  return {id: data('block'), outlet: data('outlet'), inlet: Number(data('inlet') ?? -1), wireTo: data('to'), opens: data('open') !== null};
}

/** @param {Diagram} diagram @param {Builder} builder */
export function handleGestures(diagram, builder) {
  const {frame, sheet, viewport} = diagram;
  /** The outlet that was clicked, and waits for a click on an inlet. @type {{id: string, outlet: string} | null} */
  let armed = null;
  /** Where the pointer went down, to tell a click on the background from the end of a pan. */
  let pressed = {x: 0, y: 0};
  /** What the first click of a double one was on. It may have moved the sheet. */
  let clicked = partAt(null);

  frame.addEventListener('pointerdown', event => { pressed = {x: event.clientX, y: event.clientY}; }, {capture: true});
  sheet.addEventListener('pointerdown', onpointerdown);
  frame.addEventListener('pointermove', event => armed && diagram.stretch(diagram.outletAt(armed.id, armed.outlet), diagram.locate(event)));
  frame.addEventListener('click', onclick);
  frame.addEventListener('dblclick', ondblclick);
  frame.addEventListener('keydown', onkeydown);

  /** @param {{id: string, outlet: string} | null} outlet */
  function arm(outlet) {
    armed = outlet;
    frame.classList.toggle('connecting', armed !== null);
    sheet.querySelector('.armed')?.classList.remove('armed');
    if (armed) diagram.blocks.get(armed.id)?.element.querySelector(`[data-outlet="${CSS.escape(armed.outlet)}"]`)?.classList.add('armed');
    diagram.stretch();
  }

  /** @param {PointerEvent} down */
  function onpointerdown(down) {
    const {id, outlet, inlet} = partAt(down.target), rect = diagram.blocks.get(id ?? '')?.rect;
    if (id === null || !rect || down.button !== 0 || !down.isPrimary || builder.obstacle) return;
    down.stopPropagation(); // or the sheet would pan
    viewport.pan(0, 0); // and so it stays where it is from now on
    if (outlet !== null || inlet >= 0) return dragWire(down, id, outlet, inlet);
    const start = diagram.locate(down);
    /** @param {PointerEvent} event */
    const spot = event => {
      const {x, y} = diagram.locate(event);
      return {x: rect.x + x - start.x, y: rect.y + y - start.y};
    };
    builder.places.pin();
    drag(down, event => diagram.shift(id, spot(event)), event => {
      if (event) builder.places.move(builder.sheet?.scope.name ?? '', id, spot(event));
      diagram.draw();
    });
  }

  /** A wire can be drawn from either end. @param {PointerEvent} down @param {string} id @param {string | null} outlet @param {number} inlet */
  function dragWire(down, id, outlet, inlet) {
    drag(down, event => {
      frame.classList.toggle('connecting', outlet !== null);
      if (outlet === null) diagram.stretch(diagram.locate(event), diagram.inletAt(id, inlet));
      else diagram.stretch(diagram.outletAt(id, outlet), diagram.locate(event));
    }, event => {
      arm(null);
      const under = event && document.elementFromPoint(event.clientX, event.clientY), target = partAt(under);
      if (!event || !frame.contains(under)) return;
      if (target.id === null) return void (outlet !== null && builder.addChosen(diagram.locate(event), {id, outlet}));
      if (target.id === id && (outlet === null ? target.outlet === null : target.inlet < 0)) return;
      if (outlet === null) builder.connect(target.id, target.outlet ?? '', id, inlet);
      else builder.connect(id, outlet, target.id, target.inlet);
    });
  }

  /** @param {MouseEvent} event */
  function onclick(event) {
    if (event.detail === 2 && clicked.id !== null) return;
    const {id, outlet, inlet, wireTo, opens} = clicked = partAt(event.target), block = builder.sheet?.blocks.get(id ?? ''), from = armed;
    if (!block && Math.hypot(event.clientX - pressed.x, event.clientY - pressed.y) > 5) return;
    arm(block && outlet !== null && (from?.id !== id || from.outlet !== outlet) ? {id: block.id, outlet} : null);
    if (!block) builder.select(wireTo, inlet);
    else if (opens) builder.enter(block);
    else if (outlet !== null) return;
    else if (from) builder.connect(from.id, from.outlet, block.id, inlet);
    else if (inlet >= 0 && !block.inlets[inlet].input) builder.connectChosen(block.id, inlet);
    else builder.select(block.id, inlet);
  }

  /** @param {MouseEvent} event */
  function ondblclick(event) {
    const {id, outlet, inlet, opens} = clicked, block = builder.sheet?.blocks.get(id ?? '');
    if (outlet !== null || inlet >= 0 || opens) return;
    if (!block) builder.addChosen(diagram.locate(event));
    else if (block.kind === 'use') builder.enter(block);
    else builder.inspect(block.id);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const {key} = event, arrow = ARROWS[key], block = builder.selected, command = event.ctrlKey || event.metaKey;
    const onButton = event.target instanceof HTMLButtonElement;
    if (command && key === 'd') builder.duplicate();
    else if (command || event.altKey) return;
    else if (arrow && event.shiftKey) nudge(...arrow);
    else if (arrow) step(...arrow);
    else if (key === 'Delete' || key === 'Backspace') builder.remove();
    else if (key === 'a' || key === 'Insert') builder.addChosen(undefined, armed ?? undefined).then(() => arm(null));
    else if (key === 'Enter' && !onButton && block && armed) builder.connect(armed.id, armed.outlet, block.id, -1).then(() => arm(null));
    else if ((key === 'F2' || (key === 'Enter' && !onButton)) && block) builder.inspect(block.id);
    else if (key === 'Escape' && armed) arm(null);
    else if (key === 'Escape' && block) builder.select(null);
    else if (key === 'Escape') builder.open(builder.trail.slice(0, -1));
    else if (key === '+' || key === '=') viewport.zoom(1.4);
    else if (key === '-') viewport.zoom(1 / 1.4);
    else if (key === '0') viewport.fit();
    else return;
    event.preventDefault();
  }

  /** Moves the selected block, or else the sheet. @param {number} right @param {number} down */
  function nudge(right, down) {
    const id = builder.selection?.id ?? '', rect = diagram.blocks.get(id)?.rect;
    if (!rect) return viewport.pan(-80 * right, -80 * down);
    builder.places.pin();
    builder.places.move(builder.sheet?.scope.name ?? '', id, {x: rect.x + 24 * right, y: rect.y + 24 * down});
    diagram.draw();
  }

  /** Selects the nearest block in a direction. @param {number} right @param {number} down */
  function step(right, down) {
    const from = diagram.blocks.get(builder.selection?.id ?? '')?.rect;
    let best = from ? undefined : [...diagram.blocks.keys()][0], least = Infinity;
    for (const [id, {rect}] of from ? diagram.blocks : []) {
      const x = rect.x - (from?.x ?? 0), y = rect.y - (from?.y ?? 0);
      const ahead = x * right + y * down, distance = ahead + 2 * Math.abs(x * down + y * right);
      if (ahead > 0 && distance < least) [best, least] = [id, distance];
    }
    if (best === undefined) return;
    builder.select(best);
    diagram.focus();
  }
}
