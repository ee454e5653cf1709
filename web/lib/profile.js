// The data in the page: named pieces of JSON, the large ones gzipped. Each is unpacked when it is first wanted.
// src/report/page/ writes them.
import { Table } from './table.js';

/** @type {Map<string, HTMLScriptElement>} */
const pieces = new Map();
for (const piece of document.querySelectorAll('script'))
  if (piece.dataset.piece) pieces.set(piece.dataset.piece, piece);

/** @type {Map<string, Promise<Table>>} */
const tables = new Map();

/** A piece without rows is left out of the page. @param {string} name */
export const has = (name) => pieces.has(name);

/** What follows the prefix, in each name that has it. @param {string} prefix */
export function namesUnder(prefix) {
  return [...pieces.keys()].filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
}

/** @param {string} name */
export const descriptionOf = (name) => pieces.get(name)?.dataset.description ?? '';

/** @param {string} base64 */
function decode(base64) {
  if ('fromBase64' in Uint8Array && typeof Uint8Array.fromBase64 === 'function') return Uint8Array.fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** @param {string} base64 */
function inflate(base64) {
  return new Response(new Blob([decode(base64)]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

/** @type {(name: string) => Promise<any>} */
async function load(name) {
  const piece = pieces.get(name);
  const text = piece?.textContent ?? 'null';
  return piece?.type === 'application/json' || !piece ? JSON.parse(text) : inflate(text);
}

/** Empty if the page lacks it. @param {string} name */
export function table(name) {
  const loading = tables.get(name) ?? load(name).then((source) => new Table(source ?? { length: 0, columns: [] }));
  tables.set(name, loading);
  return loading;
}

/** @param {string} name */
export const view = (name) => table(`view/${name}`);

/** @param {string[]} names */
export const hasView = (...names) => names.some((name) => has(`view/${name}`));
