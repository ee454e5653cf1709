// The page of a device, a graph, a kernel, a copy or a buffer: its totals, who asks for it, and each time that it ran.
import { nthColour } from '../lib/colours.js';
import { card, columns, h } from '../lib/dom.js';
import { linkTo } from '../lib/link.js';
import { tableCard } from '../lib/part.js';
import { cellLink, functionLink, workLink } from '../lib/places.js';
import { selectedView } from '../lib/selected_view.js';
import { selectedEvents } from '../lib/selected_work.js';
import { scoped } from '../lib/selection.js';
import { sumBy, tableOf } from '../lib/table.js';
import { count, duration, moment, plural, printable } from '../lib/units.js';
import { deviceEvents } from '../timeline/events.js';
import { bars } from '../widgets/bars.js';
import { Grid } from '../widgets/grid.js';

const MOST = 8;
const TOTALS = {
  devices: 'Device',
  'task-graphs': 'Task graph',
  tasks: 'Tasks',
  kernels: 'Kernels',
  transfers: 'Transfers',
  builds: 'Compilation',
  buffers: 'Buffers',
  regions: 'Regions',
};

/** @type {(row: import('../lib/table.js').Row, column: string) => string | undefined} */
export const workCellLink = (row, column) =>
  ['name', 'buffer', 'direction'].includes(column) && row[column] ? workLink(row[column]) : cellLink(row, column);

/** The rows that name it, or belong to it. @param {Set<string>} wanted */
const totalsCards = (wanted) =>
  Promise.all(
    Object.entries(TOTALS).map(async ([name, title]) => {
      const all = await selectedView(name);
      const own = all
        .indices()
        .filter((row) => ['name', 'device', 'graph', 'direction'].some((column) => wanted.has(all.text(row, column))));
      return tableCard(name, title, all.subset(own), { name: `work-${name}`, link: workCellLink });
    }),
  );

/** @param {string} subject a name, or several, as advice gives them */
export async function workCards(subject) {
  const events = await deviceEvents();
  const wanted = new Set([subject, ...subject.split(/, | → | -> /)].map(printable));
  const rows = (await selectedEvents()).flatMap((row) => {
    const [work, buffer] = [events.workOf(row), events.source.cell(row, 'buffer')];
    if (![...work.aliases, printable(buffer)].some((name) => wanted.has(name))) return [];
    const { start_ns: start, length_ns: length, bytes, work_items: items, frame } = events.source.row(row);
    const [caller] = events.stacks.path(events.stacks.nodeOf.get(frame) ?? 0);
    return [
      {
        name: work.name,
        start_s: start / 1e9,
        seconds: length / 1e9,
        buffer,
        bytes,
        work_items: items,
        caller: caller?.name,
        caller_module: caller?.module,
      },
    ];
  });
  const back = h('a', { href: linkTo('devices', { work: null }) }, 'All device work');
  const title = printable(subject);
  const grid = new Grid(tableOf(rows), {
    name: 'work',
    height: 14,
    bars: 'seconds',
    shown: ['start_s', 'name', 'seconds', 'buffer', 'bytes', 'work_items', 'caller'],
    text: (row, column) => (column === 'start_s' ? moment(rows[row].start_s, 1e-6) : undefined),
    link(row, column) {
      if (column === 'start_s')
        return linkTo('timeline', {
          from: row.start_s - row.seconds,
          to: row.start_s + 2 * row.seconds,
          'timeline.search': row.name,
          at: null,
        });
      if (column === 'caller') return row.caller && functionLink(row.caller, row.caller_module);
      return workCellLink(row, column);
    },
  });
  const known = rows.filter(({ caller }) => caller);
  const callers = sumBy(
    known,
    ({ caller, caller_module: module }) => `${caller}\n${module}`,
    ({ seconds }) => seconds,
  ).map(([key, value]) => {
    const [name, module] = key.split('\n');
    return { label: name, link: functionLink(name, module), value, colour: nthColour(0), figure: duration(value) };
  });
  const total = rows.reduce((sum, { seconds }) => sum + seconds, 0);
  return [
    scoped(
      card(
        title,
        h(
          'span',
          {},
          rows.length > 0 &&
            `${events.isThinned ? 'The timeline keeps ' : ''}${plural(rows.length, 'time')}, ${duration(total)} in all. `,
          back,
        ),
        rows.length > 0 && grid.element,
      ),
    ),
    columns(
      callers.length > 0 &&
        scoped(card('Asked for by', `In the ${count(known.length)} whose stacks were taken`, bars(callers, MOST))),
    ),
    ...(await totalsCards(wanted)),
  ];
}
