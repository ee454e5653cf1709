// Device operations, the host's calls, regions and pauses, and the links from a call to its work.
import { colourOf, NEUTRAL, STAGE_COLOURS } from '../lib/colours.js';
import { workLink } from '../lib/places.js';
import { table } from '../lib/profile.js';
import { selectedWork } from '../lib/selected_work.js';
import { launchingStacks, once } from '../lib/stacks.js';
import { addUp } from '../lib/table.js';
import { duration, plural, printable, size } from '../lib/units.js';
import { place } from './lane.js';
import { callersFact, FADED, LANE, MARGIN, startFact, Track } from './track.js';

/** @typedef {import('./track.js').Hit} Hit */
/** @typedef {{ kind: string, name: string, call: string, colour: string, aliases: string[] }} Work */

const GRAIN = 3;
const MOST_LANES = 12;
const MOST_LINKS = 150;
const LEAST_COVER = 0.4; // so that a lone short event is still seen

/** @type {(row: import('../lib/table.js').Row) => Work} */
function describeWork({ kind, name, detail, call, device }) {
  /** @type {Record<string, [string, string]>} */
  const transfers = {
    to_device: ['copy in', STAGE_COLOURS['copy-in']],
    from_device: ['copy out', STAGE_COLOURS['copy-out']],
  };
  /** @type {Record<string, [string, string]>} */
  const looks = {
    transfer: Object.hasOwn(transfers, detail) ? transfers[detail] : ['copy on device', STAGE_COLOURS['on device']],
    build: [`build ${name}`, STAGE_COLOURS.compilation],
    wait: [name, NEUTRAL],
    allocation: [name, NEUTRAL],
    pause: [name, '#ee8866'],
  };
  const [label, colour] = Object.hasOwn(looks, kind) ? looks[kind] : [name, colourOf(printable(name))];
  const aliases = [
    label,
    name,
    ...(kind === 'kernel' || kind === 'transfer' ? [device, detail] : []),
    ...(kind === 'transfer' ? [`copy ${detail?.replace('_', ' ')}`] : []),
  ].map(printable);
  return { kind: printable(kind), name: printable(label), call: printable(call ?? name), colour, aliases };
}

/** Its items are rows of the events, or for the call that queued one, ~row. */
class EventTrack extends Track {
  /**
   * @param {string} name
   * @param {Events} events
   */
  constructor(name, events) {
    super(name);
    this.events = events;
  }

  /** @type {Track['paint']} */
  paint({ surface, viewport, matches }, top) {
    this.lanes.forEach((lane, i) =>
      lane.sweep(viewport, GRAIN, (left, right, index, cover) => {
        const item = lane.items[index];
        const work = this.events.workOf(item);
        const [y, width, faded] = [
          top + MARGIN + i * LANE,
          right - left,
          matches && !matches(work.name) && !matches(work.call),
        ];
        surface.context.globalAlpha = faded ? FADED : Math.min(1, LEAST_COVER + cover);
        surface.box(work.colour, left, y, width > 2 * GRAIN ? width - 1 : Math.max(width, 1), LANE - 1);
        surface.context.globalAlpha = 1;
        const buffer = work.kind === 'transfer' && this.events.source.cell(item, 'buffer');
        surface.label(
          item < 0 ? work.call : buffer ? `${work.name}: ${printable(buffer)}` : work.name,
          left,
          y + LANE / 2 - 0.5,
          width,
          faded ? surface.theme.muted : undefined,
        );
      }),
    );
  }

  /** @type {Track['details']} */
  details(hit) {
    const { source, stacks } = this.events;
    const item = hit.lane.items[hit.index];
    const [work, event] = [this.events.workOf(item), source.row(item < 0 ? ~item : item)];
    const stack = stacks.path(stacks.nodeOf.get(event.frame) ?? 0);
    const rate =
      item >= 0 && work.kind === 'transfer' && event.length_ns > 0
        ? `, ${size((1e9 * event.bytes) / event.length_ns)}/s`
        : '';
    return {
      title: item < 0 ? work.call : work.name,
      link: workLink(work.name),
      stack,
      facts: [
        item < 0 ? ['queues', work.name] : ['kind', work.kind],
        startFact(hit),
        ['took', duration(hit.end - hit.start)],
        ['buffer', event.buffer ?? ''],
        ['bytes', event.bytes > 0 && size(event.bytes) + rate],
        ['work items', event.work_items ?? ''],
        ['queued by', item >= 0 && event.lead_ns !== null && `${work.call}, ${duration(event.lead_ns / 1e9)} earlier`],
        callersFact(stack),
      ],
    };
  }
}

