// A view of the profile, held column by column.
import { formatOf, printable } from './units.js';

/** @typedef {import('./units.js').Cell} Cell */
/** @typedef {{ name: string, flag?: boolean, values: Cell[] }} Column */
/** @typedef {Record<string, any>} Row */
/**
 * @typedef {{ name: string, flag?: boolean, values?: Cell[], constant?: Cell, differences?: number[] }} PackedColumn
 */

/** Of the calls that were timed, as their mean is. */
const QUANTILES = ['min_s', 'median_s', 'p99_s', 'max_s'];

/** @type {(column: PackedColumn, length: number) => Column} */
function unpack({ name, flag, values, constant = null, differences }, length) {
  if (differences) for (let row = 1; row < length; row++) differences[row] += differences[row - 1];
  return { name, flag, values: values ?? differences ?? new Array(length).fill(constant) };
}

export class Table {
  /** @param {{ length: number, columns: PackedColumn[], shown?: string[], cut?: boolean }} source */
  constructor({ length, columns, shown = [], cut = false }) {
    this.length = length;
    this.columns = columns.map((column) => unpack(column, length));
    /** The columns that a person sees first. */
    this.shown = shown.length ? shown : columns.map((column) => column.name);
    /** Whether the view has more rows than the page holds. */
    this.cut = cut;
    /** @type {import('./selection.js').Blindness} */
    this.blind = {};
    /** By column and suffix. @type {Record<string, Record<string, Cell[]>>} */
    this.companions = {};
    this.byName = new Map(this.columns.map((column) => [column.name, column]));
  }

  /** @type {(row: number, column: string) => Cell} */
  cell(row, column) {
    return this.byName.get(column)?.values[row] ?? null;
  }

  /** NaN unless the cell holds a number. @type {(row: number, column: string) => number} */
  number(row, column) {
    const value = this.cell(row, column);
    return typeof value === 'number' ? value : NaN;
  }

  /** A whole column, for loops over very many rows. @type {(column: string) => any[]} */
  values(column) {
    return this.byName.get(column)?.values ?? [];
  }

  /** @type {(row: number) => Row} */
  row(row) {
    /** @type {Row} */
    const cells = {};
    for (const { name, values } of this.columns) cells[name] = values[row];
    return cells;
  }

  indices() {
    return Array.from({ length: this.length }, (_, row) => row);
  }

  rows() {
    return this.indices().map((row) => this.row(row));
  }

  /** @param {number[]} rows */
  subset(rows) {
    const columns = this.columns.map((column) => ({ ...column, values: rows.map((row) => column.values[row]) }));
    const part = new Table({ length: rows.length, columns, shown: this.shown, cut: this.cut });
    return Object.assign(part, { blind: this.blind });
  }

  /** Whether the column has any value. @param {string} column */
  has(column) {
    return this.values(column).some((value) => value !== null);
  }

  /** @param {string} column */
  isText(column) {
    return this.values(column).some((value) => typeof value === 'string');
  }

  /** @param {string} column */
  sum(column) {
    return this.values(column).reduce((sum, value) => sum + (Number(value) || 0), 0);
  }

  /** The row whose value is furthest from 0. @param {string} column */
  extreme(column) {
    const values = this.values(column);
    return values.reduce((best, value, row) => (Math.abs(value) > Math.abs(values[best]) ? row : best), 0);
  }

  /**
   * Beside X or X_s, the cell of X_SUFFIX or X_SUFFIX_s.
   * @type {(row: number, column: string, suffix: string) => Cell}
   */
  companion(row, column, suffix) {
    const known = (this.companions[column] ??= {});
    if (!known[suffix]) {
      const name = `${column.replace(/_s$/, '')}_${suffix}`;
      known[suffix] = this.values(this.byName.has(name) ? name : `${name}_s`);
    }
    return known[suffix][row] ?? null;
  }

  /** @type {(row: number, column: string) => boolean} */
  isEstimate(row, column) {
    const judged = QUANTILES.includes(column) && this.byName.has('median_s') ? 'mean_s' : column;
    return this.cell(row, column) !== null && this.companion(row, judged, 'exact') === 0;
  }

  /**
   * The view's own, or for a time from samples those of their count, as in `tare diff`.
   * @type {(row: number, column: string) => Cell[]}
   */
  bounds(row, column) {
    const [low, high] = [this.companion(row, column, 'low'), this.companion(row, column, 'high')];
    const samples = this.companion(row, column, 'samples');
    const sampled = this.isEstimate(row, column) && this.companion(row, column, 'from') !== 'probes';
    if (low !== null || !sampled || typeof samples !== 'number' || !samples) return [low, high];
    return [Math.sqrt(samples) - 0.98, Math.sqrt(samples + 1) + 0.98].map(
      (root) => (Math.max(root, 0) ** 2 * this.number(row, column)) / samples,
    );
  }

