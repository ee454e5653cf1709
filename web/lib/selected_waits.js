// The view `waits` for the selection.
import { table, view } from './profile.js';
import { selection } from './selection.js';
import { groupBy, tableOf } from './table.js';
import { hasWeight, weighedStacks } from './weights.js';

/** A selection's waits come from its stacks, which know no objects. @param {boolean} [withIdle] */
export async function selectedWaits(withIdle = false) {
  if (!selection().isNarrow || !hasWeight('waiting')) {
    const whole = await view('waits');
    return whole.subset(whole.indices().filter((row) => withIdle || !whole.cell(row, 'idle')));
  }
  const [stacks, sites] = await Promise.all([weighedStacks('waiting', withIdle), table('page_wait_sites')]);
  const rows = [...groupBy(sites.rows(), ({ name, module, kind }) => `${name}\n${module}\n${kind}`).values()].map(
    (same) => {
      const [{ name, module, kind }] = same;
      const seconds = same.reduce((sum, { stack }) => sum + stacks.self.now[stacks.nodeOf.get(stack) ?? 0], 0);
      return { name, module, kind, wait_s: seconds, wait_exact: 0 };
    },
  );
  const waited = rows.filter(({ wait_s: seconds }) => seconds > 0).sort((a, b) => b.wait_s - a.wait_s);
  return Object.assign(tableOf(waited), { blind: stacks.blind });
}
