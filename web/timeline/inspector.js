// Under the timeline: all about the chosen event, or the totals of the selected range.
import { KIND_COLOURS, NEUTRAL, nthColour } from '../lib/colours.js';
import { h, section } from '../lib/dom.js';
import { nameNode } from '../lib/names.js';
import { functionLink } from '../lib/places.js';
import { selectedFunctions } from '../lib/selected_functions.js';
import { selectedWaits } from '../lib/selected_waits.js';
import { selection } from '../lib/selection.js';
import { duration, printable } from '../lib/units.js';
import { bars } from '../widgets/bars.js';
import { factList } from '../widgets/tooltip.js';

const MOST = 5;

/** @param {import('../widgets/tooltip.js').Details} details */
export function eventDetails({ title, link, facts, stack = [] }) {
  const callers = stack.map(({ name, module }) =>
    h('li', {}, h('a', { href: functionLink(name.replace(/ \[inlined\]$/, ''), module) }, nameNode(name))),
  );
  const heading = h('h3', {}, h(link ? 'a' : 'span', { href: link }, printable(title)));
  return [
    h('section', { 'aria-label': 'Chosen event' }, heading, factList(facts.filter(([name]) => name !== 'called from'))),
    section('Called from', callers.length > 0 && h('ol', { class: 'stack' }, callers)),
  ];
}

/** @type {(title: string, rows: Parameters<typeof bars>[0], mark: string) => HTMLElement | false} */
function totals(title, rows, mark) {
  const sum = rows.reduce((so, { value }) => so + value, 0);
  return section(title, sum > 0 && bars(rows, MOST), `${mark}${duration(sum)}`);
}

/** @param {import('./events.js').Events} events */
export async function rangeTotals(events) {
  if (!selection().byTime) return [];
  const [functions, waits] = await Promise.all([selectedFunctions(), selectedWaits()]);
  const running = functions.top('self_s', Infinity).map((row) => {
    const { name, module, self_s: value } = functions.row(row);
    return {
      label: name,
      link: functionLink(name, module),
      value,
      colour: nthColour(0),
      figure: functions.text(row, 'self_s'),
    };
  });
  const waiting = waits
    .rows()
    .map(({ name, module, kind, wait_s: value }) => ({
      label: name,
      note: kind,
      link: functionLink(name, module),
      value,
      colour: KIND_COLOURS.get(kind) ?? NEUTRAL,
      figure: `~${duration(value)}`,
    }));
  return [
    totals('CPU time in the range', running, '~'),
    totals('Waiting in the range', waiting, '~'),
    totals('Device time in the range', await events.selectedTotals(), events.isThinned ? '~' : ''),
  ];
}
