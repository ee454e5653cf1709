// Counters within a range of time: a running total's part of it, by how its readings grew.
import { table } from './profile.js';
import { ownersBy, selection } from './selection.js';
import { isUndivided, scaled, shareInRange, sumsOf } from './slices.js';
import { groupBy, tableOf } from './table.js';

/** @typedef {import('./table.js').Row} Row */

/** Whether a series' owner, such as `rank 3 pid 71`, is selected. One without an owner is everybody's. */
export function ownerTest() {
  const { members, byTask } = selection();
  const tests = /** @type {const} */ (['run', 'rank', 'pid']).map((kind) => ({
    pattern: new RegExp(`${kind} (\\d+)`),
    ids: new Set(members.map((thread) => String(thread[kind]))),
  }));
  return (/** @type {string | null} */ owner) =>
    !byTask ||
    tests.every(({ pattern, ids }) => {
      const id = pattern.exec(owner ?? '')?.[1];
      return !id || ids.has(id);
    });
}

/** @param {Row[]} points of one owner */
export const isRunningTotal = (points) =>
  points[0].kind === 'counter' &&
  points.length > 1 &&
  points.every((point, i) => !i || point.value >= points[i - 1].value);

/** False unless it is a running total that grew. @param {Row[]} points of one counter */
function growthShare(points) {
  const series = [...groupBy(points, ({ owner }) => owner).values()];
  if (!series.every((own) => own.length === 1 || isRunningTotal(own))) return false;
  const steps = series.flatMap((own) =>
    own.flatMap(({ time_s: time, value }, i) => {
      const before = own[i - 1] ?? { time_s: 0, value: 0 };
      return value > before.value ? { figures: [value - before.value], inside: shareInRange(before.time_s, time) } : [];
    }),
  );
  const { part, all } = sumsOf(steps, 0);
  return all > 0 && { share: part / all, isExact: isUndivided(steps) };
}

/** False if none can follow the range; the others then say that they do not. @param {import('./table.js').Table} whole for the selected tasks */
export async function selectedCounters(whole) {
  // Readings are of a whole run, and tell nothing of when one of its threads counted.
  if (ownersBy('run').wider) return false;
  const [series, isSelected] = [await table('timeline_series'), ownerTest()];
  const points = series.rows().filter(({ kind, owner }) => kind === 'counter' && isSelected(owner));
  const growths = new Map([...groupBy(points, ({ name }) => name)].map(([name, own]) => [name, growthShare(own)]));
  const growthOf = (/** @type {Row} */ { name, value_mark: mark }) => growths.get(name + (mark ?? ''));
  if (series.cut || !whole.rows().some(growthOf)) return false;
  const rows = whole.rows().map((row) => {
    const growth = growthOf(row);
    if (!growth) return { ...row, part: row.value ? [row.part, 'at any time'].filter(Boolean).join(', ') : row.part };
    const own = scaled(row, { value: growth.share }, growth.isExact);
    return { ...own, value: Number.isInteger(row.value) ? Math.round(own.value) : own.value };
  });
  const like = tableOf(rows, new Set([...whole.byName.keys(), 'part']));
  return Object.assign(like, { shown: [...new Set([...whole.shown, 'part'])], blind: { tasks: whole.blind.tasks } });
}
