// A simulation's counts within a range of its time.
import { view } from './profile.js';
import { perSelection } from './selection.js';
import { isUndivided, scaled, Slicer, sumsOf, touchesRange } from './slices.js';
import { selectedPart } from './split_views.js';
import { addUp } from './table.js';
import { threads } from './tasks.js';

/** @typedef {import('./split_views.js').Part} Part */

const EVENTS = ['Ir', 'I1mr', 'ILmr', 'Dr', 'D1mr', 'DLmr', 'Dw', 'D1mw', 'DLmw', 'Bc', 'Bcm', 'Bi', 'Bim'];

/** The events that are each unit's references, and its misses. @type {Record<string, string[][]>} */
const UNITS = {
  instructions: [['Ir'], []],
  I1: [['Ir'], ['I1mr']],
  D1: [
    ['Dr', 'Dw'],
    ['D1mr', 'D1mw'],
  ],
  LL: [
    ['I1mr', 'D1mr', 'D1mw'],
    ['ILmr', 'DLmr', 'DLmw'],
  ],
  'conditional branches': [['Bc'], ['Bcm']],
  'indirect branches': [['Bi'], ['Bim']],
};

/** A thread of each run's last process to end. */
const runs = new Map(
  [...threads].sort((a, b) => a.process_end_s - b.process_end_s).map((thread) => [thread.run, thread]),
);

const functions = perSelection(async () => {
  const [part, whole, slicer] = [await selectedPart('sliced_cache'), await view('cache'), new Slicer()];
  if (!part || part.rows.some(({ slices }) => slices === null)) return false;
  const counted = EVENTS.filter((event) => whole.has(event));
  const rows = part.rows.flatMap((row) => {
    const owner = runs.get(row.owner);
    const slices = owner ? slicer.slices(row, owner) : [];
    if (!touchesRange(slices)) return [];
    const sums = counted.map((event) => ({ event, ...sumsOf(slices, EVENTS.indexOf(event)) }));
    const own = scaled(
      { ...row, ...Object.fromEntries(sums.map(({ event, all }) => [event, all])) },
      Object.fromEntries(sums.map(({ event, part: inside, all }) => [event, Math.max(inside / all, 0) || 0])),
      isUndivided(slices),
    );
    for (const event of counted) own[event] = Math.round(own[event]);
    return own;
  });
  return { ...part, rows, figures: EVENTS, blind: { tasks: part.blind.tasks, sliceS: slicer.widest } };
});

async function lines() {
  const part = await functions();
  return part && part.rows.every((row) => row.by_line) && part;
}

/** @returns {Promise<Part | false>} */
async function totals() {
  const [part, whole] = await Promise.all([functions(), view('cache-totals')]);
  if (!part) return false;
  const [sums = {}] = addUp(part.rows, [], EVENTS);
  const exact = Number(part.rows.every((row) => EVENTS.every((event) => row[`${event}_exact`] !== 0)));
  const rows = whole.rows().map((row) => {
    const [refs, misses] = (UNITS[row.unit] ?? [[], []]).map((events) =>
      events.length ? events.reduce((sum, event) => sum + (sums[event] ?? 0), 0) : null,
    );
    return { ...row, refs, refs_exact: exact, misses, misses_exact: exact };
  });
  return { keys: ['unit', 'size_bytes', 'ways', 'line_bytes'], figures: ['refs', 'misses'], rows, blind: part.blind };
}

export const CACHE_PARTS = { cache: functions, 'cache-lines': lines, 'cache-totals': totals };
