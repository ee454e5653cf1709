// The views `imbalance` and `functions-by-rank` within a range of time, from the timeline's samples.
import { table, view } from './profile.js';
import { perSelection } from './selection.js';
import { eachTimelineSlice } from './slices.js';
import { stackTree } from './stacks.js';
import { tableLike, tableOf } from './table.js';
import { threads } from './tasks.js';
import { printable } from './units.js';

/** @typedef {import('./table.js').Row} Row */
/** @typedef {{ node: number, seconds: number, spinning: number }} Sample */

/** Each rank's samples in the range, and the mean time of one. */
const samplesByRank = perSelection(async () => {
  const [tree, spinning] = await Promise.all([stackTree(), table('page_spinning')]);
  const shares = new Map(spinning.rows().map(({ stack, share }) => [stack, share]));
  /** @type {Map<number | null, Sample[]>} */
  const byRank = new Map(threads.flatMap(({ rank }) => (rank === null ? [] : [[rank, []]])));
  const byThread = new Map(threads.map(({ thread, rank }) => [thread, byRank.get(rank)]));
  let [count, all] = [0, 0];
  await eachTimelineSlice('timeline_slices', 'running_pct', (thread, stack, seconds) => {
    if (!seconds) return;
    const node = tree.nodeOf.get(stack) ?? 0;
    byThread.get(thread)?.push({ node, seconds, spinning: seconds * (shares.get(stack) ?? 0) });
    count++;
    all += seconds;
  });
  return { tree, byRank, eachS: all / count };
});

/** The least, the sum and the greatest of each function's time over the ranks. */
class Spread {
  /** @param {number} functions */
  constructor(functions) {
    this.least = new Float64Array(functions).fill(Infinity);
    this.sum = new Float64Array(functions);
    this.most = new Float64Array(functions);
    this.slowest = new Int32Array(functions);
    this.ranks = new Int32Array(functions);
    this.own = new Float64Array(functions);
    /** The functions that have a time in `own`, which is of the rank at hand. @type {number[]} */
    this.seen = [];
  }

  /** @type {(frame: number, seconds: number) => void} */
  add(frame, seconds) {
    if (seconds > 0 && !this.own[frame]) this.seen.push(frame);
    this.own[frame] += seconds;
  }

  /** @param {number} rank */
  endRank(rank) {
    for (const frame of this.seen.splice(0)) {
      const seconds = this.own[frame];
      if (seconds > this.most[frame]) [this.most[frame], this.slowest[frame]] = [seconds, rank];
      this.least[frame] = Math.min(this.least[frame], seconds);
      this.sum[frame] += seconds;
      this.ranks[frame]++;
      this.own[frame] = 0;
    }
  }
}

/** As the view does where it has only samples. */
export async function selectedImbalance() {
  const [whole, { tree, byRank, eachS }, ofMpi] = await Promise.all([
    view('imbalance'),
    samplesByRank(),
    table('page_mpi_functions'),
  ]);
  if (!tree.nodeOf.size || (await table('timeline_slices')).cut) return false;
  const mpi = new Set(ofMpi.rows().map(({ name, module }) => tree.findFrame(printable(name), printable(module))));
  const [self, total] = [new Spread(tree.frames.length), new Spread(tree.frames.length)];
  /** So that recursion counts once. @type {Sample[]} */
  const lastSample = new Array(tree.frames.length);
  for (const [rank, samples] of byRank) {
    for (const sample of samples)
      for (let node = sample.node, isSelf = true; node; node = tree.parent[node]) {
        const frame = tree.functionAt(node);
        const busy = sample.seconds - (sample.spinning && !mpi.has(frame) ? sample.spinning : 0);
        if (lastSample[frame] !== sample) total.add(frame, busy);
        lastSample[frame] = sample;
        if (!isSelf || tree.frames[tree.frame[node]].inlined === 'native') continue;
        self.add(frame, busy);
        isSelf = false;
      }
    for (const spread of [self, total]) spread.endRank(Number(rank));
  }

  const chance = (4 + 5 * String(byRank.size).length) * eachS;
  /** @type {(spread: Spread, frame: number) => number | null} */
  const excess = ({ most, sum }, frame) => {
    const [greatest, mean] = [most[frame], sum[frame] / byRank.size];
    return !mpi.has(frame) && greatest > chance && (greatest - mean) ** 2 > chance * mean ? greatest - mean : null;
  };
  /** @type {Row[]} */
  const rows = tree.frames.flatMap(({ name, module }, frame) => {
    if (!total.sum[frame]) return [];
    const [mean, beyond] = [total.sum[frame] / byRank.size, excess(total, frame)];
    return {
      name,
      module,
      ranks: total.ranks[frame],
      saving_s: excess(self, frame),
      min_s: total.ranks[frame] === byRank.size ? total.least[frame] : 0,
      mean_s: mean,
      max_s: total.most[frame],
      imbalance_pct: beyond && (100 * beyond) / mean,
      slowest_rank: beyond && total.slowest[frame],
      time_from: 'samples',
      ...Object.fromEntries(['saving', 'min', 'mean', 'max'].map((column) => [`${column}_exact`, 0])),
    };
  });
  const lead = (/** @type {Row} */ row) => (row.imbalance_pct ? row.max_s - row.mean_s : 0);
  rows.sort((a, b) => b.saving_s - a.saving_s || lead(b) - lead(a) || b.max_s - a.max_s);
  return tableLike(whole, rows, { tasks: true, isSampled: true });
}

/** One function's total time on each rank. @type {(name: string, module: string) => Promise<import('./table.js').Table>} */
export async function timeByRank(name, module) {
  const { tree, byRank } = await samplesByRank();
  const [frame, inside] = [tree.findFrame(name, module), new Uint8Array(tree.parent.length)];
  for (let node = 1; node < inside.length; node++)
    inside[node] = Number(inside[tree.parent[node]] || tree.functionAt(node) === frame);
  return tableOf(
    [...byRank].map(([rank, samples]) => ({
      name,
      module,
      rank,
      total_s: samples.reduce((sum, { node, seconds }) => sum + inside[node] * seconds, 0),
      total_exact: 0,
    })),
  );
}
