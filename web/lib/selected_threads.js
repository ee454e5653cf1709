// Threads' and processes' clocks within a range of time: those of their whole lives, shared out by the timeline.
import { clamp } from './dom.js';
import { table, view } from './profile.js';
import { perSelection, selection } from './selection.js';
import { eachTimelineSlice, scaled, shareInRange, sharesBy } from './slices.js';
import { selectedPart, viewOf } from './split_views.js';
import { groupBy, sumBy, tableLike } from './table.js';
import { processes, threads, threadsNamedBy } from './tasks.js';

/** @typedef {import('./table.js').Row} Row */
/** @typedef {import('./table.js').Table} Table */
/** @typedef {import('./tasks.js').Thread} Thread */

const POOLED = threads.filter(({ tid }) => tid === null);
const UNKNOWN = { running: null, ready: null, blocked: null };

/** The states of the view `elapsed` in which a thread is not blocked. @type {Record<string, 'running' | 'ready'>} */
const CLOCKS = { running: 'running', 'in the kernel': 'running', ready: 'ready', throttled: 'ready' };

/**
 * The time of a piece's slices, in the range and in all, by a key.
 * @type {<K>(piece: string, column: string, keyOf: (thread: number, stack: number) => K) => Promise<Map<K, { part: number, all: number }>>}
 */
async function sumSlices(piece, column, keyOf) {
  const sums = new Map();
  await eachTimelineSlice(piece, column, (thread, stack, inRange, inAll) => {
    const key = keyOf(thread, stack);
    const sum = sums.get(key) ?? sums.set(key, { part: 0, all: 0 }).get(key);
    sum.part += inRange;
    sum.all += inAll;
  });
  return sums;
}

/** When its clocks began. @param {Thread} thread */
const clockedFrom = ({ start_s: start, end_s: end, sampled_from_s: sampled }) => clamp(sampled, start, end);

/** Of the part of its life that its clocks cover. @param {Thread} thread */
const lifeShare = (thread) => shareInRange(clockedFrom(thread), thread.end_s);

/** Gives the share of some threads' CPU time that lies in the range. Without a sample, it goes by their lives. */
const runningShare = perSelection(async () => {
  const sums = await sumSlices('timeline_slices', 'running_pct', (thread) => thread);
  return (/** @type {Thread[]} */ own) => {
    const known = own.flatMap(({ thread }) => sums.get(thread) ?? []);
    const all = known.reduce((sum, times) => sum + times.all, 0);
    const lived = own.reduce((sum, thread) => sum + lifeShare(thread), 0) / own.length || 0;
    return all > 0 && lived % 1 ? known.reduce((sum, times) => sum + times.part, 0) / all : lived;
  };
});

/**
 * The share of a process's CPU time that lies in the range. Null if that cuts the time before sampling began.
 * @type {(own: Thread[], running: (own: Thread[]) => number) => number | null}
 */
function processShare(own, running) {
  const [{ process_start_s: start, process_end_s: end, process_cpu_s: cpu, sampled_from_s: sampledFrom }] = own;
  const lived = shareInRange(start, end);
  if (!(lived % 1)) return lived;
  if (sampledFrom <= start) return running(own);
  const early = shareInRange(start, Math.min(sampledFrom, end));
  if (early % 1) return null;
  const clocked = own.filter((thread) => thread.end_s > sampledFrom);
  const late = Math.min(clocked.reduce((sum, thread) => sum + (thread.cpu_s ?? 0), 0) / Number(cpu) || 0, 1);
  return early * (1 - late) + running(clocked) * late;
}

/** Gives that share for some processes together. */
export async function processesShare() {
  const running = await runningShare();
  return (/** @type {number[]} */ ids) => {
    let [part, all] = [0, 0];
    for (const own of ids.map((id) => processes.get(id) ?? [])) {
      const [share, weight] = [processShare(own, running), own[0].process_cpu_s || Number.EPSILON];
      if (share === null) return null;
      [part, all] = [part + share * weight, all + weight];
    }
    return part / all;
  };
}

/**
 * The shares of its three clocks, which together fill the time that it lived in the range. It is taken to wait for a
 * core as much as it runs, as far as that leaves room.
 * @type {(thread: Thread, running: number, ready: number) => Record<'running' | 'ready' | 'blocked', number>}
 */
function clockShares(thread, running, ready) {
  const [life, lived, cpu] = [thread.end_s - clockedFrom(thread), lifeShare(thread), thread.cpu_s ?? 0];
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
export const cutsLives = () =>
  selection().members.some(({ start_s: start, end_s: end }) => shareInRange(start, end) % 1 > 0);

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

/** @type {(living: Table, id: 'pid' | 'tid', partOf: (row: Row, owner: Thread) => Row) => Table} */
function sharedOut(living, id, partOf) {
  const rows = living.rows().flatMap((row) => {
    const owner = ownerOf(row, id);
    return owner ? { ...partOf(row, owner), samples: null } : [];
  });
  return tableLike(living, rows, { tasks: living.blind.tasks, isSampled: cutsLives() });
}

/** @param {Table} living the rows of the view `threads` that the selection touches */
export async function selectedThreads(living) {
  const running = await runningShare();
  return sharedOut(living, 'tid', (row, thread) => {
    const isUnseen = clockedFrom(thread) > thread.start_s && !lifeShare(thread);
    const shares = isUnseen ? UNKNOWN : clockShares(thread, running([thread]), row.ready_s ?? 0);
    const onCpu = ['cpu_s', 'running_s', 'spinning_s', 'overhead_s'].map((column) => [column, shares.running]);
    const columns = { ...Object.fromEntries(onCpu), ready_s: shares.ready, blocked_s: shares.blocked };
    return scaled(row, columns, !(lifeShare(thread) % 1));
  });
}

/** @param {Table} living likewise, of `processes` */
export async function selectedProcessRows(living) {
  const shareOf = await processesShare();
  return sharedOut(living, 'pid', (row, { process, process_start_s: start, process_end_s: end }) =>
    scaled(row, { cpu_s: shareOf([process]) }, !(shareInRange(start, end) % 1)),
  );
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
  const holdsAll = selection().members.every((thread) => lifeShare(thread) === 1);
  const rows = whole
    .rows()
    .map((row) => scaled(row, { seconds: shares.get(keyOf(row)) ?? 0 }, holdsAll))
    .filter(({ seconds }) => seconds > 0);
  const blind = { tasks: whole.blind.tasks, isSampled: cutsLives() };
  return viewOf('elapsed', { keys: ['state'], figures: ['seconds'], rows, blind });
}
