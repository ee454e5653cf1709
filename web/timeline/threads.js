// A thread's sampled stacks over time. Folded, it shows the innermost function alone.
import { colourOf } from '../lib/colours.js';
import { clamp } from '../lib/dom.js';
import { table } from '../lib/profile.js';
import { sampledStacks } from '../lib/stacks.js';
import { duration } from '../lib/units.js';
import { Lane } from './lane.js';
import { FADED, LANE, MARGIN, startFact, Track } from './track.js';

/** @typedef {import('./track.js').Hit} Hit */
/**
 * @typedef {{ stacks: import('../lib/stacks.js').Stacks, nodes: number[], running: number[], colours: string[] }}
 *   Slices
 */

const GRAIN = 3;
const MOST_ROWS = 28;
const STRIP = 4; // shows how much of the time the thread ran
const BRIDGED = 6; // pixels: a shorter gap shows in the strip alone

class ThreadTrack extends Track {
  /**
   * @param {string} name
   * @param {Lane} lane
   * @param {Slices} slices
   */
  constructor(name, lane, slices) {
    super(name);
    this.lanes = [lane];
    this.slices = slices;
    this.open = false;
    this.bridged = 0; // seconds, at the present zoom
    this.depth = lane.items.reduce((most, row) => Math.max(most, slices.stacks.depth[slices.nodes[row]]), 1);
    this.busy = lane.items.reduce(
      (sum, row, i) => sum + ((lane.ends[i] - lane.starts[i]) * slices.running[row]) / 100,
      0,
    );
  }

  get rows() {
    return this.open ? Math.min(this.depth, MOST_ROWS) : 1;
  }

  get height() {
    return STRIP + this.rows * LANE + 2 * MARGIN;
  }

  /**
   * The frame of a slice that a row shows, or 0. The last row takes the innermost of a deeper stack.
   * @type {(index: number, row: number) => number}
   */
  nodeAt(index, row) {
    const { stacks, nodes } = this.slices;
    let node = nodes[this.lanes[0].items[index]];
    if (stacks.depth[node] <= row) return 0;
    while (row < this.rows - 1 && stacks.depth[node] > row + 1) node = stacks.parent[node];
    return node;
  }

  /** @type {Track['paint']} */
  paint({ surface, viewport, matches }, top) {
    const { stacks, nodes, running, colours } = this.slices;
    const {
      rows,
      lanes: [lane],
    } = this;
    const [shown, since] = [new Int32Array(rows), new Float64Array(rows)];
    let reached = 0;
    this.bridged = (BRIDGED * viewport.span) / viewport.width;

    /** Ends the box in a row, and begins another. @type {(row: number, node: number, x: number) => void} */
    const turn = (row, node, x) => {
      if (shown[row]) {
        const frame = stacks.frame[shown[row]];
        const { name } = stacks.frames[frame];
        const [y, width, faded] = [top + MARGIN + STRIP + row * LANE, reached - since[row], matches && !matches(name)];
        if (faded) surface.context.globalAlpha = FADED;
        surface.box(
          (colours[frame] ??= colourOf(name)),
          since[row],
          y,
          width > 2 * GRAIN ? width - 1 : Math.max(width, 1),
          LANE - 1,
        );
        if (faded) surface.context.globalAlpha = 1;
        surface.label(name, since[row], y + LANE / 2 - 0.5, width, faded ? surface.theme.muted : undefined);
      }
      [shown[row], since[row]] = [node, x];
    };

    lane.sweep(viewport, GRAIN, (left, right, index, cover, first, end) => {
      if (left - reached > BRIDGED) for (let row = 0; row < rows; row++) turn(row, 0, left);
      else reached = left;
      const ran = (STRIP - 1) * clamp((running[lane.items[index]] / 100) * (end - first > 1 ? cover : 1), 0.15, 1);
      surface.box(surface.theme.muted, left, top + MARGIN + STRIP - 1 - ran, Math.max(right - left, 1), ran);
      let node = nodes[lane.items[index]];
      for (let row = rows - 1; row >= 0; row--) {
        while (row < rows - 1 && stacks.depth[node] > row + 1) node = stacks.parent[node];
        const wanted = stacks.depth[node] > row ? node : 0;
        if (wanted !== shown[row]) turn(row, wanted, left);
        else if (wanted && row < rows - 1) break; // So are its callers.
      }
      reached = right;
    });
    for (let row = 0; row < rows; row++) turn(row, 0, 0);
  }

  /** Spans all the adjacent slices that have the same frame in the row. @type {Track['hit']} */
  hit(lane, index, y = Infinity) {
    const deepest = Math.min(this.slices.stacks.depth[this.slices.nodes[lane.items[index]]], this.rows) - 1;
    const row = clamp(Math.floor((y - MARGIN - STRIP) / LANE), 0, deepest);
    const node = this.nodeAt(index, row);
    /** @type {(earlier: number, other: number) => boolean} */
    const continues = (earlier, other) =>
      lane.starts[earlier + 1] - lane.ends[earlier] <= this.bridged && this.nodeAt(other, row) === node;
    let [first, last] = [index, index];
    while (continues(first - 1, first - 1)) first--;
    while (continues(last, last + 1)) last++;
    return {
      track: this,
      lane,
      index,
      start: lane.starts[first],
      end: lane.ends[last],
      y: MARGIN + STRIP + row * LANE,
      height: LANE - 1,
    };
  }

  /** @type {Track['pick']} */
  pick(time, slack, y) {
    const hit = super.pick(time, slack, y);
    return hit && y < hit.y + LANE + MARGIN ? hit : null;
  }

  /** @type {Track['details']} */
  details(hit) {
    const { stacks } = this.slices;
    const node = this.nodeAt(hit.index, Math.round((hit.y - MARGIN - STRIP) / LANE));
    const { name, module } = stacks.frames[stacks.frame[node]];
    return {
      title: name,
      facts: [
        ['module', module],
        ['thread', this.name],
        startFact(hit),
        ['sampled for', `~${duration(hit.end - hit.start)}`],
        ['called from', stacks.names(node).slice(1, 5).join(' ← ')],
      ],
    };
  }
}

/**
 * By thread id, for the threads that were sampled.
 * @type {(names: Map<number, string>) => Promise<Map<number, ThreadTrack>>}
 */
export async function threadTracks(names) {
  const [source, stacks] = await Promise.all([table('timeline_slices'), sampledStacks()]);
  const [threads, starts, lengths] = ['thread', 'start_us', 'length_us'].map((column) => source.values(column));
  const slices = {
    stacks,
    nodes: source.values('stack').map((id) => stacks.nodeOf.get(id) ?? 0),
    running: source.values('running_pct'),
    colours: [],
  };
  /** @type {Map<number, Lane>} */
  const lanes = new Map();
  for (let row = 0, lane = new Lane(); row < source.length; row++) {
    if (threads[row] !== threads[row - 1]) lanes.set(threads[row], (lane = new Lane()));
    if (slices.nodes[row]) lane.add(starts[row] / 1e6, (starts[row] + lengths[row]) / 1e6, row);
  }
  return new Map(
    [...lanes].map(([thread, lane]) => [thread, new ThreadTrack(names.get(thread) ?? 'thread', lane, slices)]),
  );
}
