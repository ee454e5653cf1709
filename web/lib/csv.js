// A table as a download or for the clipboard, by the rules of `tare report --format csv`.
import { h } from './dom.js';
import { printable } from './units.js';

/** @typedef {import('./table.js').Table} Table */

/** @type {(cell: import('./units.js').Cell, flag?: boolean) => string} */
function field(cell, flag) {
  if (typeof cell === 'number') return String(flag ? cell !== 0 : cell);
  const text = printable(cell).replace(/^[=+\-@]/, "'$&"); // A spreadsheet would run it as a formula.
  return /[,;"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @type {(columns: Table['columns'], rows: number[], separator: string) => string[]} */
export function separated(columns, rows, separator) {
  const header = columns.map((column) => field(column.name));
  const body = rows.map((row) => columns.map((column) => field(column.values[row], column.flag)));
  return [header, ...body].map((fields) => `${fields.join(separator)}\n`);
}

/** @type {(name: string, table: Table, rows: number[]) => void} */
export function downloadCsv(name, table, rows) {
  const address = URL.createObjectURL(new Blob(separated(table.columns, rows, ','), { type: 'text/csv' }));
  h('a', { href: address, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
