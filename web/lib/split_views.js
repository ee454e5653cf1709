// Views for some threads, added up from the blocks _split_*.
//
// A block's columns are the keys of a row, then `grain` (thread, process or run) and `owner` (its id), then the
// figures. The first figure orders the rows.
import { locationOf } from './places.js';
import { has, table, view } from './profile.js';
import { ownersBy } from './selection.js';
import { addUp, tableOf } from './table.js';
import { processes } from './tasks.js';

/** @typedef {import('./table.js').Row} Row */

const GRAINS = /** @type {const} */ (['thread', 'process', 'run']);

/** @type {Record<string, string>} */
const BORROWED = { cache: 'cache-lines', 'cache-data': 'cache-data-lines', heap: 'heap-lines', mpi: 'mpi-sites' };
const IN_GIVEN_ORDER = ['cache-totals', 'counters', 'mrc'];

/** @type {(part: number | null, whole: number) => number | null} */
const pct = (part, whole) => (part !== null && whole > 0 ? (100 * part) / whole : null);

/** @param {Row[]} rows */
const missRatios = (rows) => rows.map((row) => ({ ...row, miss_pct: pct(row.misses, row.refs) }));
/** @param {Row[]} rows */
const lineUse = (rows) => rows.map((row) => ({ ...row, used_pct: pct(row.used_bytes, row.sampled_bytes) }));

/** Ratios cannot be added up. @type {Record<string, (rows: Row[], owners: Set<number>) => Row[]>} */
const RATIOS = {
  'cache-totals': missRatios,
  mrc: missRatios,
  'cache-data': lineUse,
  'cache-data-lines': lineUse,
  elapsed(rows) {
    const busy = rows.reduce((sum, { state, seconds }) => sum + (state === 'idle' ? 0 : seconds), 0);
    return rows.map((row) => ({ ...row, share_pct: row.state === 'idle' ? null : pct(row.seconds, busy) }));
  },
  losses(rows, owners) {
    const members = [...owners].flatMap((process) => processes.get(process)?.[0] ?? []);
    const life = members.reduce((sum, member) => sum + member.process_end_s - member.process_start_s, 0);
    return rows.map((row) => ({ ...row, lost_s: row.seconds / members.length, lost_pct: pct(row.seconds, life) }));
  },
};

/** False if the page lacks its block, or a part of that. @param {string} name */
export async function splitView(name) {
  const piece = `split_${(BORROWED[name] ?? name).replaceAll('-', '_')}`;
  const [whole, block] = await Promise.all([view(name), table(piece)]);
  if (!has(piece) || block.cut) return false;
  const chosen = new Map(GRAINS.map((grain) => [grain, ownersBy(grain)]));
  const [grains, owners] = [block.values('grain'), block.values('owner')];
  const selected = block.indices().filter((row) => chosen.get(grains[row])?.owners.has(owners[row]));

  const names = block.columns.map((column) => column.name);
  const isWanted = (/** @type {string} */ column) => whole.byName.has(column) || column === 'part';
  const figures = names.slice(names.indexOf('owner') + 1);
  const sums = addUp(block.subset(selected).rows(), names.slice(0, names.indexOf('grain')).filter(isWanted), figures);
  if (!IN_GIVEN_ORDER.includes(name)) sums.sort((a, b) => b[figures[0]] - a[figures[0]]);
  const rows = (RATIOS[name]?.(sums, new Set(selected.map((row) => owners[row]))) ?? sums).map((row) => ({
    ...row,
    location: row.file && locationOf(row),
  }));

  const narrowed = tableOf(rows, [...whole.byName.keys(), 'part']);
  narrowed.shown = [...whole.shown, 'part'];
  const finest = GRAINS.find((grain) => selected.some((row) => grains[row] === grain));
  narrowed.blind = { tasks: finest && chosen.get(finest)?.wider, time: true };
  return narrowed;
}
