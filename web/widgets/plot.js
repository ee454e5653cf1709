// A curve between two axes.
import { svg } from '../lib/dom.js';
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

/**
 * Points with details get a dot. `guides` are labelled upright lines.
 * @type {(label: string, points: Point[], across: Axis, up: Axis, guides?: [number, string][]) => SVGElement}
 */
export function plot(label, points, across, up, guides = []) {
  const [x, y] = [placer(across, LEFT, WIDTH - RIGHT), placer(up, HEIGHT - BOTTOM, TOP)];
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
    svg('path', { class: 'curve', d: `M${line}` }),
    points.map(
      (point) =>
        point.details &&
        withTip(svg('circle', { cx: x(point.x), cy: y(point.y), r: 4.5, tabindex: 0, role: 'img' }), point.details),
    ),
  );
}
