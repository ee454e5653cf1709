// A thread's stacks over time, running or waiting. Folded, it shows the innermost function alone.
import { colourOf, KIND_COLOURS, NEUTRAL } from '../lib/colours.js';
import { clamp } from '../lib/dom.js';
import { functionLink } from '../lib/places.js';
import { table } from '../lib/profile.js';
import { stackTree } from '../lib/stacks.js';
import { threads } from '../lib/tasks.js';
import { duration } from '../lib/units.js';
import { Lane } from './lane.js';
import { callersFact, FADED, LANE, MARGIN, startFact, Track } from './track.js';

/** @typedef {import('./track.js').Hit} Hit */
/**
 * @typedef {{ stacks: import('../lib/stacks.js').Stacks, nodes: number[], running: number[], colours: string[] }}
 *   Slices
 */

const GRAIN = 3;
const MOST_ROWS = 28;
const STRIP = 4; // shows how much of the time the thread ran
const UNSAMPLED = 1.1; // times the samples' CPU time: less is their own error
const BRIDGED = 6; // pixels: a shorter gap shows in the strip alone

class ThreadTrack extends Track {
  /**
   * @param {import('../lib/tasks.js').Thread} thread
   * @param {Lane} lane
   * @param {Slices} slices
   * @param {boolean} waits
   */
  constructor(thread, lane, slices, waits) {
    super(waits ? 'waiting' : thread.name);
    this.thread = thread;
    this.waits = waits;
    this.lanes = [lane];
    this.slices = slices;
    this.open = false;
    this.bridged = 0; // seconds, at the present zoom
    this.depth = lane.items.reduce((most, row) => Math.max(most, slices.stacks.depth[slices.nodes[row]]), 1);
    this.busy = lane.items.reduce(
      (sum, row, i) => sum + ((lane.ends[i] - lane.starts[i]) * slices.running[row]) / 100,
      0,
    );
    /** CPU time that no sample stands at: an empty stretch may then have been busy. */
    this.unsampled = !waits && Number(thread.cpu_s) > UNSAMPLED * this.busy ? Number(thread.cpu_s) - this.busy : 0;
    this.note = this.unsampled ? `${duration(this.unsampled)} of CPU time is not shown` : '';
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
    const [born, ended] = [viewport.x(this.thread.start_s), viewport.x(this.thread.end_s)];
    if (this.unsampled) surface.hatch(born, top + MARGIN + STRIP, ended - born, LANE - 1);
    else if (!this.waits) surface.box(surface.theme.line, born, top + MARGIN + STRIP - 1, ended - born, 1);

    /** Ends the box in a row, and begins another. @type {(row: number, node: number, x: number) => void} */
    const turn = (row, node, x) => {
      if (shown[row]) {
        const frame = stacks.frame[shown[row]];
        const { name } = stacks.frames[frame];
        const [y, width, faded] = [top + MARGIN + STRIP + row * LANE, reached - since[row], matches && !matches(name)];
        if (faded) surface.context.globalAlpha = FADED;
        surface.box(
          (colours[frame] ??= !this.waits ? colourOf(name) : (KIND_COLOURS.get(name.slice(1, -1)) ?? NEUTRAL)),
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
    const [{ name, module, origin }, ...stack] = stacks.path(node);
    return {
      title: name,
      link: functionLink(stacks.frames[origin].name, module),
      stack,
      facts: [
        ['module', module],
        ['thread', this.thread.name],
        startFact(hit),
        [this.waits ? 'waited for' : 'sampled for', `~${duration(hit.end - hit.start)}`],
        callersFact(stack),
      ],
    };
  }
}

/**
 * By thread id. A thread without samples still has its track, if it ran.
 * @type {(waits: boolean) => Promise<Map<number, ThreadTrack>>}
 */
export async function threadTracks(waits) {
  const [source, stacks] = await Promise.all([table(waits ? 'timeline_waits' : 'timeline_slices'), stackTree()]);
  const [owners, starts, lengths] = ['thread', 'start_us', 'length_us'].map((column) => source.values(column));
  const slices = {
    stacks,
    nodes: source.values('stack').map((id) => stacks.nodeOf.get(id) ?? 0),
    running: source.values(waits ? 'blocked_pct' : 'running_pct'),
    colours: [],
  };
  /** @type {Map<number, Lane>} */
  const lanes = new Map();
  for (let row = 0, lane = new Lane(); row < source.length; row++) {
    if (owners[row] !== owners[row - 1]) lanes.set(owners[row], (lane = new Lane()));
    if (slices.nodes[row]) lane.add(starts[row] / 1e6, (starts[row] + lengths[row]) / 1e6, row);
  }
  return new Map(
    threads
      .filter(({ thread, cpu_s: cpu }) => lanes.has(thread) || (!waits && cpu))
      .map((thread) => [thread.thread, new ThreadTrack(thread, lanes.get(thread.thread) ?? new Lane(), slices, waits)]),
  );
}
