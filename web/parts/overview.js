// The answers first: where the time went, what measuring cost, what can be trusted, and what to do.
import { LESS, MORE, nthColour } from '../lib/colours.js';
import { card, columns, pile } from '../lib/dom.js';
import { linkTo, setting } from '../lib/link.js';
import { viewCard } from '../lib/part.js';
import { functionLink, workLink } from '../lib/places.js';
import { hasView, table, view } from '../lib/profile.js';
import { selectedFunctions } from '../lib/selected_functions.js';
import { selectedView } from '../lib/selected_view.js';
import { scoped, selection } from '../lib/selection.js';
import { sumBy } from '../lib/table.js';
import { count, duration, percent, plural, size } from '../lib/units.js';
import { hasWeight, weighedStacks } from '../lib/weights.js';
import { band, topBars, track } from '../widgets/bars.js';
import { tile, tiles } from '../widgets/tiles.js';
import { adviceCard } from './advice.js';
import { arraysCard } from './cache_data.js';
import { cacheTiles } from './cache.js';
import { COUNTER_COLUMNS } from './counters.js';
import { stagesCard } from './devices.js';
import { flameCard } from './flame.js';
import { leadsCard } from './leads.js';
import { efficiencyTile } from './parallel.js';
import { programsCard, selectedProcesses, threadsCard } from './programs.js';
import { trustCard } from './trust.js';
import { conclusionsCard, verdictsCard } from './validity.js';
import { elapsedCard } from './waits.js';

/** @typedef {import('../lib/table.js').Row} Row */

const TOP = 10;
const MODULES = 7;
const ALLOWANCE_S = 0.02; // A budget is a share of the time, plus this.

/** @param {Row} summary */
function overheadTile({ overhead_pct: overhead, budget_pct: budget, added_s: added, max_cost_s: cap }) {
  if (added === null) return false;
  if (overhead === null) return tile('Overhead', duration(added), 'perhaps most of the run');
  const unmeasured = overhead > 0 ? added / (overhead / 100) : 0;
  const allowed = Math.min(budget === null ? Infinity : (unmeasured * budget) / 100 + ALLOWANCE_S, cap ?? Infinity);
  const limits = [budget !== null && `budget of ${budget}% + 20 ms`, cap !== null && `cap of ${duration(cap)}`]
    .filter(Boolean)
    .join(' and ');
  const over = added > allowed;
  return tile(
    'Overhead',
    percent(overhead / 100),
    `${duration(added)}, ${limits ? `${over ? 'over' : 'within'} the ${limits}` : 'with no budget'}`,
    allowed < Infinity && track(band(0, Math.min(added / allowed, 1), over ? MORE : LESS)),
  );
}

/** The meter that counted most. @param {number} wall */
async function energyTile(wall) {
  const [meter] = (await view('counters'))
    .rows()
    .filter(({ unit, value }) => unit === 'J' && value > 0)
    .sort((a, b) => b.value - a.value);
  const note = `${meter?.name.replace(/^\w+:::/, '')}: ${count(Math.round(meter?.value / wall))} W on average`;
  return Boolean(meter) && tile('Energy', `${count(meter.value)} J`, note, false, linkTo('timeline'));
}

async function deviceTiles() {
  const [kernels, transfers] = await Promise.all(['kernels', 'transfers'].map(selectedView));
  const [launches, copying] = [kernels.sum('launches'), transfers.has('device_s') && transfers.sum('device_s')];
  return [
    kernels.has('device_s') &&
      scoped(
        tile('Kernels', duration(kernels.sum('device_s')), plural(launches, 'launch', 'launches'), false, workLink('')),
        kernels.blind,
      ),
    transfers.has('bytes') &&
      scoped(
        tile('Transfers', size(transfers.sum('bytes')), copying ? `in ${duration(copying)}` : '', false, workLink('')),
        transfers.blind,
      ),
  ];
}

/** They make the overview the page of a program, a process or a thread. */
async function selectionTiles() {
  const { members, byTime, overlap, to } = selection();
  const living = selectedProcesses();
  const first = members.reduce((least, { start_s: start }) => Math.min(least, start), Infinity);
  const last = members.reduce((most, { end_s: end }) => Math.max(most, end), 0);
  const clocks = setting('thread') ? members.map(({ cpu_s: cpu }) => cpu) : living.map(({ process_cpu_s: cpu }) => cpu);
  const isClocked = !byTime && clocks.every((cpu) => cpu !== null);
  const isSampled = hasWeight('cpu') && members.some((thread) => thread.sampled_from_s < to);
  const cpu = isClocked
    ? duration(clocks.reduce((/** @type {number} */ sum, seconds) => sum + Number(seconds), 0))
    : isSampled && `~${duration((await weighedStacks('cpu')).total.now[0])}`;
  const many = living.reduce((sum, { processes }) => sum + processes, 0);
  return tiles(
    scoped(
      tile(
        'Elapsed',
        duration(overlap(first, last)),
        many === 1 ? living[0].command : plural(many, 'process', 'processes'),
      ),
    ),
    cpu && scoped(tile('CPU time', cpu, plural(members.length, 'thread'))),
    await efficiencyTile(),
    ...(await deviceTiles()),
    ...(await cacheTiles()),
  );
}

