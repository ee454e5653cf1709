// Totals by program, and every process and thread.
import { KIND_COLOURS, NEUTRAL, nthColour } from '../lib/colours.js';
import { card, columns } from '../lib/dom.js';
import { viewCard } from '../lib/part.js';
import { idLink, taskLink } from '../lib/places.js';
import { cutsLives, processesShare } from '../lib/selected_threads.js';
import { selectedView } from '../lib/selected_view.js';
import { ownersBy, scoped, selection } from '../lib/selection.js';
import { groupBy, tableOf } from '../lib/table.js';
import { processes, threads } from '../lib/tasks.js';
import { count, duration, plural } from '../lib/units.js';
import { stackedBars, topBars } from '../widgets/bars.js';
import { Grid } from '../widgets/grid.js';

const TOP = 10;

/** Those that lived in the selection, each as one of its threads. */
export function selectedProcesses() {
  const { members, from, to } = selection();
  return [...groupBy(members, ({ process }) => process).values()]
    .map(([thread]) => thread)
    .filter(({ process_start_s: start, process_end_s: end }) => start <= to && end >= from);
}

async function programTable() {
  const { byTime, overlap } = selection();
  const shareOf = byTime ? await processesShare() : () => 1;
  const rows = [...groupBy(selectedProcesses(), ({ program }) => program)].map(([program, members]) => {
    const known = members.filter(({ process_cpu_s: cpu }) => cpu !== null);
    const share = known.length ? shareOf(known.map(({ process }) => process)) : null;
    return {
      program,
      processes: members.reduce((sum, member) => sum + member.processes, 0),
      cpu_s: share && share * known.reduce((sum, member) => sum + Number(member.process_cpu_s), 0),
      ...(byTime && { cpu_exact: 0 }),
      lived_s: members.reduce((sum, member) => sum + overlap(member.process_start_s, member.process_end_s), 0),
    };
  });
  return tableOf(rows.sort((a, b) => (b.cpu_s ?? 0) - (a.cpu_s ?? 0)));
}

/** A process's figures are of all its threads. */
const blindness = () => ({ tasks: ownersBy('process').wider, isSampled: cutsLives() });

export async function programsCard() {
  const rows = await programTable();
  return (
    rows.length > 1 &&
    rows.sum('cpu_s') > 0 &&
    scoped(
      card(
        'CPU time by program',
        'Choose one to see only that',
        topBars(rows, 'cpu_s', TOP, ({ program, processes: many }) => ({
          label: program,
          note: plural(many, 'process', 'processes'),
          link: taskLink('program', program),
          colour: nthColour(0),
        })),
      ),
      blindness(),
    )
  );
}

export async function threadsCard() {
  const rows = await selectedView('threads');
  const states = Object.entries({
    running_s: ['running', nthColour(3)],
    spinning_s: ['spinning', nthColour(2)],
    overhead_s: ['in tare', nthColour(4)],
    ready_s: ['waiting for a core', KIND_COLOURS.get('ready') ?? NEUTRAL],
    blocked_s: ['blocked', NEUTRAL],
  });
  const busiest = rows.top('cpu_s', TOP).map((row) => rows.row(row));
  return (
    busiest.length > 0 &&
    scoped(
      card(
        `What the threads did${busiest[0].cpu_mark ?? ''}`,
        rows.length > busiest.length && `The busiest of ${count(rows.length)}`,
        stackedBars(
          busiest.map((thread) => ({
            label: thread.name ?? 'thread',
            note: `${thread.rank === null ? '' : `rank ${thread.rank}, `}${thread.tid ?? plural(thread.members, 'thread')}`,
            link: idLink(thread, 'tid'),
            segments: states.map(([column, [name, colour]]) => ({ name, colour, value: thread[column] })),
          })),
          duration,
        ),
      ),
      rows.blind,
    )
  );
}

/** @type {import('../lib/part.js').Part} */
export const programs = {
  name: 'programs',
  title: processes.size > 1 ? 'Programs' : 'Threads',
  available: () => threads.length > 1,
  async draw() {
    const totals = await programTable();
    const grid = new Grid(totals, { name: 'programs', height: 12, bars: 'cpu_s' });
    return [
      columns(await programsCard(), await threadsCard()),
      totals.length > 1 && scoped(card('Programs', 'Their processes, added up', grid.element), blindness()),
      await viewCard('processes', 'Processes', {
        bars: 'cpu_s',
        shown: ['pid', 'command', 'cpu_s', 'start_s', 'end_s', 'threads', 'parent_pid'],
      }),
      await viewCard('threads', 'Threads', { bars: 'running_s' }),
    ];
  },
};
