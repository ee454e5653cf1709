// The views of a job's ranks within a range of time.
import { mpiShares, siteKey } from './parallel_shares.js';
import { hasView, table, view } from './profile.js';
import { runningShare } from './selected_threads.js';
import { selection } from './selection.js';
import { scaled, shareInRange, sharesBy } from './slices.js';
import { groupBy, tableLike } from './table.js';
import { processes, threads } from './tasks.js';

const MOST_LATE = 32;

/** Every rank that is selected, if it lived in the range. False if the page lacks the slices of MPI. */
export async function selectedRanks() {
  const [whole, mpi, totals] = await Promise.all([view('ranks'), mpiShares(), table('split_mpi_sites')]);
  if (!mpi && hasView('mpi')) return false;
  const { members } = selection();
  const { shares, pairs, sliceS } = mpi || { shares: undefined, pairs: [], sliceS: 0 };
  const [inMpi, waiting] = /** @type {const} */ (['total_s', 'wait_s']).map((column) =>
    sharesBy(
      totals.rows(),
      ({ owner }) => processes.get(owner)?.[0].rank,
      column,
      (site) => site[column] * (shares?.get(siteKey(site))?.[column] ?? 0),
    ),
  );
  const causing = sharesBy(
    pairs,
    (pair) => pair.late_rank,
    'wait_s',
    (pair) => pair.part_s,
  );
  const [byRank, chosen] = [groupBy(threads, ({ rank }) => rank), groupBy(members, ({ rank }) => rank)];
  const running = await runningShare();
  const rows = whole.rows().flatMap((row) => {
    const own = byRank.get(row.rank) ?? [];
    const start = own.reduce((least, thread) => Math.min(least, thread.process_start_s), Infinity);
    const end = own.reduce((most, thread) => Math.max(most, thread.process_end_s), 0);
    const [lived, mpiShare] = [shareInRange(start, end), inMpi.get(row.rank) ?? 0];
    if (!chosen.has(row.rank) || !lived) return [];
    return {
      ...scaled(row, {
        wall_s: lived,
        cpu_s: running(own),
        mpi_s: mpiShare,
        wait_s: waiting.get(row.rank) ?? 0,
        caused_wait_s: causing.get(row.rank) ?? lived,
      }),
      mpi_pct: row.mpi_pct && (row.mpi_pct * mpiShare) / lived,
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
