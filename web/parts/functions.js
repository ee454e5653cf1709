// Every function, and beside the table all that is known of the chosen one.
import { nthColour } from '../lib/colours.js';
import { card, h, show } from '../lib/dom.js';
import { linkTo, remember, setting } from '../lib/link.js';
import { has, hasView, view } from '../lib/profile.js';
import { sampledStacks } from '../lib/stacks.js';
import { count, duration, percent, printable } from '../lib/units.js';
import { axisRow, band, bars, chartRow, chartRows, track } from '../widgets/bars.js';
import { Grid } from '../widgets/grid.js';
import { factList } from '../widgets/tooltip.js';

/** @typedef {import('../lib/table.js').Table} Table */

const MOST = 8;
const SOURCES = { probes: 'elapsed, from probes', samples: 'CPU, from samples' };

/** @type {(title: string, content: HTMLElement | false) => import('../lib/dom.js').Child[]} */
const section = (title, content) =>
  content ? [h('section', { 'aria-label': title }, h('h3', {}, title), content)] : [];

/** @type {(functions: Table, row: number) => HTMLElement} */
function figures(functions, row) {
  /** @param {string} column */
  const figure = (column) => {
    const [text, interval] = [functions.text(row, column), functions.interval(row, column)];
    const source = Object.entries(SOURCES).find(([name]) => name === functions.companion(row, column, 'from'))?.[1];
    return [text, text && source, interval && `95% interval ${interval}`].filter(Boolean).join('; ');
  };
  const {
    module,
    timed_calls: timed,
    not_probed: reason,
    cpu_total_s: cpu,
    total_from: from,
    spinning_s: spinning,
  } = functions.row(row);
  return factList([
    ['module', module],
    ['calls', figure('calls')],
    ['total', figure('total_s')],
    ['self', figure('self_s')],
    ['total CPU', from === 'probes' && cpu > 0 && `~${duration(cpu)}`],
    ['spinning', spinning > 0 && `~${duration(spinning)}`],
    ['calls timed', timed > 0 && count(timed)],
    ['not probed', reason ?? ''],
  ]);
}

/** On a logarithmic axis. @type {(row: import('../lib/table.js').Row) => HTMLElement | false} */
function callTimes({ min_s: least, median_s: median, mean_s: mean, p99_s: p99, max_s: greatest }) {
  if (!(greatest > 0)) return false;
  const [low, high] = [Math.floor(Math.log10(Math.max(least, 1e-9)) - 0.01), Math.ceil(Math.log10(greatest) + 0.01)];
  /** @param {number} seconds */
  const at = (seconds) => Math.max(0, (Math.log10(seconds) - low) / (high - low));
  const rows = Object.entries({ least, median, mean, '99th percentile': p99, greatest })
    .filter(([, seconds]) => seconds !== null)
    .map(([label, seconds]) =>
      chartRow(
        { label, figure: duration(seconds) },
        track(band(0, 1, 'var(--line)', 'rule'), band(at(seconds), at(seconds), 'var(--accent)', 'dot')),
      ),
    );
  return chartRows(
    rows,
    axisRow([
      [0, duration(10 ** low).replace(/\.0+/, '')],
      [1, duration(10 ** high).replace(/\.0+/, '')],
    ]),
  );
}

/** @type {(name: string, module: string) => Promise<import('../lib/dom.js').Child[]>} */
async function callSections(name, module) {
  const stacks = await sampledStacks();
  const frame = stacks.findFrame(printable(name), printable(module));
  if (frame === undefined) return [];
  const total = stacks.timeUnder(
    stacks.frames.map((_, other) => other === frame),
    'now',
  );
  /** @type {(calls: { name: string, module: string, seconds: number }[], colour: string) => HTMLElement | false} */
  const list = (calls, colour) =>
    calls.length > 0 &&
    bars(
      calls
        .slice(0, MOST)
        .map((call) => ({
          label: call.name,
          value: call.seconds,
          colour,
          figure: [`~${duration(call.seconds)}`, h('small', {}, percent(call.seconds / total))],
          link: linkTo('functions', {
            name: call.name,
            module: call.module,
            'functions.sort': setting('functions.sort'),
          }),
        })),
    );
  /** @type {(title: string, all: number) => string} */
  const counted = (title, all) => (all > MOST ? `${title} (${MOST} of ${count(all)})` : title);
  const { callers, callees } = stacks.neighbours(frame);
  return [
    ...section(counted('Callers', callers.length), list(callers, nthColour(0))),
    ...section(counted('Callees', callees.length), list(callees, nthColour(3))),
  ];
}

