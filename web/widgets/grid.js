// A table that can be sorted, searched, walked by keyboard and downloaded. Only the rows in sight are elements.
import { downloadCsv } from '../lib/csv.js';
import { clamp, h, onKeys, show } from '../lib/dom.js';
import { remember, setting } from '../lib/link.js';
import { count, plural } from '../lib/units.js';
import { matcher, searchBox, toggle, toolbar } from './controls.js';

/**
 * @typedef {object} GridOptions
 * @property {string} name names the download, and the grid's settings in the address
 * @property {string[]} [shown] the columns at first, if not the view's own choice
 * @property {string} [bars] the column that has a bar behind its figures, until another is sorted by
 * @property {number} [height] the most rows in sight; without it the grid fills its parent
 * @property {(row: number) => void} [onSelect]
 * @property {(row: number, column: string) => string | undefined} [text] overrides a cell's text
 * @property {import('../lib/dom.js').Child[]} [controls] more for the toolbar
 */

const ROW_HEIGHT = 27; // as in page.css
const SPARE_ROWS = 8;
const MEASURED_ROWS = 200;

const GLOSSARY = new Map(
  Object.entries({
    Ir: 'instructions',
    I1mr: 'I1 misses',
    ILmr: 'last-level instruction misses',
    Dr: 'data reads',
    D1mr: 'D1 read misses',
    DLmr: 'last-level read misses',
    Dw: 'data writes',
    D1mw: 'D1 write misses',
    DLmw: 'last-level write misses',
    Bc: 'conditional branches',
    Bcm: 'mispredicted conditional branches',
    Bi: 'indirect branches',
    Bim: 'mispredicted indirect branches',
    p99_s: 'the 99th percentile of the time of a call',
  }),
);

/** @param {string} column */
const heading = (column) =>
  column
    .replace(/_(s|j)$/, '')
    .replace(/_pct$/, ' %')
    .replaceAll('_', ' ');

export class Grid {
  /**
   * @param {import('../lib/table.js').Table} table
   * @param {GridOptions} options
   */
  constructor(table, options) {
    this.table = table;
    this.options = options;
    /** The table's rows that match the search, in order. @type {number[]} */
    this.rows = [];
    /** @type {{ name: string, isText: boolean, longestBar: number }[]} */
    this.columns = [];
    this.selected = -1;
    this.head = h('tr');
    this.body = h('tbody');
    this.status = h('span', { class: 'note grow', role: 'status' });
    this.grid = h('table', { role: 'grid', 'aria-label': options.name }, h('thead', {}, this.head), this.body);
    this.scroller = h('div', { class: 'scroller', tabindex: 0, onscroll: () => this.drawRows() }, this.grid);
    if (options.height) this.scroller.style.maxHeight = `${(options.height + 1.2) * ROW_HEIGHT}px`;
    this.element = h('div', { class: 'grid' }, this.toolbar(), this.scroller);
    if (options.onSelect) this.selectByKeys();
    this.refresh();
  }

  /** @param {string} name */
  key(name) {
    return `${this.options.name}.${name}`;
  }

  toolbar() {
    const refresh = () => this.refresh();
    const { table, options } = this;
    return toolbar(
      ...(options.controls ?? []),
      table.length > 1 &&
        table.columns.some(({ name }) => table.isText(name)) &&
        searchBox(this.key('search'), 'Search', refresh),
      this.status,
      (options.shown ?? table.shown).length < table.columns.length && toggle(this.key('all'), 'All columns', refresh),
      h('button', { onclick: () => downloadCsv(options.name, table, this.rows), title: 'Download these rows' }, 'CSV'),
    );
  }

  selectByKeys() {
    /** @param {number} rows */
    const by = (rows) => () => {
      if (this.rows.length)
        this.select(this.rows[clamp(this.rows.indexOf(this.selected) + rows, 0, this.rows.length - 1)]);
    };
    onKeys(this.scroller, {
      ArrowDown: by(1),
      ArrowUp: by(-1),
      PageDown: by(20),
      PageUp: by(-20),
      End: by(Infinity),
      Home: by(-Infinity),
    });
  }

  /** Selects a row of the table, and scrolls to it. @param {number} row */
  select(row) {
    this.selected = row;
    this.options.onSelect?.(row);
    this.drawRows();
    requestAnimationFrame(() => {
      const top = this.rows.indexOf(this.selected) * ROW_HEIGHT;
      const { scroller } = this;
      scroller.scrollTop = clamp(scroller.scrollTop, top + 2.2 * ROW_HEIGHT - scroller.clientHeight, top);
    });
  }

  /** The setting is the column's name, after a minus for a descending order. */
  order() {
    const order = setting(this.key('sort'));
    return { column: order.replace(/^-/, ''), descending: order.startsWith('-') };
  }

