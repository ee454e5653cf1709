// The cache simulation: totals, source lines shaded by misses, and the miss-ratio curve.
import { card, columns, h } from '../lib/dom.js';
import { setting } from '../lib/link.js';
import { viewCard } from '../lib/part.js';
import { hasView } from '../lib/profile.js';
import { selectedView } from '../lib/selected_view.js';
import { scoped } from '../lib/selection.js';
import { compact, count, printable, size, ticks } from '../lib/units.js';
import { plot } from '../widgets/plot.js';
import { cost, sourceViewer } from '../widgets/source.js';
import { tile, tiles } from '../widgets/tiles.js';
import { adviceCard } from './advice.js';
import { arraysCard, chosenArrayCard, dataTable, sharingCard } from './cache_data.js';

/** @typedef {import('../lib/table.js').Row} Row */

const UNSAVED = 0.05;

/** @param {number} value in percent */
const rate = (value) => `${Number(Number(value).toPrecision(3))}%`;

export async function cacheTiles() {
  const totals = await selectedView('cache-totals');
  return totals
    .rows()
    .map(({ unit, refs, misses, miss_pct: share, size_bytes: bytes, ways }) =>
      misses === null
        ? tile('Instructions', compact(refs), count(refs))
        : tile(
            bytes ? `${unit} misses` : `Missed ${unit}`,
            !refs ? '–' : misses && share < 0.01 ? '<0.01%' : rate(share),
            `${compact(misses)} of ${compact(refs)}${bytes ? `; ${size(bytes)}, ${ways}-way` : ''}`,
          ),
    )
    .map((drawn) => scoped(drawn, totals.blind));
}

/** @type {(points: Row[], levels: Row[]) => SVGElement} */
function missCurve(points, levels) {
  const [low, high] = [points[0].size_bytes, points[points.length - 1].size_bytes];
  const highest = 1.05 * Math.max(...points.map((point) => point.miss_pct), 1e-6);
  const labelled = points.filter((_, i) => i % Math.ceil(points.length / 8) === 0);
  const simulated = levels.filter(({ unit, size_bytes: bytes }) => unit !== 'I1' && bytes >= low && bytes <= high);
  return plot(
    'Misses by cache size',
    points.map(({ size_bytes: x, miss_pct: y, misses }) => ({
      x,
      y,
      details: {
        title: size(x),
        facts: [
          ['miss ratio', rate(y)],
          ['misses', count(misses)],
        ],
      },
    })),
    { low, high, scale: Math.log, marks: labelled.map(({ size_bytes: bytes }) => [bytes, size(bytes)]) },
    { low: 0, high: highest, scale: Number, marks: ticks(0, highest, 6).map((value) => [value, rate(value)]) },
    simulated.map(({ unit, size_bytes: bytes }) => [bytes, `${printable(unit)}, ${size(bytes)}`]),
  );
}

/** The smallest size at which nearly all the misses that any size could save are gone. @param {Row[]} points */
function sufficing(points) {
  const [most, fewest] = [points[0].misses, points[points.length - 1].misses];
  return points.find(({ misses }) => misses - fewest <= UNSAVED * (most - fewest)) ?? points[0];
}

async function curveCard() {
  const [curve, totals] = await Promise.all(['mrc', 'cache-totals'].map(selectedView));
  const [points, levels] = [curve.rows(), totals.rows()];
  if (points.length < 2)
    return (
      levels.some(({ unit }) => unit === 'D1') &&
      scoped(
        card(
          'Which size would suffice?',
          false,
          h(
            'p',
            {},
            `tare cache --mrc tries every size in one run${hasView('cache-data') ? '' : ', and --data says which array misses'}.`,
          ),
        ),
      )
    );
  const { size_bytes: bytes, miss_pct: share } = sufficing(points);
  return scoped(
    card(
      'Miss-ratio curve',
      `${size(bytes)} would suffice: ${rate(share)} of the data references miss in it, against ${rate(points[points.length - 1].miss_pct)} in the largest`,
      missCurve(points, levels),
    ),
    curve.blind,
  );
}

async function sourceCard() {
  const lines = await selectedView('cache-lines');
  const costs = [
    ['D1 misses', 'D1mr', 'D1mw'],
    ['LL misses', 'ILmr', 'DLmr', 'DLmw'],
    ['I1 misses', 'I1mr'],
    ['mispredictions', 'Bcm', 'Bim'],
    ['data references', 'Dr', 'Dw'],
    ['instructions', 'Ir'],
  ]
    .filter(([, first]) => lines.has(first))
    .map(([name, ...summed]) => cost(name, ...summed));
  const [name, module] = [setting('name'), setting('module')];
  const own = lines.rows().filter((row) => row.name === name && (!module || row.module === module));
  return (
    lines.has('line') &&
    scoped(
      card(
        'Source lines',
        'Shares are of all that was counted',
        await sourceViewer(
          lines.rows(),
          costs,
          'tare cache stores those that it can read, unless --no-source is given.',
          own,
        ),
      ),
      lines.blind,
    )
  );
}

/** @type {import('../lib/part.js').Part} */
export const cache = {
  name: 'cache',
  title: 'Cache',
  available: () => hasView('cache'),
  async draw() {
    const shown = ['name', 'module', 'Ir', 'I1mr', 'Dr', 'D1mr', 'DLmr', 'Dw', 'D1mw', 'DLmw', 'Bcm', 'Bim'];
    const [totals, arrays, advice, array, source, sharing, curve, sizes, ...tables] = await Promise.all([
      cacheTiles(),
      arraysCard(),
      adviceCard(5),
      chosenArrayCard(),
      sourceCard(),
      sharingCard(),
      curveCard(),
      viewCard('mrc', 'Misses by size'),
      viewCard('cache', 'By function', { shown, bars: 'Ir' }),
      viewCard('cache-inclusive', 'With what each calls', { bars: 'Ir' }),
      dataTable(),
    ]);
    // What a link has asked for comes first.
    const asked =
      setting('line') || setting('name')
        ? [source, array, columns(arrays, advice)]
        : [array, columns(arrays, advice), source];
    return [tiles(...totals), ...asked, sharing, columns(curve, sizes), ...tables];
  },
};
