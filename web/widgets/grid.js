// A table that can be sorted, searched, walked by keyboard and downloaded. Only the rows in sight are elements.
import { downloadCsv, separated } from '../lib/csv.js';
import { clamp, h, onKeys, show } from '../lib/dom.js';
import { follow, remember, setting } from '../lib/link.js';
import { nameNode } from '../lib/names.js';
import { cellLink } from '../lib/places.js';
import { count, plural } from '../lib/units.js';
import { matcher, searchBox, toggle, toolbar } from './controls.js';

/**
 * @typedef {object} GridOptions
 * @property {string} name names the download, and the grid's settings in the address
 * @property {string[]} [shown] the columns at first, if not the view's own choice
 * @property {string} [bars] the column that has a bar behind its figures, until another is sorted by
 * @property {number} [height] the most rows in sight; without it the grid fills its parent
 * @property {(row: number, how: 'click' | 'key' | 'start') => void} [onSelect] then the row is its name's link
 * @property {(row: import('../lib/table.js').Row, column: string) => string | undefined} [link] overrides a cell's link
 * @property {(row: number, column: string) => string | undefined} [text] overrides a cell's text
 * @property {import('../lib/dom.js').Child[]} [controls] more for the toolbar
 */

const ROW_HEIGHT = 27; // as in page.css
const SPARE_ROWS = 8;
const MEASURED_ROWS = 200;
const NARROWEST_NAME = 22; // characters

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
    /** @type {{ name: string, isText: boolean, longestBar: number, width: number }[]} */
    this.columns = [];
    /** Those that there is room for. @type {Grid['columns']} */
    this.drawn = [];
    this.room = Infinity; // in characters
    this.selected = -1;
    this.allColumns = toggle(this.key('all'), 'All columns', () => this.refresh());
    this.head = h('tr');
    this.body = h('tbody');
    this.status = h('span', { class: 'note grow', role: 'status' });
    this.grid = h('table', { role: 'grid', 'aria-label': options.name }, h('thead', {}, this.head), this.body);
    this.scroller = h('div', { class: 'scroller', tabindex: 0, onscroll: () => this.drawRows() }, this.grid);
    if (options.height) this.scroller.style.maxHeight = `${(options.height + 1.2) * ROW_HEIGHT}px`;
    this.element = h('div', { class: options.onSelect ? 'grid choosing' : 'grid' }, this.toolbar(), this.scroller);
    this.selectByKeys();
    this.scroller.addEventListener('copy', (event) => this.copySelected(event));
    new ResizeObserver(() => this.fit()).observe(this.scroller);
    this.refresh();
  }

  fit() {
    const digit = parseFloat(getComputedStyle(this.element).getPropertyValue('scroll-margin-left')); // see page.css
    const room = Math.floor(this.scroller.clientWidth / digit);
    if (!(room > 0) || room === this.room) return;
    this.room = room;
    this.drawHead();
    this.drawRows();
  }

  /** All the rows that match, for a spreadsheet. */
  asText() {
    const columns = this.columns.flatMap(({ name }) => this.table.byName.get(name) ?? []);
    return separated(columns, this.rows, '\t').join('');
  }

  async copy() {
    try {
      await navigator.clipboard.writeText(this.asText());
      this.status.textContent = `Copied ${plural(this.rows.length, 'row')}`;
    } catch {
      this.status.textContent = 'The browser refuses to copy; CSV has the same rows';
    }
  }

  /** Most rows are not elements, so the browser would copy a part. @param {ClipboardEvent} event */
  copySelected(event) {
    const rows = [...this.body.querySelectorAll('tr[aria-rowindex]')];
    if (rows.length < 2 || !rows.every((row) => getSelection()?.containsNode(row, true))) return;
    event.preventDefault();
    event.clipboardData?.setData('text/plain', this.asText());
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
      this.allColumns,
      h('button', { onclick: () => this.copy(), title: 'Copy all these rows' }, 'Copy'),
      h('button', { onclick: () => downloadCsv(options.name, table, this.rows), title: 'Download these rows' }, 'CSV'),
    );
  }

  selectByKeys() {
    /** @param {number} rows */
    const by = (rows) => () => {
      if (this.rows.length)
        this.select(this.rows[clamp(this.rows.indexOf(this.selected) + rows, 0, this.rows.length - 1)], 'key');
    };
    onKeys(this.scroller, {
      ArrowDown: by(1),
      ArrowUp: by(-1),
      PageDown: by(20),
      PageUp: by(-20),
      End: by(Infinity),
      Home: by(-Infinity),
    });
    this.scroller.addEventListener('keydown', (event) => {
      if (event.target !== this.scroller) return;
      const link = this.body.querySelector('[aria-selected="true"] a')?.getAttribute('href');
      if (event.key === 'Enter' && link && !this.options.onSelect) follow(link);
      if (event.key !== 'a' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      getSelection()?.selectAllChildren(this.grid);
    });
  }

  /** Selects a row of the table, and scrolls to it. @type {(row: number, how?: 'click' | 'key' | 'start') => void} */
  select(row, how = 'start') {
    this.selected = row;
    this.options.onSelect?.(row, how);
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
    this.head.querySelectorAll('button')[this.drawn.findIndex(({ name }) => name === column)]?.focus();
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
        width: 0,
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
    this.measure();
    this.drawHead();
    this.scroller.scrollTop = 0;
    this.drawRows();
  }

  /** @type {(row: number, column: string) => string} */
  text(row, column) {
    return this.options.text?.(row, column) ?? this.table.text(row, column);
  }

  /** Widths are fixed beforehand, so that columns keep still as rows come and go. */
  measure() {
    const sample = this.rows.slice(0, MEASURED_ROWS);
    for (const column of this.columns) {
      const { name, isText, longestBar } = column;
      const rows = isText ? sample : [...sample, this.table.extreme(name)];
      const longest = Math.max(
        heading(name).length,
        ...rows.map((row) => this.text(row, name).length + this.table.mark(row, name).length),
      );
      column.width =
        (isText ? Math.min(longest, name === 'module' ? 13 : NARROWEST_NAME) : longest) + (longestBar ? 4 : 3);
    }
  }

  /** The main text takes what is left. Where nothing is, the last columns go, and the module with the fifth. */
  chooseColumns() {
    const texts = this.columns.filter(({ isText }) => isText).sort((a, b) => b.width - a.width);
    const flexible = texts.find(({ name }) => ['message', 'name'].includes(name)) ?? texts[0];
    /** @param {Grid['columns'][0]} column */
    const place = (column) => (column.name === 'module' ? 4.5 : this.columns.indexOf(column));
    const spare = this.columns
      .filter((column) => column !== flexible && column.name !== this.order().column && !column.longestBar)
      .sort((a, b) => place(a) - place(b));
    const width = () => this.drawn.reduce((sum, column) => sum + column.width, 0);
    this.drawn = this.columns;
    while (!setting(this.key('all')) && width() > this.room && this.drawn.length > 2 && spare.length) {
      const dropped = spare.pop();
      this.drawn = this.drawn.filter((column) => column !== dropped);
    }
    this.allColumns.hidden = !setting(this.key('all')) && this.drawn.length === this.table.columns.length;
    this.grid.style.minWidth = this.drawn.length > 2 ? `${width()}ch` : '';
    return flexible;
  }

  drawHead() {
    const [order, flexible] = [this.order(), this.chooseColumns()];
    show(
      this.head,
      this.drawn.map(({ name, isText, width }) =>
        h(
          'th',
          {
            class: !isText && 'number',
            style: name !== flexible?.name && `width: ${width}ch`,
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

  /** @type {(row: number, cells: import('../lib/table.js').Row, column: Grid['columns'][0]) => HTMLElement} */
  drawCell(row, cells, { name, isText, longestBar }) {
    const { link = cellLink, onSelect } = this.options;
    const text = this.text(row, name);
    const address = onSelect && name === 'name' ? undefined : link(cells, name);
    const words = isText && name !== 'message' ? nameNode(text) : text;
    const content = address ? h('a', { href: address, tabindex: row !== this.selected && -1 }, words) : words;
    if (isText) return h('td', { title: text }, content);
    const value = this.table.number(row, name);
    const [interval, mark] = [this.table.interval(row, name), this.table.mark(row, name)];
    return h(
      'td',
      {
        class: `number${longestBar ? ` bar${value < 0 ? ' negative' : ''}` : ''}`,
        style: longestBar > 0 && `--share: ${(100 * Math.abs(value || 0)) / longestBar}%`,
        title: text ? interval && `95% interval: ${interval}` : `not measured${interval && `; ${interval}`}`,
      },
      content || '–',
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
    /** @param {number} row */
    const drawCells = (row) => {
      const cells = this.table.row(row);
      return this.drawn.map((column) => this.drawCell(row, cells, column));
    };
    /** @type {(row: number) => (event: MouseEvent) => void} */
    const onClick = (row) => (event) => {
      if (!(event.target instanceof Element && event.target.closest('a'))) this.select(row, 'click');
    };
    show(
      this.body,
      spacer(first),
      rows.map((row, i) =>
        h(
          'tr',
          {
            'aria-rowindex': first + i + 2,
            'aria-selected': String(row === this.selected),
            onclick: this.options.onSelect && onClick(row),
          },
          drawCells(row),
        ),
      ),
      spacer(this.rows.length - first - rows.length),
    );
  }
}
