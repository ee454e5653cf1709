// Resident size and the heap: over time, and by who holds it.
import { nthColour } from '../lib/colours.js';
import { card, columns } from '../lib/dom.js';
import { viewCard } from '../lib/part.js';
import { functionLink } from '../lib/places.js';
import { hasView } from '../lib/profile.js';
import { selectedHeap } from '../lib/selected_heap.js';
import { selectedView } from '../lib/selected_view.js';
import { scoped, selection } from '../lib/selection.js';
import { groupBy } from '../lib/table.js';
import { size } from '../lib/units.js';
import { topBars } from '../widgets/bars.js';
import { timePlot } from '../widgets/plot.js';
import { flameCard } from './flame.js';

const TOP = 8;
const MOST_PLOTS = 4;
const TITLES = {
  peak_bytes: 'Who holds the peak',
  unfreed_bytes: 'Who never frees',
  allocated_bytes: 'Who allocates most',
};
/** @type {Record<string, string>} */
const RANGE_TITLES = { unfreed_bytes: "Who holds it at the range's end" };

/** The largest processes. */
async function seriesCards() {
  const series = await selectedView('memory-series');
  /** @param {import('../lib/table.js').Row[]} steps */
  const peakOf = (steps) => steps.reduce((most, step) => Math.max(most, step.resident_bytes), 0);
  const owners = [...groupBy(series.rows(), ({ pid, rank }) => (rank === null ? `pid ${pid}` : `rank ${rank}`))];
  return owners
    .sort(([, a], [, b]) => peakOf(b) - peakOf(a))
    .slice(0, MOST_PLOTS)
    .map(([owner, steps]) => {
      const curves = Object.entries({ resident_bytes: 'resident', heap_bytes: 'heap' }).map(([column, name]) => ({
        name,
        steps: steps.map((step) => ({ start: step.start_s, end: step.end_s, value: step[column] })),
      }));
      const note = !series.has('heap_bytes') && 'tare record --heap says who holds it';
      return scoped(
        card(`Memory over time${owners.length > 1 ? `: ${owner}` : ''}`, note, timePlot('Bytes', curves, size)),
        series.blind,
      );
    });
}

/** @type {(entry: [string, string], i: number) => Promise<HTMLElement | false>} */
async function holdersCard([column, title], i) {
  const rows = await selectedView('heap');
  if (!rows.sum(column)) return false;
  const drawn = topBars(rows, column, TOP, ({ name, module }) => ({
    label: name,
    link: functionLink(name, module),
    colour: nthColour(i),
  }));
  const isInRange = selection().byTime && !rows.blind.time;
  return scoped(card((isInRange && RANGE_TITLES[column]) || title, false, drawn), rows.blind);
}

/** @type {import('../lib/part.js').Part} */
export const memory = {
  name: 'memory',
  title: 'Memory',
  available: () => hasView('memory-series', 'heap'),
  async draw() {
    const note =
      selection().byTime &&
      (await selectedHeap()) &&
      'The peak is that of the range, and unfreed bytes are those held at its end';
    const [series, [peak, ...others], ...rest] = await Promise.all([
      seriesCards(),
      Promise.all(Object.entries(TITLES).map(holdersCard)),
      flameCard('peak'),
      viewCard('heap-lines', 'By line', { bars: 'peak_bytes', note }),
      viewCard('heap', 'By function', { bars: 'peak_bytes', note }),
      viewCard('memory', 'By process', { bars: 'peak_rss_bytes' }),
      hasView('ranks') && viewCard('memory-by-host', 'By host'),
    ]);
    return [columns(...series, peak), columns(...others), ...rest];
  },
};
