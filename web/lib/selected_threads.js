// Threads' and processes' clocks within a range of time: those of their whole lives, shared out by the timeline.
import { table, view } from './profile.js';
import { perSelection, selection } from './selection.js';
import { scaled, shareInRange, sharesBy } from './slices.js';
import { selectedPart, viewOf } from './split_views.js';
import { groupBy, sumBy, tableLike } from './table.js';
import { processes, threads, threadsNamedBy } from './tasks.js';

/** @typedef {import('./table.js').Row} Row */
/** @typedef {import('./table.js').Table} Table */
/** @typedef {import('./tasks.js').Thread} Thread */

const POOLED = threads.filter(({ tid }) => tid === null);

/** The states of the view `elapsed` in which a thread is not blocked. @type {Record<string, 'running' | 'ready'>} */
const CLOCKS = { running: 'running', 'in the kernel': 'running', ready: 'ready', throttled: 'ready' };

/**
 * The time of a piece's slices, in the range and in all, by a key.
 * @type {<K>(piece: string, column: string, keyOf: (thread: number, stack: number) => K) => Promise<Map<K, { part: number, all: number }>>}
 */
async function sumSlices(piece, column, keyOf) {
  const [slices, { overlap }, sums] = [await table(piece), selection(), new Map()];
  const [owners, stacks, starts, lengths, shares] = ['thread', 'stack', 'start_us', 'length_us', column].map((name) =>
    slices.values(name),
  );
  for (let row = 0; row < slices.length; row++) {
    const [key, start, end] = [keyOf(owners[row], stacks[row]), starts[row] / 1e6, (starts[row] + lengths[row]) / 1e6];
    const sum = sums.get(key) ?? sums.set(key, { part: 0, all: 0 }).get(key);
    sum.part += shares[row] * overlap(start, end);
    sum.all += shares[row] * (end - start);
  }
  return sums;
}

/** @param {Thread} thread */
const lifeShare = ({ start_s: start, end_s: end }) => shareInRange(start, end);

/** Gives the share of some threads' CPU time that lies in the range. Without a sample, it goes by their lives. */
export const runningShare = perSelection(async () => {
  const sums = await sumSlices('timeline_slices', 'running_pct', (thread) => thread);
  return (/** @type {Thread[]} */ own) => {
    const known = own.flatMap(({ thread }) => sums.get(thread) ?? []);
    const all = known.reduce((sum, times) => sum + times.all, 0);
    const lived = own.reduce((sum, thread) => sum + lifeShare(thread), 0) / own.length || 0;
    return all > 0 && lived % 1 ? known.reduce((sum, times) => sum + times.part, 0) / all : lived;
  };
});

/**
 * The shares of its three clocks, which together fill the time that it lived in the range. It is taken to wait for a
 * core as much as it runs, as far as that leaves room.
 * @type {(thread: Thread, running: number, ready: number) => Record<'running' | 'ready' | 'blocked', number>}
 */
function clockShares(thread, running, ready) {
  const [life, lived, cpu] = [thread.end_s - thread.start_s, lifeShare(thread), thread.cpu_s ?? 0];
  if (!(lived % 1)) return { running: lived, ready: lived, blocked: lived };
  const [rest, blocked] = [Math.max(lived * life - running * cpu, 0), Math.max(life - cpu - ready, 0)];
  const readyPart = Math.min(Math.max(running * ready, rest - blocked), rest, ready);
  return {
    running: Math.min(running, (lived * life) / cpu),
    ready: readyPart / ready || 0,
    blocked: blocked && Math.min((rest - readyPart) / blocked, 1),
  };
}

/** Whether the range cuts the life of a selected thread. */
export const cutsLives = () => selection().members.some((thread) => lifeShare(thread) % 1 > 0);

