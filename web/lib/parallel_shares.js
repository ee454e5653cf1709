// How much of what each process did at each site of MPI and OpenMP lies within the range, and whom it waited for then.
import { has, table } from './profile.js';
import { perSelection } from './selection.js';
import { isUndivided, shareOf, Slicer } from './slices.js';
import { groupBy } from './table.js';
import { processes } from './tasks.js';

/** @typedef {import('./slices.js').Slice} Slice */
/** @typedef {import('./table.js').Row} Row */

const [CALLS, SPENT] = [0, 1];
const [ENTRIES, ELAPSED, SERIAL, NOT_WORKING, AT_BARRIERS, AT_LOCKS] = [0, 1, 2, 3, 4, 5];

/** A rank's totals stand under its first process, the `caller`. @param {Row} row */
export const siteKey = ({ caller, owner, site }) => `${caller ?? owner} ${site}`;

/** @type {(piece: string, slicer: Slicer) => Promise<{ key: string, process: number, peer: number | null, slices: Slice[] }[]>} */
async function seriesOf(piece, slicer) {
  return (await table(piece)).rows().map((row) => {
    const owner = processes.get(row.owner)?.[0];
    return { key: siteKey(row), process: row.owner, peer: row.peer, slices: owner ? slicer.slices(row, owner) : [] };
  });
}

/** @type {(series?: { slices: Slice[] }[]) => Slice[]} */
const together = (series = []) => series.flatMap(({ slices }) => slices);

/** @param {{ slices: Slice[] }[]} series */
const areUndivided = (series) => series.every(({ slices }) => isUndivided(slices));

/** The keys of the sites that the range divides. @param {Map<string, { slices: Slice[] }[]>} series */
const dividedSites = (series) => new Set([...series].flatMap(([key, own]) => (areUndivided(own) ? [] : key)));

/** A slice waited for as long as its calls took beyond the site's mean without waiting. @type {(site: Row, slices: Slice[]) => number} */
function waitShare({ calls, moving_s: moving }, slices) {
  const eachUs = (1e6 * moving) / calls;
  return shareOf(slices, (figures) => Math.max(figures[SPENT] - eachUs * figures[CALLS], 0), SPENT, CALLS);
}

/** @type {(site: Row, slices: Slice[]) => Record<'calls' | 'total_s' | 'wait_s' | 'moving_s', number>} */
function callShares(site, slices) {
  const [calls, spent] = [shareOf(slices, CALLS), shareOf(slices, SPENT, CALLS)];
  if (!(spent % 1) || !site.wait_s) return { calls, total_s: spent, wait_s: spent, moving_s: spent };
  const total = spent * site.total_s;
  const wait = Math.min(Math.max(waitShare(site, slices) * site.wait_s, total - site.moving_s), total);
  return { calls, total_s: spent, wait_s: wait / site.wait_s, moving_s: (total - wait) / site.moving_s || 0 };
}

/**
 * Of a team, the late ranks are those that wait least. So by how much less than the most patient each one waits,
 * inside the range and outside, says how much of its lateness lies inside.
 * @type {(sites: Row[], shareOfWait: (site: Row) => number) => Map<string, number>}
 */
function latenessShares(sites, shareOfWait) {
  const shares = new Map();
  for (const team of groupBy(sites, ({ job, site }) => `${job} ${site}`).values()) {
    const inside = team.map((site) => site.wait_s * shareOfWait(site));
    const outside = team.map((site, i) => site.wait_s - inside[i]);
    const [mostInside, mostOutside] = [inside, outside].map((waits) => waits.reduce((a, b) => Math.max(a, b)));
    team.forEach((site, i) => {
      const [leadInside, leadOutside] = [mostInside - inside[i], mostOutside - outside[i]];
      shares.set(siteKey(site), leadOutside > 0 ? leadInside / (leadInside + leadOutside) : 1);
    });
  }
  return shares;
}

/** False if the page lacks the slices. `pairs` are the rows of `sliced_rank_waits`, with `part_s` of their `wait_s`. */
export const mpiShares = perSelection(async () => {
  const [calls, totals, waits] = await Promise.all(
    ['sliced_mpi_calls', 'split_mpi_sites', 'sliced_rank_waits'].map(table),
  );
  if (!calls.length || calls.cut || totals.cut || waits.cut) return false;
  const slicer = new Slicer();
  const each = await seriesOf('sliced_mpi_calls', slicer);
  const [series, byProcess] = [groupBy(each, ({ key }) => key), groupBy(each, ({ process }) => process)];
  const sites = new Map(totals.rows().map((site) => [siteKey(site), site]));
  const shares = new Map([...sites].map(([key, site]) => [key, callShares(site, together(series.get(key)))]));
  const lateness = latenessShares([...sites.values()], (site) => shares.get(siteKey(site))?.wait_s ?? 0);

  /** @type {(key: string, pairs: Row[]) => Row[]} */
  function shareOut(key, pairs) {
    const weights = pairs.map(({ late_rank: late, late_owner: owner, site, wait_s: seconds }) => {
      const direct = series.get(key)?.filter(({ peer }) => peer === late);
      const share = direct?.length
        ? waitShare(sites.get(key) ?? {}, together(direct))
        : lateness.get(siteKey({ owner, site }));
      return seconds * (share ?? 1);
    });
    const [weight, all] = [weights, pairs.map((pair) => pair.wait_s)].map((list) => list.reduce((a, b) => a + b));
    const inside = all * (shares.get(key)?.wait_s ?? 0);
    return pairs.map((pair, i) => ({
      ...pair,
      part_s: inside * (weight > 0 ? weights[i] / weight : pair.wait_s / all),
    }));
  }

  /** Of all the time that these processes spent in MPI. @param {number[]} ids */
  function spentBy(ids) {
    const own = ids.flatMap((id) => byProcess.get(id) ?? []);
    return { share: shareOf(together(own), SPENT, CALLS), isExact: areUndivided(own) };
  }

  const pairs = [...groupBy(waits.rows(), siteKey)].flatMap(([key, own]) => shareOut(key, own));
  return { shares, divided: dividedSites(series), spentBy, pairs, sliceS: slicer.widest };
});

/** Likewise, by the columns of `parallel-regions`. */
export const regionShares = perSelection(async () => {
  if (!has('sliced_regions') || (await table('sliced_regions')).cut) return false;
  const slicer = new Slicer();
  const series = groupBy(await seriesOf('sliced_regions', slicer), ({ key }) => key);
  const shares = new Map(
    [...series].map(([key, own]) => {
      const slices = together(own);
      const of = (/** @type {number} */ figure) => shareOf(slices, figure, ELAPSED, ENTRIES);
      return [
        key,
        {
          entries: of(ENTRIES),
          elapsed_s: of(ELAPSED),
          serial_before_s: of(SERIAL),
          imbalance_s: of(NOT_WORKING),
          barrier_s: of(AT_BARRIERS),
          lock_s: of(AT_LOCKS),
        },
      ];
    }),
  );
  return { shares, divided: dividedSites(series), sliceS: slicer.widest };
});
