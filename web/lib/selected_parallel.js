// The views of MPI and OpenMP within a range of time: their totals by process, times the shares that lie in it.
import { mpiShares, regionShares, siteKey } from './parallel_shares.js';
import { hasView, view } from './profile.js';
import { perSelection, selection } from './selection.js';
import { isUndivided, scaled, shareInRange, Slicer, sumsOf, touchesRange } from './slices.js';
import { selectedPart } from './split_views.js';
import { groupBy, sumBy, tableOf } from './table.js';
import { processes } from './tasks.js';

/** @typedef {import('./split_views.js').Part} Part */
/** @typedef {import('./table.js').Row} Row */

/** The column of a site's shares that each kind of loss goes by. @type {Record<string, string>} */
const LOSS_COLUMNS = {
  waiting: 'wait_s',
  communication: 'moving_s',
  'start-up': 'moving_s',
  imbalance: 'imbalance_s',
  serial: 'serial_before_s',
};

/** Without the rows that surely have nothing left. @type {(part: Part, rows: Row[], sliceS: number, figures?: string[]) => Part} */
const narrowed = (part, rows, sliceS, figures = part.figures) => ({
  keys: part.keys,
  figures,
  rows: rows.filter((row) => row.isTouched || figures.some((column) => !column.endsWith('_exact') && row[column])),
  blind: { tasks: part.blind.tasks, sliceS },
});

/** The key whose rows have the greatest sum, or null. @type {(pairs: Row[] | undefined, key: string) => any} */
const greatest = (pairs = [], key) =>
  sumBy(
    pairs,
    (pair) => pair[key],
    (pair) => pair.part_s,
  ).find(([, seconds]) => seconds > 0)?.[0] ?? null;

/** By site, the rank that was waited for most. @param {Row[]} pairs */
const lateRanks = (pairs) =>
  new Map([...groupBy(pairs, ({ site }) => site)].map(([site, own]) => [site, greatest(own, 'late_rank')]));

const messages = perSelection(async () => {
  const [part, slicer] = [await selectedPart('sliced_mpi_messages'), new Slicer()];
  if (!part) return false;
  const rows = part.rows.map((row) => {
    const owner = processes.get(row.owner)?.[0];
    const slices = owner ? slicer.slices(row, owner) : [];
    const [calls, bytes] = [0, 1].map((figure) => sumsOf(slices, figure));
    return scaled(
      { ...row, calls: calls.all, bytes: bytes.all, isTouched: touchesRange(slices) },
      { calls: calls.part / calls.all || 0, bytes: bytes.part / bytes.all || 0 },
      isUndivided(slices),
    );
  });
  return narrowed(part, rows, slicer.widest, ['bytes', 'calls']);
});

const mpiSites = perSelection(async () => {
  const [part, mpi, moved] = await Promise.all([selectedPart('split_mpi_sites'), mpiShares(), messages()]);
  if (!part || !mpi) return false;
  const [late, movedAt] = [lateRanks(mpi.pairs), groupBy(moved ? moved.rows : [], siteKey)];
  const hasBytes = moved && part.blind.tasks !== 'rank';
  const rows = part.rows.map((row) => {
    const [own, isDivided] = [movedAt.get(siteKey(row)) ?? [], mpi.divided.has(siteKey(row))];
    return {
      ...scaled(row, mpi.shares.get(siteKey(row)) ?? {}, !isDivided),
      isTouched: isDivided,
      late_rank: late.get(row.site) ?? null,
      bytes: hasBytes && row.bytes !== null ? own.reduce((sum, { bytes }) => sum + bytes, 0) : null,
      bytes_exact: Number(own.every((message) => message.bytes_exact)),
    };
  });
  return { ...narrowed(part, rows, mpi.sliceS), keys: [...part.keys, 'late_rank'] };
});

async function regions() {
  const [part, region] = await Promise.all([selectedPart('split_parallel_regions'), regionShares()]);
  if (!part || !region) return false;
  const rows = part.rows.flatMap((row) => {
    const [shares, isDivided] = [region.shares.get(siteKey(row)), region.divided.has(siteKey(row))];
    // When serial time passed is only inferred.
    return shares ? { ...scaled(row, shares, !isDivided), serial_before_exact: 0, isTouched: isDivided } : [];
  });
  return narrowed(part, rows, region.sliceS);
}

