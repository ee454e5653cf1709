// A parallel job: how unevenly each function's time falls on the ranks.
import { LESS, MORE, nthColour } from '../lib/colours.js';
import { card, columns, h, show } from '../lib/dom.js';
import { adjust, setting } from '../lib/link.js';
import { viewCard } from '../lib/part.js';
import { functionLink, taskLink } from '../lib/places.js';
import { hasView, view } from '../lib/profile.js';
import { timeByRank } from '../lib/selected_imbalance.js';
import { selectedView } from '../lib/selected_view.js';
import { scoped } from '../lib/selection.js';
import { count, duration, printable } from '../lib/units.js';
import { band, bars, chartRow, chartRows, legend, stackedBars, track } from '../widgets/bars.js';
import { Grid } from '../widgets/grid.js';

/** @typedef {import('../lib/table.js').Table} Table */

const MOST = 14;

/** @param {Table} imbalance */
function spreadCard(imbalance) {
  const rows = imbalance
    .indices()
    .filter((row) => imbalance.number(row, 'max_s') > 0)
    .slice(0, MOST);
  const longest = Math.max(...rows.map((row) => imbalance.number(row, 'max_s')));
  const drawn = rows.map((row) => {
    const [least, mean, greatest] = ['min_s', 'mean_s', 'max_s'].map(
      (column) => imbalance.number(row, column) / longest,
    );
    const figure = [
      imbalance.text(row, 'max_s'),
      imbalance.cell(row, 'imbalance_pct') !== null && h('small', {}, `+${imbalance.text(row, 'imbalance_pct')}`),
    ];
    return chartRow(
      {
        label: imbalance.text(row, 'name'),
        link: functionLink(imbalance.text(row, 'name'), imbalance.text(row, 'module')),
        note: imbalance.cell(row, 'slowest_rank') === null ? '' : `rank ${imbalance.cell(row, 'slowest_rank')}`,
        figure,
      },
      track(band(0, least, 'var(--line)'), band(least, mean, LESS), band(mean, greatest, MORE)),
    );
  });
  return (
    rows.length > 0 &&
    scoped(
      card(
        'Imbalance by function',
        'The slowest rank, its total time, and how far above the mean that is',
        chartRows(drawn),
        legend([
          ['every rank', 'var(--line)'],
          ['up to the mean', LESS],
          ['up to the slowest', MORE],
        ]),
      ),
      imbalance.blind,
    )
  );
}

/** @param {Table} all */
function timesCard(all) {
  const rows = all
    .top('wall_s', MOST)
    .sort((a, b) => a - b)
    .map((row) => all.row(row));
  return (
    rows.length > 0 &&
    scoped(
      card(
        `Elapsed time by rank${rows[0].wall_mark ?? ''}`,
        all.length > MOST && `The ${MOST} longest of ${count(all.length)}`,
        stackedBars(
          rows.map(({ rank, host, wall_s: wall, mpi_s: mpi, wait_s: wait }) => ({
            label: `rank ${rank}`,
            note: host,
            link: taskLink('rank', rank),
            segments: [
              { name: all.has('mpi_s') ? 'outside MPI' : 'elapsed', colour: nthColour(3), value: wall - mpi },
              { name: 'in MPI', colour: nthColour(2), value: mpi - (wait ?? 0) },
              { name: 'in MPI, waiting for another rank', colour: MORE, value: wait },
            ],
          })),
          duration,
        ),
      ),
      all.blind,
    )
  );
}

/**
 * The table of all functions, with the chosen one's time on each rank.
 * @type {(imbalance: Table, everyFunction: Table) => HTMLElement}
 */
function explorer(imbalance, everyFunction) {
  const details = h('aside', { class: 'card', 'aria-label': 'Chosen function' });
  /** @type {import('../widgets/grid.js').GridOptions['onSelect']} */
  const onSelect = async (chosen, how) => {
    const { name, module } = imbalance.row(chosen);
    if (how !== 'start') adjust({ row: chosen || null });
    const byRank = imbalance.blind.isSampled ? await timeByRank(name, module) : everyFunction;
    const all = byRank
      .indices()
      .filter((row) => byRank.cell(row, 'name') === name && byRank.cell(row, 'module') === module);
    const column = all.some((row) => byRank.number(row, 'total_s') > 0) ? 'total_s' : 'calls';
    const rows = byRank.sort(byRank.sort(all, column, true).slice(0, MOST), 'rank', false);
    show(
      details,
      h('h2', {}, h('a', { href: functionLink(name, module) }, printable(name))),
      h(
        'p',
        { class: 'note' },
        `${column === 'calls' ? 'Calls' : 'Total time'} by rank${all.length > MOST ? `: the ${MOST} greatest` : ''}${byRank.cut ? ', as far as the page holds them' : ''}`,
      ),
      bars(
        rows.map((row) => ({
          label: `rank ${byRank.cell(row, 'rank')}`,
          link: taskLink('rank', Number(byRank.cell(row, 'rank'))),
          value: byRank.number(row, column) || 0,
          colour: nthColour(0),
          figure: byRank.text(row, column),
        })),
      ),
    );
  };
  const shown = ['name', 'module', 'min_s', 'mean_s', 'max_s', 'imbalance_pct', 'slowest_rank'];
  const grid = new Grid(imbalance, { name: 'imbalance', shown, height: MOST, bars: 'max_s', onSelect });
  grid.select(imbalance.indices()[Number(setting('row'))] ?? 0);
  return h(
    'div',
    { class: 'split' },
    scoped(card('Every function', 'Total time over ranks', grid.element), imbalance.blind),
    details,
  );
}

/** @type {import('../lib/part.js').Part} */
export const ranks = {
  name: 'ranks',
  title: 'Ranks',
  available: () => hasView('ranks'),
  async draw() {
    const [all, imbalance, byRank] = await Promise.all([
      selectedView('ranks'),
      selectedView('imbalance'),
      view('functions-by-rank'),
    ]);
    return [
      await viewCard('lost-ranks', 'Lost ranks'),
      columns(spreadCard(imbalance), timesCard(all)),
      imbalance.length > 0 && explorer(imbalance, byRank),
      await viewCard('ranks', 'Ranks'),
    ];
  },
};
