// The views of a job's ranks within a range of time.
import { mpiShares, siteKey } from './parallel_shares.js';
import { hasView, table, view } from './profile.js';
import { processesShare } from './selected_threads.js';
import { selection } from './selection.js';
import { scaled, shareInRange, sharesBy } from './slices.js';
import { groupBy, tableLike } from './table.js';
import { processes, threads } from './tasks.js';

const MOST_LATE = 32;

/** @param {Record<string, any>} task a row of the view, or a thread */
const rankOfRun = ({ run, rank }) => `${run} ${rank}`;

/** Every rank that is selected, if it lived in the range. False if the page lacks the slices of MPI. */
export async function selectedRanks() {
  const [whole, mpi, totals] = await Promise.all([view('ranks'), mpiShares(), table('split_mpi_sites')]);
  if (!mpi && hasView('mpi')) return false;
  const { members } = selection();
  const { shares, spentBy, pairs, sliceS } = mpi || { shares: undefined, spentBy: undefined, pairs: [], sliceS: 0 };
  const launches = new Map(whole.rows().map(({ run, launch }) => [run, launch ?? run]));
  /** Waiting is kept by that. @param {Record<string, any>} task */
  const rankOfLaunch = ({ run, rank }) => `${launches.get(run)} ${rank}`;
  const rankOf = (/** @type {number} */ process) => rankOfLaunch(processes.get(process)?.[0] ?? {});
  const waiting = sharesBy(
    totals.rows(),
    ({ owner }) => rankOf(owner),
    'wait_s',
    (site) => site.wait_s * (shares?.get(siteKey(site))?.wait_s ?? 0),
  );
  const causing = sharesBy(
    pairs,
    (pair) => rankOf(pair.late_owner),
    'wait_s',
    (pair) => pair.part_s,
  );
  const [byRank, chosen] = [groupBy(threads, rankOfRun), groupBy(members, rankOfRun)];
  const cpuShare = await processesShare();
  const rows = whole.rows().flatMap((row) => {
    const own = byRank.get(rankOfRun(row)) ?? [];
    const start = own.reduce((least, thread) => Math.min(least, thread.process_start_s), Infinity);
    const end = own.reduce((most, thread) => Math.max(most, thread.process_end_s), 0);
    const lived = shareInRange(start, end);
    if (!chosen.has(rankOfRun(row)) || !lived) return [];
    const ids = [...new Set(own.map(({ process }) => process))];
    const inMpi = spentBy?.(ids) ?? { share: 0, isExact: true };
    const ofLife = {
      wall_s: lived,
      cpu_s: cpuShare(ids),
      wait_s: waiting.get(rankOfLaunch(row)) ?? 0,
      caused_wait_s: causing.get(rankOfLaunch(row)) ?? lived,
    };
    return {
      ...scaled(scaled(row, ofLife, lived === 1), { mpi_s: inMpi.share }, inMpi.isExact),
      mpi_pct: row.mpi_pct && (row.mpi_pct * inMpi.share) / lived,
      overhead_pct: lived === 1 ? row.overhead_pct : null,
    };
  });
  const isWider = [...chosen].some(([rank, own]) => own.length < Number(byRank.get(rank)?.length));
  return tableLike(whole, rows, { tasks: isWider && 'rank', sliceS });
}

/** What a rank did instead is known only for the whole run. */
export async function selectedLateRanks() {
  const [whole, ranks] = await Promise.all([view('late-ranks'), selectedRanks()]);
  if (!ranks) return false;
  const most = ranks.number(ranks.extreme('caused_wait_s'), 'caused_wait_s');
  const rows = ranks
    .rows()
    .filter(({ caused_wait_s: caused }) => caused > 0 && caused >= most / 10)
    .sort((a, b) => b.caused_wait_s - b.wait_s - (a.caused_wait_s - a.wait_s))
    .map(({ rank, caused_wait_s, wait_s }) => ({ rank, caused_wait_s, caused_wait_exact: 0, wait_s, wait_exact: 0 }));
  return tableLike(whole, rows.slice(0, MOST_LATE), ranks.blind);
}
