// The cache simulation: totals, source lines shaded by misses, and the miss-ratio curve.
import { card, columns } from '../lib/dom.js';
import { viewCard } from '../lib/part.js';
import { hasView, view } from '../lib/profile.js';
import { compact, count, printable, size, ticks } from '../lib/units.js';
import { plot } from '../widgets/plot.js';
import { cost, sourceViewer } from '../widgets/source.js';
import { tile, tiles } from '../widgets/tiles.js';

/** @typedef {import('../lib/table.js').Row} Row */

/** @param {number} value in percent */
const rate = (value) => `${Number(Number(value).toPrecision(3))}%`;

export async function cacheTiles() {
  return (await view('cache-totals'))
    .rows()
    .map(({ unit, refs, misses, miss_pct: share, size_bytes: bytes, ways }) =>
      tile(
        bytes ? `${unit} misses` : `Missed ${unit}`,
        !refs ? '–' : misses && share < 0.01 ? '<0.01%' : rate(share),
        `${compact(misses)} of ${compact(refs)}${bytes ? `; ${size(bytes)}, ${ways}-way` : ''}`,
      ),
    );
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

async function curveCard() {
  const [points, levels] = (await Promise.all(['mrc', 'cache-totals'].map(view))).map((table) => table.rows());
  return (
    points.length > 1 &&
    card(
      'Miss-ratio curve',
      'Data misses in one cache of each size; it falls where a working set fits',
      missCurve(points, levels),
    )
  );
}

async function sourceCard() {
  const lines = await view('cache-lines');
  const costs = [
    cost('D1 misses', 'D1mr', 'D1mw'),
    cost('LL misses', 'ILmr', 'DLmr', 'DLmw'),
    cost('I1 misses', 'I1mr'),
    ...(lines.has('Bc') ? [cost('mispredictions', 'Bcm', 'Bim')] : []),
    cost('data references', 'Dr', 'Dw'),
    cost('instructions', 'Ir'),
  ];
  return (
    lines.has('line') &&
    card(
      'Source lines',
      'Shares are of the whole run',
      await sourceViewer(lines.rows(), costs, 'tare cache stores those that it can read, unless --no-source is given.'),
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
    const [totals, source, curve, sizes, byFunction] = await Promise.all([
      cacheTiles(),
      sourceCard(),
      curveCard(),
      viewCard('mrc', 'Misses by size'),
      viewCard('cache', 'By function', { shown, bars: 'Ir' }),
    ]);
    return [tiles(...totals), source, columns(curve, sizes), byFunction];
  },
};
