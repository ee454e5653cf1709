// A hierarchy as rings. Click or Enter opens a sector, and the centre goes back. Names are links.
import { INK } from '../lib/colours.js';
import { show, svg } from '../lib/dom.js';
import { remember, setting } from '../lib/link.js';
import { scopeAndOwn } from '../lib/names.js';
import { percent, printable } from '../lib/units.js';
import { hideTip, withTip } from './tooltip.js';

/** @typedef {{ name: string, colour: string, value: number, children: Sector[], link?: string }} Sector */

const [HOLE, EDGE, RINGS] = [48, 200, 3];
const NARROWEST_TURN = 0.002;
const LETTER = 5.6;

/**
 * A sector whose value is that of its children, if it has any.
 * @type {(name: string, colour: string, inside: number | Sector[], link?: string) => Sector}
 */
export function sector(name, colour, inside, link) {
  const children = Array.isArray(inside) ? inside.filter(({ value }) => value > 0) : [];
  const value = Array.isArray(inside) ? children.reduce((sum, child) => sum + child.value, 0) : inside || 0;
  return { name: printable(name), colour, value, children, link };
}

/** @type {(radius: number, turn: number) => string} */
const point = (radius, turn) => `${radius * Math.sin(2 * Math.PI * turn)} ${-radius * Math.cos(2 * Math.PI * turn)}`;

/** @type {(inner: number, outer: number, from: number, to: number) => string} */
function outline(inner, outer, from, to) {
  const middle = (from + to) / 2; // One arc cannot make a full circle.
  /** @type {(radius: number, sweep: number, turn: number) => string} */
  const arc = (radius, sweep, turn) => `A${radius} ${radius} 0 0 ${sweep} ${point(radius, turn)}`;
  return `M${point(outer, from)}${arc(outer, 1, middle)}${arc(outer, 1, to)}L${point(inner, to)}${arc(inner, 0, middle)}${arc(inner, 0, from)}Z`;
}

/** @type {(name: string, room: number) => string} */
function shortened(name, room) {
  const text = name.length > room ? scopeAndOwn(name)[1] : name;
  return text.length > room ? `${text.slice(0, room - 1)}…` : text;
}

/** @type {(owner: Sector, text: SVGElement) => SVGElement} */
const linked = ({ name, link }, text) => (link ? svg('a', { href: link, 'aria-label': name }, text) : text);

/**
 * Along the ring where the sector is long, else across it.
 * @type {(owner: Sector, inner: number, outer: number, from: number, to: number) => SVGElement | false}
 */
function caption(owner, inner, outer, from, to) {
  const [radius, degrees] = [(inner + outer) / 2, 180 * (from + to)];
  const length = 2 * Math.PI * radius * (to - from);
  const along = length > outer - inner;
  const room = Math.floor(
    ((along ? Math.min(length, 2 * Math.sqrt(outer ** 2 - (radius + 6) ** 2)) : outer - inner) - 6) / LETTER,
  );
  const turn = along ? (degrees > 90 && degrees < 270 ? 180 : 0) : degrees < 180 ? -90 : 90;
  const transform = `translate(${point(radius, (from + to) / 2)}) rotate(${degrees + turn})`;
  return length > 12 && linked(owner, svg('text', { fill: INK, transform }, shortened(owner.name, room)));
}

/** @type {(root: Sector) => number} */
const depthOf = (root) => root.children.reduce((most, child) => Math.max(most, 1 + depthOf(child)), 0);

/** @type {(root: Sector, format: (value: number) => string) => SVGElement} */
export function sunburst(root, format) {
  const chart = svg('svg', {
    class: 'sunburst',
    viewBox: `${-EDGE - 2} ${-EDGE - 2} ${2 * EDGE + 4} ${2 * EDGE + 4}`,
    role: 'group',
    'aria-label': 'Sunburst',
  });

  /** @type {(shape: SVGElement, path: Sector[], opens: Sector[]) => SVGElement} */
  const interactive = (shape, path, opens) => {
    const { value } = path[path.length - 1];
    const open = () => {
      remember({
        sector: opens
          .slice(1)
          .map(({ name }) => name)
          .join('\n'),
      });
      draw(opens);
      chart.querySelector('circle')?.focus({ preventScroll: true });
      hideTip();
    };
    shape.tabIndex = 0;
    shape.setAttribute('role', 'button');
    shape.onclick = open;
    shape.addEventListener('keydown', (event) => event.key === 'Enter' && open());
    const title =
      path
        .slice(1)
        .map(({ name }) => name)
        .join(' › ') || root.name;
    return withTip(shape, { title, facts: [['time', `${format(value)}, ${percent(value / root.value)}`]] });
  };

  /** @param {Sector[]} centre the path to the sector in the middle */
  function draw(centre) {
    const top = centre[centre.length - 1];
    const width = (EDGE - HOLE) / Math.min(depthOf(top), RINGS);
    /** @type {(path: Sector[], from: number) => (SVGElement | false)[]} */
    const rings = (path, from) =>
      path[path.length - 1].children.flatMap((child) => {
        const [start, end, inner] = [
          from,
          (from += child.value / top.value),
          HOLE + width * (path.length - centre.length),
        ];
        if (end - start < NARROWEST_TURN) return [];
        const deeper = [...path, child];
        const shape = svg('path', { d: outline(inner, inner + width, start, end), fill: child.colour });
        return [
          interactive(shape, deeper, child.children.length ? deeper : path),
          caption(child, inner, inner + width, start, end),
          ...rings(deeper, start),
        ];
      });
    show(
      chart,
      interactive(svg('circle', { r: HOLE - 2 }), centre, centre.length > 1 ? centre.slice(0, -1) : centre),
      linked(top, svg('text', { class: 'centre', y: -7 }, shortened(top.name, 14))),
      svg('text', { class: 'centre strong', y: 9 }, format(top.value)),
      rings(centre, 0),
    );
  }

  const opened = [root];
  for (const name of setting('sector').split('\n')) {
    const inner = opened.at(-1)?.children.find((child) => child.name === name && child.children.length);
    if (inner) opened.push(inner);
  }
  draw(opened);
  return chart;
}
