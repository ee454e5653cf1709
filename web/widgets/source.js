// Source lines shaded by a cost. Long cold stretches are folded away.
import { h, show } from '../lib/dom.js';
import { setting } from '../lib/link.js';
import { nameNode } from '../lib/names.js';
import { functionLink } from '../lib/places.js';
import { table } from '../lib/profile.js';
import { groupBy, sumBy } from '../lib/table.js';
import { formatOf, percent, plural, printable } from '../lib/units.js';
import { choice, chosen, toolbar } from './controls.js';

/** @typedef {import('../lib/table.js').Row} Row */
/**
 * `scope` says which part of the selection it follows, unless that is all.
 * @typedef {{ name: string, scope?: string, format: (value: number) => string, of: (row: Row) => number }} Cost
 */

const CONTEXT = 5;
const MOST_FILES = 300;

/** A cost that is the sum of columns. @type {(name: string, ...columns: string[]) => Cost} */
export function cost(name, ...columns) {
  return {
    name,
    format: formatOf(columns[0]),
    of: (row) => columns.reduce((sum, column) => sum + (row[column] ?? 0), 0),
  };
}

/**
 * Runs of lines, each near a line with a cost or not.
 * @type {(lines: number, hot: number[]) => { first: number, last: number, near: boolean }[]}
 */
function stretches(lines, hot) {
  const near = new Uint8Array(lines + 2);
  for (const line of hot) near.fill(1, Math.max(line - CONTEXT, 0), line + CONTEXT + 1);
  const found = [];
  for (let first = 1, last = 1; first <= lines; first = ++last) {
    while (last < lines && near[last + 1] === near[first]) last++;
    found.push({ first, last, near: near[first] === 1 || last - first < CONTEXT });
  }
  return found;
}

/** @param {Row | undefined} row */
const owner = (row) => row && h('a', { href: functionLink(row.name, row.module) }, nameNode(printable(row.name)));

/** @type {(rows: Row[], text: string | undefined, shading: Cost, costs: Cost[], total: number, wanted: number) => HTMLElement} */
function listing(rows, text, shading, costs, total, wanted) {
  const byLine = groupBy(rows, (row) => Number(row.line));
  /** @type {(line: number, which: Cost) => number} */
  const at = (line, which) => (byLine.get(line) ?? []).reduce((sum, row) => sum + which.of(row), 0);
  const hot = [...byLine.keys()]
    .filter((line) => at(line, shading) > 0)
    .sort((a, b) => at(b, shading) - at(a, shading));
  const source = text === undefined ? [] : String(text).replace(/\n$/, '').split('\n');

  /** @param {number} line */
  const draw = (line) => {
    const value = at(line, shading);
    const code =
      source[line - 1] === undefined
        ? h('em', {}, 'in ', owner(byLine.get(line)?.[0]))
        : source[line - 1].split('\t').map(printable).join('\t');
    return h(
      'tr',
      {
        class: line === hot[0] && 'hottest',
        'aria-current': line === wanted && 'true',
        style: value > 0 && `--heat: ${3 + 57 * Math.sqrt(value / at(hot[0], shading))}%`,
      },
      h('td', { class: 'number strong' }, value > 0 && percent(value / total)),
      costs.map((which) => h('td', { class: 'number cost' }, at(line, which) > 0 && which.format(at(line, which)))),
      h('th', { class: 'number' }, String(line)),
      h('td', { class: 'code' }, code),
      source.length > 0 && h('td', {}, owner(byLine.get(line)?.[0])),
    );
  };
  /** @type {(first: number, last: number) => HTMLElement[]} */
  const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => draw(first + i));
  /** @type {(first: number, last: number) => HTMLElement} */
  const fold = (first, last) => {
    const button = h(
      'button',
      { onclick: () => row.replaceWith(h('tbody', {}, range(first, last))) },
      `Show ${plural(last - first + 1, 'more line')}`,
    );
    const row = h(
      'tbody',
      {},
      h(
        'tr',
        { class: 'fold' },
        h('td'),
        h('td', { class: 'cost', colspan: costs.length }),
        h('td'),
        h('td', { colspan: 2 }, button),
      ),
    );
    return row;
  };

  const headings = [
    h('th', { class: 'number' }, 'share'),
    ...costs.map(({ name, scope }) =>
      h('th', { class: 'number cost' }, name, scope && h('small', { class: 'estimated' }, scope)),
    ),
    h('th', { class: 'number' }, 'line'),
  ];
  return h(
    'table',
    { class: 'source' },
    h('thead', {}, h('tr', {}, headings, h('th', { colspan: 2 }))),
    stretches(source.length, [...hot, wanted]).map(({ first, last, near }) =>
      near ? h('tbody', {}, range(first, last)) : fold(first, last),
    ),
    h(
      'tbody',
      {},
      hot
        .filter((line) => line > source.length)
        .sort((a, b) => a - b)
        .map(draw),
    ),
  );
}

