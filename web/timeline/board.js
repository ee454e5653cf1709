// Paints the timeline: a ruler, the tracks beside their names, and the links between them.
import { selection } from '../lib/selection.js';
import { moment, ticks } from '../lib/units.js';
import { Surface } from '../widgets/surface.js';
import { Viewport } from './viewport.js';

/** @typedef {import('./track.js').Track} Track */
/** @typedef {import('./track.js').Hit} Hit */

export const RULER = 26;
const NAMES = 210;
const TICK_DISTANCE = 130;

export class Board {
  /**
   * @param {Track[]} groups
   * @param {import('./events.js').Events} events
   * @param {number} seconds the run's length
   */
  constructor(groups, events, seconds) {
    this.groups = groups;
    this.headings = new Set(groups);
    this.events = events;
    const lanes = groups
      .flatMap((group) => [group, ...group.members])
      .flatMap((track) => track.lanes)
      .filter((lane) => lane.length);
    this.viewport = new Viewport(
      lanes.reduce((first, lane) => Math.min(first, lane.starts[0]), 0),
      lanes.reduce((last, lane) => Math.max(last, lane.end), seconds),
    );
    this.surface = new Surface(
      'Timeline. Left and Right pan, + and - zoom, Up and Down choose a track, N and P step through it, Enter folds it, R selects the time in sight.',
      () => this.paint(),
    );
    /** Those that are not folded away. @type {Track[]} */
    this.tracks = [];
    /** The keyboard's. @type {Track | undefined} */
    this.cursor = undefined;
    /** @type {Hit | null} */
    this.selected = null;
    this.selection = selection();
    /** Being dragged out on the ruler. @type {[number, number] | null} */
    this.range = null;
    /** @type {((name: string) => boolean) | null} */
    this.matches = null;
    this.layOut();
  }

  layOut() {
    for (const track of this.tracks) track.top = NaN;
    this.tracks = this.groups.flatMap((group) => [group, ...(group.open ? group.members : [])]);
    this.surface.setContentHeight(this.tracks.reduce((top, track) => (track.top = top) + track.height, RULER));
    this.surface.repaint();
  }

  /** @param {number} y on the canvas */
  trackAt(y) {
    return y < RULER ? undefined : this.tracks.find((track) => y + this.surface.scroll < track.top + track.height);
  }

  /** @type {(x: number, y: number) => Hit | null} */
  pick(x, y) {
    const { viewport } = this;
    const track = x >= viewport.left ? this.trackAt(y) : undefined;
    return (
      track?.pick(viewport.time(x), (3 * viewport.span) / viewport.width, y + this.surface.scroll - track.top) ?? null
    );
  }

  paint() {
    const { surface, viewport } = this;
    viewport.left = Math.min(NAMES, Math.round(surface.width / 3));
    viewport.width = surface.width - viewport.left - 8;
    const marks = ticks(viewport.from, viewport.to, viewport.width / TICK_DISTANCE);
    for (const time of marks) surface.box(surface.theme.sunken, Math.round(viewport.x(time)), 0, 1, surface.height);
    const { scroll } = surface;
    for (const track of this.tracks)
      if (track.top + track.height > scroll + RULER && track.top < scroll + surface.height)
        this.paintTrack(track, track.top - scroll);
    this.veilUnselected();
    for (const hit of this.events.linkable(viewport)) this.paintLink(hit, false);
    if (this.selected) this.paintSelection(this.selected);
    this.paintRuler(marks);
  }

  veilUnselected() {
    const {
      surface,
      viewport,
      selection: { from, to, byTime },
    } = this;
    for (const [left, right] of byTime
      ? [
          [viewport.left, viewport.x(from)],
          [viewport.x(to), surface.width],
        ]
      : [])
      if (right > left) surface.box(`${surface.theme.card}aa`, left, 0, right - left, surface.height);
  }

  /** @type {(track: Track, top: number) => void} */
  paintTrack(track, top) {
    const { surface, viewport, matches } = this;
    const { theme } = surface;
    const isGroup = this.headings.has(track);
    if (isGroup) surface.box(theme.sunken, 0, top, surface.width, track.height);
    track.paint({ surface, viewport, matches }, top);
    surface.box(isGroup ? theme.line : theme.sunken, 0, top + track.height - 1, surface.width, 1);
    if (track === this.cursor) surface.box(theme.accent, 0, top, 3, track.height);

    const [indent, room] = [isGroup ? 4 : 14, isGroup && !track.lanes.length ? surface.width : viewport.left];
    const y = Math.min(Math.max(top, RULER), top + track.height - 25) + 12.5; // A tall track's name stays in sight.
    if (track.open !== undefined) surface.label(track.open ? '▾' : '▸', indent, y, 30, theme.muted);
    surface.setFont(isGroup ? 600 : 400);
    surface.label(track.name, indent + 13, y, room - indent - 13, theme.text);
    surface.setFont();
    if (track.note && track.height > 40)
      surface.label(track.note, indent + 13, y + 16, room - indent - 13, theme.muted);
  }

  /** @type {(hit: Hit, strong: boolean) => void} */
  paintLink(hit, strong) {
    const other = this.events.otherEnd(hit);
    if (!other) return;
    const {
      surface: { context, theme, scroll },
      viewport,
    } = this;
    const [call, work] = hit.lane.items[hit.index] < 0 ? [hit, other] : [other, hit];
    if (!strong && (call.start < viewport.from || work.start > viewport.to)) return;
    const [x0, y0] = [viewport.x(call.start), call.track.top + call.y + call.height - scroll];
    const [x1, y1] = [viewport.x(work.start), work.track.top + work.y - scroll];
    [context.strokeStyle, context.lineWidth] = strong ? [theme.text, 1.5] : [`${theme.muted}66`, 1];
    context.beginPath();
    context.moveTo(x0, y0);
    context.bezierCurveTo(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1);
    context.stroke();
  }

  /** @param {Hit} selected */
  paintSelection(selected) {
    const { surface, viewport } = this;
    for (const hit of [selected, this.events.otherEnd(selected)]) {
      if (!hit || hit.end < viewport.from || hit.start > viewport.to) continue;
      const left = viewport.x(hit.start);
      surface.outline(
        left,
        hit.track.top + hit.y - surface.scroll,
        Math.max(viewport.x(hit.end) - left, 1),
        hit.height,
      );
    }
    this.paintLink(selected, true);
  }

  /** @param {number[]} marks */
  paintRuler(marks) {
    const { surface, viewport, range } = this;
    surface.box(surface.theme.card, 0, 0, surface.width, RULER);
    surface.box(surface.theme.line, 0, RULER - 1, surface.width, 1);
    for (const time of marks) {
      const x = Math.round(viewport.x(time));
      surface.box(surface.theme.line, x, 8, 1, RULER - 8);
      if (x + 60 < surface.width)
        surface.label(
          moment(time, marks[1] - marks[0] || viewport.span),
          x,
          RULER / 2 + 2,
          TICK_DISTANCE,
          surface.theme.muted,
        );
    }
    // Where in the run the view lies.
    const scale = viewport.width / (viewport.last - viewport.first);
    if (!viewport.isWhole)
      surface.box(
        surface.theme.accent,
        viewport.left + (viewport.from - viewport.first) * scale,
        0,
        Math.max(viewport.span * scale, 4),
        3,
      );
    if (range)
      surface.box(
        `${surface.theme.accent}33`,
        viewport.x(range[0]),
        0,
        viewport.x(range[1]) - viewport.x(range[0]),
        surface.height,
      );
  }
}