/** Ids are used again, so a row's start tells them apart. Pooled rows have none. @type {(row: Row, id: 'pid' | 'tid') => Thread | undefined} */
function ownerOf(row, id) {
  const named =
    row[id] === null
      ? POOLED.filter((thread) => thread[id] === null && thread.rank === row.rank)
      : threadsNamedBy(row, id);
  /** @param {Thread} thread */
  const distance = (thread) =>
    Math.abs((id === 'pid' ? thread.process_start_s : thread.start_s) - thread.origin_s - row.start_s);
  return [...named].sort((a, b) => distance(a) - distance(b))[0];
}

/** @type {(living: Table, id: 'pid' | 'tid', sharesOf: (owner: Thread, row: Row) => Record<string, number>) => Table} */
function sharedOut(living, id, sharesOf) {
  const rows = living.rows().flatMap((row) => {
    const owner = ownerOf(row, id);
    return owner ? { ...scaled(row, sharesOf(owner, row)), samples: null } : [];
  });
  return tableLike(living, rows, { tasks: living.blind.tasks, isSampled: cutsLives() });
}

/** @param {Table} living the rows of the view `threads` that the selection touches */
export async function selectedThreads(living) {
  const running = await runningShare();
  return sharedOut(living, 'tid', (thread, row) => {
    const shares = clockShares(thread, running([thread]), row.ready_s ?? 0);
    const onCpu = ['cpu_s', 'running_s', 'spinning_s', 'overhead_s'].map((column) => [column, shares.running]);
    return { ...Object.fromEntries(onCpu), ready_s: shares.ready, blocked_s: shares.blocked };
  });
}

/** @param {Table} living likewise, of `processes` */
export async function selectedProcessRows(living) {
  const running = await runningShare();
  return sharedOut(living, 'pid', ({ process }) => ({ cpu_s: running(processes.get(process) ?? []) }));
}

/** With one thread, the whole view is that thread's. @returns {Promise<import('./split_views.js').Part | false>} */
async function elapsedByThread() {
  if (threads.length !== 1) return selectedPart('split_elapsed');
  const rows = (await view('elapsed')).rows().map((row) => ({ ...row, owner: threads[0].thread }));
  return { keys: ['state'], figures: ['seconds'], rows, blind: {} };
}

/** @param {Table} whole for the selected threads */
export async function selectedElapsed(whole) {
  const [part, running, sites] = await Promise.all([elapsedByThread(), runningShare(), table('page_wait_sites')]);
  if (!part) return false;
  const states = new Map(sites.rows().map(({ stack, kind, idle }) => [stack, idle ? 'idle' : kind]));
  const waits = await sumSlices('timeline_waits', 'blocked_pct', (thread, stack) => `${thread} ${states.get(stack)}`);
  const byId = groupBy(threads, ({ thread }) => thread);
  const ready = new Map(
    sumBy(
      part.rows,
      (row) => row.owner,
      (row) => (CLOCKS[row.state] === 'ready' ? row.seconds : 0),
    ),
  );
  /** @param {Row} row of a thread */
  const inside = ({ owner, state, seconds }) => {
    const [own, waited] = [byId.get(owner), waits.get(`${owner} ${state}`)];
    if (!own) return 0;
    if (waited?.all && lifeShare(own[0]) % 1) return (seconds * waited.part) / waited.all;
    return seconds * clockShares(own[0], running(own), ready.get(owner) ?? 0)[CLOCKS[state] ?? 'blocked'];
  };
  const keyOf = (/** @type {Row} */ { state }) => CLOCKS[state] ?? state;
  const shares = sharesBy(part.rows, keyOf, 'seconds', inside);
  const rows = whole
    .rows()
    .map((row) => scaled(row, { seconds: shares.get(keyOf(row)) ?? 0 }))
    .filter(({ seconds }) => seconds > 0);
  const blind = { tasks: whole.blind.tasks, isSampled: cutsLives() };
  return viewOf('elapsed', { keys: ['state'], figures: ['seconds'], rows, blind });
}