  /** The 95% interval of an estimate in words, or ''. @type {(row: number, column: string) => string} */
  interval(row, column) {
    const [low, high] = this.bounds(row, column);
    if (typeof low !== 'number' || low === high) return '';
    const format = formatOf(column);
    return typeof high === 'number' ? `${format(low)} to ${format(high)}` : `at least ${format(low)}`;
  }

  /**
   * The cell for people: an estimate starts with ~.
   * @type {(row: number, column: string, format?: (value: number) => string) => string}
   */
  text(row, column, format = formatOf(column)) {
    const value = this.cell(row, column);
    if (typeof value !== 'number') return printable(value);
    if (this.byName.get(column)?.flag) return value ? 'yes' : 'no';
    return (this.isEstimate(row, column) ? '~' : '') + format(value);
  }

  /**
   * A word that qualifies a figure: its clock, or that it is perturbed.
   * @type {(row: number, column: string) => string}
   */
  mark(row, column) {
    return this.cell(row, column) === null ? '' : printable(this.companion(row, column, 'mark')).trim();
  }

  /**
   * Sorts row numbers in place. Empty cells come last either way.
   * @type {(rows: number[], column: string, descending: boolean) => number[]}
   */
  sort(rows, column, descending) {
    const values = this.values(column);
    const sign = descending ? -1 : 1;
    return rows.sort((left, right) => {
      const [a, b] = [values[left] ?? null, values[right] ?? null];
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return a < b ? -sign : a > b ? sign : 0;
    });
  }

  /** The rows with the greatest positive values. @type {(column: string, most: number) => number[]} */
  top(column, most) {
    const values = this.values(column);
    // Sorting bare numbers is many times faster, and leaves few rows to sort.
    const least = new Float64Array(values.map((value) => Number(value) || 0)).sort()[values.length - most] ?? 0;
    const rows = this.indices().filter((row) => this.number(row, column) > 0 && values[row] >= least);
    return this.sort(rows, column, true).slice(0, most);
  }
}

/** @type {(rows: Row[], names?: Iterable<string>) => Table} */
export function tableOf(rows, names = new Set(rows.flatMap(Object.keys))) {
  const columns = [...names].map((name) => ({
    name,
    flag: name.endsWith('_exact'),
    values: rows.map((row) => row[name] ?? null),
  }));
  return new Table({ length: rows.length, columns, shown: [...names].filter((name) => !name.endsWith('_exact')) });
}

/** Other rows for a view, which may bring flags of their own. @type {(whole: Table, rows: Row[], blind: Table['blind']) => Table} */
export function tableLike(whole, rows, blind) {
  const flags = Object.keys(rows[0] ?? {}).filter((column) => column.endsWith('_exact'));
  const like = tableOf(rows, new Set([...whole.byName.keys(), ...flags]));
  for (const column of like.columns) column.flag ||= whole.byName.get(column.name)?.flag;
  return Object.assign(like, { shown: whole.shown, blind });
}

/**
 * Sums a value by key, greatest first.
 * @type {<T, K>(items: T[], key: (item: T) => K, value: (item: T) => number) => [K, number][]}
 */
export function sumBy(items, key, value) {
  const sums = new Map();
  for (const item of items) sums.set(key(item), (sums.get(key(item)) ?? 0) + (value(item) || 0));
  return [...sums].sort((a, b) => b[1] - a[1]);
}

/** How two figures of a column become one. @type {(column: string) => (a: number, b: number) => number} */
const combinerOf = (column) =>
  column.endsWith('_exact') ? Math.min : ['size_bytes', 'stride'].includes(column) ? Math.max : (a, b) => a + b;

/** One row for each set of keys, in order of first appearance. @type {(rows: Row[], keys: string[], figures: string[]) => Row[]} */
export function addUp(rows, keys, figures) {
  return [...groupBy(rows, (row) => JSON.stringify(keys.map((key) => row[key]))).values()].map((same) => {
    const sum = Object.fromEntries(keys.map((key) => [key, same[0][key]]));
    for (const column of figures) {
      const known = same.map((row) => row[column]).filter((value) => typeof value === 'number');
      sum[column] = known.length ? known.reduce((a, b) => combinerOf(column)(a, b)) : null;
    }
    return sum;
  });
}

/** In order of first appearance. @type {<T, K>(items: T[], key: (item: T) => K) => Map<K, T[]>} */
export function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}
