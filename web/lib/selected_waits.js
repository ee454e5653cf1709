// The view `waits` for the selection.
import { table } from './profile.js';
import { selectedView } from './selected_view.js';
import { selection } from './selection.js';
import { addUp, tableOf } from './table.js';
import { hasWeight, weighedStacks } from './weights.js';

/** Those of a range of time come from its stacks, which know no objects. @param {boolean} [withIdle] */
export async function selectedWaits(withIdle = false) {
  if (!selection().byTime || !hasWeight('waiting')) {
    const all = await selectedView('waits');
    return all.subset(all.indices().filter((row) => withIdle || !all.cell(row, 'idle')));
  }
  const [stacks, sites] = await Promise.all([weighedStacks('waiting', withIdle), table('page_wait_sites')]);
  const waited = sites
    .rows()
    .map((site) => ({ ...site, wait_s: stacks.self.now[stacks.nodeOf.get(site.stack) ?? 0], wait_exact: 0 }))
    .filter(({ wait_s: seconds }) => seconds > 0);
  const rows = addUp(waited, ['name', 'module', 'kind', 'file', 'line'], ['wait_s', 'wait_exact']);
  return tableOf(rows.sort((a, b) => b.wait_s - a.wait_s));
}
