// Which data misses, why, and where it is touched.
import { MORE, NEUTRAL, nthColour } from '../lib/colours.js';
import { card, h } from '../lib/dom.js';
import { linkTo, setting } from '../lib/link.js';
import { viewCard } from '../lib/part.js';
import { cellLink, dataLink, lineLink } from '../lib/places.js';
import { selectedView } from '../lib/selected_view.js';
import { scoped } from '../lib/selection.js';
import { compact, count, percent, printable, size } from '../lib/units.js';
import { stackedBars } from '../widgets/bars.js';
import { Grid } from '../widgets/grid.js';

/** @typedef {import('../lib/table.js').Row} Row */

const MOST = 10;
const KINDS = { cold: NEUTRAL, capacity: nthColour(0), conflict: MORE };

/** @type {(row: Row, column: string) => string | undefined} */
function link(row, column) {
  if (column === 'other_location') return row.other_file && lineLink(row.other_file, row.other_line);
  return column === 'name' ? dataLink(row.name.split(' and ')[0]) : cellLink(row, column);
}

export async function arraysCard() {
  const arrays = await selectedView('cache-data');
  const all = arrays.rows().filter(({ D1mr: reads, D1mw: writes }) => reads + writes > 0);
  const rows = all
    .slice(0, MOST)
    .map((data) => ({
      label: data.name,
      note: [
        data.size_bytes > 0 && size(data.size_bytes),
        data.used_pct !== null && `~${percent(data.used_pct / 100)} of a line used`,
      ]
        .filter(Boolean)
        .join(', '),
      link: dataLink(data.name),
      segments: Object.entries(KINDS).map(([name, colour]) => ({ name, colour, value: data[name] })),
    }));
  const note = `D1 misses, by their cause${all.length > MOST ? `; the ${MOST} most of ${count(all.length)}` : ''}`;
  return rows.length > 0 && scoped(card('Misses by array', note, stackedBars(rows, compact)), arrays.blind);
}

/** The lines that touch the chosen array. */
export async function chosenArrayCard() {
  const lines = await selectedView('cache-data-lines');
  const own = lines.subset(lines.indices().filter((row) => lines.cell(row, 'name') === setting('data')));
  const shown = ['location', 'D1mr', 'D1mw', 'function', 'DLmr', 'conflict', 'used_pct', 'stride'];
  const grid = new Grid(own, { name: 'array', height: 8, bars: 'D1mr', shown });
  const close = h('a', { href: linkTo('cache', { data: null }) }, 'Close');
  return (
    own.length > 0 && scoped(card(`Where ${printable(setting('data'))} is touched`, close, grid.element), lines.blind)
  );
}

export const sharingCard = () => viewCard('sharing', 'Lines that threads share', { bars: 'moves', link });
export const dataTable = () => viewCard('cache-data', 'By array', { bars: 'D1mr', link });
