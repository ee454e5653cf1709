// Device work within the selection. Totals are kept by run; for less than that they come from the timeline's events.
import { has, table } from './profile.js';
import { ownersBy, selection } from './selection.js';
import { addUp, groupBy, tableOf } from './table.js';

/** @typedef {import('./table.js').Row} Row */

/** Rows of `timeline_events`. One whose thread is unknown belongs to its queue's process. */
export async function selectedEvents() {
  const [events, queues] = await Promise.all([table('timeline_events'), table('timeline_queues')]);
  const [chosen, { owners }] = [selection(), ownersBy('process')];
  const ownQueues = new Set(queues.rows().flatMap(({ queue, process }) => (owners.has(process) ? [queue] : [])));
  const [threads, starts, lengths] = ['thread', 'start_ns', 'length_ns'].map((column) => events.values(column));
  return events
    .indices()
    .filter(
      (row) =>
        (chosen.has(threads[row]) || (threads[row] === null && ownQueues.has(events.number(row, 'queue')))) &&
        starts[row] / 1e9 < chosen.to &&
        (starts[row] + lengths[row]) / 1e9 > chosen.from,
    );
}

/**
 * Rows of `timeline_work`. One that is only partly selected has those `events`, and is an estimate if they are thinned.
 * @returns {Promise<Row[]>}
 */
export async function selectedWork() {
  const [work, { byTime, overlap }, runs] = [await table('timeline_work'), selection(), ownersBy('run')];
  const totals = work.rows().flatMap((row) => (runs.owners.has(row.run) ? [{ ...row, exact: 1 }] : []));
  if (!byTime && !runs.wider) return totals;
  const events = await table('timeline_events');
  const [ids, starts, lengths, sizes] = ['work', 'start_ns', 'length_ns', 'bytes'].map((name) => events.values(name));
  const [kept, selected] = [events.indices(), await selectedEvents()].map((rows) => groupBy(rows, (row) => ids[row]));
  return totals.flatMap((/** @type {Row} */ whole) => {
    const [all = [], own] = [kept.get(whole.work), selected.get(whole.work)];
    if (!own) return [];
    if (!byTime && own.length === all.length) return [whole];
    /** @type {(total: number | null, inAll: (row: number) => number, inOwn?: (row: number) => number) => number | null} */
    const partOf = (total, inAll, inOwn = inAll) =>
      total && (total * own.reduce((sum, row) => sum + inOwn(row), 0)) / all.reduce((sum, row) => sum + inAll(row), 0);
    const count = Math.round(partOf(whole.count, () => 1) ?? 0);
    return {
      ...whole,
      events: own,
      exact: Number(all.length === whole.count),
      count,
      timed: count,
      total_bytes: whole.total_bytes && Math.round(partOf(whole.total_bytes, (row) => sizes[row]) ?? 0),
      total_s: partOf(
        whole.total_s,
        (row) => lengths[row] / 1e9,
        (row) => overlap(starts[row] / 1e9, (starts[row] + lengths[row]) / 1e9),
      ),
      dispatch_s: null,
      energy_j: null,
    };
  });
}

/** @type {Record<string, string>} */
const STAGE_COLUMNS = {
  build: 'compile_s',
  kernel: 'kernel_s',
  to_device: 'copy_in_s',
  from_device: 'copy_out_s',
  on_device: 'on_device_s',
};

/** @param {Row} work */
const timesOf = ({ count, total_s: seconds, exact }) => ({
  count,
  count_exact: exact,
  total_s: seconds,
  total_exact: exact,
});

/** What a row of work adds to each view: its keys, and its figures. @type {Record<string, (work: Row) => [Row, Row] | false>} */
const VIEWS = {
  devices({ kind, detail, device, ordinal, api, total_s: seconds, dispatch_s: dispatch }) {
    const stage = STAGE_COLUMNS[kind === 'transfer' ? detail : kind];
    const stages = Object.values(STAGE_COLUMNS).map((column) => [column, column === stage ? seconds : null]);
    return (
      device !== null && [
        { name: device, ordinal, api },
        { ...Object.fromEntries(stages), dispatch_s: dispatch },
      ]
    );
  },
  kernels: (work) =>
    work.kind === 'kernel' && [
      { name: work.name, device: work.device, graph: null },
      {
        launches: work.count,
        launches_exact: work.exact,
        device_s: work.total_s,
        device_exact: Number(work.exact && work.timed === work.count),
        dispatch_s: work.dispatch_s,
        energy_j: work.energy_j,
        energy_j_exact: 0,
      },
    ],
  transfers: (work) =>
    work.kind === 'transfer' && [
      { direction: work.detail },
      {
        count: work.count,
        count_exact: work.exact,
        bytes: work.total_bytes,
        bytes_exact: work.exact,
        device_s: work.total_s,
        device_exact: Number(work.exact && work.timed === work.count),
      },
    ],
  builds: ({ kind, name, detail, count, total_s: seconds, exact }) =>
    kind === 'build' && [
      { name, stage: detail },
      { count, seconds, seconds_exact: exact },
    ],
  regions: (work) => work.kind === 'region' && [{ name: work.name }, timesOf(work)],
  pauses: (work) => work.kind === 'pause' && [{ name: work.name }, timesOf(work)],
};

/** False unless it is a view of device work. @param {string} name */
export async function workView(name) {
  if (!Object.hasOwn(VIEWS, name) || !has('timeline_work')) return false;
  const work = (await selectedWork()).sort((a, b) => b.total_s - a.total_s);
  const parts = work.map(VIEWS[name]).filter((part) => part !== false);
  const [keys = {}, figures = {}] = parts[0] ?? [];
  const rows = parts.map((part) => Object.assign({}, ...part));
  const narrowed = tableOf(addUp(rows, Object.keys(keys), Object.keys(figures)));
  narrowed.blind = { isScaled: work.some((row) => !row.exact && VIEWS[name](row)) };
  return narrowed;
}
