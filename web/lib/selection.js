// The programs, ranks, processes, threads and time that the reader has narrowed the page to.
import { h } from './dom.js';
import { setting } from './link.js';
import { view } from './profile.js';
import { threads } from './tasks.js';

/** @typedef {import('./table.js').Table} Table */
/** @typedef {import('./tasks.js').Thread} Thread */

export const TASK_KINDS = /** @type {const} */ (['program', 'rank', 'process', 'thread']);
const TASK_COLUMNS = /** @type {const} */ (['rank', 'pid', 'tid']);

/** The threads that the settings of these kinds leave. @param {readonly (typeof TASK_KINDS)[number][]} kinds */
export function threadsLeftBy(kinds) {
  const given = kinds.filter(setting).map((kind) => /** @type {const} */ ([kind, setting(kind)]));
  return threads.filter((thread) => given.every(([kind, value]) => String(thread[kind]) === value));
}

export function selection() {
  const members = threadsLeftBy(TASK_KINDS);
  const [from, to] = setting('range').split('~').map(Number);
  const [byTask, byTime] = [members.length < threads.length, to > from && Number.isFinite(to - from)];
  const ids = new Set(members.map(({ thread }) => thread));
  const [start, end] = byTime ? [from, to] : [-Infinity, Infinity];
  return {
    members,
    byTask,
    byTime,
    isNarrow: byTask || byTime,
    from: start,
    to: end,
    /** @param {number | null} thread */
    has: (thread) => !byTask || ids.has(thread ?? NaN),
    /** How much of a stretch lies in the range. @type {(first: number, last: number) => number} */
    overlap: (first, last) => Math.max(Math.min(last, end) - Math.max(first, start), 0),
  };
}

/** @type {(from: number, to: number) => string} */
export const spellRange = (from, to) => [from, to].map((time) => Number(time.toFixed(9))).join('~');

/**
 * What a figure could not be narrowed by.
 * @typedef {{ tasks?: boolean, time?: boolean }} Blindness
 */

/**
 * The rows of a view that belong to the selection, as far as its columns tell.
 * @type {(name: string) => Promise<Table>}
 */
export async function selectedView(name) {
  const [whole, chosen] = [await view(name), selection()];
  if (!chosen.isNarrow) return whole;
  const columns = TASK_COLUMNS.filter((column) => whole.has(column));
  /** @param {Thread} thread */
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
  narrowed.blind = {
    tasks: threads.some((thread) => !chosen.has(thread.thread) && origins.has(keyOf(thread))),
    // The figures of a process or a thread are of its whole life.
    time: chosen.byTime && (!timeColumn || whole.has('cpu_s')),
  };
  return narrowed;
}

/**
 * Says on a card or tile how far it follows the selection. One that is not marked is taken not to.
 * @type {<E extends HTMLElement | false>(element: E, blind?: Blindness) => E}
 */
export function scoped(element, { tasks, time } = {}) {
  const chosen = selection();
  if (!element || 'scope' in element.dataset) return element;
  const [byTask, byTime] = [chosen.byTask && tasks, chosen.byTime && time];
  const words =
    byTask === chosen.byTask && byTime === chosen.byTime ? 'whole profile' : byTask ? 'not by thread' : 'whole run';
  element.dataset.scope = byTask || byTime ? words : '';
  const title = 'The profile does not hold these figures for the selection alone';
  if (byTask || byTime) element.querySelector('h2')?.after(h('span', { class: 'badge estimated', title }, words));
  return element;
}
