// MPI and OpenMP: what the time is lost to, who waits for whom, and who talks to whom.
import { MORE, NEUTRAL, nthColour } from '../lib/colours.js';
import { card, columns } from '../lib/dom.js';
import { linkTo } from '../lib/link.js';
import { viewCard } from '../lib/part.js';
import { functionLink, lineLink, taskLink } from '../lib/places.js';
import { hasView } from '../lib/profile.js';
import { selectedView } from '../lib/selected_view.js';
import { scoped } from '../lib/selection.js';
import { duration, percent, size } from '../lib/units.js';
import { bars, stackedBars } from '../widgets/bars.js';
import { matrix } from '../widgets/matrix.js';
import { tile, tiles } from '../widgets/tiles.js';

/** @typedef {import('../lib/table.js').Row} Row */

const MOST = 10;

/** A call site's line, or else its function. @param {Row} row */
export const siteLink = ({ file, line, function: caller, name, module }) =>
  file ? lineLink(file, line) : functionLink(caller ?? name, module);

export async function efficiencyTile() {
  const efficiency = await selectedView('efficiency');
  const row = efficiency.row(0);
  const losses = Object.entries({ load_balance: 'imbalance', communication: 'communication', serial: 'serial time' })
    .filter(([column]) => row[`${column}_loss_pct`] >= 0.5)
    .map(([column, words]) => `${percent(row[`${column}_loss_pct`] / 100)} to ${words}`);
  return (
    typeof row.efficiency_pct === 'number' &&
    scoped(
      tile(
        'Parallel efficiency',
        percent(row.efficiency_pct / 100),
        losses.length ? `loses ${losses.join(', ')}` : '',
        false,
        linkTo('parallel'),
      ),
      efficiency.blind,
    )
  );
}

async function lossesCard() {
  const losses = await selectedView('losses');
  const rows = losses
    .rows()
    .filter((loss) => loss.lost_pct >= 0.05)
    .map((loss) => ({
      label: loss.place ?? loss.name,
      note: `${loss.kind}${loss.late_rank === null ? '' : ` for rank ${loss.late_rank}`} in ${loss.name}`,
      link: siteLink(loss),
      value: loss.lost_pct,
      colour: MORE,
      figure: `~${percent(loss.lost_pct / 100)}`,
    }));
  return (
    rows.length > 0 &&
    scoped(card('The largest losses', "As shares of the ranks' and threads' time", bars(rows, MOST)), losses.blind)
  );
}

async function lateCard() {
  const late = await selectedView('late-ranks');
  const rows = late
    .rows()
    .map(({ rank, caused_wait_s: value, instead }) => ({
      label: `rank ${rank}`,
      note: instead && `was in ${instead}`,
      link: taskLink('rank', rank),
      value,
      colour: MORE,
      figure: `~${duration(value)}`,
    }));
  return (
    rows.length > 0 &&
    scoped(card('The ranks that others wait for', 'By the waiting that each caused', bars(rows, MOST)), late.blind)
  );
}

/** @type {(title: string, source: import('../lib/table.js').Table, pairs: import('../widgets/matrix.js').Pairs) => HTMLElement | false} */
function matrixCard(title, source, pairs) {
  const cells = pairs.cells.filter((cell) => cell.every((value) => Number.isFinite(value) && value >= 0));
  const note = source.cut && 'Only the largest fit in the page';
  return cells.length > 0 && scoped(card(title, note, matrix({ ...pairs, cells })), source.blind);
}

async function matrices() {
  const [waiting, messages] = await Promise.all(['rank-waits', 'messages'].map(selectedView));
  const sent = messages.rows().filter(({ direction }) => direction === 'sent');
  return columns(
    matrixCard('Who waits for whom', waiting, {
      cells: waiting.rows().map(({ rank, late_rank: late, wait_s: seconds }) => [rank, late, seconds]),
      rows: 'waiting',
      columns: 'late',
      format: (seconds) => `~${duration(seconds)}`,
    }),
    matrixCard('Messages', messages, {
      cells: sent.map(({ rank, peer, bytes }) => [rank, peer, bytes]),
      rows: 'sender',
      columns: 'receiver',
      format: size,
    }),
  );
}

async function regionsCard() {
  const regions = await selectedView('parallel-regions');
  const rows = regions
    .rows()
    .slice(0, MOST)
    .map((region) => ({
      label: region.place ?? region.name,
      link: siteLink(region),
      segments: [
        {
          name: region.imbalance_s === null ? 'in the region' : 'working',
          colour: nthColour(3),
          value: region.elapsed_s - region.imbalance_s,
        },
        { name: 'imbalance', colour: MORE, value: region.imbalance_s },
        { name: 'serial before it', colour: NEUTRAL, value: region.serial_before_s },
      ],
    }));
  return (
    rows.length > 0 &&
    scoped(
      card('Parallel regions', 'Elapsed time, and what balance would save', stackedBars(rows, duration)),
      regions.blind,
    )
  );
}

/** @type {import('../lib/part.js').Part} */
export const parallel = {
  name: 'parallel',
  title: 'Parallel',
  available: () => hasView('mpi', 'parallel-regions'),
  async draw() {
    const [efficiency, losses, late, ...rest] = await Promise.all([
      efficiencyTile(),
      lossesCard(),
      lateCard(),
      matrices(),
      regionsCard(),
      viewCard('mpi-sites', 'MPI by call site', { bars: 'total_s' }),
      viewCard('message-sizes', 'Message sizes', { bars: 'bytes' }),
      viewCard('parallel-regions', 'Every region', { bars: 'elapsed_s' }),
    ]);
    return [tiles(efficiency), columns(losses, late), ...rest];
  },
};
