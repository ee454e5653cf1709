// The page of each kind of thing that has a name.
import { linkTo, presentPart } from './link.js';
import { hasView } from './profile.js';
import { threadsNamedBy } from './tasks.js';

/** @typedef {import('./table.js').Row} Row */

/** In a view with one of these, `name` is a counter's. */
const COUNTER_COLUMNS = ['value', 'q1', 'type_id'];

/** @type {(name: string, module: string) => string | undefined} */
export function functionLink(name, module) {
  if (module === '[device]') return workLink(name);
  if (module === '[waiting]') return linkTo('waits');
  if (hasView('functions')) return linkTo('functions', { name, module, 'functions.search': null });
  return hasView('cache') ? linkTo('cache', { name, module, 'cache.search': name, file: null, line: null }) : undefined;
}

/** A kernel, a copy or a buffer. @param {string} work */
export const workLink = (work) => linkTo('devices', { work });

/** A variable, or the site that allocated it. @param {string} data */
export const dataLink = (data) => linkTo('cache', { data, line: null, name: null });

/** @param {string | null} counter */
export const counterLink = (counter) => (hasView('counters') ? linkTo('counters', { counter }) : undefined);

/** A simulated line is in the part on caches. @type {(file: string, line: number, isSimulated?: boolean) => string} */
export const lineLink = (file, line, isSimulated = presentPart() === 'cache') =>
  linkTo(isSimulated ? 'cache' : 'source', { file, line, shade: null });

/** @param {Row} row with a file and a line */
export const locationOf = ({ file, line }) => `${file.replace(/.*\//, '')}:${line}`;

/** The overview, narrowed to it. @type {(kind: 'program' | 'rank' | 'process' | 'thread', id: string | number) => string} */
export const taskLink = (kind, id) =>
  linkTo('overview', { program: null, rank: null, process: null, thread: null, [kind]: id });

/** Hosts use the same ids, so a row without its rank may not tell. @type {(row: Row, id: 'pid' | 'tid') => string | undefined} */
export function idLink(row, id) {
  const kind = id === 'pid' ? 'process' : 'thread';
  const found = threadsNamedBy(row, id);
  return found.length && found.every((thread) => thread[kind] === found[0][kind])
    ? taskLink(kind, found[0][kind])
    : undefined;
}

/** Where a cell of any view leads, judging by its column's name. @type {(row: Row, column: string) => string | undefined} */
export function cellLink(row, column) {
  if (row[column] === null) return undefined;
  const named = 'function' in row ? 'function' : 'name';
  if (column === named && (row.module || named === 'function')) return functionLink(row[column], row.module);
  if (column === 'module' && hasView('functions')) return linkTo('functions', { 'functions.search': row.module });
  if (['file', 'location', 'place'].includes(column) && row.file)
    return lineLink(row.file, row.line, 'D1mr' in row || 'moves' in row);
  if (column === 'counter' || (column === 'name' && COUNTER_COLUMNS.some((other) => other in row)))
    return counterLink(row[column]);
  if (column === 'device' || column === 'graph') return workLink(row[column]);
  if (column === 'program') return taskLink('program', row.program);
  if (/(^|_)rank$|^peer$/.test(column) && row[column] >= 0) return taskLink('rank', row[column]);
  if (column === 'pid' || column === 'tid') return idLink(row, column);
  return undefined;
}
