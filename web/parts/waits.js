// Why the program waited, and which calls were slowest.
import { KIND_COLOURS, MORE, NEUTRAL } from '../lib/colours.js';
import { card, columns } from '../lib/dom.js';
import { linkTo, refresh, setting } from '../lib/link.js';
import { viewCard } from '../lib/part.js';
import { cellLink, functionLink } from '../lib/places.js';
import { hasView } from '../lib/profile.js';
import { selectedView } from '../lib/selected_view.js';
import { selectedWaits } from '../lib/selected_waits.js';
import { scoped, spellRange } from '../lib/selection.js';
import { groupBy } from '../lib/table.js';
import { threadsNamedBy } from '../lib/tasks.js';
import { duration, percent, printable } from '../lib/units.js';
import { band, bars, legend, topBars, track } from '../widgets/bars.js';
import { toggle } from '../widgets/controls.js';
import { Grid } from '../widgets/grid.js';
import { timePlot } from '../widgets/plot.js';
import { withTip } from '../widgets/tooltip.js';
import { flameCard } from './flame.js';

const TOP = 10;
const MOST_PLOTS = 4;

/** @param {string} state */
const colourOfState = (state) => KIND_COLOURS.get(state === 'in the kernel' ? '[kernel]' : state) ?? NEUTRAL;

export async function elapsedCard() {
  const elapsed = await selectedView('elapsed');
  const states = elapsed.rows().filter(({ share_pct: share }) => share > 0);
  let end = 0;
  const bands = states.map(({ state, seconds, share_pct: share }) =>
    withTip(band(end / 100, (end += share) / 100, colourOfState(state)), {
      title: state,
      facts: [['time', `~${duration(seconds)}`]],
    }),
  );
  const named = states.filter(({ share_pct: share }) => share >= 0.5);
  return (
    states.length > 0 &&
    scoped(
      card(
        "Where the threads' time went",
        'Leaving out the time in which they waited for work',
        track(bands),
        legend(named.map(({ state, share_pct: share }) => [`${state} ${percent(share / 100)}`, colourOfState(state)])),
      ),
      elapsed.blind,
    )
  );
}

/** @param {import('../lib/table.js').Table} rows */
function causesCard(rows) {
  const drawn = topBars(rows, 'wait_s', TOP, ({ name, module, kind, object }) => ({
    label: name,
    note: [kind, object].filter(Boolean).join(': '),
    link: functionLink(name, module),
    colour: colourOfState(kind),
  }));
  return (
    rows.length > 0 && scoped(card('Who waited for what', 'Blocked time, added up over threads', drawn), rows.blind)
  );
}

/** The timeline, with one call as the selection. @param {import('../lib/table.js').Row} call */
export function slowCallLink(call) {
  const [{ start_s: start, seconds }, [owner]] = [call, threadsNamedBy(call, 'tid')];
  const from = (owner?.origin_s ?? 0) + start;
  const shown = { from: from - seconds / 4, to: from + 1.25 * seconds };
  return linkTo('timeline', { ...shown, range: spellRange(from, from + seconds), thread: owner?.thread, at: null });
}

async function slowestCard() {
  const calls = await selectedView('slow-calls');
  const rows = calls
    .rows()
    .map((call) => ({
      label: call.name,
      note: `at ${duration(call.start_s)}; ${call.spent_in ?? ''}`,
      link: slowCallLink(call),
      value: call.seconds,
      colour: MORE,
      figure: duration(call.seconds),
    }));
  return (
    rows.length > 0 &&
    scoped(card('The slowest calls', 'Choose one to see it on the timeline', bars(rows, TOP)), calls.blind)
  );
}

async function latencyCards() {
  const steps = await selectedView('latency');
  return [...groupBy(steps.rows(), ({ name, rank }) => (rank === null ? name : `${name} on rank ${rank}`))]
    .slice(0, MOST_PLOTS)
    .map(([name, rows]) => {
      const curves = Object.entries({ p50_s: 'median', p99_s: '99th percentile', max_s: 'longest' }).map(
        ([column, title]) => ({
          name: title,
          steps: rows.map((row) => ({ start: row.start_s, end: row.end_s, value: row[column] })),
        }),
      );
      return scoped(
        card(`Calls of ${printable(name)} over time`, false, timePlot('Time of a call', curves, duration)),
        steps.blind,
      );
    });
}

/** @type {import('../lib/part.js').Part} */
export const waits = {
  name: 'waits',
  title: 'Waits',
  available: () => hasView('waits', 'slow-calls'),
  async draw() {
    const rows = await selectedWaits(Boolean(setting('idle')));
    const shown = ['name', 'wait_s', 'kind', 'object', 'file', 'line', 'system_call', 'threads', 'callers'];
    const grid = new Grid(rows, {
      name: 'waits',
      height: 12,
      bars: 'wait_s',
      shown,
      controls: [toggle('idle', 'Idle pools', refresh)],
    });
    return [
      await elapsedCard(),
      columns(causesCard(rows), await slowestCard()),
      await flameCard('waiting'),
      columns(...(await latencyCards())),
      hasView('waits') &&
        scoped(card('Every wait', 'Threads that wait for work are idle pools', grid.element), rows.blind),
      await viewCard('slow-calls', 'Slow calls', {
        link: (call, column) => (column === 'start_s' ? slowCallLink(call) : cellLink(call, column)),
      }),
    ];
  },
};
