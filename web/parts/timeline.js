// Everything that has a time, on one axis.
import { card, h } from '../lib/dom.js';
import { remember, setting } from '../lib/link.js';
import { has, table, view } from '../lib/profile.js';
import { groupBy } from '../lib/table.js';
import { count, duration, printable } from '../lib/units.js';
import { Board } from '../timeline/board.js';
import { Events } from '../timeline/events.js';
import { followGestures, ZOOM_STEP } from '../timeline/gestures.js';
import { seriesGroups } from '../timeline/series.js';
import { threadTracks } from '../timeline/threads.js';
import { moment, Track } from '../timeline/track.js';
import { matcher, searchBox, toolbar } from '../widgets/controls.js';
import { hideTip } from '../widgets/tooltip.js';

const OPEN_ROWS = 30; // of stacks, at first
const MANY_TRACKS = 8;
const HELP =
  'Drag to pan, and drag on the ruler or use Ctrl and the wheel to zoom. Keys: ← → pan, + − zoom, ↑ ↓ track, N P next and previous, L follow a link, F fit, Enter fold, Esc all.';

/** @type {<T>(items: (T | undefined)[]) => T[]} */
const present = (items) => items.flatMap((item) => (item ? [item] : []));

/** @param {Events} events */
async function processGroups(events) {
  const threads = (await table('timeline_threads')).rows();
  const sampled = await threadTracks(new Map(threads.map(({ thread, name }) => [thread, printable(name)])));
  // Stacks would push the devices out of sight.
  let room = events.tracks.queues.size ? 0 : OPEN_ROWS;
  for (const track of [...sampled.values()].sort((a, b) => b.busy - a.busy)) {
    track.open = room === OPEN_ROWS || track.depth <= room;
    room -= track.depth;
  }
  const { calls, regions, pauses } = events.tracks;
  for (const { thread, name } of threads)
    for (const track of present([regions.get(thread), calls.get(thread)])) track.name += ` of ${printable(name)}`;
  const groups = [...groupBy(threads, ({ process }) => process).values()].map(
    (members) =>
      new Track(
        printable(members[0].process_name),
        present([
          ...members.map(({ thread }) => pauses.get(thread)),
          ...members.map(({ thread }) => sampled.get(thread)),
          ...members.flatMap(({ thread }) => [regions.get(thread), calls.get(thread)]),
        ]),
      ),
  );
  const known = new Set(threads.map(({ thread }) => thread));
  const strays = [pauses, regions, calls].flatMap((tracks) =>
    [...tracks].filter(([thread]) => !known.has(thread)).map(([, track]) => track),
  );
  return [...groups, new Track('Other threads', strays)];
}

/** @param {Events} events */
async function deviceGroups(events) {
  const queues = (await table('timeline_queues')).rows();
  return [...groupBy(queues, ({ device }) => device).values()].map(
    (members) =>
      new Track(
        printable(members[0].device_name),
        present(
          members.map(({ queue, name }) => {
            const track = events.tracks.queues.get(queue);
            return track && Object.assign(track, { name: printable(name) });
          }),
        ),
      ),
  );
}

async function loadTracks() {
  const summary = (await view('summary')).row(0);
  const [events] = await Promise.all([Events.load(), table('timeline_slices'), table('page_stacks')]); // Unpacked side by side.
  const [processes, devices, series] = await Promise.all([
    processGroups(events),
    deviceGroups(events),
    seriesGroups(summary.budget_pct),
  ]);
  for (const group of series.values()) group.open = group.members.length <= MANY_TRACKS;
  const [overhead, ...others] = ['overhead', 'device', 'power', 'counter', 'event'].map((kind) => series.get(kind));
  // Processes that use no device come last, so that they do not stand between a call and its work.
  /** @type {Set<Track>} */
  const calls = new Set(events.tracks.calls.values());
  const hosts = processes.filter(({ members }) => !devices.length || members.some((track) => calls.has(track)));
  const bystanders = processes.filter((group) => !hosts.includes(group));
  const groups = present([overhead, ...hosts, ...devices, ...others, ...bystanders]).filter(
    ({ members }) => members.length,
  );
  const cut = events.source.cut || (await table('timeline_slices')).cut;
  const thinned =
    events.recorded > events.source.length &&
    `${count(events.source.length)} of ${count(events.recorded)} device events are shown; totals count them all`;
  return {
    groups,
    events,
    seconds: Number(summary.wall_s) || 0,
    note: cut ? 'The timeline is too large for a page, and its last part is left out' : thinned,
  };
}

/** Kept, so that folds last while other parts are looked at. @type {ReturnType<typeof loadTracks> | undefined} */
let loading;

/** @type {import('../lib/part.js').Part} */
export const timeline = {
  name: 'timeline',
  title: 'Timeline',
  fills: true,
  available: () => ['timeline_slices', 'timeline_events', 'timeline_series'].some(has),
  async draw() {
    const { groups, events, seconds, note } = await (loading ??= loadTracks());
    const board = new Board(groups, events, seconds);
    const { viewport, surface } = board;
    const status = h('span', { class: 'note grow', role: 'status' });
    const moved = () => {
      const { from, to, span, isWhole } = viewport;
      remember({ from: !isWhole && Number(from.toFixed(9)), to: !isWhole && Number(to.toFixed(9)) });
      status.textContent = `${moment(from, span / 100)} to ${moment(to, span / 100)} (${duration(span)})`;
      board.matches = matcher(setting('search'));
      hideTip();
      surface.repaint();
    };
    /** @type {(text: string, label: string, factor: number) => HTMLElement} */
    const zoomButton = (text, label, factor) =>
      h(
        'button',
        {
          'aria-label': label,
          onclick() {
            viewport.zoom(factor);
            moved();
          },
        },
        text,
      );

    const [from, to] = [Number(setting('from')), Number(setting('to'))];
    if (to > from && Number.isFinite(to - from)) viewport.show(from, to);
    followGestures(board, moved);
    moved();
    const controls = toolbar(
      searchBox('search', 'Search names', moved),
      status,
      zoomButton('−', 'Zoom out', ZOOM_STEP),
      zoomButton('+', 'Zoom in', 1 / ZOOM_STEP),
      zoomButton('Reset zoom', 'Reset zoom', 1e15),
    );
    return [
      card('Timeline', note, h('div', { class: 'chart' }, controls, surface.element, h('p', { class: 'note' }, HELP))),
    ];
  },
};
