// A figure for each pair of ranks, as shaded squares. Where there are many, neighbouring ranks share one.
import { mix, MORE } from '../lib/colours.js';
import { clamp, h, onKeys } from '../lib/dom.js';
import { follow } from '../lib/link.js';
import { taskLink } from '../lib/places.js';
import { ticks } from '../lib/units.js';
import { Surface } from './surface.js';
import { hideTip } from './tooltip.js';

const MOST_SIDE = 128;
const LABELS = 40; // pixels, to the left and above
const HEIGHT = 340;

/**
 * @typedef {object} Pairs
 * @property {[number, number, number][]} cells each a row's rank, a column's and a figure
 * @property {string} rows what a row's rank does
 * @property {string} columns
 * @property {(value: number) => string} format
 */

/** @param {Pairs} pairs */
export function matrix({ cells, rows, columns, format }) {
  const ranks = 1 + cells.reduce((most, [row, column]) => Math.max(most, row, column), 0);
  const width = Math.ceil(ranks / MOST_SIDE);
  const side = Math.ceil(ranks / width);
  const values = new Float64Array(side * side);
  for (const [row, column, value] of cells)
    values[Math.floor(row / width) * side + Math.floor(column / width)] += value;
  const greatest = values.reduce((a, b) => Math.max(a, b));
  let [cursor, pitch] = [-1, 1];

  const surface = new Surface(`${rows} by ${columns}. Arrow keys move, Enter opens the column's rank.`, () => {
    const { theme } = surface;
    pitch = Math.min((Math.min(surface.width, HEIGHT) - LABELS) / side, 64);
    const gap = Number(pitch > 6);
    values.forEach((value, i) => {
      const colour = value ? mix(theme.sunken, MORE, 0.06 + (0.94 * value) / greatest) : theme.sunken;
      surface.box(colour, LABELS + (i % side) * pitch, LABELS + Math.floor(i / side) * pitch, pitch - gap, pitch - gap);
    });
    for (const rank of ticks(0, ranks - 1, 6).filter(Number.isInteger)) {
      const at = LABELS + ((rank + 0.5) / width) * pitch;
      surface.label(String(rank), at - 8, LABELS - 10, 60, theme.muted);
      surface.label(String(rank), 0, at, LABELS, theme.muted);
    }
    surface.label(`${rows} ↓   ${columns} →`, 0, 8, surface.width, theme.muted);
    if (cursor >= 0)
      surface.outline(LABELS + (cursor % side) * pitch, LABELS + Math.floor(cursor / side) * pitch, pitch, pitch);
  });

  /** @param {number} index */
  const ranksAt = (index) =>
    width > 1 ? `ranks ${index * width} to ${Math.min((index + 1) * width, ranks) - 1}` : `rank ${index}`;
  /** @type {(row: number, column: number) => void} */
  const point = (row, column) => {
    cursor = row * side + column;
    /** @type {[string, string][]} */
    const facts = [
      [rows, ranksAt(row)],
      [columns, ranksAt(column)],
    ];
    surface.tip(
      { title: format(values[cursor]), facts },
      LABELS + (column + 0.5) * pitch,
      LABELS + (row + 0.5) * pitch,
    );
    surface.repaint();
  };
  const open = () => cursor >= 0 && follow(taskLink('rank', (cursor % side) * width));
  /** @type {(down: number, across: number) => () => void} */
  const move = (down, across) => () => {
    const from = cursor < 0 ? values.indexOf(greatest) : cursor;
    const step = Number(cursor >= 0);
    point(clamp(Math.floor(from / side) + step * down, 0, side - 1), clamp((from % side) + step * across, 0, side - 1));
  };
  surface.canvas.onpointermove = (event) => {
    const { x, y } = surface.pointOf(event);
    const [row, column] = [y, x].map((at) => Math.floor((at - LABELS) / pitch));
    if (Math.min(row, column) >= 0 && Math.max(row, column) < side) return point(row, column);
    cursor = -1;
    hideTip();
  };
  surface.canvas.onclick = open;
  onKeys(surface.element, {
    ArrowUp: move(-1, 0),
    ArrowDown: move(1, 0),
    ArrowLeft: move(0, -1),
    ArrowRight: move(0, 1),
    Enter: open,
  });
  surface.element.style.height = `${Math.min(HEIGHT, LABELS + 64 * side)}px`;
  return h(
    'div',
    { class: 'chart' },
    surface.element,
    h('p', { class: 'note' }, `The deepest shade is ${format(greatest)}`),
  );
}
