// Stretches of time that have a name: the lives of processes, and slow calls.
import { MORE, NEUTRAL } from '../lib/colours.js';
import { functionLink, taskLink } from '../lib/places.js';
import { view } from '../lib/profile.js';
import { groupBy } from '../lib/table.js';
import { processName, threadsNamedBy } from '../lib/tasks.js';
import { duration, printable } from '../lib/units.js';
import { place } from './lane.js';
import { LANE, MARGIN, startFact, Track } from './track.js';

/** @typedef {{ start: number, end: number, label: string, details: import('../widgets/tooltip.js').Details }} Span */

const MOST_LANES = 4;

class SpanTrack extends Track {
  /**
   * @param {string} name
   * @param {Span[]} spans
   * @param {string} colour
   * @param {Track[]} [members]
   */
  constructor(name, spans, colour, members) {
    super(name, members);
    this.spans = spans.sort((a, b) => a.start - b.start);
    this.colour = colour;
    spans.forEach(({ start, end }, i) => place(this.lanes, MOST_LANES, start, end, i));
  }

  /** @type {Track['paint']} */
  paint({ surface, viewport }, top) {
    this.lanes.forEach((lane, i) =>
      lane.sweep(viewport, 1, (left, right, index) => {
        const y = top + MARGIN + i * LANE;
        surface.box(this.colour, left, y, Math.max(right - left, 2), LANE - 1);
        surface.label(this.spans[lane.items[index]].label, left, y + LANE / 2 - 0.5, right - left);
      }),
    );
  }

  /** @type {Track['details']} */
  details(hit) {
    const { details } = this.spans[hit.lane.items[hit.index]];
    return { ...details, facts: [startFact(hit), ['took', duration(hit.end - hit.start)], ...details.facts] };
  }
}

/** The heading of a process's tracks. @type {(thread: import('../lib/tasks.js').Thread, members: Track[]) => Track} */
export function processTrack(thread, members) {
  const { process_start_s: start, process_end_s: end, process_cpu_s: cpu, command, process } = thread;
  /** @type {Span['details']} */
  const details = {
    title: processName(thread),
    link: taskLink('process', process),
    facts: [
      ['CPU time', cpu !== null && duration(cpu)],
      ['command', command],
    ],
  };
  const track = new SpanTrack(details.title, [{ start, end, label: command, details }], NEUTRAL, members);
  return Object.assign(track, { id: `p${process}` });
}

/** By thread. @returns {Promise<Map<number, Track>>} */
export async function slowCallTracks() {
  const calls = (await view('slow-calls')).rows().flatMap((call) => {
    const [owner] = threadsNamedBy(call, 'tid');
    if (!owner) return [];
    /** @type {Span['details']} */
    const details = {
      title: call.name,
      link: functionLink(call.name, call.module),
      facts: [
        ['spent in', call.spent_in ?? ''],
        ['stack', call.stack ?? ''],
      ],
    };
    const start = owner.origin_s + call.start_s;
    return [{ thread: owner.thread, start, end: start + call.seconds, label: printable(call.name), details }];
  });
  return new Map(
    [...groupBy(calls, ({ thread }) => thread)].map(([thread, own]) => [
      thread,
      new SpanTrack('slow calls', own, MORE),
    ]),
  );
}