  /** @param {string} column */
  sortBy(column) {
    const order = this.order();
    const descending = order.column === column ? !order.descending : !this.table.isText(column);
    remember({ [this.key('sort')]: (descending ? '-' : '') + column });
    this.refresh();
    this.head.querySelectorAll('button')[this.columns.findIndex(({ name }) => name === column)].focus();
  }

  refresh() {
    const { table, options } = this;
    const order = this.order();
    const names = setting(this.key('all')) ? table.columns.map(({ name }) => name) : (options.shown ?? table.shown);
    const barred = options.bars && table.has(order.column) && !table.isText(order.column) ? order.column : options.bars;
    this.columns = names
      .filter((name) => table.has(name))
      .map((name) => ({
        name,
        isText: table.isText(name),
        longestBar: name === barred ? Math.abs(table.number(table.extreme(name), name)) : 0,
      }));

    const matches = matcher(setting(this.key('search')));
    const searched = this.columns.filter(({ isText }) => isText);
    this.rows = table
      .indices()
      .filter((row) => !matches || searched.some(({ name }) => matches(String(table.cell(row, name) ?? ''))));
    if (order.column) table.sort(this.rows, order.column, order.descending);

    this.status.textContent =
      (matches ? `${count(this.rows.length)} of ` : '') +
      plural(table.length, 'row') +
      (table.cut ? '; tare report has more' : '');
    this.grid.setAttribute('aria-rowcount', String(this.rows.length + 1));
    this.drawHead();
    this.scroller.scrollTop = 0;
    this.drawRows();
  }

  /** @type {(row: number, column: string) => string} */
  text(row, column) {
    return this.options.text?.(row, column) ?? this.table.text(row, column);
  }

  /**
   * Widths are fixed beforehand, so that columns keep still as rows come and go. The widest text takes what is left.
   */
  drawHead() {
    const order = this.order();
    const sample = this.rows.slice(0, MEASURED_ROWS);
    const widths = this.columns.map(({ name, isText }) => {
      const rows = isText ? sample : [...sample, this.table.extreme(name)];
      const longest = Math.max(
        heading(name).length + 1,
        ...rows.map((row) => this.text(row, name).length + this.table.mark(row, name).length),
      );
      return (isText ? Math.min(longest, name === 'module' ? 16 : 26) : longest) + 3;
    });
    const texts = this.columns.flatMap(({ isText }, i) => (isText ? [i] : [])).sort((a, b) => widths[b] - widths[a]);
    const flexible = texts.find((i) => ['message', 'name'].includes(this.columns[i].name)) ?? texts[0];
    this.grid.style.minWidth = `${widths.reduce((sum, width) => sum + width, 0)}ch`;
    show(
      this.head,
      this.columns.map(({ name, isText, longestBar }, i) =>
        h(
          'th',
          {
            class: !isText && 'number',
            style: i !== flexible && `width: ${widths[i] + (longestBar ? 4 : 0)}ch`,
            'aria-sort': name === order.column && (order.descending ? 'descending' : 'ascending'),
          },
          h(
            'button',
            { onclick: () => this.sortBy(name), title: `Sort by ${GLOSSARY.get(name) ?? name}` },
            heading(name),
          ),
        ),
      ),
    );
  }

  /** @type {(row: number, column: Grid['columns'][0]) => HTMLElement} */
  drawCell(row, { name, isText, longestBar }) {
    const text = this.text(row, name);
    if (isText) return h('td', { title: text }, text);
    const value = this.table.number(row, name);
    const [interval, mark] = [this.table.interval(row, name), this.table.mark(row, name)];
    return h(
      'td',
      {
        class: `number${longestBar ? ` bar${value < 0 ? ' negative' : ''}` : ''}`,
        style: longestBar > 0 && `--share: ${(100 * Math.abs(value || 0)) / longestBar}%`,
        title: text ? interval && `95% interval: ${interval}` : `not measured${interval && `; ${interval}`}`,
      },
      text || '–',
      mark && h('small', { class: `mark${mark.includes('perturbed') ? ' bad' : ''}` }, mark),
    );
  }

  drawRows() {
    const first = Math.max(0, Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const inSight = this.options.height ?? Math.ceil(Math.max(screen.height, innerHeight) / ROW_HEIGHT);
    const rows = this.rows.slice(first, first + inSight + 2 * SPARE_ROWS);
    /** @param {number} height */
    const spacer = (height) =>
      height > 0 && h('tr', { 'aria-hidden': 'true', style: `height: ${height * ROW_HEIGHT}px` });
    const selectable = Boolean(this.options.onSelect);
    show(
      this.body,
      spacer(first),
      rows.map((row, i) =>
        h(
          'tr',
          {
            'aria-rowindex': first + i + 2,
            'aria-selected': selectable && String(row === this.selected),
            onclick: selectable && (() => this.select(row)),
          },
          this.columns.map((column) => this.drawCell(row, column)),
        ),
      ),
      spacer(this.rows.length - first - rows.length),
    );
  }
}
