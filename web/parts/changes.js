// Two profiles compared: the rows of `tare diff`, and a flame graph coloured by the change.
import { card, h } from '../lib/dom.js';
import { refresh } from '../lib/link.js';
import { descriptionOf, has, namesUnder, table } from '../lib/profile.js';
import { selection } from '../lib/selection.js';
import { groupBy } from '../lib/table.js';
import { formatOf, percent, printable, signed } from '../lib/units.js';
import { weighedStacks } from '../lib/weights.js';
import { choice, chosen, switcher } from '../widgets/controls.js';
import { FlameGraph } from '../widgets/flame_graph.js';
import { Grid } from '../widgets/grid.js';
import { tile, tiles } from '../widgets/tiles.js';
import { factList } from '../widgets/tooltip.js';

/** @typedef {import('../lib/table.js').Table} Table */

const LEADING_VIEWS = ['functions', 'cache', 'kernels', 'validity'];
const HEADLINES = { wall_s: 'Elapsed', cpu_s: 'CPU time', added_s: 'Time added by measuring' };

/**
 * Each row's figures are in the units of the column that it compares.
 * @type {(diff: Table, row: number, column: string) => string | undefined}
 */
function cellText(diff, row, column) {
  const [value, format] = [diff.number(row, column), formatOf(String(diff.cell(row, 'column')))];
  if (column === 'verdict') return diff.cell(row, column) === 'changed' ? '' : undefined;
  if (Number.isNaN(value)) return undefined;
  if (column === 'change' || column === 'change_pct')
    return signed(value, column === 'change' ? format : formatOf(column));
  return /^(before|after)(_low|_high)?$/.test(column) ? diff.text(row, column, format) : undefined;
}

async function headlines() {
  const diff = await table('diff/summary/all');
  return tiles(
    ...Object.entries(HEADLINES).map(([column, name]) => {
      const row = diff.values('column').indexOf(column);
      const share = diff.number(row, 'change_pct') / 100;
      return (
        Number.isFinite(share) &&
        tile(name, signed(share, percent), `${cellText(diff, row, 'before')} → ${cellText(diff, row, 'after')}`)
      );
    }),
  );
}

async function commandsCard() {
  const [before, after] = (await Promise.all(['before/page_runs', 'page_runs'].map(table))).map((runs) =>
    printable(runs.cell(0, 'command')),
  );
  return (
    before !== after &&
    card(
      'The commands differ',
      'So a change need not come from the code',
      factList([
        ['before', before],
        ['after', after],
      ]),
    )
  );
}

async function changesCard() {
  const columnsOf = groupBy(
    namesUnder('diff/').map((name) => name.split('/')),
    ([name]) => name,
  );
  const names = [...new Set([...LEADING_VIEWS.filter((name) => columnsOf.has(name)), ...columnsOf.keys()])];
  const name = chosen('view', names);
  const measured = (columnsOf.get(name) ?? []).map(([, column]) => column);
  const { index, control } = switcher('column', 'Column', measured);
  const piece = `diff/${name}/${measured[index]}`;
  const diff = await table(piece);
  const keys = diff.shown.slice(0, diff.shown.indexOf('column'));
  const grid = new Grid(diff, {
    name: 'diff',
    height: 12,
    bars: 'change',
    text: (row, column) => cellText(diff, row, column),
    shown: [...(keys.length ? keys : ['column']), 'before', 'after', 'change', 'change_pct', 'verdict'],
    controls: [choice('view', 'View', names, refresh), control],
  });
  return card('Largest changes', `${descriptionOf(piece)}${keys.length ? `: ${measured[index]}` : ''}`, grid.element);
}

/** @type {import('../lib/part.js').Part} */
export const changes = {
  name: 'changes',
  title: 'Changes',
  available: () => namesUnder('diff/').length > 0,
  async draw() {
    const graph =
      has('weight/cpu') &&
      has('before/weight/cpu') &&
      !selection().isNarrow &&
      new FlameGraph(await weighedStacks('cpu'), { fit: 24 });
    return [
      await commandsCard(),
      await headlines(),
      await changesCard(),
      graph && card('Differential flame graph', 'Sampled CPU time, coloured by how much it changed', graph.element),
      h('p', { class: 'note' }, 'The other parts show the later profile.'),
    ];
  },
};
