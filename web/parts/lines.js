// Source lines, shaded by any of the costs that have a line.
import { card, h } from '../lib/dom.js';
import { hasView, view } from '../lib/profile.js';
import { selectedFunctions } from '../lib/selected_functions.js';
import { selectedView } from '../lib/selected_view.js';
import { selectedWaits } from '../lib/selected_waits.js';
import { scoped, scopeWords, selection } from '../lib/selection.js';
import { formatOf } from '../lib/units.js';
import { sourceViewer } from '../widgets/source.js';

/** Each a view, its column, and what that is called. */
const COSTS = [
  ['lines', 'self_s', 'CPU time'],
  ['lines', 'native_s', 'in native code'],
  ['waits', 'wait_s', 'waiting'],
  ['heap-lines', 'peak_bytes', 'peak'],
  ['heap-lines', 'allocated_bytes', 'allocated'],
  ['mpi-sites', 'total_s', 'in MPI'],
  ['parallel-regions', 'imbalance_s', 'imbalance'],
];

const SOURCES = [...new Set(COSTS.map(([source]) => source))];
const waitsHaveLines = (await view('waits')).has('file');

/** Where samples' lines were not kept over time, a range can only leave out the functions that did not run in it. */
async function sampledLines() {
  const all = await selectedView('lines');
  if (!selection().byTime || !all.blind.time) return all;
  const names = new Set((await selectedFunctions()).values('name'));
  return all.subset(all.indices().filter((row) => names.has(all.text(row, 'name'))));
}

/** @param {string} source */
const selectedLines = (source) =>
  source === 'lines' ? sampledLines() : source === 'waits' ? selectedWaits() : selectedView(source);

/** @type {import('../lib/part.js').Part} */
export const lines = {
  name: 'source',
  title: 'Source',
  fills: true,
  available: () => waitsHaveLines || hasView('lines', 'heap-lines', 'mpi-sites', 'parallel-regions'),
  async draw() {
    const tables = await Promise.all(SOURCES.map(selectedLines));
    const rows = tables.flatMap((table, i) =>
      table.rows().flatMap((row) => (row.file ? [{ ...row, name: row.function ?? row.name, source: SOURCES[i] }] : [])),
    );
    const costs = COSTS.map(([source, column, name]) => ({
      name,
      scope: scopeWords(tables[SOURCES.indexOf(source)].blind),
      format: (/** @type {number} */ value) => `~${formatOf(column)(value)}`,
      of: (/** @type {import('../lib/table.js').Row} */ row) => (row.source === source ? (row[column] ?? 0) : 0),
    })).filter(({ of }) => rows.some(of));
    const viewer = costs.length
      ? await sourceViewer(rows, costs, 'tare record --source stores it.')
      : h('p', {}, `Nothing ${selection().isNarrow ? 'in the selection ' : ''}has a line. Build with -g for lines.`);
    return [scoped(card('Source', 'Shares are of all that has a line', viewer))];
  },
};
