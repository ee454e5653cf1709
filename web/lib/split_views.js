// Views for some threads, added up from the blocks _split_*.
//
// A block's columns are the keys of a row, then `grain` (thread, process, caller or run) and `owner` (its id), then
// the figures. The first figure orders the rows.
import { locationOf } from './places.js';
import { has, table, view } from './profile.js';
import { ownersBy, selection } from './selection.js';
import { addUp, tableOf } from './table.js';
import { processes } from './tasks.js';

/** @typedef {import('./table.js').Row} Row */
/** @typedef {{ keys: string[], figures: string[], rows: Row[], blind: import('./selection.js').Blindness }} Part */

const GRAINS = /** @type {const} */ (['thread', 'process', 'caller', 'run']);

/** @type {Record<string, string>} */
const BORROWED = { cache: 'cache-lines', 'cache-data': 'cache-data-lines', heap: 'heap-lines', mpi: 'mpi-sites' };
const IN_GIVEN_ORDER = ['cache-totals', 'counters', 'mrc'];
const WHOLE_NUMBERS = [
  'calls',
  'entries',
  'allocations',
  'short_lived',
  'bytes',
  'allocated_bytes',
  'peak_bytes',
  'unfreed_bytes',
];

const parallelProcesses = new Set((await table('page_efficiency')).values('owner'));

/** @type {(part: number | null, whole: number) => number | null} */
const pct = (part, whole) => (part !== null && whole > 0 ? (100 * part) / whole : null);

/** @param {Row[]} rows */
const missRatios = (rows) => rows.map((row) => ({ ...row, miss_pct: pct(row.misses, row.refs) }));
/** @param {Row[]} rows */
const lineUse = (rows) => rows.map((row) => ({ ...row, used_pct: pct(row.used_bytes, row.sampled_bytes) }));

/** Ratios cannot be added up. @type {Record<string, (rows: Row[], part: Part) => Row[]>} */
const RATIOS = {
  'cache-totals': missRatios,
  mrc: missRatios,
  'cache-data': lineUse,
  'cache-data-lines': lineUse,
  elapsed(rows) {
    const busy = rows.reduce((sum, { state, seconds }) => sum + (state === 'idle' ? 0 : seconds), 0);
    return rows.map((row) => ({ ...row, share_pct: row.state === 'idle' ? null : pct(row.seconds, busy) }));
  },
  losses(rows, { blind }) {
    const { overlap } = selection();
    const members = [...ownersBy('process').owners].flatMap((process) =>
      parallelProcesses.has(process) ? (processes.get(process)?.[0] ?? []) : [],
    );
    const life = members.reduce(
      (sum, { process_start_s: start, process_end_s: end }) => sum + (blind.time ? end - start : overlap(start, end)),
      0,
    );
    return rows.map((row) => ({ ...row, lost_s: row.seconds / members.length, lost_pct: pct(row.seconds, life) }));
  },
};

/**
 * The selection's rows of a block. False if the page lacks the block, or a part of it.
 * @type {(piece: string) => Promise<Part | false>}
 */
export async function selectedPart(piece) {
  const block = await table(piece);
  if (!has(piece) || block.cut) return false;
  const chosen = new Map(GRAINS.map((each) => [each, ownersBy(each)]));
  const [grains, owners] = [block.values('grain'), block.values('owner')];
  const selected = block.indices().filter((row) => chosen.get(grains[row])?.owners.has(owners[row]));
  const names = block.columns.map((column) => column.name);
  const present = GRAINS.filter((each) => selected.some((row) => grains[row] === each));
  const grain = present.includes('caller') ? 'caller' : present.at(0);
  return {
    keys: names.slice(0, names.indexOf('grain')),
    figures: names.slice(names.indexOf('owner') + 1),
    rows: block.subset(selected).rows(),
    blind: { tasks: grain && chosen.get(grain)?.wider, time: true },
  };
}

/** Adds a part up by those of its keys that the view has. @type {(name: string, part: Part) => Promise<import('./table.js').Table>} */
export async function viewOf(name, part) {
  const whole = await view(name);
  const isWanted = (/** @type {string} */ column) => whole.byName.has(column) || column === 'part';
  const flags = Object.keys(part.rows[0] ?? {}).filter((column) => column.endsWith('_exact'));
  const sums = addUp(part.rows, part.keys.filter(isWanted), [...new Set([...part.figures, ...flags])]);
  for (const row of sums) for (const column of WHOLE_NUMBERS) row[column] &&= Math.round(row[column]);
  if (!IN_GIVEN_ORDER.includes(name)) sums.sort((a, b) => b[part.figures[0]] - a[part.figures[0]]);
  const rows = (RATIOS[name]?.(sums, part) ?? sums).map((row) => ({ ...row, location: row.file && locationOf(row) }));

  const narrowed = tableOf(rows, new Set([...whole.byName.keys(), ...flags, 'part']));
  return Object.assign(narrowed, { shown: [...whole.shown, 'part'], blind: part.blind });
}

/** @param {string} name */
export async function splitView(name) {
  const part = await selectedPart(`split_${(BORROWED[name] ?? name).replaceAll('-', '_')}`);
  return part && viewOf(name, part);
}
