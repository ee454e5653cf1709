// Source lines, shaded by any of the costs that have a line.
import { card } from '../lib/dom.js';
import { hasView, view } from '../lib/profile.js';
import { selectedFunctions } from '../lib/selected_functions.js';
import { selection } from '../lib/selection.js';
import { formatOf, printable } from '../lib/units.js';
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

/** Lines are not kept by thread or time, so a selection can only leave out functions. @param {import('../lib/table.js').Row[]} rows */
async function ofSelectedFunctions(rows) {
  if (!selection().isNarrow) return rows;
  const names = new Set((await selectedFunctions()).values('name'));
  return rows.filter(({ source, name }) => source !== 'lines' || names.has(printable(name)));
}

/** @type {import('../lib/part.js').Part} */
export const lines = {
  name: 'source',
  title: 'Source',
  fills: true,
  available: () => hasView('lines', 'heap-lines', 'mpi-sites', 'parallel-regions'),
  async draw() {
    const sources = [...new Set(COSTS.map(([source]) => source))];
    const all = await Promise.all(
      sources.map(async (source) =>
        (await view(source)).rows().map((row) => ({ ...row, name: row.function ?? row.name, source })),
      ),
    );
    const rows = await ofSelectedFunctions(
      all.flat().filter((/** @type {import('../lib/table.js').Row} */ row) => row.file && !row.idle),
    );
    const costs = COSTS.map(([source, column, name]) => ({
      name,
      format: (/** @type {number} */ value) => `~${formatOf(column)(value)}`,
      of: (/** @type {import('../lib/table.js').Row} */ row) => (row.source === source ? (row[column] ?? 0) : 0),
    })).filter(({ of }, i) => rows.some(of) || (!i && !rows.length));
    const viewer = costs.length > 0 && (await sourceViewer(rows, costs, 'tare record --source stores it.'));
    return [card('Source', 'Shares are of all that has a line', viewer)];
  },
};
