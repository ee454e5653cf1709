// A curve between two axes.
import { nthColour } from '../lib/colours.js';
import { h, svg } from '../lib/dom.js';
import { moment, size, ticks } from '../lib/units.js';
import { legend } from './bars.js';
import { withTip } from './tooltip.js';

/**
 * `scale` maps a value onto the axis, as Math.log does.
 * @typedef {{ low: number, high: number, scale: (value: number) => number, marks: [number, string][] }} Axis
 */
/** @typedef {{ x: number, y: number, details?: import('./tooltip.js').Details }} Point */

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [640, 300, 60, 30, 22, 28];

/** @type {(axis: Axis, from: number, to: number) => (value: number) => number} */
function placer({ low, high, scale }, from, to) {
  return (value) =>
    Number((from + ((scale(value) - scale(low)) / (scale(high) - scale(low)) || 0) * (to - from)).toFixed(1));
}

/** @type {(across: Axis, up: Axis) => ((value: number) => number)[]} */
const placers = (across, up) => [placer(across, LEFT, WIDTH - RIGHT), placer(up, HEIGHT - BOTTOM, TOP)];

/**
 * Points with details get a dot. `guides` are labelled upright lines.
 * @type {(label: string, points: Point[], across: Axis, up: Axis, guides?: [number, string][]) => SVGElement}
 */
export function plot(label, points, across, up, guides = []) {
  const [x, y] = placers(across, up);
  const line = points.map((point) => `${x(point.x)} ${y(point.y)}`).join('L');
  /** @type {(left: number, top: number, anchor: string, words: string) => SVGElement} */
  const text = (left, top, anchor, words) => svg('text', { x: left, y: top, 'text-anchor': anchor }, words);
  return svg(
    'svg',
    { class: 'plot', viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: 'group', 'aria-label': label },
    up.marks.flatMap(([at, words]) => [
      svg('path', { class: 'rule', d: `M${LEFT} ${y(at)}H${WIDTH - RIGHT}` }),
      text(LEFT - 8, y(at), 'end', words),
    ]),
    across.marks.map(([at, words]) => text(x(at), HEIGHT - BOTTOM + 16, 'middle', words)),
    guides.flatMap(([at, words]) => [
      svg('path', { class: 'guide', d: `M${x(at)} ${TOP}V${HEIGHT - BOTTOM}` }),
      text(x(at), TOP - 10, 'middle', words),
    ]),
    line && svg('path', { class: 'curve', d: `M${line}` }),
    points.map(
      (point) =>
        point.details &&
        withTip(svg('circle', { cx: x(point.x), cy: y(point.y), r: 4.5, tabindex: 0, role: 'img' }), point.details),
    ),
  );
}

/** @typedef {{ name: string, steps: { start: number, end: number, value: number | null }[] }} Curve */

/** Figures that each hold for a stretch of time. @type {(label: string, all: Curve[], format: (value: number) => string) => HTMLElement} */
export function timePlot(label, all, format) {
  const curves = all
    .map(({ name, steps }) => ({ name, steps: steps.filter(({ value }) => value !== null) }))
    .filter(({ steps }) => steps.length);
  const steps = curves.flatMap((curve) => curve.steps);
  const bottom = steps.reduce((least, { value }) => Math.min(least, Number(value)), 0);
  const [low, high, top] = [
    steps.reduce((least, { start }) => Math.min(least, start), Infinity),
    steps.reduce((most, { end }) => Math.max(most, end), 0),
    1.05 * steps.reduce((most, { value }) => Math.max(most, Number(value)), 0),
  ];
  const times = ticks(low, high, 6);
  const unit = format === size ? 1024 ** Math.floor(Math.log(Math.max(top, 1)) / Math.log(1024)) : 1;
  /** @type {[Axis, Axis]} */
  const [across, up] = [
    { low, high, scale: Number, marks: times.map((time) => [time, moment(time, times[1] - times[0] || 1)]) },
    {
      low: bottom,
      high: top,
      scale: Number,
      marks: ticks(bottom / unit, top / unit, 5).map((value) => [value * unit, format(value * unit)]),
    },
  ];
  const [x, y] = placers(across, up);
  const drawn = plot(label, [], across, up);
  curves.forEach((curve, i) => {
    const line = curve.steps.map(
      ({ start, end, value }) => `${x(start)} ${y(Number(value))}L${x(end)} ${y(Number(value))}`,
    );
    drawn.append(svg('path', { class: 'curve', style: `stroke: ${nthColour(i)}`, d: `M${line.join('L')}` }));
  });
  /** @param {Curve} curve */
  const peak = ({ steps: own }) => format(own.reduce((most, { value }) => Math.max(most, Number(value)), 0));
  return h(
    'div',
    { class: 'chart' },
    drawn,
    legend(curves.map((curve, i) => [`${curve.name}, up to ${peak(curve)}`, nthColour(i)])),
  );
}