/**
 * A block of seconds at sites of both kinds.
 * @type {(piece: string, shareOf: (row: Row, shares: Record<string, number>) => number) => Promise<Part | false>}
 */
async function secondsAtSites(piece, shareOf) {
  const [part, mpi, region] = await Promise.all([selectedPart(piece), mpiShares(), regionShares()]);
  if (!part || (!mpi && hasView('mpi')) || (!region && hasView('parallel-regions'))) return false;
  const late = lateRanks(mpi ? mpi.pairs : []);
  const rows = part.rows.map((row) => {
    const ofRank = siteKey({ ...row, caller: processes.get(row.owner)?.[0].caller });
    const shares = (mpi && mpi.shares.get(ofRank)) || (region && region.shares.get(siteKey(row))) || {};
    const lateRank = row.kind === 'waiting' ? late.get(row.site) : null;
    return { ...row, seconds: row.seconds * (shareOf(row, shares) ?? 0), late_rank: lateRank ?? null };
  });
  const sliceS = Math.max(mpi ? mpi.sliceS : 0, region ? region.sliceS : 0);
  return { ...narrowed(part, rows, sliceS), keys: [...part.keys, 'late_rank'] };
}

const losses = perSelection(() => secondsAtSites('split_losses', ({ kind }, shares) => shares[LOSS_COLUMNS[kind]]));

async function rankWaits() {
  const [part, mpi] = await Promise.all([selectedPart('sliced_rank_waits'), mpiShares()]);
  if (!part || !mpi) return false;
  const owners = new Set(part.rows.map(({ owner }) => owner));
  const rows = mpi.pairs.flatMap((pair) =>
    owners.has(pair.owner) ? { ...pair, wait_s: pair.part_s, wait_exact: 0 } : [],
  );
  return narrowed(part, rows, mpi.sliceS);
}

/** @type {Record<string, () => Promise<Part | false>>} */
export const PARALLEL_PARTS = {
  messages,
  'message-sizes': messages,
  mpi: mpiSites,
  'mpi-sites': mpiSites,
  'parallel-regions': regions,
  losses,
  'rank-waits': rankWaits,
};

/** The share of a process's life that lies in the range. @param {number} process */
function lifeShare(process) {
  const { process_start_s: start = 0, process_end_s: end = 0 } = processes.get(process)?.[0] ?? {};
  return shareInRange(start, end);
}

/** The view `efficiency` for any selection, as far as the page can tell. */
export async function selectedEfficiency() {
  const [whole, { isNarrow, byTime }] = [await view('efficiency'), selection()];
  if (!isNarrow || !whole.length) return whole;
  const inRange =
    byTime &&
    (await Promise.all([
      losses(),
      secondsAtSites('page_efficiency', ({ site, owner }, shares) =>
        site === null ? lifeShare(owner) : (shares.total_s ?? shares.elapsed_s),
      ),
    ]));
  const [lost, lived] =
    inRange && inRange[0] ? inRange : await Promise.all(['split_losses', 'page_efficiency'].map(selectedPart));
  if (!lost || !lived) return Object.assign(whole.subset([0]), { blind: { tasks: true, time: true } });
  const seconds = new Map(
    sumBy(
      [...lost.rows, ...lived.rows],
      ({ kind }) => kind,
      (row) => row.seconds,
    ),
  );
  const of = (/** @type {string[]} */ ...kinds) =>
    kinds.reduce((sum, kind) => sum + Math.max(seconds.get(kind) ?? 0, 0), 0);
  const [balance, moving, serial] = [of('waiting', 'imbalance'), of('communication'), of('start-up', 'alone')];
  const percent = Math.max(of('life'), balance + moving + serial) / 100;
  const row = {
    efficiency_pct: 100 - (balance + moving + serial) / percent,
    load_balance_loss_pct: balance / percent,
    communication_loss_pct: moving / percent,
    serial_loss_pct: serial / percent,
    mpi_startup_pct: of('start-up') / percent,
  };
  return Object.assign(tableOf(percent > 0 ? [row] : []), { blind: lost.blind });
}