/**
 * `rows` have a file, a line and a name; `missing` says how to get a file's text. Unless the address has a line, it
 * opens at the dearest of `preferred`.
 * @type {(rows: Row[], costs: Cost[], missing: string, preferred?: Row[]) => Promise<HTMLElement>}
 */
export async function sourceViewer(rows, costs, missing, preferred = []) {
  const texts = new Map((await table('page_sources')).rows().map(({ file, text }) => [file, text]));
  const byFile = groupBy(
    rows.filter(({ file, line }) => file && line > 0),
    (row) => String(row.file),
  );
  const element = h('div', { class: 'chart' });
  const names = costs.map(({ name }) => name);
  const [dearest] = setting('line')
    ? []
    : preferred.filter(({ file }) => file).sort((a, b) => costs[0].of(b) - costs[0].of(a));
  const [firstFile, firstLine] = dearest ? [dearest.file, dearest.line] : [setting('file'), Number(setting('line'))];
  const asked = (byFile.get(firstFile) ?? []).filter(({ line }) => line === firstLine);
  const readable = rows.filter(({ file }) => texts.has(file));
  const fitting = costs.find(({ of }) => asked.some(of)) ?? costs.find(({ of }) => readable.some(of)) ?? costs[0];

  /** @param {number} [focus] the choice that was just used */
  function draw(focus) {
    const shading = costs[names.indexOf(chosen('shade', [fitting.name, ...names]))];
    const total = rows.reduce((sum, row) => sum + shading.of(row), 0);
    const ranked = new Map(
      sumBy([...byFile.values()].flat(), (row) => String(row.file), shading.of).slice(0, MOST_FILES),
    );
    const byText = [...ranked.keys()].sort((a, b) => Number(texts.has(b)) - Number(texts.has(a)));
    const files = [...new Set([...(byFile.has(firstFile) ? [firstFile] : []), ...byText])];
    const file = chosen('file', files);
    const scroller = h(
      'div',
      { class: 'scroller', tabindex: 0 },
      listing(byFile.get(file) ?? [], texts.get(file), shading, costs, total, file === firstFile ? firstLine : 0),
    );
    show(
      element,
      toolbar(
        choice(
          'file',
          'File',
          files,
          () => draw(0),
          (path) => `${percent((ranked.get(path) ?? 0) / total || 0)}  ${printable(path)}`,
          { line: null },
        ),
        costs.length > 1 && choice('shade', 'Shade by', [...new Set([fitting.name, ...names])], () => draw(1)),
        shading.scope && h('span', { class: 'badge estimated' }, shading.scope),
        !texts.has(file) && h('span', { class: 'note grow' }, `The profile does not hold this file's text. ${missing}`),
      ),
      scroller,
    );
    if (focus !== undefined) element.querySelectorAll('select')[focus].focus();
    requestAnimationFrame(() => {
      const row = scroller.querySelector('[aria-current]') ?? scroller.querySelector('.hottest');
      if (row instanceof HTMLElement) scroller.scrollTop = row.offsetTop - scroller.clientHeight / 2;
    });
  }

  draw();
  return element;
}