export class Events {
  /**
   * @param {import('../lib/table.js').Table} source
   * @param {import('../lib/table.js').Table} work
   * @param {import('../lib/stacks.js').Stacks} stacks
   */
  constructor(source, work, stacks) {
    this.source = source;
    this.stacks = stacks;
    this.works = new Map(work.rows().map((row) => [row.work, describeWork(row)]));
    this.workIds = source.values('work');
    /** How many there were before the timeline was thinned. */
    this.recorded = work.sum('count');
    this.isThinned = this.recorded > source.length;
    /** By queue or thread. @type {Record<'queues' | 'calls' | 'regions' | 'pauses', Map<number, EventTrack>>} */
    this.tracks = { queues: new Map(), calls: new Map(), regions: new Map(), pauses: new Map() };
    this.placeAll();
  }

  /** Of the work on devices, as bars, longest first. */
  async selectedTotals() {
    const queued = (await selectedWork()).filter(({ kind }) => kind === 'kernel' || kind === 'transfer');
    const rows = queued.map((work) => ({ ...work, ...describeWork(work), total_exact: work.exact }));
    return addUp(rows, ['name', 'colour'], ['count', 'total_s', 'total_exact'])
      .filter(({ total_s: seconds }) => seconds > 0)
      .sort((a, b) => b.total_s - a.total_s)
      .map(({ name, colour, count, total_s: value, total_exact: isExact }) => ({
        label: name,
        note: plural(count, 'time'),
        link: workLink(name),
        value,
        colour,
        figure: (isExact ? '' : '~') + duration(value),
      }));
  }

  /** @param {number} item */
  workOf(item) {
    return this.works.get(this.workIds[item < 0 ? ~item : item]) ?? describeWork({ name: '?' });
  }

  /** @type {(kind: keyof Events['tracks'], owner: number) => EventTrack} */
  track(kind, owner) {
    const found = this.tracks[kind].get(owner);
    if (found) return found;
    const track = new EventTrack(
      { queues: 'queue', calls: 'device calls', regions: 'regions', pauses: 'GC pauses' }[kind],
      this,
    );
    this.tracks[kind].set(owner, track);
    return track;
  }

  placeAll() {
    const [queues, threads, starts, lengths, leads, calls] = [
      'queue',
      'thread',
      'start_ns',
      'length_ns',
      'lead_ns',
      'call_ns',
    ].map((column) => this.source.values(column));
    const onHost = [];
    for (let row = 0; row < this.source.length; row++) {
      const { kind } = this.workOf(row);
      const track =
        queues[row] !== null
          ? this.track('queues', queues[row])
          : kind === 'region' || kind === 'pause'
            ? this.track(`${kind}s`, threads[row])
            : null;
      if (track) place(track.lanes, MOST_LANES, starts[row] / 1e9, (starts[row] + lengths[row]) / 1e9, row);
      if (!track) onHost.push(row);
      else if (queues[row] !== null && threads[row] !== null && leads[row] !== null) onHost.push(~row);
    }
    /** @param {number} item */
    const startOf = (item) => (item < 0 ? starts[~item] - leads[~item] : starts[item]);
    for (const item of onHost.sort((a, b) => startOf(a) - startOf(b))) {
      const [start, row] = [startOf(item), item < 0 ? ~item : item];
      place(
        this.track('calls', threads[row]).lanes,
        MOST_LANES,
        start / 1e9,
        (start + (item < 0 ? calls : lengths)[row]) / 1e9,
        item,
      );
    }
  }

  /** The call for a piece of work, or the work for a call. @type {(hit: Hit) => Hit | undefined} */
  otherEnd({ track, lane, index }) {
    if (!(track instanceof EventTrack)) return undefined;
    const item = lane.items[index];
    const event = this.source.row(item < 0 ? ~item : item);
    const other = item < 0 ? this.tracks.queues.get(event.queue) : this.tracks.calls.get(event.thread);
    const start = (event.start_ns - (item < 0 ? 0 : event.lead_ns)) / 1e9;
    for (const candidate of other?.lanes ?? []) {
      const near = candidate.after(start);
      const found = [near, near - 1, near + 1].find((i) => candidate.items[i] === ~item);
      if (found !== undefined) return other?.hit(candidate, found);
    }
    return undefined;
  }

  /**
   * The work in sight, or none if there is too much of it for its links to be told apart.
   * @param {import('./viewport.js').Viewport} viewport
   */
  linkable(viewport) {
    const ranges = [...this.tracks.queues.values()].flatMap((track) =>
      track.lanes.map((lane) => {
        const first = lane.after(viewport.from);
        return { track, lane, first, length: Math.min(lane.after(viewport.to) + 1, lane.length) - first };
      }),
    );
    if (ranges.reduce((sum, { length }) => sum + length, 0) > MOST_LINKS) return [];
    return ranges.flatMap(({ track, lane, first, length }) =>
      Array.from({ length }, (_, i) => track.hit(lane, first + i)),
    );
  }
}

export const deviceEvents = once(
  async () => new Events(...(await Promise.all([table('timeline_events'), table('timeline_work'), launchingStacks()]))),
);
