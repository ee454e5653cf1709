// Figures over time: counters, software-defined events, power, device use, and overhead against the budget.
import { hash, MORE, nthColour } from '../lib/colours.js';
import { counterLink } from '../lib/places.js';
import { table } from '../lib/profile.js';
import { isRunningTotal, ownerTest } from '../lib/selected_counters.js';
import { groupBy } from '../lib/table.js';
import { compact, duration, printable, size } from '../lib/units.js';
import { Lane } from './lane.js';
import { MARGIN, startFact, Track } from './track.js';

/** @typedef {import('../lib/table.js').Row} Row */

const HEIGHT = 44;
const WIDE_RANGE = 1e4;
const MOST_OPEN = 8;

/** @type {Record<string, { group: string, colour: string }>} */
const KINDS = {
  overhead: { group: 'Cost of measuring', colour: nthColour(0) },
  memory: { group: 'Memory', colour: nthColour(5) },
  device: { group: 'Device use', colour: nthColour(3) },
  power: { group: 'Power', colour: nthColour(7) },
  cache: { group: 'Simulation', colour: nthColour(1) },
  counter: { group: 'Counters', colour: nthColour(0) },
  event: { group: 'Software-defined events', colour: nthColour(3) },
};

/** @type {(unit: string, isRate: boolean) => (value: number) => string} */
function formatIn(unit, isRate) {
  const per = isRate ? '/s' : '';
  const seconds = new Map([
    ['s', 1],
    ['ms', 1e-3],
    ['ns', 1e-9],
  ]).get(unit);
  if (seconds) return (value) => duration(value * seconds) + per;
  if (unit === 'bytes' || unit === 'B') return (value) => size(value) + per;
  return (value) =>
    compact(Number.isInteger(value) ? value : Number(value.toPrecision(3))) +
    (unit && !['%', '/s'].includes(unit) ? ' ' : '') +
    unit +
    per;
}

/** Its items are its values. */
class SeriesTrack extends Track {
  /**
   * @param {Row[]} points
   * @param {number | null} budget in percent
   */
  constructor(points, budget) {
    const [{ kind, name, unit, owner }] = points;
    super(printable(name).replace(/^\w+:::/, ''));
    this.title = printable(name);
    this.owner = printable(owner);
    this.id = hash(`${kind}\n${name}\n${owner}`).toString(36);
    /** Without its mark; '' unless it is a counter's. */
    this.counter = ['counter', 'event', 'power'].includes(kind) ? this.title.replace(/ \(perturbed\)$/, '') : '';
    this.colour = KINDS[kind].colour;
    this.budget = kind === 'overhead' ? budget : null;
    // A running total says little; how fast it grows says what the program was doing.
    const isRate = isRunningTotal(points);
    this.format = formatIn(printable(unit), isRate);
    const lane = new Lane();
    points.forEach(({ time_s: time, end_s: end, value }, i) => {
      const next = points[i + 1];
      if (!isRate) lane.add(time, end ?? next?.time_s ?? time, value);
      else if (next?.time_s > time) lane.add(time, next.time_s, (next.value - value) / (next.time_s - time));
    });
    this.lanes = [lane];
    const least = lane.items.reduce((a, b) => Math.min(a, b), Infinity);
    const greatest = lane.items.reduce((a, b) => Math.max(a, b), least);
    this.isLogarithmic =
      kind === 'event' && least > 0 && greatest / least > WIDE_RANGE && !lane.items.every(Number.isInteger);
    this.low = this.isLogarithmic ? least / 2 : Math.min(least, 0);
    this.high = kind === 'device' ? 100 : Math.max(greatest, 1.25 * (this.budget ?? 0), 0);
    // A moment far over the budget would flatten the rest.
    if (kind === 'overhead') this.high = Math.min(this.high, this.budget ? 4 * this.budget : 100);
    this.note = [this.owner, this.isLogarithmic && 'log'].filter(Boolean).join(', ');
  }

  get height() {
    return HEIGHT;
  }

  /** From the track's top. @param {number} value */
  y(value) {
    const scale = this.isLogarithmic ? Math.log : Number;
    const share = (scale(value) - scale(this.low)) / (scale(this.high) - scale(this.low)) || 0;
    return HEIGHT - MARGIN - Math.min(share, 1) * (HEIGHT - 2 * MARGIN);
  }

  /** @type {Track['paint']} */
  paint({ surface, viewport }, top) {
    const [{ budget }, [lane]] = [this, this.lanes];
    const base = this.y(this.isLogarithmic ? this.low : 0);
    lane.sweep(viewport, 1, (left, right, index, _cover, first, end) => {
      let peak = lane.items[index];
      for (let i = first; i < end; i++) if (Math.abs(lane.items[i]) > Math.abs(peak)) peak = lane.items[i];
      const [x, y, colour] = [Math.round(left), this.y(peak), budget !== null && peak > budget ? MORE : this.colour];
      const width = Math.max(Math.round(right) - x, 1);
      surface.box(`${colour}66`, x, top + y, width, base - y);
      surface.box(colour, x, top + y - 1, width, 2);
    });
    surface.box(surface.theme.line, viewport.left, top + MARGIN, viewport.width, 1);
    surface.box(surface.theme.line, viewport.left, top + base, viewport.width, 1);
    for (const [value, y] of [
      [this.high, MARGIN + 7],
      [this.low, HEIGHT - MARGIN - 6],
    ])
      if (lane.length) surface.label(this.format(value), viewport.left, top + y, 120, surface.theme.muted);
    if (budget === null) return;
    for (let x = viewport.left; x < viewport.left + viewport.width; x += 8)
      surface.box(surface.theme.bad, x, top + Math.round(this.y(budget)), 5, 1);
    surface.label(
      `budget ${budget}%`,
      viewport.left + viewport.width - 90,
      top + this.y(budget) + (this.y(budget) > HEIGHT / 2 ? -8 : 9),
      90,
      surface.theme.bad,
    );
  }

  /** @type {Track['hit']} */
  hit(lane, index) {
    return { ...super.hit(lane, index), height: HEIGHT - 2 * MARGIN };
  }

  /** @type {Track['details']} */
  details(hit) {
    return {
      title: this.title,
      link: this.counter && counterLink(this.counter),
      facts: [
        ['value', this.format(hit.lane.items[hit.index])],
        ['budget', this.budget !== null && `${this.budget}% of the whole run, plus 20 ms`],
        ['of', this.owner],
        startFact(hit),
      ],
    };
  }
}

/**
 * A group of tracks for each kind of series that the selection has.
 * @type {(budget: number | null) => Promise<Map<string, Track>>}
 */
export async function seriesGroups(budget) {
  const isSelected = ownerTest();
  const byKind = groupBy(
    (await table('timeline_series')).rows().filter(({ owner }) => isSelected(owner)),
    (point) => point.kind,
  );
  return new Map(
    Object.entries(KINDS)
      .filter(([kind]) => byKind.has(kind))
      .map(([kind, { group }]) => {
        const series = groupBy(byKind.get(kind) ?? [], ({ name, owner }) => `${name}\n${owner}`);
        const tracks = [...series.values()].map((points) => new SeriesTrack(points, budget));
        return [kind, Object.assign(new Track(group, tracks), { id: kind, open: tracks.length <= MOST_OPEN })];
      }),
  );
}

/** One for each of the selection's owners. @param {string} counter printable */
export async function counterTracks(counter) {
  const tracks = [...(await seriesGroups(null)).values()].flatMap(({ members }) => members);
  return tracks.flatMap((track) => (track instanceof SeriesTrack && track.counter === counter ? [track] : []));
}
