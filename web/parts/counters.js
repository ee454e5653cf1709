// Counters and software-defined events: their totals, where they fell, and each recorder's values in order.
import { card, columns } from '../lib/dom.js';
import { viewCard } from '../lib/part.js';
import { hasView } from '../lib/profile.js';
import { scoped, selectedView } from '../lib/selection.js';
import { groupBy } from '../lib/table.js';
import { compact, count, printable, ticks } from '../lib/units.js';
import { plot } from '../widgets/plot.js';

const MOST_PLOTS = 12;
const WIDE_RANGE = 1e3;

/**
 * Logarithmic for positive values of very different sizes, such as a solver's residuals.
 * @type {(values: number[]) => import('../widgets/plot.js').Axis}
 */
function axisFor(values) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  if (low > 0 && high / low > WIDE_RANGE) {
    const powers = ticks(Math.log10(low), Math.log10(high), 6).filter(Number.isInteger);
    return { low, high, scale: Math.log, marks: powers.map((power) => [10 ** power, `1e${power}`]) };
  }
  return { low, high, scale: Number, marks: ticks(low, high, 6).map((value) => [value, compact(value)]) };
}

async function recorderCards() {
  const values = await selectedView('sde-values');
  const numeric = values.rows().filter(({ value }) => typeof value === 'number');
  return [...groupBy(numeric, ({ name, pid }) => `${name}\n${pid}`).values()]
    .filter((rows) => rows.length > 1)
    .slice(0, MOST_PLOTS)
    .map((rows) => {
      const [{ name, pid }, last] = [rows[0], rows[rows.length - 1].position];
      /** @type {import('../widgets/plot.js').Axis} */
      const order = {
        low: 0,
        high: last,
        scale: Number,
        marks: ticks(0, last, 8)
          .filter(Number.isInteger)
          .map((at) => [at, count(at)]),
      };
      const points = rows.map(({ position, value }) => ({ x: position, y: value }));
      return scoped(
        card(
          printable(name),
          `Its values in order, in process ${printable(pid)}`,
          plot('Values in order', points, order, axisFor(points.map(({ y }) => y))),
        ),
        values.blind,
      );
    });
}

/** @type {import('../lib/part.js').Part} */
export const counters = {
  name: 'counters',
  title: 'Counters',
  available: () => hasView('counters'),
  async draw() {
    const [totals, plots, ...tables] = await Promise.all([
      viewCard('counters', 'Totals', { shown: ['name', 'value', 'unit', 'not_measured'] }),
      recorderCards(),
      viewCard('sde-recorders', 'Recorders'),
      viewCard('sde-sets', 'Counting sets'),
      viewCard('counters-by-function', 'By function'),
      viewCard('counters-by-thread', 'By thread'),
    ]);
    return [columns(totals, ...plots), ...tables];
  },
};