/** @param {Row} summary */
async function headlineTiles(summary) {
  const { wall_s: wall, cpu_s: cpu, startup_s: startup, exit_status: status, processes, threads } = summary;
  const allRanks = await view('ranks');
  const sizes = [
    allRanks.length > 1 && plural(allRanks.length, 'rank'),
    processes > 1 && plural(processes, 'process', 'processes'),
    threads > 0 && plural(threads, 'thread'),
  ];
  return tiles(
    wall !== null &&
      tile(
        `Elapsed${summary.wall_mark ?? ''}`,
        duration(wall),
        [status !== null && `exit status ${status}`, startup > 0 && `${duration(startup)} of it tare's start-up`]
          .filter(Boolean)
          .join('; '),
      ),
    cpu !== null &&
      tile(
        `CPU time${summary.cpu_mark ?? ''}`,
        duration(cpu),
        [wall > 0 && `${(cpu / wall).toFixed(1)} cores`, ...sizes].filter(Boolean).join(', '),
      ),
    overheadTile(summary),
    await efficiencyTile(),
    summary.peak_rss_bytes > 0 &&
      tile(
        'Peak memory',
        size(summary.peak_rss_bytes),
        'resident',
        false,
        hasView('memory-series') ? linkTo('memory') : '',
      ),
    await energyTile(wall),
    ...(await deviceTiles()),
    ...(await cacheTiles()),
  );
}

async function hotFunctionsCard() {
  const rows = await selectedFunctions();
  const column = rows.sum('self_s') > 0 ? 'self_s' : 'calls';
  if (!(rows.sum(column) > 0)) return false;
  const modules = sumBy(
    rows.indices(),
    (row) => rows.cell(row, 'module'),
    (row) => rows.number(row, column),
  )
    .slice(0, MODULES)
    .map(([module]) => module);
  const sources = new Set(rows.top(column, TOP).map((row) => rows.cell(row, 'self_from')));
  const clock =
    sources.size > 1
      ? 'Elapsed (wall) or sampled CPU time'
      : sources.has('samples')
        ? 'Sampled CPU time'
        : 'Elapsed time';
  return scoped(
    card(
      column === 'self_s' ? 'Where the time went' : 'The most called functions',
      column === 'self_s' && `${clock} in each function's own code`,
      topBars(rows, column, TOP, ({ name, module, self_from: from }) => ({
        label: name,
        note: sources.size > 1 && from === 'probes' ? `wall, ${module}` : module,
        link: functionLink(name, module),
        colour: nthColour(modules.indexOf(module)),
      })),
    ),
    rows.blind,
  );
}

async function simulatedCard() {
  const rows = await selectedView('cache');
  return (
    rows.length > 0 &&
    scoped(
      card(
        'Where the instructions went',
        "Executed in each function's own code",
        topBars(rows, 'Ir', TOP, ({ name, module }) => ({
          label: name,
          note: module,
          link: functionLink(name, module),
          colour: nthColour(0),
        })),
      ),
      rows.blind,
    )
  );
}

/** @type {import('../lib/part.js').Part} */
export const overview = {
  name: 'overview',
  title: 'Overview',
  available: () => true,
  async draw() {
    const summary = (await view('summary')).row(0);
    const isCheck = (await table('page_runs')).cell(0, 'kinds') === 'check';
    const { isNarrow } = selection();
    const [
      headline,
      leads,
      trust,
      elapsed,
      hot,
      simulated,
      stages,
      advice,
      verdicts,
      conclusions,
      flames,
      threads,
      counters,
    ] = await Promise.all([
      isNarrow ? selectionTiles() : !isCheck && headlineTiles(summary),
      leadsCard(),
      trustCard(),
      elapsedCard(),
      hotFunctionsCard(),
      simulatedCard(),
      stagesCard(),
      adviceCard(3),
      isCheck && verdictsCard(),
      isCheck && conclusionsCard(),
      flameCard('cpu'),
      threadsCard(),
      (await view('counters')).has('value') && viewCard('counters', 'Counters', { height: 8, shown: COUNTER_COLUMNS }),
    ]);
    const [first, ...others] = [hot, await arraysCard(), simulated, stages, await programsCard()].filter(Boolean);
    return [
      headline,
      conclusions,
      verdicts,
      columns(pile(leads, first), pile(elapsed, trust)),
      advice,
      columns(...others),
      flames,
      columns(threads, counters),
    ];
  },
};
