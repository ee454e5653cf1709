// The stretch of time that is in sight, and where on the canvas it lies.
import { clamp } from '../lib/dom.js';

const SHORTEST_S = 2e-8;

export class Viewport {
  /**
   * @param {number} first
   * @param {number} last the whole run, in seconds
   */
  constructor(first, last) {
    this.first = this.from = first;
    this.last = this.to = Math.max(last, first + 1e-6);
    this.left = 0;
    this.width = 1;
  }

  get span() {
    return this.to - this.from;
  }

  get isWhole() {
    return this.span >= (this.last - this.first) * (1 - 1e-9);
  }

  /** Kept just outside the plot, since a canvas draws far-off shapes badly. @param {number} time */
  x(time) {
    return this.left + clamp(((time - this.from) / this.span) * this.width, 0, this.width + 2);
  }

  /** @param {number} x */
  time(x) {
    return this.from + ((x - this.left) / this.width) * this.span;
  }

  /** @type {(from: number, to: number) => void} */
  show(from, to) {
    const span = clamp(to - from, Math.max(SHORTEST_S, this.last * 1e-12), this.last - this.first);
    this.from = clamp((from + to - span) / 2, this.first, this.last - span);
    this.to = this.from + span;
  }

  /** @param {number} pixels */
  pan(pixels) {
    const shift = (pixels / this.width) * this.span;
    this.show(this.from + shift, this.to + shift);
  }

  /** Below 1 zooms in. @type {(factor: number, still?: number) => void} */
  zoom(factor, still = (this.from + this.to) / 2) {
    factor = Math.max(factor, SHORTEST_S / this.span);
    this.show(still - (still - this.from) * factor, still + (this.to - still) * factor);
  }
}
