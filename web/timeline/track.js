// What every row of the timeline is.
import { moment } from '../lib/units.js';

/** @typedef {import('./lane.js').Lane} Lane */
/**
 * @typedef {{ surface: import('../widgets/surface.js').Surface, viewport: import('./viewport.js').Viewport,
 *   matches: ((name: string) => boolean) | null }} Scene
 */
/**
 * An interval of a track, or a run of them. `y` is from the track's top.
 * @typedef {{ track: Track, lane: Lane, index: number, start: number, end: number, y: number, height: number }} Hit
 */

export const LANE = 17;
export const MARGIN = 4;
export const FADED = 0.18;

/** By itself, the heading of a group. */
export class Track {
  /**
   * @param {string} name
   * @param {Track[]} members
   */
  constructor(name, members = []) {
    this.name = name;
    /** In the address. It is the same in every selection. */
    this.id = '';
    this.note = '';
    this.members = members;
    /** Undefined if it cannot be folded. @type {boolean | undefined} */
    this.open = members.length ? true : undefined;
    /** @type {Lane[]} */
    this.lanes = [];
    /** From the top of all tracks; NaN while its group is folded. */
    this.top = NaN;
  }

  get height() {
    return Math.max(this.lanes.length, 1) * LANE + 2 * MARGIN;
  }

  /** @type {(scene: Scene, top: number) => void} */
  paint(_scene, _top) {}

  /** @type {(lane: Lane, index: number, y?: number) => Hit} */
  hit(lane, index, _y) {
    const y = MARGIN + LANE * this.lanes.indexOf(lane);
    return { track: this, lane, index, start: lane.starts[index], end: lane.ends[index], y, height: LANE - 1 };
  }

  /** @type {(time: number, slack: number, y: number) => Hit | null} */
  pick(time, slack, y) {
    const lane = this.lanes[this.lanes.length > 1 ? Math.floor((y - MARGIN) / LANE) : 0];
    const index = lane?.at(time, slack) ?? -1;
    return index < 0 ? null : this.hit(lane, index, y);
  }

  /**
   * The nearest interval that starts after a time, or before it.
   * @type {(time: number, forwards: boolean) => Hit | undefined}
   */
  neighbour(time, forwards) {
    const hits = this.lanes.flatMap((lane) => {
      let index = Math.min(lane.after(time), lane.length - 1);
      while (forwards ? lane.starts[index] <= time : lane.starts[index] >= time) index += forwards ? 1 : -1;
      return index >= 0 && index < lane.length ? [this.hit(lane, index)] : [];
    });
    return hits.sort((a, b) => (forwards ? a.start - b.start : b.start - a.start))[0];
  }

  /** @type {(hit: Hit) => import('../widgets/tooltip.js').Details} */
  details(_hit) {
    return { title: this.name, facts: [] };
  }
}

/** @type {(hit: Hit) => [string, string]} */
export const startFact = ({ start, end }) => ['start', moment(start, Math.min((end - start) / 10, 1e-3))];

/** @type {(stack: import('../lib/stacks.js').Frame[]) => [string, string]} */
export const callersFact = (stack) => [
  'called from',
  stack
    .slice(0, 4)
    .map(({ name }) => name)
    .join(' ← '),
];
