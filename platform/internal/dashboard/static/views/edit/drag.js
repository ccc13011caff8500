// Follows a mouse, a pen or a finger from where it went down.

/** How far it must move before that is no click, in pixels. */
const SLACK = 5;

/**
 * Calls move for each movement, and then end: with the last event, or with null if the drag was cancelled. For a click it calls neither.
 * @param {PointerEvent} down @param {(event: PointerEvent) => void} move @param {(event: PointerEvent | null) => void} end
 */
export function drag(down, move, end) {
  const listening = new AbortController(), options = {signal: listening.signal, capture: true};
  let moved = false;
  /** @param {PointerEvent | null} event */
  const finish = event => {
    listening.abort();
    if (!moved) return;
    addEventListener('click', click => click.stopPropagation(), {capture: true, signal: AbortSignal.timeout(0)});
    end(event);
  };
  addEventListener('pointermove', event => {
    if (event.pointerId !== down.pointerId) return;
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > SLACK;
    if (moved) move(event);
  }, options);
  addEventListener('pointerup', event => event.pointerId === down.pointerId && finish(event), options);
  addEventListener('pointercancel', () => finish(null), options);
  addEventListener('keydown', event => event.key === 'Escape' && finish(null), options);
}
