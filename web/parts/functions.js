// Every function, and beside the table all that is known of the chosen one.
import { KIND_COLOURS, NEUTRAL, nthColour } from '../lib/colours.js';
import { card, h, section, show } from '../lib/dom.js';
import { adjust, linkTo, remember, setting } from '../lib/link.js';
import { counterLink, functionLink, idLink, lineLink, locationOf } from '../lib/places.js';
import { hasView } from '../lib/profile.js';
import { selectedFunctions } from '../lib/selected_functions.js';
import { selectedView } from '../lib/selected_view.js';
import { selectedWaits } from '../lib/selected_waits.js';
import { scoped, scopeWords } from '../lib/selection.js';
import { once } from '../lib/stacks.js';
import { count, duration, percent, printable } from '../lib/units.js';
import { weighedStacks, WEIGHTS } from '../lib/weights.js';
import { axisRow, band, bars, chartRow, chartRows, track } from '../widgets/bars.js';
import { Grid } from '../widgets/grid.js';
import { factList } from '../widgets/tooltip.js';

/** @typedef {import('../lib/table.js').Table} Table */

const MOST = 8;
const SOURCES = { probes: 'elapsed, from probes', samples: 'CPU, from samples' };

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
    ['inlined', figure('inlined_s')],
    ['total CPU', from === 'probes' && cpu > 0 && `~${duration(cpu)}`],
    ['spinning', spinning > 0 && `~${duration(spinning)}`],
    ['calls timed', timed > 0 && count(timed)],
    ['not probed', reason ?? ''],
  ]);
}

