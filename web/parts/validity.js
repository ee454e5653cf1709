// Each counter's ratio to the baseline, with its interval, against the margin that counts as no change.
import { LESS, MORE } from '../lib/colours.js';
import { card, clamp, h } from '../lib/dom.js';
import { viewCard } from '../lib/part.js';
import { counterLink } from '../lib/places.js';
import { hasView, table, view } from '../lib/profile.js';
import { groupBy } from '../lib/table.js';
import { count, plural, printable } from '../lib/units.js';
import { axisRow, band, chartRow, chartRows, legend, track } from '../widgets/bars.js';
import { withTip } from '../widgets/tooltip.js';

/** @typedef {import('../lib/table.js').Row} Row */

const MARGIN_COLOUR = 'color-mix(in srgb, var(--accent) 16%, transparent)';
const COLOURS = new Map([
  ['valid', LESS],
  ['perturbed', MORE],
  ['inconclusive', '#8b93a1'],
]);

/** @param {number} ratio */
const times = (ratio) =>
  `×${ratio >= 100 ? count(Math.round(ratio)) : Number(ratio).toFixed(ratio >= 10 ? 1 : ratio >= 2 ? 2 : 3)}`;

/**
 * Linear within the margin and ever tighter outside it, so that 3% and 30 times both show.
 * @type {(rows: Row[], margin: number) => (ratio: number) => number}
 */
function scaleFor(rows, margin) {
  /** @param {number} ratio */
  const stretch = (ratio) => Math.asinh(Math.log(clamp(ratio, 1e-3, 1e6)) / Math.log1p(margin));
  const ends = rows
    .flatMap(({ ratio, low, high }) => [ratio, low, high])
    .filter((ratio) => ratio !== null)
    .map(stretch);
  const [left, right] = [Math.min(-1.5, ...ends) - 0.15, Math.max(1.5, ...ends) + 0.15];
  return (ratio) => (stretch(ratio) - left) / (right - left);
}

/** @type {(row: Row, at: (ratio: number) => number, margin: number) => HTMLElement} */
function verdictRow(row, at, margin) {
  const { counter, baseline, measured, unit, ratio, low, high, verdict, tolerance } = row;
  const allowed = baseline > 0 && tolerance !== null ? tolerance / baseline : margin;
  const colour = COLOURS.get(verdict) ?? 'transparent';
  const plot = track(
    ratio !== null && [
      band(clamp(at(1 - allowed), 0, 1), clamp(at(1 + allowed), 0, 1), MARGIN_COLOUR, 'margin'),
      band(at(1), at(1), 'var(--muted)', 'margin'),
      low !== null && high !== null && band(at(low), at(high), colour, 'whisker'),
      band(at(ratio), at(ratio), colour, 'dot'),
    ],
  );
  /** @param {number | null} value */
  const amount = (value) => value !== null && `${count(value)} ${unit ?? ''}`;
  plot.tabIndex = 0;
  plot.setAttribute('role', 'img');
  withTip(plot, {
    title: counter,
    facts: [
      ['baseline', amount(baseline)],
      ['measured', amount(measured)],
      ['90% interval', low !== null && high !== null && `${times(low)} to ${times(high)}`],
      ['margin', tolerance !== null && `±${amount(tolerance)}`],
      ['to settle it', row.more_runs > 0 && `about ${plural(row.more_runs, 'more run')}`],
      ['not measured', row.not_measured ?? ''],
    ],
  });
  return chartRow(
    {
      label: counter,
      link: counterLink(counter),
      figure: [
        ratio !== null && times(ratio),
        h('span', { class: `badge ${COLOURS.has(verdict) ? verdict : ''}` }, printable(verdict)),
      ],
    },
    plot,
  );
}

export async function verdictsCard() {
  const rows = (await view('validity')).rows();
  const margin = (await table('page_runs')).number(0, 'margin_pct') / 100 || 0.05;
  const at = scaleFor(rows, margin);
  const marks = [1, 1 - margin, 1 + margin, 2, 0.5, 10, 0.1, 1.25, 0.8, 100]
    .filter((ratio) => at(ratio) > 0 && at(ratio) < 1)
    .filter((ratio, i, all) => all.slice(0, i).every((other) => Math.abs(at(other) - at(ratio)) > 0.05));
  const groups = [...groupBy(rows, ({ technique }) => technique)].flatMap(([technique, members]) => [
    h('li', { class: 'group' }, h('h3', {}, printable(technique))),
    ...members.map((row) => verdictRow(row, at, margin)),
  ]);
  return (
    rows.length > 0 &&
    card(
      'Does measuring change the counters?',
      'The ratio to the unprofiled run, with its 90% interval: valid inside the margin, perturbed outside it',
      h(
        'div',
        { class: 'wide' },
        chartRows(groups, axisRow(marks.map((ratio) => [at(ratio), `×${Number(ratio.toFixed(3))}`]))),
      ),
      legend([['margin', MARGIN_COLOUR], ...COLOURS]),
    )
  );
}

export async function conclusionsCard() {
  const items = (await view('conclusions')).values('message').map((message) => h('li', {}, printable(message)));
  return items.length > 0 && card('Conclusions', false, h('ul', { class: 'sentences' }, items));
}

/** @type {import('../lib/part.js').Part} */
export const validity = {
  name: 'validity',
  title: 'Validity',
  available: () => hasView('validity'),
  draw: () =>
    Promise.all([conclusionsCard(), verdictsCard(), viewCard('validity', 'Verdicts'), viewCard('trials', 'Every run')]),
};
