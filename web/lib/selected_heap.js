// The heap within a range of time: what each stack allocated in it, and held at its peak and at its end.
import { view } from './profile.js';
import { perSelection } from './selection.js';
import { isUndivided, reaches, scaled, shareInRange, shareOf, Slicer } from './slices.js';
import { selectedPart } from './split_views.js';
import { groupBy, tableLike } from './table.js';
import { processes, threadsNamedBy } from './tasks.js';

/** @typedef {import('./slices.js').Slice} Slice */
/** @typedef {import('./table.js').Row} Row */
/** @typedef {(slice: Slice) => number} Moment how much of a slice's growth had happened by then */

const [ALLOCATIONS, ALLOCATED, SHORT_LIVED, GROWTH, RISE] = [0, 1, 2, 3, 4];
const FIGURES = ['peak_bytes', 'unfreed_bytes', 'allocated_bytes', 'allocations', 'short_lived'];

/** @type {Moment} */
const START = ({ before, figures }) => before * figures[GROWTH];
/** @type {Moment} */
const END = ({ upTo, figures }) => upTo * figures[GROWTH];
/** @type {(peak: number) => Moment} */
const peakOfSlice =
  (peak) =>
  ({ number, figures }) =>
    number > peak ? 0 : figures[number < peak ? GROWTH : RISE];

/** @type {(slices: Slice[], moment: Moment) => number} */
const heldAt = (slices, moment) =>
  Math.max(
    slices.reduce((sum, slice) => sum + moment(slice), 0),
    0,
  );

/** The highest of the range's two ends, and of the peaks of the slices that lie wholly within it. @param {Slice[]} all of a process */
function highestMoment(all) {
  let [best, most] = heldAt(all, START) > heldAt(all, END) ? [START, heldAt(all, START)] : [END, heldAt(all, END)];
  let held = 0;
  for (const [number, slices] of [...groupBy(all, (slice) => slice.number)].sort(([a], [b]) => a - b)) {
    const peak = slices.reduce((sum, { figures }) => sum + figures[RISE], held);
    if (peak > most && slices.every(({ inside }) => inside === 1)) [best, most] = [peakOfSlice(number), peak];
    held = slices.reduce((sum, { figures }) => sum + figures[GROWTH], held);
  }
  return best;
}

/** @type {(rows: Row[], owner: import('./tasks.js').Thread, slicer: Slicer) => Row[]} */
function ofProcess(rows, owner, slicer) {
  const [{ from, to }, truePeak] = [slicer.range, owner.origin_s + rows[0].peak_s];
  if (owner.process_end_s < from) return [];
  const series = rows.map((row) => slicer.slices(row, owner));
  const hasEnded = reaches(to, owner.process_end_s);
  const peak = !(truePeak >= from && (truePeak <= to || hasEnded)) && highestMoment(series.flat());
  return rows.map((row, i) => {
    const slices = series[i];
    /** @type {(column: string, moment: Moment | false, isExact: boolean) => Row} */
    const held = (column, moment, isExact) => ({
      [column]: moment && row[column] !== null ? heldAt(slices, moment) : row[column],
      [`${column}_exact`]: !moment || isExact ? row.exact : 0,
    });
    const shares = {
      allocations: shareOf(slices, ALLOCATIONS),
      allocated_bytes: shareOf(slices, ALLOCATED),
      short_lived: shareOf(slices, SHORT_LIVED),
    };
    // Each allocation has its own time, so a slice without any has no part in them.
    const counting = slices.filter(({ figures }) => figures[ALLOCATIONS] || figures[ALLOCATED] || figures[SHORT_LIVED]);
    return {
      ...scaled(row, shares, isUndivided(counting)),
      ...held('peak_bytes', peak, false),
      ...held('unfreed_bytes', !hasEnded && END, !slices.some(({ upTo }) => upTo % 1)),
    };
  });
}

/** By process and stack. `unfreed_bytes` are those held at the range's end, or at the process's if that is sooner. */
export const selectedHeap = perSelection(async () => {
  const [part, slicer] = [await selectedPart('sliced_heap'), new Slicer()];
  if (!part || part.rows.some(({ slices }) => slices === null)) return false;
  const rows = [...groupBy(part.rows, ({ owner }) => owner)]
    .flatMap(
      ([process, own]) =>
        processes
          .get(process)
          ?.slice(0, 1)
          .flatMap((owner) => ofProcess(own, owner, slicer)) ?? [],
    )
    .filter((row) => FIGURES.some((column) => row[column] > 0));
  return { ...part, rows, figures: FIGURES, blind: { tasks: part.blind.tasks, sliceS: slicer.widest } };
});

/**
 * The view `memory`. Of a process that the range cuts, it has the highest of the steps that the range touches.
 * @param {import('./table.js').Table} whole its rows for the selected processes
 */
export async function selectedMemory(whole) {
  const series = await view('memory-series');
  if (series.cut) return false;
  const stepsOf = groupBy(series.rows(), ({ rank, pid }) => `${rank} ${pid}`);
  const wall = (await view('summary')).number(0, 'wall_s');
  let sliceS = 0;
  const rows = whole.rows().flatMap((row) => {
    const [owner] = threadsNamedBy(row, 'pid');
    const lived = owner ? shareInRange(owner.process_start_s, owner.process_end_s) : shareInRange(0, wall);
    if (!(lived % 1)) return lived ? row : [];
    const steps = (stepsOf.get(`${row.rank} ${row.pid}`) ?? []).filter(
      ({ start_s: start, end_s: end }) => owner && shareInRange(owner.origin_s + start, owner.origin_s + end),
    );
    sliceS = steps.reduce((most, step) => Math.max(most, step.end_s - step.start_s), sliceS);
    const [resident, heap] = ['resident_bytes', 'heap_bytes'].map((column) =>
      steps
        .filter((step) => step[column] !== null)
        .sort((a, b) => b[column] - a[column])
        .at(0),
    );
    return {
      ...Object.fromEntries(['pid', 'rank', 'host', 'command'].map((column) => [column, row[column]])),
      peak_rss_bytes: resident?.resident_bytes,
      peak_rss_bytes_exact: 0,
      peak_heap_bytes: heap?.heap_bytes,
      peak_heap_bytes_exact: 0,
      gap_bytes: resident?.gap_bytes,
      gap_bytes_exact: 0,
    };
  });
  rows.sort((a, b) => (b.peak_rss_bytes ?? 0) - (a.peak_rss_bytes ?? 0));
  return tableLike(whole, rows, { tasks: whole.blind.tasks, sliceS });
}
