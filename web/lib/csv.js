// A table as a download, by the rules of `tare report --format csv`.
import { h } from './dom.js';
import { printable } from './units.js';

/** @type {(cell: import('./units.js').Cell, flag?: boolean) => string} */
function field(cell, flag) {
  if (typeof cell === 'number') return String(flag ? cell !== 0 : cell);
  const text = printable(cell).replace(/^[=+\-@]/, "'$&"); // A spreadsheet would run it as a formula.
  return /[,;"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @type {(name: string, table: import('./table.js').Table, rows: number[]) => void} */
export function downloadCsv(name, table, rows) {
  const header = table.columns.map((column) => field(column.name));
  const body = rows.map((row) => table.columns.map((column) => field(column.values[row], column.flag)));
  const lines = [header, ...body].map((fields) => `${fields.join(',')}\n`);
  const address = URL.createObjectURL(new Blob(lines, { type: 'text/csv' }));
  h('a', { href: address, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
