// Figures that are kept by slice of time, as in src/profile/schema/sliced.sql, and their part within the range.
import { table } from './profile.js';
import { selectedRange } from './selection.js';
import { sumBy } from './table.js';

/** @typedef {import('./table.js').Row} Row */
/**
 * The last three are shares of the slice: before the range's start, before its end, and so within it. What a slice
 * counts is taken to be spread evenly over it.
 * @typedef {{ number: number, figures: number[], before: number, upTo: number, inside: number }} Slice
 */

/**
 * Whether a range that ends at `to` lasts until `end`. The page has the length of a run to seven digits.
 * @type {(to: number, end: number) => boolean}
 */
export const reaches = (to, end) => to >= end * (1 - 1e-6);

/** The share of a stretch, or of a moment, that lies in the range. @type {(start: number, end: number) => number} */
export function shareInRange(start, end) {
  const { from, to } = selectedRange();
  if (from <= start && reaches(to, end)) return 1;
  return Math.max(Math.min(end, to) - Math.max(start, from), 0) / (end - start) || 0;
}

/**
 * Goes through `timeline_slices` or `timeline_waits`, with the seconds that a column of percentages gives each row.
 * @type {(piece: string, column: string, visit: (thread: number, stack: number, inRange: number, inAll: number) => void) => Promise<void>}
 */
export async function eachTimelineSlice(piece, column, visit) {
  const [slices, { from, to }] = [await table(piece), selectedRange()];
  const [threads, stacks, starts, lengths, shares] = ['thread', 'stack', 'start_us', 'length_us', column].map((name) =>
    slices.values(name),
  );
  for (let row = 0; row < slices.length; row++) {
    const [start, end, share] = [starts[row] / 1e6, (starts[row] + lengths[row]) / 1e6, shares[row] / 100];
    const inRange = Math.max(Math.min(end, to) - Math.max(start, from), 0);
    visit(threads[row], stacks[row], share * inRange, share * (end - start));
  }
}

/** Reads rows' slices against the present range, and notes the widest that the range has cut. */
export class Slicer {
  range = selectedRange();
  widest = 0;

  /** @type {(row: Row, owner: import('./tasks.js').Thread) => Slice[]} */
  slices({ from_s: from, until_s: until, step_us: stepUs, slices }, owner) {
    const [step, to] = [stepUs / 1e6, reaches(this.range.to, owner.process_end_s) ? Infinity : this.range.to];
    /** @param {number} number of a slice */
    const startOf = (number) =>
      Math.min(owner.origin_s + Math.min(Math.max(number * step, from), until), owner.process_end_s);
    return JSON.parse(slices).map((/** @type {number[]} */ [number, ...figures]) => {
      const [start, end] = [startOf(number), startOf(number + 1)];
      const [before, upTo] = [this.range.from, to].map((time) =>
        time <= start ? 0 : time >= end ? 1 : (time - start) / (end - start),
      );
      if (before % 1 || upTo % 1) this.widest = Math.max(this.widest, step);
      return { number, figures, before, upTo, inside: upTo - before };
    });
  }
}

/** @param {{ inside: number }[]} slices */
export const touchesRange = (slices) => slices.some(({ inside }) => inside > 0);

/**
 * Whether the range holds all of a series or none. What grew between two readings is rounded into the slices between
 * them, so even one with a 0 may be where it happened.
 * @param {{ inside: number }[]} slices
 */
export const isUndivided = (slices) => slices.every(({ inside }) => inside === 1) || !touchesRange(slices);

/** @typedef {number | ((figures: number[]) => number)} Figure by its place in a slice, or worked out from all */

/** A figure's sum within the range, and in all. @type {(slices: Pick<Slice, 'figures' | 'inside'>[], figure: Figure) => { part: number, all: number }} */
export function sumsOf(slices, figure) {
  const sums = { part: 0, all: 0 };
  for (const { figures, inside } of slices) {
    const amount = typeof figure === 'number' ? figures[figure] : figure(figures);
    sums.part += inside * amount;
    sums.all += amount;
  }
  return sums;
}

/** Its share within the range. One that is 0 in every slice goes as the next. @type {(slices: Slice[], ...figures: Figure[]) => number} */
export function shareOf(slices, ...figures) {
  for (const figure of figures) {
    const { part, all } = sumsOf(slices, figure);
    if (all > 0) return part / all;
  }
  return 0;
}

/** By column. Spelling them anew for each row takes long. @type {Record<string, string>} */
const FLAGS = {};

/**
 * Those columns of a row, each times its share, which is null if unknown. Any part of an exact 0 is exact.
 * @type {(row: Row, shares: Record<string, number | null>, areSharesExact: boolean) => Row}
 */
export function scaled(row, shares, areSharesExact) {
  const part = { ...row };
  for (const [column, share] of Object.entries(shares)) {
    const flag = (FLAGS[column] ??= `${column.replace(/_s$/, '')}_exact`);
    part[column] = row[column] === null || share === null ? null : row[column] * share;
    part[flag] = areSharesExact || row[column] === 0 ? (row[flag] ?? row.exact ?? 1) : 0;
  }
  return part;
}

/** By key, the share of its rows' sum that lies in the range. @type {(rows: Row[], key: (row: Row) => unknown, column: string, part: (row: Row) => number) => Map<unknown, number>} */
export function sharesBy(rows, key, column, part) {
  const all = new Map(sumBy(rows, key, (row) => row[column]));
  return new Map(sumBy(rows, key, part).map(([name, sum]) => [name, sum / Number(all.get(name)) || 0]));
}
