// What to look at first: the largest figure of each kind that the profile has.
import { card, h } from '../lib/dom.js';
import { linkTo } from '../lib/link.js';
import { nameNode } from '../lib/names.js';
import { cellLink, functionLink, locationOf, workLink } from '../lib/places.js';
import { view } from '../lib/profile.js';
import { selectedFunctions } from '../lib/selected_functions.js';
import { selectedView } from '../lib/selected_view.js';
import { selectedWaits } from '../lib/selected_waits.js';
import { follows, scoped, selection } from '../lib/selection.js';
import { duration, percent, printable } from '../lib/units.js';
import { siteLink } from './parallel.js';
import { slowCallLink } from './waits.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/**
 * `share` ranks it: of the time, or of its own kind of cost.
 * @typedef {{ kind: string, share: number, words: Child[] }} Lead
 */

const LEAST_SHARE = 0.02;

/** @type {(text: unknown, href: string | undefined) => HTMLElement} */
const anchor = (text, href) => h('a', { href }, nameNode(printable(String(text))));

/** @param {import('../lib/table.js').Row} row */
const atLine = (row, words = ', most at ') => (row.file ? [words, anchor(locationOf(row), cellLink(row, 'file'))] : []);

/** @type {(name: string, owner: import('../lib/table.js').Row) => Promise<Child[]>} */
async function lineOf(name, owner) {
  const lines = await selectedView(name);
  const row = lines
    .indices()
    .find((at) => ['name', 'module'].every((column) => lines.cell(at, column) === owner[column]));
  return !follows(lines.blind) || row === undefined ? [] : atLine(lines.row(row));
}

/** Probes give elapsed time, which may be waiting, so samples come first. @returns {Promise<Lead[]>} */
async function ofThreads() {
  const [functions, waits] = await Promise.all([selectedFunctions(), selectedWaits()]);
  const column = functions.sum('cpu_self_s') > 0 ? 'cpu_self_s' : 'self_s';
  const isCpu = column === 'cpu_self_s' || selection().isNarrow;
  const all = functions.sum(column) + waits.sum('wait_s');
  /** @type {Lead[]} */
  const leads = [];
  const hot = functions
    .top(column, 4)
    .map((row) => functions.row(row))
    .find(({ name }) => !name.startsWith('['));
  if (hot) {
    const time = `${isCpu || !hot.self_exact ? '~' : ''}${duration(hot[column])}`;
    const words = [
      anchor(hot.name, functionLink(hot.name, hot.module)),
      ` ${isCpu ? 'runs for' : 'spends'} ${time} in its own code`,
    ];
    const share = hot[column] / (isCpu ? all : functions.sum(column));
    leads.push({ kind: isCpu ? 'running' : 'elapsed', share, words: [...words, ...(await lineOf('lines', hot))] });
  }
  // What a child did meanwhile is in the profile itself.
  const worst = waits
    .top('wait_s', Infinity)
    .map((row) => waits.row(row))
    .filter(({ name, kind }) => !name.startsWith('[') && (kind !== 'child' || selection().members.length === 1));
  for (const wait of worst.slice(0, 1)) {
    const cause = anchor([wait.kind, wait.object].filter(Boolean).join(': '), linkTo('waits'));
    const words = [
      anchor(wait.name, functionLink(wait.name, wait.module)),
      ` waits ~${duration(wait.wait_s)} for `,
      cause,
    ];
    leads.push({ kind: 'waiting', share: wait.wait_s / all, words: [...words, ...atLine(wait)] });
  }
  return leads;
}

/** @type {(name: string, lead: (row: import('../lib/table.js').Row, all: import('../lib/table.js').Table) => Lead | Promise<Lead>) => Promise<Lead[]>} */
async function ofFirstRow(name, lead) {
  const rows = await selectedView(name);
  return rows.length && follows(rows.blind) ? [await lead(rows.row(0), rows)] : [];
}

/** Those that cannot follow the selection are left out. @param {number} wall */
const others = (wall) => [
  ofFirstRow('losses', (loss) => ({
    kind: 'parallel',
    share: loss.lost_pct / 100,
    words: [
      anchor(`${loss.kind} in ${loss.name}`, linkTo('parallel')),
      loss.late_rank !== null && `, for rank ${loss.late_rank}`,
      ', at ',
      anchor(loss.place, siteLink(loss)),
    ],
  })),
  ofFirstRow('slow-calls', (call) => ({
    kind: 'slow call',
    share: Math.max(call.seconds / wall, LEAST_SHARE),
    words: [anchor(`${call.name} at ${duration(call.start_s)}`, slowCallLink(call)), ` took ${duration(call.seconds)}`],
  })),
  ofFirstRow('heap', async (holder, all) => ({
    kind: 'heap',
    share: holder.peak_bytes / all.sum('peak_bytes'),
    words: [
      anchor(holder.name, functionLink(holder.name, holder.module)),
      ` holds ${all.text(0, 'peak_bytes')} at the `,
      anchor('peak', linkTo('memory')),
      ...(await lineOf('heap-lines', holder)),
    ],
  })),
  ofFirstRow('kernels', (kernel, all) => ({
    kind: 'device',
    share: kernel.device_s / wall,
    words: [anchor(kernel.name, workLink(kernel.name)), ` runs for ${all.text(0, 'device_s')} on the device`],
  })),
  ofFirstRow('cache-lines', (_, all) => {
    const row = all.row(all.extreme(all.sum('D1mr') ? 'D1mr' : 'Ir'));
    const [column, what] = all.sum('D1mr') ? ['D1mr', 'D1 read misses'] : ['Ir', 'instructions'];
    return {
      kind: 'simulated',
      share: row[column] / all.sum(column),
      words: [
        anchor(row.name, functionLink(row.name, row.module)),
        ` has the line with the most ${what}`,
        ...atLine(row, ': '),
      ],
    };
  }),
];

export async function leadsCard() {
  const { byTime, from, to } = selection();
  const wall = byTime ? to - from : (await view('summary')).number(0, 'wall_s');
  const leads = (await Promise.all([ofThreads(), ...others(wall)])).flat();
  const items = leads
    .filter(({ share }) => share >= LEAST_SHARE)
    .sort((a, b) => b.share - a.share)
    .map(({ kind, share, words }) =>
      h(
        'li',
        {},
        h('span', { class: 'badge' }, kind === 'slow call' ? kind : `${kind} ${percent(share)}`),
        h('span', {}, words),
      ),
    );
  return items.length > 0 && scoped(card('What to look at first', false, h('ul', { class: 'findings advice' }, items)));
}
