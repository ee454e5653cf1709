// Any view, narrowed to the selection as far as the profile allows. Its `blind` says how far that is.
import { view } from './profile.js';
import { rangeView } from './range_views.js';
import { selectedEfficiency } from './selected_parallel.js';
import { workView } from './selected_work.js';
import { selection } from './selection.js';
import { splitView } from './split_views.js';
import { threads } from './tasks.js';

/** @typedef {import('./table.js').Table} Table */

const TASK_COLUMNS = /** @type {const} */ (['rank', 'pid', 'tid']);

/** The rows that belong to the selection, as far as their columns tell. @param {Table} whole */
function selectedRows(whole) {
  const chosen = selection();
  const columns = TASK_COLUMNS.filter((column) => whole.has(column));
  /** @param {import('./tasks.js').Thread} thread */
  const keyOf = (thread) => columns.map((column) => thread[column]).join();
  const origins = new Map(chosen.members.map((thread) => [keyOf(thread), thread.origin_s]));
  const timeColumn = ['start_s', 'time_s'].find((column) => whole.has(column));
  /** @param {number} row */
  const belongs = (row) => {
    const origin = origins.get(columns.map((column) => whole.cell(row, column)).join());
    if (origin === undefined) return !chosen.byTask;
    const start = origin + whole.number(row, timeColumn ?? '');
    const end = origin + whole.number(row, 'end_s') || start + (whole.number(row, 'seconds') || 0);
    return !(start > chosen.to || end < chosen.from);
  };
  const narrowed = whole.subset(whole.indices().filter(belongs));
  const isWider = threads.some((thread) => !chosen.has(thread.thread) && origins.has(keyOf(thread)));
  narrowed.blind = {
    tasks: isWider && (columns.includes('pid') ? 'process' : columns.includes('rank') ? 'rank' : true),
    // The figures of a process or a thread are of its whole life.
    time: !timeColumn || whole.has('cpu_s'),
  };
  return narrowed;
}

/** @type {(name: string) => Promise<Table>} */
export async function selectedView(name) {
  const [whole, { isNarrow, byTask, byTime }] = [await view(name), selection()];
  if (!isNarrow || !whole.length) return whole;
  if (name === 'efficiency') return selectedEfficiency();
  const ofTasks = async () => (byTask && (await splitView(name))) || selectedRows(whole);
  return (await workView(name)) || (byTime && (await rangeView(name, ofTasks))) || ofTasks();
}
