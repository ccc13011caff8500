// Pans and zooms a sheet within a frame.

/** @import {Rect} from './layout.js' */

/** Below this scale, text is too small to read. */
const legible = 0.4;
/** Keeps what is brought into view clear of the buttons at the frame's edge, in pixels. */
const margin = 56;

export class Viewport {
  #x = 0;
  #y = 0;
  #scale = 1;
  /** Until the user moves it, the sheet keeps fitting the frame. */
  #fitting = true;
  /** Where the pointer holds the sheet. @type {{x: number, y: number} | null} */
  #grip = null;
  /** The fingers that are down, by their ids. @type {Map<number, {x: number, y: number}>} */
  #fingers = new Map();
  #frame;
  #sheet;
  /** @type {Rect} */
  #bounds = {x: 0, y: 0, width: 1, height: 1};

  /** @param {HTMLElement} frame @param {HTMLElement} sheet @param {AbortSignal} [signal] */
  constructor(frame, sheet, signal) {
    this.#frame = frame;
    this.#sheet = sheet;
    const resizes = new ResizeObserver(() => this.#fitting && this.fit());
    resizes.observe(frame);
    signal?.addEventListener('abort', () => resizes.disconnect());
    frame.addEventListener('pointermove', event => this.#fingers.size > 1 ? this.#pinch(event) : this.#drag(event));
    frame.addEventListener('pointerdown', ({pointerId, pointerType, isPrimary, clientX: x, clientY: y}) => {
      if (isPrimary) this.#fingers.clear();
      if (pointerType === 'touch') this.#fingers.set(pointerId, {x, y});
    });
    frame.addEventListener('pointerup', () => this.#fingers.clear());
    frame.addEventListener('pointerdown', event => { this.#grip = {x: event.clientX, y: event.clientY}; });
    for (const end of ['pointerup', 'pointercancel', 'pointerleave']) frame.addEventListener(end, () => { this.#grip = null; });
    frame.addEventListener('wheel', event => {
      event.preventDefault();
      const {left, top} = frame.getBoundingClientRect();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels / (event.ctrlKey ? 150 : 500)), event.clientX - left, event.clientY - top);
    }, {passive: false});
  }

  /** @param {Rect} bounds of what the sheet holds */
  setBounds(bounds) {
    this.#bounds = bounds;
    if (this.#fitting) this.fit();
  }

  fit() {
    this.#centre(this.#bounds, this.#fitScale());
    this.#fitting = true;
  }

  /** Zooms around a point of the frame. @param {number} factor */
  zoom(factor, x = this.#frame.clientWidth / 2, y = this.#frame.clientHeight / 2) {
    const scale = Math.min(2, Math.max(Math.min(0.25, this.#fitScale()), this.#scale * factor)), ratio = scale / this.#scale;
    this.#move(x - (x - this.#x) * ratio, y - (y - this.#y) * ratio, scale);
  }

  /** @param {number} right @param {number} down */
  pan(right, down) {
    this.#move(this.#x + right, this.#y + down, this.#scale);
  }

  /** Brings a rectangle into view at a legible size, unless it is already. @param {Rect} rect */
  reveal(rect) {
    if (this.#fitting) this.fit(); // the frame may just have changed
    if (this.#scale < legible) this.#centre(rect, 1);
    else if (!this.shows(rect, true)) this.#centre(rect, this.#scale);
  }

  /** Is like reveal, but moves no further than it must, so that the rectangle's neighbours stay in view. @param {Rect} rect */
  approach(rect) {
    if (this.#fitting || this.#scale < legible) return this.reveal(rect);
    if (this.shows(rect, true)) return;
    /** @type {(from: number, size: number, room: number) => number} */
    const way = (from, size, room) => from >= 0 && from + size <= room ? 0 : Math.max(margin - from, Math.min(0, room - margin - from - size));
    const scale = this.#scale, {clientWidth, clientHeight} = this.#frame;
    this.pan(way(rect.x * scale + this.#x, rect.width * scale, clientWidth), way(rect.y * scale + this.#y, rect.height * scale, clientHeight));
  }

  /** Whether some or all of a rectangle can be read. @param {Rect} rect */
  shows({x, y, width, height}, wholly = false) {
    const scale = this.#scale, left = x * scale + this.#x, top = y * scale + this.#y;
    const slackX = wholly ? 0 : width * scale, slackY = wholly ? 0 : height * scale;
    return scale >= legible && left >= -slackX && top >= -slackY
      && left + width * scale <= this.#frame.clientWidth + slackX && top + height * scale <= this.#frame.clientHeight + slackY;
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    if (!this.#grip || event.buttons !== 1) return;
    const right = event.clientX - this.#grip.x, down = event.clientY - this.#grip.y;
    if (!this.#frame.hasPointerCapture(event.pointerId) && Math.hypot(right, down) < 4) return;
    this.#frame.setPointerCapture(event.pointerId); // so that the drag does not end in a click on a box
    this.#grip = {x: event.clientX, y: event.clientY};
    if (this.#fingers.has(event.pointerId)) this.#fingers.set(event.pointerId, this.#grip);
    this.pan(right, down);
  }

  /** Zooms around the finger that stays. @param {PointerEvent} event */
  #pinch({pointerId, clientX: x, clientY: y}) {
    const before = this.#fingers.get(pointerId), other = [...this.#fingers.values()].find(finger => finger !== before);
    if (!before || !other) return;
    const {left, top} = this.#frame.getBoundingClientRect();
    this.#fingers.set(pointerId, {x, y});
    this.zoom((Math.hypot(x - other.x, y - other.y) || 1) / (Math.hypot(before.x - other.x, before.y - other.y) || 1), other.x - left, other.y - top);
  }

  #fitScale() {
    const {clientWidth, clientHeight} = this.#frame, {width, height} = this.#bounds;
    return Math.max(0.01, Math.min(1.1, (clientWidth - 32) / (width || 1), (clientHeight - 72) / (height || 1)));
  }

  /** @param {Rect} rect @param {number} scale */
  #centre({x, y, width, height}, scale) {
    this.#move(this.#frame.clientWidth / 2 - (x + width / 2) * scale, this.#frame.clientHeight / 2 - (y + height / 2) * scale, scale);
  }

  /** @param {number} x @param {number} y @param {number} scale */
  #move(x, y, scale) {
    [this.#x, this.#y, this.#scale, this.#fitting] = [x, y, scale, false];
    this.#sheet.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
    this.#sheet.classList.toggle('far', scale < legible);
  }
}
