// Charts of labelled rows, in plain elements: bars, stacked bars, and ranges on a shared axis.
import { h } from '../lib/dom.js';
import { nameNode } from '../lib/names.js';
import { count, percent, printable } from '../lib/units.js';
import { withTip } from './tooltip.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {{ label: string, note?: string, link?: string, figure: Child | Child[] }} Labels */
/** @typedef {{ name: string, colour: string, value: number }} Segment */

/** @param {[string, string][]} entries each a name and its colour */
export function legend(entries) {
  return h(
    'ul',
    { class: 'legend' },
    entries.map(([name, colour]) => h('li', {}, h('i', { style: `background: ${colour}` }), printable(name))),
  );
}

/** @type {(labels: Labels, track: HTMLElement) => HTMLElement} */
export function chartRow({ label, note, link, figure }, track) {
  const name = printable(label);
  return h(
    'li',
    {},
    h(
      'span',
      { class: 'label', title: [name, printable(note ?? '')].join('\n').trim() },
      h(link ? 'a' : 'span', { href: link }, nameNode(name)),
      note && h('small', {}, printable(note)),
    ),
    track,
    h('span', { class: 'figure' }, figure),
  );
}

/** @type {(...rows: (Child | Child[])[]) => HTMLElement} */
export const chartRows = (...rows) => h('ul', { class: 'rows' }, ...rows);

/**
 * A band of a track, in shares of its width.
 * @type {(from: number, to: number, colour: string, kind?: string) => HTMLElement}
 */
export function band(from, to, colour, kind = 'band') {
  return h('i', { class: kind, style: `left: ${100 * from}%; width: ${100 * (to - from)}%; background: ${colour}` });
}

/** @type {(...bands: (Child | Child[])[]) => HTMLElement} */
export const track = (...bands) => h('span', { class: 'track' }, ...bands);

/** Labels for the tracks above. @param {[number, string][]} marks each a share of the width and its text */
export function axisRow(marks) {
  const labels = marks.map(([at, text]) => h('small', { class: 'tick', style: `left: ${100 * at}%` }, text));
  return h('li', { 'aria-hidden': 'true' }, h('span'), track(labels), h('span'));
}

/** Beyond `most`, a button gives ten times as many. @type {(rows: (Labels & { value: number, colour: string })[], most?: number) => HTMLElement} */
export function bars(rows, most = Infinity) {
  const longest = rows.reduce((found, { value }) => Math.max(found, value), 0);
  const showMore = () => {
    const longer = bars(rows, 10 * most);
    list.replaceWith(longer);
    longer.children[most].querySelector('a')?.focus();
  };
  const list = chartRows(
    rows.slice(0, most).map((row) => chartRow(row, track(band(0, row.value / longest || 0, row.colour)))),
    rows.length > most &&
      h('li', { class: 'more' }, h('button', { onclick: showMore }, `${count(rows.length - most)} more`)),
  );
  return list;
}

/**
 * Segments of one name have one colour.
 * @type {(rows: (Omit<Labels, 'figure'> & { segments: Segment[] })[], format: (value: number) => string) =>
 *   HTMLElement}
 */
export function stackedBars(rows, format) {
  const present = rows.map(({ segments }) => segments.filter(({ value }) => value > 0));
  const sums = present.map((segments) => segments.reduce((sum, { value }) => sum + value, 0));
  const longest = Math.max(...sums);
  const drawn = rows.map((row, i) => {
    let end = 0;
    const bands = present[i].map(({ colour, value }) => band(end / longest, (end += value) / longest, colour));
    /** @type {[string, string][]} */
    const facts = present[i].map(({ name, value }) => [name, `${format(value)}, ${percent(value / sums[i])}`]);
    const bar = withTip(track(bands), { title: row.label, facts });
    bar.tabIndex = 0;
    bar.setAttribute('role', 'img');
    return chartRow({ ...row, figure: format(sums[i]) }, bar);
  });
  const used = new Set(present.flat().map(({ name }) => name));
  const colours = new Map(
    rows
      .flatMap(({ segments }) => segments)
      .filter(({ name }) => used.has(name))
      .map(({ name, colour }) => [name, colour]),
  );
  return h('div', {}, chartRows(drawn), legend([...colours]));
}

/**
 * Bars for the greatest values in a view's column.
 * @type {(table: import('../lib/table.js').Table, column: string, most: number,
 *   labels: (row: import('../lib/table.js').Row) => Omit<Labels, 'figure'> & { colour: string }) => HTMLElement}
 */
export function topBars(table, column, most, labels) {
  const sum = table.sum(column);
  return bars(
    table.top(column, most).map((row) => {
      const value = table.number(row, column);
      return {
        ...labels(table.row(row)),
        value,
        figure: [table.text(row, column), h('small', {}, percent(value / sum))],
      };
    }),
  );
}
