// Accelerators: how their time splits into stages, what was moved, the energy used, and how long buffers lived.
import { NEUTRAL, nthColour, STAGE_COLOURS, tint } from '../lib/colours.js';
import { card, columns, pile } from '../lib/dom.js';
import { setting } from '../lib/link.js';
import { viewCard } from '../lib/part.js';
import { workLink } from '../lib/places.js';
import { hasView, view } from '../lib/profile.js';
import { selectedView } from '../lib/selected_view.js';
import { scoped, selection } from '../lib/selection.js';
import { groupBy } from '../lib/table.js';
import { threads } from '../lib/tasks.js';
import { count, duration, moment, plural, size, ticks } from '../lib/units.js';
import { axisRow, band, chartRow, chartRows, stackedBars, topBars, track } from '../widgets/bars.js';
import { sector, sunburst } from '../widgets/sunburst.js';
import { adviceCard } from './advice.js';
import { workCards, workCellLink } from './device_work.js';

/** @typedef {import('../lib/table.js').Row} Row */
/** @typedef {keyof typeof STAGE_COLOURS} Stage */

const MOST_BARS = 12;
const MOST_BUFFERS = 24;
/** @type {[Stage, string][]} */
const STAGES = [
  ['compilation', 'compile_s'],
  ['copy-in', 'copy_in_s'],
  ['kernel', 'kernel_s'],
  ['copy-out', 'copy_out_s'],
  ['on device', 'on_device_s'],
  ['dispatch', 'dispatch_s'],
];
/** The stages that have a page. */
const COPIES = new Map([
  ['copy-in', 'to_device'],
  ['copy-out', 'from_device'],
  ['on device', 'on_device'],
]);

/** @param {Row} row */
const stagesOf = (row) =>
  STAGES.map(([name, column]) => ({ name, colour: STAGE_COLOURS[name], value: Number(row[column]) || 0 }));
/** @param {Row} row */
const timeOf = (row) => stagesOf(row).reduce((sum, { value }) => sum + value, 0);
/** Those that took any time, longest first. @param {Row[]} rows */
const byTime = (rows) => rows.filter((row) => timeOf(row) > 0).sort((a, b) => timeOf(b) - timeOf(a));
/** @type {(shown: number, all: number, what: string) => string | false} */
const outOf = (shown, all, what) => all > shown && `The ${shown} ${what} of ${count(all)}`;
/** Graphs and tasks have no threads or times, so a selection goes by devices and kernels. @type {(...names: string[]) => Promise<Row[][]>} */
const rowsOf = (...names) =>
  Promise.all(
    names.map(async (name) =>
      selection().isNarrow && name.startsWith('task') ? [] : (await selectedView(name)).rows(),
    ),
  );
/** @type {(drawn: HTMLElement | false, name: string) => Promise<HTMLElement | false>} */
const scopedAs = async (drawn, name) => scoped(drawn, (await selectedView(name)).blind);

/** @type {(title: string, rows: Row[]) => HTMLElement | false} */
function stageBars(title, rows) {
  const timed = byTime(rows);
  const drawn = timed
    .slice(0, MOST_BARS)
    .map((row) => ({ label: row.name, note: row.api, link: workLink(row.name), segments: stagesOf(row) }));
  return timed.length > 0 && card(title, outOf(MOST_BARS, timed.length, 'longest'), stackedBars(drawn, duration));
}

export async function stagesCard() {
  return scopedAs(stageBars('Device time by stage', (await rowsOf('devices', 'task-graphs')).flat()), 'devices');
}

/** Imported tasks, and the recorded kernels that are not tasks too, each with its stages and what it belongs to. */
async function allTasks() {
  const [tasks, kernels] = await rowsOf('tasks', 'kernels');
  return {
    tasks,
    kernels: kernels
      .filter(({ graph }) => graph === null)
      .map((kernel) => /** @type {Row} */ ({ ...kernel, kernel_s: kernel.device_s })),
  };
}

