// Everything that has a time, on one axis.
import { card, h, show } from '../lib/dom.js';
import { adjust, setting } from '../lib/link.js';
import { table, view } from '../lib/profile.js';
import { hasTimeline, scoped, selection } from '../lib/selection.js';
import { once } from '../lib/stacks.js';
import { groupBy } from '../lib/table.js';
import { processes, threads } from '../lib/tasks.js';
import { count, duration, moment, printable } from '../lib/units.js';
import { readChosen, readFolds, spellChosen } from '../timeline/address.js';
import { Board } from '../timeline/board.js';
import { deviceEvents } from '../timeline/events.js';
import { followGestures, selectRange, ZOOM_STEP } from '../timeline/gestures.js';
import { eventDetails, rangeTotals } from '../timeline/inspector.js';
import { seriesGroups } from '../timeline/series.js';
import { processTrack, slowCallTracks } from '../timeline/spans.js';
import { threadTracks } from '../timeline/threads.js';
import { Track } from '../timeline/track.js';
import { matcher, searchBox, toolbar } from '../widgets/controls.js';
import { hideTip } from '../widgets/tooltip.js';

/** @typedef {import('../timeline/events.js').Events} Events */

const OPEN_ROWS = 30; // of stacks, at first
const MANY_TRACKS = 8;
const HELP =
  'Drag to pan, drag on the ruler to select a range, Ctrl and the wheel to zoom. Stripes: it may have run, but was not sampled. Keys: ← → + − move, ↑ ↓ track, N P step, L link, F fit, R range, Enter fold, Esc all.';

/** @type {<T>(items: (T | undefined)[]) => T[]} */
const present = (items) => items.flatMap((item) => (item ? [item] : []));

const loadTracks = once(async () => {
  const [events, sampled, waiting, slow] = await Promise.all([
    deviceEvents(),
    threadTracks(false),
    threadTracks(true),
    slowCallTracks(),
  ]);
  // Stacks would push the devices, or other processes, out of sight.
  let room = events.tracks.queues.size || processes.size > MANY_TRACKS ? 0 : OPEN_ROWS;
  for (const track of [...sampled.values()].sort((a, b) => b.busy - a.busy)) {
    track.open = room === OPEN_ROWS || track.depth <= room;
    room -= track.depth;
  }
  const { calls, regions, pauses } = events.tracks;
  for (const { thread, name } of threads)
    for (const track of present([regions.get(thread), calls.get(thread)])) track.name += ` of ${name}`;
  const byThread = [pauses, slow, sampled, waiting, regions, calls];
  byThread.forEach((tracks, kind) => tracks.forEach((track, thread) => (track.id = `t${thread}-${kind}`)));
  return { events, byThread };
});

/** @param {Map<number, Track>[]} byThread */
function processGroups(byThread) {
  const { members, byTask } = selection();
  const chosen = groupBy(members, ({ process }) => process);
  const cpu = members.reduce((sum, thread) => sum + Number(thread.cpu_s), 0);
  const groups = [...chosen.values()].map((own) => {
    const isOpen = chosen.size <= MANY_TRACKS || Number(own[0].process_cpu_s) > cpu / MANY_TRACKS;
    const tracks = present(own.flatMap(({ thread }) => byThread.map((kind) => kind.get(thread))));
    return Object.assign(processTrack(own[0], tracks), { open: tracks.length ? isOpen : undefined });
  });
  const known = new Set(threads.map(({ thread }) => thread));
  const strays = byThread.flatMap((kind) =>
    [...kind].filter(([thread]) => !known.has(thread)).map(([, track]) => track),
  );
  return [...groups, Object.assign(new Track('Other threads', byTask ? [] : strays), { id: 'others' })];
}

