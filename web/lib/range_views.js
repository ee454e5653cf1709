// Views for a range of time, from the blocks _sliced_* and the timeline.
import { CACHE_PARTS } from './selected_cache.js';
import { selectedCounters } from './selected_counters.js';
import { selectedHeap, selectedMemory } from './selected_heap.js';
import { selectedImbalance } from './selected_imbalance.js';
import { PARALLEL_PARTS } from './selected_parallel.js';
import { selectedLateRanks, selectedRanks } from './selected_ranks.js';
import { selectedElapsed, selectedProcessRows, selectedThreads } from './selected_threads.js';
import { Slicer, sumsOf } from './slices.js';
import { selectedPart, viewOf } from './split_views.js';
import { threads } from './tasks.js';

/** @typedef {import('./split_views.js').Part} Part */
/** @typedef {import('./table.js').Table} Table */

const threadsById = new Map(threads.map((thread) => [thread.thread, thread]));

/** @returns {Promise<Part | false>} */
async function selectedLines() {
  const [part, slicer] = [await selectedPart('sliced_lines'), new Slicer()];
  if (!part || part.rows.some(({ slices }) => slices === null)) return false;
  const rows = part.rows.flatMap((row) => {
    const owner = threadsById.get(row.owner);
    const slices = owner ? slicer.slices(row, owner) : [];
    const [self, native] = [0, 1].map((figure) => sumsOf(slices, figure).part / 1e6);
    return self || native ? { ...row, self_s: self, self_exact: 0, native_s: native || null, native_exact: 0 } : [];
  });
  return { ...part, rows, figures: ['self_s', 'native_s'], blind: { tasks: part.blind.tasks, sliceS: slicer.widest } };
}

/** @type {Record<string, () => Promise<Part | false>>} */
const PARTS = {
  lines: selectedLines,
  heap: selectedHeap,
  'heap-lines': selectedHeap,
  ...PARALLEL_PARTS,
  ...CACHE_PARTS,
};

/** @type {Record<string, (living: Table) => Promise<Table | false>>} */
const TABLES = {
  ranks: selectedRanks,
  'late-ranks': selectedLateRanks,
  imbalance: selectedImbalance,
  counters: selectedCounters,
  elapsed: selectedElapsed,
  memory: selectedMemory,
  threads: selectedThreads,
  processes: selectedProcessRows,
};

/**
 * False unless the page has its slices for all that is selected.
 * @type {(name: string, living: () => Promise<Table>) => Promise<Table | false>} `living` gives it for the selected tasks
 */
export async function rangeView(name, living) {
  if (Object.hasOwn(TABLES, name)) return TABLES[name](await living());
  const part = Object.hasOwn(PARTS, name) && (await PARTS[name]());
  return part && viewOf(name, part);
}