/**
 * A graph or device holds its tasks, and beside them the stages that no task accounts for.
 * @type {(whole: Row, tasks: Row[], colour: string) => import('../widgets/sunburst.js').Sector}
 */
function wholeSector(whole, tasks, colour) {
  const ofTasks = byTime(tasks).map((task) =>
    sector(
      task.name.replace(`${whole.name}.`, ''),
      tint(colour, task.name),
      stagesOf(task).map((stage) => sector(stage.name, stage.colour, stage.value)),
      workLink(task.name),
    ),
  );
  const rest = stagesOf(whole).map(({ name, colour: stageColour, value }, i) => {
    const left = value - tasks.reduce((sum, task) => sum + stagesOf(task)[i].value, 0);
    return sector(
      name,
      stageColour,
      left > value * 1e-5 ? left : 0,
      COPIES.has(name) ? workLink(COPIES.get(name) ?? '') : undefined,
    );
  });
  return sector(whole.name, colour, [...ofTasks, ...rest], workLink(whole.name));
}

async function sunburstCard() {
  const [[devices, graphs], { tasks, kernels }] = await Promise.all([rowsOf('devices', 'task-graphs'), allTasks()]);
  // Where a log and a recording tell of the same run, the log knows the graphs.
  const [wholes, members] = byTime(graphs).length
    ? [graphs, groupBy(tasks, ({ graph }) => graph)]
    : [devices, groupBy(kernels, ({ device }) => device)];
  const twins = groupBy(wholes, ({ name }) => name); // Kernels know their device only by name.
  const merged = [...twins].map(([name, rows]) => ({
    name,
    ...Object.fromEntries(STAGES.map(([, column]) => [column, rows.reduce((sum, row) => sum + (row[column] ?? 0), 0)])),
  }));
  const root = sector(
    'all',
    NEUTRAL,
    byTime(merged).map((whole, i) => wholeSector(whole, members.get(whole.name) ?? [], i % 2 ? '#b9a9e0' : '#a5b8d6')),
  );
  return (
    root.value > 0 &&
    scopedAs(
      card(
        wholes === graphs ? 'By graph, task and stage' : 'By device, kernel and stage',
        'A sector opens, and a name leads to its page',
        sunburst(root, duration),
      ),
      'devices',
    )
  );
}

/** @type {(level: string, all: Row[]) => HTMLElement | false} */
function bytesCard(level, all) {
  /** @param {Row} row */
  const moved = (row) => (row.copy_in_bytes ?? 0) + (row.copy_out_bytes ?? 0);
  const rows = all.filter(moved).sort((a, b) => moved(b) - moved(a));
  const drawn = rows.slice(0, MOST_BARS).map((row) => ({
    label: row.name,
    link: workLink(row.name),
    segments: [
      { name: 'copy-in', colour: STAGE_COLOURS['copy-in'], value: row.copy_in_bytes },
      { name: 'copy-out', colour: STAGE_COLOURS['copy-out'], value: row.copy_out_bytes },
    ],
  }));
  return (
    rows.length > 0 &&
    card(`Bytes copied, by ${level}`, outOf(MOST_BARS, rows.length, 'largest'), stackedBars(drawn, size))
  );
}

async function bytesCards() {
  const [graphs, tasks, buffers] = await rowsOf('task-graphs', 'tasks', 'buffers');
  const byBuffer = buffers.map(({ name, upload_bytes: up, download_bytes: down }) => ({
    name,
    copy_in_bytes: up,
    copy_out_bytes: down,
  }));
  return [
    bytesCard('graph', graphs),
    bytesCard('task', tasks),
    await scopedAs(bytesCard('buffer', byBuffer), 'buffers'),
  ];
}

async function energyCard() {
  const kernels = await selectedView('kernels');
  return (
    kernels.sum('energy_j') > 0 &&
    scoped(
      card(
        'Energy by task',
        'Shared out from power readings',
        topBars(kernels, 'energy_j', MOST_BARS, ({ name }) => ({
          label: name,
          link: workLink(name),
          colour: nthColour(7),
        })),
      ),
      kernels.blind,
    )
  );
}