/** @param {Events} events */
async function deviceGroups(events) {
  const chosen = new Set(selection().members.map(({ process }) => process));
  const queues = (await table('timeline_queues'))
    .rows()
    .filter(({ process }) => chosen.has(process) || !selection().byTask);
  return [...groupBy(queues, ({ device }) => device)].map(([device, members]) => {
    const tracks = members.map(({ queue, name }) => {
      const track = events.tracks.queues.get(queue);
      return track && Object.assign(track, { id: `q${queue}`, name: printable(name) });
    });
    return Object.assign(new Track(printable(members[0].device_name), present(tracks)), { id: `d${device}` });
  });
}

async function selectedGroups() {
  const [{ events, byThread }, series] = [
    await loadTracks(),
    await seriesGroups((await view('summary')).row(0).budget_pct),
  ];
  const [hosts, devices] = [processGroups(byThread), await deviceGroups(events)];
  const [overhead, power, ...others] = ['overhead', 'power', 'memory', 'cache', 'device', 'counter', 'event'].map(
    (kind) => series.get(kind),
  );
  // Processes that use no device come last, so that they do not stand between a call and its work.
  /** @type {Set<Track>} */
  const calls = new Set(events.tracks.calls.values());
  const first = hosts.filter(({ members }) =>
    devices.length ? members.some((track) => calls.has(track)) : hosts.length <= MANY_TRACKS,
  );
  return present([
    overhead,
    power,
    ...first,
    ...devices,
    ...others,
    ...hosts.filter((group) => !first.includes(group)),
  ]).filter(({ members, lanes }) => members.length || lanes.length);
}

/** @param {Events} events */
async function shortfall(events) {
  if (events.source.cut || (await table('timeline_slices')).cut)
    return 'The timeline is too large for a page, and its last part is left out';
  return (
    events.isThinned &&
    `${count(events.source.length)} of ${count(events.recorded)} device events are shown; totals count them all`
  );
}

/** @type {import('../lib/part.js').Part} */
export const timeline = {
  name: 'timeline',
  title: 'Timeline',
  fills: true,
  available: () => hasTimeline,
  async draw() {
    const [{ events }, seconds] = [await loadTracks(), (await view('summary')).number(0, 'wall_s') || 0];
    const [groups, totals] = await Promise.all([selectedGroups(), rangeTotals(events)]);
    readFolds(groups);
    const board = new Board(groups, events, seconds);
    const { viewport, surface } = board;
    const status = h('span', { class: 'note grow', role: 'status' });
    const inspector = h('div', { class: 'inspector' });
    /** @type {Board['selected'] | undefined} */
    let inspected;
    const update = () => {
      const { from, to, span } = viewport;
      status.textContent = `${moment(from, span / 100)} to ${moment(to, span / 100)} (${duration(span)})`;
      board.matches = matcher(setting('timeline.search'));
      if (inspected !== board.selected)
        show(inspector, board.selected ? eventDetails(board.selected.track.details(board.selected)) : totals);
      inspected = board.selected;
      hideTip();
      surface.repaint();
    };
    const moved = () => {
      const { from, to, isWhole } = viewport;
      adjust({
        from: !isWhole && Number(from.toFixed(9)),
        to: !isWhole && Number(to.toFixed(9)),
        at: spellChosen(board.selected),
      });
      update();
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
    board.selected = readChosen(board.tracks);
    followGestures(board, moved);
    update();
    const controls = toolbar(
      searchBox('timeline.search', 'Search names', update),
      status,
      zoomButton('−', 'Zoom out', ZOOM_STEP),
      zoomButton('+', 'Zoom in', 1 / ZOOM_STEP),
      zoomButton('Reset zoom', 'Reset zoom', 1e15),
      h('button', { onclick: () => selectRange(viewport.from, viewport.to) }, 'Select this range'),
    );
    const chart = h(
      'div',
      { class: 'chart' },
      controls,
      surface.element,
      inspector,
      h('p', { class: 'note help' }, HELP),
    );
    return [scoped(card('Timeline', await shortfall(events), chart))];
  },
};
