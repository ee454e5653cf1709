// Which figures are exact, which are estimates, which the measuring disturbed, and what is missing.
import { card, h } from '../lib/dom.js';
import { view } from '../lib/profile.js';
import { count, percent, plural, printable } from '../lib/units.js';

/** @typedef {'exact' | 'estimated' | 'perturbed' | 'missing' | 'notice'} Standing */
/** @typedef {[Standing, string | false]} Finding */
/** @typedef {import('../lib/table.js').Table} Table */

const NAMED = 4;

/** @param {unknown[]} names */
function listed(names) {
  const unique = [...new Set(names)];
  return unique.slice(0, NAMED).join(', ') + (unique.length > NAMED ? ` and ${count(unique.length - NAMED)} more` : '');
}

/** @type {(table: Table, test: (row: number) => boolean, words: (rows: number[]) => string) => string | false} */
function about(table, test, words) {
  const rows = table.indices().filter(test);
  return rows.length > 0 && words(rows);
}

/** @type {(functions: Table, sampling: import('../lib/table.js').Row) => Finding[]} */
function ofFunctions(functions, { samples, truncated }) {
  /** @type {(words: string) => (rows: number[]) => string} */
  const counted = (words) => (rows) => words.replace('#', plural(rows.length, 'function'));
  /** @type {(column: string, estimate: boolean) => (row: number) => boolean} */
  const known = (column, estimate) => (row) =>
    functions.cell(row, column) !== null && functions.isEstimate(row, column) === estimate;
  const scaled = known('total_s', true);
  return [
    ['exact', about(functions, known('calls', false), counted('Call counts of #'))],
    ['exact', about(functions, known('total_s', false), counted('Total times of #: every call was timed'))],
    [
      'estimated',
      about(
        functions,
        known('calls', true),
        counted('Call counts of #, with 95% intervals: their probes were off part of the time'),
      ),
    ],
    [
      'estimated',
      about(
        functions,
        (row) => scaled(row) && functions.cell(row, 'total_from') !== 'samples',
        counted('Total times of #, from the calls that were timed'),
      ),
    ],
    [
      'estimated',
      samples > 0 &&
        `CPU time, from ${plural(samples, 'sample')}: a share is good to ±${(98 / Math.sqrt(samples)).toPrecision(2)} points or better`,
    ],
    ['missing', truncated > 0 && `The outer callers of ${percent(truncated / samples)} of the samples`],
    [
      'missing',
      about(
        functions,
        (row) => functions.cell(row, 'not_probed') !== null,
        counted('Call counts of # that could not be probed'),
      ),
    ],
  ];
}

/** @type {(counters: Table, verdicts: Table, kernels: Table) => Finding[]} */
function ofCounters(counters, verdicts, kernels) {
  /** @param {number[]} rows */
  const names = (rows) => listed(rows.map((row) => counters.cell(row, 'name')));
  const perturbed = verdicts
    .rows()
    .filter(({ verdict }) => verdict === 'perturbed')
    .map(({ counter, technique }) => `${counter} (${technique})`);
  const open = verdicts
    .rows()
    .filter(({ verdict }) => verdict === 'inconclusive')
    .map(({ counter }) => counter);
  return [
    [
      'exact',
      about(counters, (row) => counters.cell(row, 'value') !== null && !counters.isEstimate(row, 'value'), names),
    ],
    [
      'exact',
      about(
        kernels,
        (row) => kernels.cell(row, 'device_s') !== null && !kernels.isEstimate(row, 'device_s'),
        (rows) => `Device times of ${plural(rows.length, 'kernel')}`,
      ),
    ],
    ['estimated', about(counters, (row) => counters.isEstimate(row, 'value'), names)],
    ['estimated', kernels.has('energy_j') && 'Energy by kernel, shared out from power readings'],
    ['perturbed', perturbed.length > 0 && listed(perturbed)],
    ['missing', about(counters, (row) => counters.cell(row, 'value') === null, names)],
    [
      'missing',
      about(
        kernels,
        (row) => kernels.isEstimate(row, 'device_s'),
        (rows) => `The times of some launches of ${plural(rows.length, 'kernel')}`,
      ),
    ],
    ['notice', open.length > 0 && `More runs are needed to say whether measuring changes ${listed(open)}`],
    [
      'notice',
      counters.has('value') &&
        !verdicts.length &&
        'Nothing has checked whether measuring changed the counters; tare record --validate does',
    ],
  ];
}

export async function trustCard() {
  const [summary, functions, sampling, counters, verdicts, kernels, simulated, lostRanks, notices] = await Promise.all(
    [
      'summary',
      'functions',
      'sampling',
      'counters',
      'validity',
      'kernels',
      'cache-totals',
      'lost-ranks',
      'notices',
    ].map(view),
  );
  /** @type {Finding[]} */
  const findings = [
    ['missing', summary.cell(0, 'complete') === 0 && 'The end of the run: it was still running, or tare was cut off'],
    ...ofFunctions(functions, sampling.row(0)),
    ...ofCounters(counters, verdicts, kernels),
    [
      'exact',
      simulated.length > 0 &&
        'References and misses, for the simulated caches: a real processor prefetches, and differs',
    ],
    [
      'missing',
      summary.number(0, 'lost_records') > 0 &&
        `${plural(summary.number(0, 'lost_records'), 'record')} that could not be kept`,
    ],
    [
      'missing',
      lostRanks.length > 0 &&
        listed(
          lostRanks
            .rows()
            .map(
              ({ first_rank: first, last_rank: last, fate }) =>
                `${first === last ? `Rank ${first}` : `Ranks ${first} to ${last}`} (${fate})`,
            ),
        ),
    ],
    ...notices.values('message').map((message) => /** @type {Finding} */ (['notice', message])),
  ];
  const items = ['perturbed', 'exact', 'estimated', 'missing', 'notice']
    .flatMap((wanted) => findings.filter(([standing, text]) => standing === wanted && text))
    .map(([standing, text]) =>
      h('li', {}, h('span', { class: `badge ${standing}` }, standing), h('span', {}, printable(text || ''))),
    );
  return (
    items.length > 0 &&
    card('What can be trusted', 'Throughout, ~ marks an estimate', h('ul', { class: 'findings' }, items))
  );
}