/** On a logarithmic axis. @type {(row: import('../lib/table.js').Row) => HTMLElement | false} */
function callTimes({ min_s: least, median_s: median, mean_s: mean, p99_s: p99, max_s: greatest, mean_exact: isExact }) {
  if (!(greatest > 0)) return false;
  const [low, high] = [Math.floor(Math.log10(Math.max(least, 1e-9)) - 0.01), Math.ceil(Math.log10(greatest) + 0.01)];
  /** @param {number} seconds */
  const at = (seconds) => Math.max(0, (Math.log10(seconds) - low) / (high - low));
  const rows = Object.entries({ least, median, mean, '99th percentile': p99, greatest })
    .filter(([, seconds]) => seconds !== null)
    .map(([label, seconds]) =>
      chartRow(
        { label, figure: (isExact ? '' : '~') + duration(seconds) },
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

/** @type {(stacks: import('../lib/stacks.js').Stacks, name: string, module: string, weight: string) => import('../lib/dom.js').Child[]} */
function callSections(stacks, name, module, weight) {
  const frame = stacks.findFrame(printable(name), printable(module), !module);
  if (frame === undefined) return [];
  const total = stacks.timeUnder(
    stacks.frames.map(({ origin }) => origin === frame),
    'now',
  );
  /** @type {(calls: { name: string, module: string, seconds: number }[], colour: string) => HTMLElement | false} */
  const list = (calls, colour) =>
    calls.length > 0 &&
    bars(
      calls.map((call) => ({
        label: call.name,
        value: call.seconds,
        colour,
        figure: [`~${stacks.format(call.seconds)}`, h('small', {}, percent(call.seconds / total))],
        link: functionLink(call.name, call.module),
      })),
      MOST,
    );
  const { callers, callees } = stacks.neighbours(frame);
  return [
    section('Callers', list(callers, nthColour(0)), weight),
    section('Callees', list(callees, nthColour(3)), weight),
  ];
}

/**
 * The rows of another view that belong to a function. Some views' links know no module.
 * @type {(table: Table, name: string, module: string) => number[]}
 */
function rowsOf(table, name, module) {
  const [names, modules, plainName, plainModule] = [
    table.values('name'),
    table.values('module'),
    printable(name),
    printable(module),
  ];
  /** @type {(cell: string, wanted: string) => boolean} */
  const same = (cell, wanted) => cell === wanted || (wanted.includes('\\') && printable(cell) === wanted);
  return table.indices().filter((row) => same(names[row], plainName) && (!module || same(modules[row], plainModule)));
}

/** @typedef {Omit<Parameters<typeof bars>[0][0], 'value' | 'figure'>} Bar */

/** @type {(name: string, module: string) => Promise<import('../lib/dom.js').Child[]>} */
async function breakdownSections(name, module) {
  const [lines, heap, waits, threads, counters] = await Promise.all([
    selectedView('lines'),
    selectedView('heap-lines'),
    selectedWaits(true),
    selectedView('functions-by-thread'),
    selectedView('counters-by-function'),
  ]);
  /** @type {(title: string, table: Table, column: string, bar: (row: import('../lib/table.js').Row) => Bar, least?: number) => HTMLElement | false} */
  const breakdown = (title, table, column, bar, least = 1) => {
    const rows = table.sort(rowsOf(table, name, module), column, true).filter((row) => table.number(row, column) > 0);
    const drawn = rows.map((row) => ({
      ...bar(table.row(row)),
      value: table.number(row, column),
      figure: table.text(row, column),
    }));
    return section(title, rows.length >= least && bars(drawn, MOST), scopeWords(table.blind));
  };
  /** @param {import('../lib/table.js').Row} row */
  const lineBar = ({ location, file, line }) => ({
    label: location ?? 'no line',
    link: file && lineLink(file, line),
    colour: nthColour(1),
  });
  /** @type {[HTMLElement, string][]} */
  const counts = rowsOf(counters, name, module).map((row) => [
    h('a', { href: counterLink(counters.text(row, 'counter')) }, counters.text(row, 'counter')),
    ['self', 'total']
      .filter((column) => counters.text(row, column))
      .map((column) => `${counters.text(row, column)} ${column}`)
      .join(', '),
  ]);
  return [
    breakdown('Hottest lines', lines, 'self_s', lineBar),
    breakdown('Waits', waits, 'wait_s', ({ kind, object, file, line }) => ({
      label: file ? locationOf({ file, line }) : kind,
      note: [file && kind, object].filter(Boolean).join(': '),
      link: file ? lineLink(file, line) : linkTo('waits'),
      colour: KIND_COLOURS.get(kind) ?? NEUTRAL,
    })),
    breakdown('Held at the peak', heap, 'peak_bytes', lineBar),
    breakdown('Allocated', heap, 'allocated_bytes', lineBar),
    breakdown(
      'By thread',
      threads,
      'total_s',
      (row) => ({
        label: row.thread ?? 'thread',
        note: String(row.tid ?? ''),
        link: idLink(row, 'tid'),
        colour: nthColour(2),
      }),
      2,
    ),
    section('Counters', counts.length > 0 && factList(counts), scopeWords(counters.blind)),
  ];
}

/** @type {import('../lib/part.js').Part} */
export const functions = {
  name: 'functions',
  title: 'Functions',
  fills: true,
  available: () => hasView('functions'),
  async draw() {
    const rows = await selectedFunctions();
    const details = h('aside', { class: 'card', 'aria-label': 'Chosen function' });
    const weighed = WEIGHTS.filter(({ name }) => name !== 'elapsed').map(({ name, title }) => ({
      title,
      stacks: once(() => weighedStacks(name, true)),
    }));
    /** The first weight in which it has stacks: a function may only wait, or allocate. @type {(name: string, module: string) => Promise<import('../lib/dom.js').Child[]>} */
    const stackSections = async (name, module) => {
      for (const { title, stacks } of weighed) {
        const sections = callSections(await stacks(), name, module, title);
        const link = linkTo('flame', {
          name: printable(name),
          module: printable(module),
          only: 1,
          of: title,
          search: null,
          zoom: null,
        });
        if (sections.some(Boolean))
          return [h('p', {}, h('a', { href: link }, 'Find it in the flame graph')), ...sections];
      }
      return [];
    };
    /** @type {(name: string, module: string, row: number) => Promise<void>} */
    const describe = async (name, module, row) => {
      const sections = await Promise.all([stackSections(name, module), breakdownSections(name, module)]);
      if (row !== grid.selected) return;
      const own =
        row < 0
          ? [factList([['module', module]])]
          : [figures(rows, row), section('Time of a call', callTimes(rows.row(row)))];
      show(details, h('h2', {}, printable(name)), own, sections.flat());
    };
    /** @type {import('../widgets/grid.js').GridOptions['onSelect']} */
    const onSelect = (row, how) => {
      const { name, module } = rows.row(row);
      if (how !== 'start') (how === 'key' ? adjust : remember)({ name, module });
      described = describe(name, module, row);
    };
    let described = Promise.resolve();
    const shown = ['name', 'module', 'self_s', 'total_s', 'calls', 'mean_s', 'p99_s'];
    const grid = new Grid(rows, { name: 'functions', shown, bars: rows.has('self_s') ? 'self_s' : 'calls', onSelect });
    const [name, module] = [setting('name'), setting('module')];
    const asked = name ? rowsOf(rows, printable(name), module)[0] : grid.rows[0];
    if (asked !== undefined) grid.select(asked);
    else if (name) described = describe(name, module, -1);
    await described;
    const list = card('Functions', 'Self is its own code; total includes what it calls', grid.element);
    return [h('div', { class: 'split' }, scoped(list, rows.blind), details)];
  },
};
