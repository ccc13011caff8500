// What the mouse, a finger and the keys do to the diagrams.

import {LEFT, RIGHT} from './plot.js';

/**
 * Places and distances are shares of the span on screen: 0 is its left edge, and 1 its right.
 * @typedef {object} Controls
 * @property {(factor: number, around: number) => void} zoom
 * @property {(by: number) => void} pan
 * @property {(at: number | null) => void} point
 * @property {(direction: number) => void} step moves the cursor to the next or the previous sample
 * @property {() => void} togglePause
 */

/** @param {HTMLElement} area which holds the canvases @param {Controls} controls */
export function attachGestures(area, controls) {
  /** Where the drag was last, in CSS pixels. @type {number | null} */
  let grip = null;
  const width = () => area.clientWidth - LEFT - RIGHT;
  const share = (/** @type {MouseEvent} */ event) => (event.clientX - area.getBoundingClientRect().left - LEFT) / width();
  const point = (/** @type {MouseEvent} */ event) => controls.point(share(event) >= 0 && share(event) <= 1 ? share(event) : null);

  area.addEventListener('wheel', event => {
    // Over the labels, the wheel scrolls a long list of diagrams.
    if (!(event.target instanceof HTMLCanvasElement) || share(event) < 0) return;
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) controls.pan((event.deltaX * unit) / width());
    else controls.zoom(Math.exp((event.deltaY * unit) / 400), Math.min(1, share(event)));
  }, {passive: false});
  area.addEventListener('pointerdown', event => {
    if (event.button !== 0 || !(event.target instanceof HTMLCanvasElement)) return;
    grip = event.clientX;
    point(event);
    event.target.setPointerCapture(event.pointerId);
  });
  area.addEventListener('pointermove', event => {
    if (grip !== null && Math.abs(grip - event.clientX) > 2) {
      controls.pan((grip - event.clientX) / width());
      grip = event.clientX;
    }
    point(event);
  });
  area.addEventListener('lostpointercapture', () => (grip = null));
  area.addEventListener('pointerleave', () => controls.point(null));
  area.addEventListener('keydown', event => {
    if (event.target !== area || event.ctrlKey || event.metaKey || event.altKey) return;
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => (event.shiftKey ? controls.step(-1) : controls.pan(-0.1)),
      ArrowRight: () => (event.shiftKey ? controls.step(1) : controls.pan(0.1)),
      '+': () => controls.zoom(0.5, 0.5),
      '=': () => controls.zoom(0.5, 0.5),
      '-': () => controls.zoom(2, 0.5),
      ' ': controls.togglePause,
      Escape: () => controls.point(null),
    };
    if (!keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });
}
