// The answers first: where the time went, what measuring cost, what can be trusted, and what to do.
import { LESS, MORE, NEUTRAL, nthColour } from '../lib/colours.js';
import { card, columns } from '../lib/dom.js';
import { linkTo } from '../lib/link.js';
import { viewCard } from '../lib/part.js';
import { has, table, view } from '../lib/profile.js';
import { sampledStacks } from '../lib/stacks.js';
import { sumBy } from '../lib/table.js';
import { count, duration, percent, plural, size } from '../lib/units.js';
import { band, stackedBars, topBars, track } from '../widgets/bars.js';
import { FlameGraph } from '../widgets/flame_graph.js';
import { tile, tiles } from '../widgets/tiles.js';
import { cacheTiles } from './cache.js';
import { adviceCard, stagesCard } from './devices.js';
import { trustCard } from './trust.js';
import { verdictsCard } from './validity.js';

/** @typedef {import('../lib/table.js').Row} Row */

const TOP = 10;
const MODULES = 7;
const ALLOWANCE_S = 0.01; // A budget is a share of the time, plus this.

/** @param {Row} summary */
function overheadTile({ overhead_pct: overhead, budget_pct: budget, added_s: added, max_cost_s: cap }) {
  if (overhead === null) return false;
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

/** @param {Row} summary */
async function headlineTiles(summary) {
  const { wall_s: wall, cpu_s: cpu, startup_s: startup, exit_status: status, processes, threads } = summary;
  const [kernels, transfers, allRanks] = await Promise.all(['kernels', 'transfers', 'ranks'].map(view));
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
    kernels.has('device_s') &&
      tile('Kernels', duration(kernels.sum('device_s')), plural(kernels.sum('launches'), 'launch', 'launches')),
    transfers.has('bytes') &&
      tile(
        'Transfers',
        size(transfers.sum('bytes')),
        transfers.has('device_s') ? `in ${duration(transfers.sum('device_s'))}` : '',
      ),
    ...(await cacheTiles()),
  );
}

async function hotFunctionsCard() {
  const rows = await view('functions');
  const column = rows.sum('self_s') > 0 ? 'self_s' : 'calls';
  if (!(rows.sum(column) > 0)) return false;
  const modules = sumBy(
    rows.indices(),
    (row) => rows.cell(row, 'module'),
    (row) => rows.number(row, column),
  )
    .slice(0, MODULES)
    .map(([module]) => module);
  const clock = rows.values('self_from').includes('samples') ? 'Sampled CPU time' : 'Elapsed time';
  return card(
    column === 'self_s' ? 'Where the time went' : 'The most called functions',
    column === 'self_s' && `${clock} in each function's own code`,
    topBars(rows, column, TOP, ({ name, module }) => ({
      label: name,
      note: module,
      link: linkTo('functions', { name, module }),
      colour: nthColour(modules.indexOf(module)),
    })),
  );
}

async function simulatedCard() {
  const rows = await view('cache');
  return (
    rows.length > 0 &&
    card(
      'Where the instructions went',
      "Executed in each function's own code",
      topBars(rows, 'Ir', TOP, ({ name, module }) => ({
        label: name,
        note: module,
        link: linkTo('cache', { 'cache.search': name }),
        colour: nthColour(0),
      })),
    )
  );
}

async function threadsCard() {
  const rows = await view('threads');
  const states = Object.entries({
    running_s: ['running', nthColour(3)],
    spinning_s: ['spinning', nthColour(2)],
    overhead_s: ['in tare', nthColour(4)],
    ready_s: ['waiting for a core', nthColour(1)],
    blocked_s: ['blocked', NEUTRAL],
  });
  const busiest = rows.top('cpu_s', TOP).map((row) => rows.row(row));
  return (
    busiest.length > 0 &&
    card(
      `What the threads did${busiest[0].cpu_mark ?? ''}`,
      rows.length > busiest.length && `The busiest of ${count(rows.length)}`,
      stackedBars(
        busiest.map((thread) => ({
          label: thread.name ?? 'thread',
          note: `${thread.rank === null ? '' : `rank ${thread.rank}, `}${thread.tid ?? plural(thread.members, 'thread')}`,
          segments: states.map(([column, [name, colour]]) => ({ name, colour, value: thread[column] })),
        })),
        duration,
      ),
    )
  );
}

async function flameCard() {
  return (
    has('page_stacks') &&
    card(
      'Through which calls',
      'Sampled CPU time; callers above their callees',
      new FlameGraph(await sampledStacks(), { fit: 16 }).element,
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
    const [headline, hot, simulated, stages, trust, advice, verdicts, flames, threads, counters] = await Promise.all([
      !isCheck && headlineTiles(summary),
      hotFunctionsCard(),
      simulatedCard(),
      stagesCard(),
      trustCard(),
      adviceCard(3),
      isCheck && verdictsCard(),
      flameCard(),
      threadsCard(),
      (await view('counters')).has('value') &&
        viewCard('counters', 'Counters', { height: 8, shown: ['name', 'value', 'unit', 'not_measured'] }),
    ]);
    const [first, ...others] = [hot, simulated, stages].filter(Boolean);
    return [headline, verdicts, columns(first, trust), advice, columns(...others), flames, columns(threads, counters)];
  },
};
