// The page of a kernel, a copy or a buffer: who asks for it, and each time that it ran.
import { nthColour } from '../lib/colours.js';
import { card, columns, h } from '../lib/dom.js';
import { linkTo } from '../lib/link.js';
import { cellLink, functionLink, workLink } from '../lib/places.js';
import { scoped, selection } from '../lib/selection.js';
import { sumBy, tableOf } from '../lib/table.js';
import { count, duration, plural, printable } from '../lib/units.js';
import { deviceEvents } from '../timeline/events.js';
import { bars } from '../widgets/bars.js';
import { Grid } from '../widgets/grid.js';

const MOST = 8;

/** @param {string} subject a name, or several, as advice gives them */
export async function workCards(subject) {
  const events = await deviceEvents();
  const wanted = new Set([subject, ...subject.split(/, | → | -> /)].map(printable));
  const rows = events.selectedRows().flatMap((row) => {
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
  const some = events.isThinned ? 'of those that the timeline keeps. ' : '';
  const title = printable(subject);
  const grid = new Grid(tableOf(rows), {
    name: 'work',
    height: 14,
    bars: 'seconds',
    shown: ['start_s', 'name', 'seconds', 'buffer', 'bytes', 'work_items', 'caller'],
    link(row, column) {
      if (column === 'start_s')
        return linkTo('timeline', {
          from: row.start_s - row.seconds,
          to: row.start_s + 2 * row.seconds,
          search: row.name,
        });
      if (column === 'caller') return row.caller && functionLink(row.caller, row.caller_module);
      return ['name', 'buffer'].includes(column) && row[column] ? workLink(row[column]) : cellLink(row, column);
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
        h('span', {}, `${plural(rows.length, 'time')}, ${duration(total)} in all${some ? `, ${some}` : '. '}`, back),
        grid.element,
      ),
    ),
    columns(
      callers.length > 0 &&
        scoped(card('Asked for by', `In the ${count(known.length)} whose stacks were taken`, bars(callers, MOST))),
    ),
  ];
}

/** The views add up the whole run, so a selection is added up from its events. */
export async function selectedWorkCard() {
  if (!selection().isNarrow) return false;
  const events = await deviceEvents();
  return scoped(
    card(
      'Device work in the selection',
      events.isThinned && 'Of the events that the timeline keeps',
      bars(events.selectedTotals(), MOST),
    ),
  );
}
