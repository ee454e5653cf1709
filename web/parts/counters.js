// Counters and software-defined events: their totals, where they fell, and each recorder's values in order.
import { card, columns, h } from '../lib/dom.js';
import { setting } from '../lib/link.js';
import { tableCard, viewCard } from '../lib/part.js';
import { counterLink } from '../lib/places.js';
import { hasView, view } from '../lib/profile.js';
import { selectedView } from '../lib/selected_view.js';
import { ownersBy, scoped, selection } from '../lib/selection.js';
import { groupBy } from '../lib/table.js';
import { compact, count, printable, ticks } from '../lib/units.js';
import { counterTracks } from '../timeline/series.js';
import { plot, timePlot } from '../widgets/plot.js';
import { factList } from '../widgets/tooltip.js';

export const COUNTER_COLUMNS = ['name', 'value', 'unit', 'part', 'not_measured'];
const MOST_PLOTS = 12;
const MOST_CURVES = 8;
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

/** @param {string} [only] a recorder's name */
async function recorderCards(only) {
  const values = await selectedView('sde-values');
  const numeric = values
    .rows()
    .filter(({ name, value }) => typeof value === 'number' && (!only || printable(name) === only));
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

/** @type {(name: string, title: string, counter: string, options?: Parameters<typeof tableCard>[3]) => Promise<HTMLElement | false>} */
async function cardAbout(name, title, counter, options) {
  const all = await selectedView(name);
  const column = all.has('counter') ? 'counter' : 'name';
  const own = all.subset(all.indices().filter((row) => all.text(row, column) === counter));
  own.shown = own.shown.filter((other) => other !== column);
  return tableCard(name, title, own, { ...options, name: `counter-${name}` });
}

/** @param {string} counter */
async function seriesCard(counter) {
  const [chosen, tracks] = [selection(), await counterTracks(counter)];
  const curves = tracks
    .slice(0, MOST_CURVES)
    .map(({ owner, lanes: [{ starts, ends, items }] }) => ({
      name: owner || counter,
      steps: items
        .map((value, i) => ({ start: starts[i], end: ends[i], value }))
        .filter(({ start, end }) => start <= chosen.to && end >= chosen.from),
    }));
  const note = tracks.length > MOST_CURVES && `${MOST_CURVES} of ${count(tracks.length)}; the timeline has all`;
  return (
    curves.some(({ steps }) => steps.length) &&
    scoped(card('Over time', note, timePlot(counter, curves, tracks[0].format)), { tasks: ownersBy('process').wider })
  );
}

/** All that is known of one. @param {string} counter printable */
async function counterCards(counter) {
  const [all, totals] = [await view('counters'), await selectedView('counters')];
  const about = all.rows().find(({ name }) => printable(name) === counter);
  /** @type {[string, string][]} */
  const values = totals
    .indices()
    .filter((row) => totals.text(row, 'name') === counter)
    .map((row) => [
      totals.text(row, 'part') || 'value',
      totals.text(row, 'not_measured') ||
        [totals.text(row, 'value'), totals.text(row, 'unit'), totals.mark(row, 'value')].join(' '),
    ]);
  const back = h('a', { href: counterLink(null) }, 'All counters');
  return [
    scoped(card(counter, back, factList([...values, ['meaning', about?.description ?? '']])), totals.blind),
    columns(await seriesCard(counter), ...(await recorderCards(counter))),
    ...(await Promise.all([
      cardAbout('validity', 'Does measuring change it?', counter),
      cardAbout('counters-by-function', 'By function', counter, { bars: 'self' }),
      cardAbout('counters-by-process', 'By process', counter, { bars: 'value' }),
      cardAbout('counters-by-thread', 'By thread', counter, { bars: 'value' }),
      cardAbout('sde-recorders', 'Its distribution', counter),
      cardAbout('sde-sets', 'Its members', counter, { bars: 'count' }),
    ])),
  ];
}

/** @type {import('../lib/part.js').Part} */
export const counters = {
  name: 'counters',
  title: 'Counters',
  available: () => hasView('counters'),
  async draw() {
    if (setting('counter')) return counterCards(printable(setting('counter')));
    const [totals, plots, ...tables] = await Promise.all([
      viewCard('counters', 'Totals', { shown: COUNTER_COLUMNS }),
      recorderCards(),
      viewCard('sde-recorders', 'Recorders'),
      viewCard('sde-sets', 'Counting sets'),
      viewCard('counters-by-function', 'By function'),
      viewCard('counters-by-thread', 'By thread'),
    ]);
    return [columns(totals, ...plots), ...tables];
  },
};
