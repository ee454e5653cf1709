// The view `functions` for the selection, worked out from its stacks and its threads' counts.
import { view } from './profile.js';
import { selectedView } from './selected_view.js';
import { selection } from './selection.js';
import { tableOf } from './table.js';
import { printable } from './units.js';
import { hasWeight, weighedStacks } from './weights.js';

/** @typedef {import('./table.js').Row} Row */

/** @type {(name: unknown, module: unknown) => string} */
const keyOf = (name, module) => `${name}\n${module}`;

/** @type {(rowFor: (name: string, module: string) => Row) => Promise<import('./selection.js').Blindness>} */
async function addTimes(rowFor) {
  const stacks = await weighedStacks('cpu');
  const [{ self, total }, each] = [stacks.byFunction(), stacks.total.now[0] / stacks.samples];
  stacks.frames.forEach(({ name, module }, frame) => {
    if (!total[frame]) return;
    const row = rowFor(name, module);
    for (const [kind, seconds] of Object.entries({ self: self[frame], total: total[frame] })) {
      row[`${kind}_s`] = seconds;
      row[`${kind}_exact`] = 0;
      row[`${kind}_from`] = 'samples';
      row[`${kind}_samples`] = name === '[not sampled]' ? 0 : seconds / each;
    }
  });
  return stacks.blind;
}

/** A count is no better than that of the whole. @type {(rowFor: (name: string, module: string) => Row) => Promise<void>} */
async function addCounts(rowFor) {
  const [whole, ...sources] = await Promise.all([
    view('functions'),
    ...['functions-by-thread', 'functions-by-rank'].map(selectedView),
  ]);
  const source = sources.find(({ length, cut, blind }) => length && !cut && !blind.tasks);
  if (!source) return;
  const known = new Map(whole.indices().map((row) => [keyOf(whole.cell(row, 'name'), whole.cell(row, 'module')), row]));
  for (const { name, module, calls, calls_exact: isExact } of source.rows()) {
    const all = known.get(keyOf(name, module)) ?? -1;
    if (whole.cell(all, 'calls') === null || !calls) continue;
    const row = rowFor(printable(name), printable(module));
    row.calls = (row.calls ?? 0) + calls;
    row.calls_exact = Math.min(row.calls_exact ?? 1, isExact, whole.number(all, 'calls_exact'));
  }
}

export async function selectedFunctions() {
  const chosen = selection();
  if (!chosen.isNarrow) return view('functions');
  /** @type {Map<string, Row>} */
  const rows = new Map();
  /** @type {(name: string, module: string) => Row} */
  const rowFor = (name, module) => {
    const row = rows.get(keyOf(name, module)) ?? { name, module };
    rows.set(keyOf(name, module), row);
    return row;
  };
  const blind = hasWeight('cpu') ? await addTimes(rowFor) : {};
  if (!chosen.byTime) await addCounts(rowFor);
  const sorted = [...rows.values()].sort(
    (a, b) =>
      (b.self_s ?? 0) - (a.self_s ?? 0) || (b.total_s ?? 0) - (a.total_s ?? 0) || (b.calls ?? 0) - (a.calls ?? 0),
  );
  return Object.assign(tableOf(sorted), { blind });
}
