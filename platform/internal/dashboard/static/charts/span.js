// The stretch of time that diagrams show.

export class Span {
  /** Where it ends, or null while it follows the present. @type {number | null} */
  until = null;

  /**
   * @param {number} length in milliseconds, as are all times here
   * @param {{shortest: number, longest: number, earliest: number, present: () => number, onChange?: () => void}} bounds
   */
  constructor(length, bounds) {
    this.length = length;
    this.bounds = bounds;
  }

  get to() {
    return this.until ?? this.bounds.present();
  }

  /** @param {number} length @param {number | null} until */
  set(length, until) {
    const {shortest, longest, earliest, present, onChange} = this.bounds;
    this.length = Math.max(shortest, Math.min(longest, length));
    this.until = until === null ? null : Math.min(present(), Math.max(earliest + this.length, until));
    onChange?.();
  }

  /** Following diagrams keep the present at their right edge. @param {number} factor @param {number} around from 0 at the left to 1 */
  zoom(factor, around) {
    const length = Math.max(this.bounds.shortest, Math.min(this.bounds.longest, this.length * factor));
    this.set(length, this.until === null ? null : this.until + (length - this.length) * (1 - around));
  }

  /** Stops following. @param {number} by a share of the length */
  pan(by) {
    this.set(this.length, this.to + by * this.length);
  }

  togglePause() {
    this.set(this.length, this.until === null ? this.to : null);
  }
}