/** @type {(clock: 's' | 'step') => Promise<HTMLElement | false>} */
async function lifetimesCard(clock) {
  const [born, freed] = [`allocated_${clock}`, `freed_${clock}`];
  const [buffers, { from, to }] = [await selectedView('buffers'), selection()];
  const isTimed = clock === 's' && threads.every(({ origin_s: origin }) => !origin);
  const lives = (/** @type {Row} */ buffer) => !isTimed || (buffer[born] <= to && (buffer[freed] ?? Infinity) >= from);
  const all = buffers.rows().filter((buffer) => buffer[born] !== null && lives(buffer));
  const latest = all.reduce((most, buffer) => Math.max(most, buffer[born], buffer[freed] ?? 0), 0);
  const end = (clock === 's' ? Math.max(latest, (await view('summary')).number(0, 'wall_s') || 0) : latest + 1) || 1;
  const marks = ticks(0, end, 6).filter((mark) => clock === 's' || Number.isInteger(mark));
  /** @param {number} at */
  const when = (at) => (clock === 's' ? duration(at) : `step ${at}`);
  const rows = all
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, MOST_BUFFERS)
    .sort((a, b) => a[born] - b[born])
    .map((buffer) => {
      const life = track(
        band(buffer[born] / end, (buffer[freed] ?? end) / end, buffer[freed] === null ? NEUTRAL : nthColour(0)),
      );
      life.title = `${when(buffer[born])} to ${buffer[freed] === null ? 'the end' : when(buffer[freed])}; ${plural(buffer.uploads, 'upload')}, ${plural(buffer.downloads, 'download')}`;
      return chartRow(
        {
          label: buffer.name,
          link: workLink(buffer.name),
          note: buffer[freed] === null ? 'never freed' : '',
          figure: buffer.bytes !== null && size(buffer.bytes),
        },
        life,
      );
    });
  return (
    rows.length > 0 &&
    scoped(
      card(
        'Buffer lifetimes',
        [clock === 'step' && 'In bytecodes executed', outOf(MOST_BUFFERS, all.length, 'largest')]
          .filter(Boolean)
          .join('. '),
        chartRows(
          rows,
          axisRow(marks.map((mark) => [mark / end, clock === 's' ? moment(mark, marks[1]) : count(mark)])),
        ),
      ),
      { ...buffers.blind, time: !isTimed },
    )
  );
}

const hasDevices = hasView('devices', 'task-graphs', 'kernels', 'transfers', 'buffers');

/** @type {import('../lib/part.js').Part} */
export const devices = {
  name: 'devices',
  title: hasDevices ? 'Devices' : hasView('regions') ? 'Regions' : 'Pauses',
  available: () => hasDevices || hasView('regions', 'pauses'),
  async draw() {
    if (setting('work')) return workCards(setting('work'));
    const link = workCellLink;
    const { tasks, kernels } = await allTasks();
    const [stages, rings, bytes, energy, ...others] = await Promise.all([
      stagesCard(),
      sunburstCard(),
      bytesCards(),
      energyCard(),
      adviceCard(MOST_BARS),
      lifetimesCard('s'),
      lifetimesCard('step'),
      viewCard('kernels', 'Kernels', { bars: 'device_s', link }),
      viewCard('transfers', 'Transfers', { link }),
      viewCard('builds', 'Compilation', { bars: 'seconds', link }),
      viewCard('regions', 'Regions', { bars: 'total_s', link }),
      viewCard('pauses', 'Collection pauses', { link }),
    ]);
    const byTask = byTime(tasks).length ? stageBars('By task', tasks) : stageBars('By kernel', kernels);
    return [
      columns(stages && pile(stages, await scopedAs(byTask, 'kernels')), rings),
      columns(...bytes, energy),
      ...others,
    ];
  },
};
