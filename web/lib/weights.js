// What stacks can weigh, and their weights within the selection.
import { has, table } from './profile.js';
import { selectedHeap } from './selected_heap.js';
import { selectedWork } from './selected_work.js';
import { ownersBy, selection } from './selection.js';
import { eachTimelineSlice } from './slices.js';
import { launchingStacks, stackTree } from './stacks.js';
import { groupBy } from './table.js';
import { threads as allThreads } from './tasks.js';
import { duration, printable, size } from './units.js';

/** @typedef {import('./stacks.js').Stacks} Stacks */
/**
 * @typedef {object} Weight
 * @property {string} name as `tare export --weight` has it
 * @property {string} title
 * @property {string} note
 * @property {string} [rangeNote] instead, where it follows a range of time
 * @property {[string, string][]} slices the pieces that place it in time, with their columns of percentages
 * @property {boolean} [isSize]
 */

/** @type {[string, string]} */
const RUNNING = ['timeline_slices', 'running_pct'];
/** @type {[string, string]} */
const BLOCKED = ['timeline_waits', 'blocked_pct'];

/** @type {Weight[]} */
const KNOWN = [
  { name: 'cpu', title: 'CPU time', note: 'Sampled CPU time; callers above their callees', slices: [RUNNING] },
  { name: 'waiting', title: 'Waiting', note: 'Time blocked, under the calls that waited', slices: [BLOCKED] },
  { name: 'elapsed', title: 'Elapsed', note: 'Running and waiting, added up over threads', slices: [RUNNING, BLOCKED] },
  {
    name: 'peak',
    title: 'Peak',
    note: "Bytes held at the heap's peak, by who allocated them",
    rangeNote: "Bytes held at the heap's peak in the range, by who allocated them",
    slices: [],
    isSize: true,
  },
  {
    name: 'unfreed',
    title: 'Unfreed',
    note: 'Bytes never freed, by who allocated them',
    rangeNote: "Bytes held at the range's end, by who allocated them",
    slices: [],
    isSize: true,
  },
  {
    name: 'allocated',
    title: 'Allocated',
    note: 'All bytes allocated',
    rangeNote: 'Bytes allocated in the range',
    slices: [],
    isSize: true,
  },
  { name: 'device', title: 'Device time', note: 'Device time, under the host stacks that asked for it', slices: [] },
];

/** @param {string} name */
export const hasWeight = (name) =>
  name === 'device' ? has('page_launches') : has(`weight/${name === 'elapsed' ? 'waiting' : name}`);

export const WEIGHTS = KNOWN.filter(({ name }) => hasWeight(name));

/** @type {(weight: Weight, stacks: Stacks) => string} */
export const noteOf = ({ note, rangeNote }, { blind }) => (selection().byTime && !blind.time && rangeNote) || note;

/** @typedef {(stack: number, amount: number, samples: number) => void} Adder */

/** @type {(piece: string, unit: number, add: Adder, wanted?: Set<number>) => Promise<void>} */
async function addSums(piece, unit, add, wanted) {
  const sums = await table(piece);
  const [threads, stacks, values, samples] = ['thread', 'stack', 'amount', 'samples'].map((name) => sums.values(name));
  for (let row = 0; row < sums.length; row++)
    if (!wanted || wanted.has(threads[row])) add(stacks[row], unit * values[row], samples[row]);
}

/** @type {(weight: Weight, add: Adder) => Promise<import('./selection.js').Blindness>} */
async function addSelected({ name, slices, isSize }, add) {
  const [chosen, unit] = [selection(), isSize ? 1 : 1e-9];
  if (chosen.byTime && slices.length) {
    for (const [piece, column] of slices)
      await eachTimelineSlice(piece, column, (thread, stack, seconds) => {
        if (seconds && chosen.has(thread)) add(stack, seconds, 1);
      });
    return {};
  }
  const heap = chosen.byTime && isSize && (await selectedHeap());
  if (heap) {
    for (const row of heap.rows) add(row.stack, row[`${name}_bytes`], row.samples);
    return heap.blind;
  }
  const byThread = chosen.byTask && (await table(`weight/${name}/threads`));
  const canTell = byThread && !byThread.cut && byThread.has('thread');
  // A process's heap stands under its first thread.
  const grain = isSize ? 'process' : 'thread';
  const { owners, wider } = ownersBy(grain);
  const wanted = new Set(allThreads.filter((thread) => owners.has(thread[grain])).map(({ thread }) => thread));
  await (canTell ? addSums(`weight/${name}/threads`, unit, add, wanted) : addSums(`weight/${name}`, unit, add));
  return { tasks: !canTell || wider, time: true };
}

/** Work that is only partly selected is shared out over those of its selected events that have a stack. */
async function selectedLaunches() {
  const [tree, work, launches, events] = await Promise.all([
    launchingStacks(),
    selectedWork(),
    table('page_launches'),
    table('timeline_events'),
  ]);
  const [stacks, callersOf] = [tree.emptied(duration), groupBy(launches.rows(), (launch) => launch.work)];
  for (const { work: id, events: own, total_s: total } of work) {
    const callers = callersOf.get(id) ?? [];
    /** @type {[number, number][]} */
    const shares = own
      ? own.map((/** @type {number} */ row) => [events.cell(row, 'frame'), events.cell(row, 'length_ns')])
      : callers.map(({ frame, device_s: seconds }) => [frame, seconds]);
    const known = callers.length ? shares.filter(([frame, share]) => frame !== null && share > 0) : [];
    const [sum, leaf] = [known.reduce((so, [, share]) => so + share, 0), printable(callers[0]?.name)];
    for (const [frame, share] of known) {
      const node = tree.findChild(tree.nodeOf.get(frame) ?? 0, tree.findFrame(leaf, '[device]'));
      if (node) stacks.self.now[node] += (total * share) / sum;
    }
  }
  stacks.blind = {};
  return stacks.addUp();
}

/**
 * The stacks of idle pools weigh nothing unless `withIdle` is given. Only the whole is compared with an earlier profile.
 * @type {(name: string, withIdle?: boolean) => Promise<Stacks>}
 */
export async function weighedStacks(name, withIdle = false) {
  const weight = KNOWN.find((known) => known.name === name) ?? KNOWN[0];
  if (name === 'device') return selection().isNarrow ? selectedLaunches() : launchingStacks();
  const [tree, sites] = await Promise.all([stackTree(), table('page_wait_sites')]);
  const idle = new Set(withIdle ? [] : sites.values('stack').filter((_, row) => sites.cell(row, 'idle')));
  const stacks = tree.emptied(weight.isSize ? size : duration);
  stacks.blind = await addSelected(weight, (stack, amount, samples) => {
    if (idle.has(stack) || !(amount > 0)) return;
    stacks.self.now[tree.nodeOf.get(stack) ?? 0] += amount;
    stacks.samples += samples;
  });
  if (!selection().isNarrow)
    await addSums(`before/weight/${name}`, weight.isSize ? 1 : 1e-9, (stack, amount) => {
      if (amount > 0) stacks.self.before[tree.earlierNodeOf.get(stack) ?? 0] += amount;
    });
  return stacks.addUp();
}