/**
 * The rows of another view that belong to a function.
 * @type {(table: Table, name: string, module: string) => number[]}
 */
const rowsOf = (table, name, module) =>
  table.indices().filter((row) => table.cell(row, 'name') === name && table.cell(row, 'module') === module);

/** @type {(name: string, module: string) => Promise<import('../lib/dom.js').Child[]>} */
async function breakdownSections(name, module) {
  const [lines, threads, counters] = await Promise.all(
    ['lines', 'functions-by-thread', 'counters-by-function'].map(view),
  );
  const hot = rowsOf(lines, name, module)
    .slice(0, MOST)
    .map((row) => {
      const { location, file, line, self_s: value } = lines.row(row);
      return {
        label: location,
        link: linkTo('source', { file, line }),
        value,
        colour: nthColour(1),
        figure: lines.text(row, 'self_s'),
      };
    });
  const spread = threads
    .sort(rowsOf(threads, name, module), 'total_s', true)
    .slice(0, MOST)
    .map((row) => {
      const { thread, tid, total_s: value } = threads.row(row);
      return {
        label: thread ?? 'thread',
        note: String(tid ?? ''),
        value,
        colour: nthColour(2),
        figure: threads.text(row, 'total_s'),
      };
    });
  /** @type {[string, string][]} */
  const counts = rowsOf(counters, name, module).map((row) => [
    counters.text(row, 'counter'),
    ['self', 'total']
      .filter((column) => counters.text(row, column))
      .map((column) => `${counters.text(row, column)} ${column}`)
      .join(', '),
  ]);
  return [
    ...section('Hottest lines', hot.length > 0 && bars(hot)),
    ...section('By thread', spread.length > 1 && bars(spread)),
    ...section('Counters', counts.length > 0 && factList(counts)),
  ];
}

/** @type {import('../lib/part.js').Part} */
export const functions = {
  name: 'functions',
  title: 'Functions',
  fills: true,
  available: () => hasView('functions'),
  async draw() {
    const rows = await view('functions');
    const details = h('aside', { class: 'card', 'aria-label': 'Chosen function' });
    /** @param {number} row */
    const onSelect = async (row) => {
      const { name, module } = rows.row(row);
      remember({ name, module });
      const sections = await Promise.all([callSections(name, module), breakdownSections(name, module)]);
      if (row !== grid.selected) return;
      show(
        details,
        h('h2', {}, printable(name)),
        figures(rows, row),
        has('page_stacks') &&
          h('p', {}, h('a', { href: linkTo('flame', { search: printable(name) }) }, 'Find it in the flame graph')),
        section('Time of a call', callTimes(rows.row(row))),
        sections.flat(),
      );
    };
    const shown = ['name', 'module', 'self_s', 'total_s', 'calls', 'mean_s', 'p99_s'];
    const grid = new Grid(rows, { name: 'functions', shown, bars: rows.has('self_s') ? 'self_s' : 'calls', onSelect });
    const [name, module] = [setting('name'), setting('module')].map(printable);
    grid.select(
      grid.rows.find((row) => rows.text(row, 'name') === name && rows.text(row, 'module') === module) ??
        grid.rows[0] ??
        0,
    );
    return [
      h(
        'div',
        { class: 'split' },
        card('Functions', 'Self is its own code; total includes what it calls', grid.element),
        details,
      ),
    ];
  },
};
