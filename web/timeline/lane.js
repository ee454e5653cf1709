// Intervals in order, without overlap. Drawing them costs a step a pixel, however many there are.

/**
 * The first index from `low` whose value is above the limit.
 * @type {(values: number[], limit: number, low: number, high: number) => number}
 */
function firstAbove(values, limit, low, high) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @callback Visit
 * @param {number} left
 * @param {number} right
 * @param {number} index the interval; for a bundle, the one at the middle of its time
 * @param {number} cover how much of the stretch the intervals fill
 * @param {number} first of the bundle
 * @param {number} end
 */

export class Lane {
  constructor() {
    /** @type {number[]} */
    this.starts = [];
    /** @type {number[]} */
    this.ends = [];
    /** What each stands for: a row of some table, or a value. @type {number[]} */
    this.items = [];
    /** The length of all before each. */
    this.busy = [0];
  }

  get length() {
    return this.starts.length;
  }

  get end() {
    return this.length ? this.ends[this.length - 1] : -Infinity;
  }

  /** One that starts too early is cut. @type {(start: number, end: number, item: number) => void} */
  add(start, end, item) {
    if (!Number.isFinite(start + end)) return;
    start = Math.max(start, this.end);
    end = Math.max(start, end);
    this.busy.push(this.busy[this.length] + end - start);
    this.starts.push(start);
    this.ends.push(end);
    this.items.push(item);
  }

  /** The first that ends after a time; `length` if none does. @param {number} time */
  after(time) {
    return firstAbove(this.ends, time, 0, this.length);
  }

  /**
   * The interval at a time, or the nearest within the slack; else -1.
   * @type {(time: number, slack: number) => number}
   */
  at(time, slack) {
    const next = this.after(time);
    const [ahead, behind] = [(this.starts[next] ?? Infinity) - time, time - (this.ends[next - 1] ?? -Infinity)];
    return Math.min(ahead, behind) > slack ? -1 : ahead <= behind ? next : next - 1;
  }

  /**
   * Visits what is in sight. Intervals narrower than `grain` pixels come in bundles, which are fixed in time, so that
   * they keep still during a pan.
   * @type {(viewport: import('./viewport.js').Viewport, grain: number, visit: Visit) => void}
   */
  sweep(viewport, grain, visit) {
    const { starts, ends, busy } = this;
    const step = (grain * viewport.span) / viewport.width;
    for (
      let i = this.after(Math.floor(viewport.from / step) * step), end;
      i < starts.length && starts[i] < viewport.to;
      i = end
    ) {
      const limit = (Math.floor(starts[i] / step) + 1) * step;
      end = ends[i] - starts[i] >= step ? i + 1 : firstAbove(starts, limit, i + 1, starts.length);
      if (end - 1 > i && ends[end - 1] - starts[end - 1] >= step) end--;
      if (ends[end - 1] < viewport.from) continue;
      const [filled, extent] = [busy[end] - busy[i], Math.max(ends[end - 1] - starts[i], step)];
      const typical = firstAbove(busy, busy[i] + filled / 2, i + 1, end) - 1;
      visit(viewport.x(starts[i]), viewport.x(ends[end - 1]), typical, filled / extent, i, end);
    }
  }
}

/**
 * Puts each interval in the first lane that is free. Beyond `most` lanes they are cut to fit.
 * @type {(lanes: Lane[], most: number, start: number, end: number, item: number) => Lane}
 */
export function place(lanes, most, start, end, item) {
  let lane = lanes.find((candidate) => candidate.end <= start + 1e-12);
  if (!lane && lanes.length < most) lanes.push((lane = new Lane()));
  lane ??= lanes.reduce((a, b) => (b.end < a.end ? b : a));
  lane.add(start, end, item);
  return lane;
}
