// Counters within a range of time: a running total's part of it, by how its readings grew.
import { table } from './profile.js';
import { selection } from './selection.js';
import { scaled, shareInRange } from './slices.js';
import { groupBy, tableOf } from './table.js';

/** @typedef {import('./table.js').Row} Row */

/** Whether a series' owner, such as `rank 3 pid 71`, is selected. One without an owner is everybody's. */
export function ownerTest() {
  const { members, byTask } = selection();
  const [ranks, pids] = [
    new Set(members.map(({ rank }) => String(rank))),
    new Set(members.map(({ pid }) => String(pid))),
  ];
  return (/** @type {string | null} */ owner) => {
    const [rank, pid] = [/rank (\d+)/, /pid (\d+)/].map((pattern) => pattern.exec(owner ?? '')?.[1]);
    return !byTask || ((!rank || ranks.has(rank)) && (!pid || pids.has(pid)));
  };
}

/** @param {Row[]} points of one owner */
export const isRunningTotal = (points) =>
  points[0].kind === 'counter' &&
  points.length > 1 &&
  points.every((point, i) => !i || point.value >= points[i - 1].value);

/** NaN unless it is a running total. @param {Row[]} points of one counter */
function growthShare(points) {
  const series = [...groupBy(points, ({ owner }) => owner).values()];
  if (!series.every((own) => own.length === 1 || isRunningTotal(own))) return NaN;
  let [part, all] = [0, 0];
  for (const own of series)
    own.forEach(({ time_s: time, value }, i) => {
      const before = own[i - 1] ?? { time_s: time, value: 0 };
      part += (value - before.value) * shareInRange(before.time_s, time);
      all += value - before.value;
    });
  return part / all;
}

/** False if none can follow the range; the others then say that they do not. @param {import('./table.js').Table} whole for the selected tasks */
export async function selectedCounters(whole) {
  const [series, isSelected] = [await table('timeline_series'), ownerTest()];
  const points = series.rows().filter(({ kind, owner }) => kind === 'counter' && isSelected(owner));
  const shares = new Map([...groupBy(points, ({ name }) => name)].map(([name, own]) => [name, growthShare(own)]));
  const shareOf = (/** @type {Row} */ { name, value_mark: mark }) => shares.get(name + (mark ?? '')) ?? NaN;
  if (series.cut || !whole.rows().some((row) => shareOf(row) >= 0)) return false;
  const rows = whole.rows().map((row) => {
    if (!(shareOf(row) >= 0))
      return { ...row, part: row.value ? [row.part, 'at any time'].filter(Boolean).join(', ') : row.part };
    const own = scaled(row, { value: shareOf(row) });
    return { ...own, value: Number.isInteger(row.value) ? Math.round(own.value) : own.value };
  });
  const like = tableOf(rows, new Set([...whole.byName.keys(), 'part']));
  return Object.assign(like, { shown: [...new Set([...whole.shown, 'part'])], blind: { tasks: whole.blind.tasks } });
}
