// Long names, made short from the parts that say least: templates and parameters first, then the scope.
import { h } from './dom.js';

const LONGEST_WHOLE = 40;
// Brackets that hold no arguments: C++'s operators, and Python's <locals> and Java's <init>.
const TOKENS = /operator ?(?:\(\)|[<>=-]+)|->|(?:^|\.)<\w+>|[^]/g;
const CLOSERS = new Map([
  ['<', '>'],
  ['(', ')'],
]);

/** Empties the outermost brackets. @param {string} name */
function collapse(name) {
  /** @type {(string | undefined)[]} */
  const open = [];
  let [text, inside] = ['', ''];
  for (const token of name.replaceAll('(anonymous namespace)::', '').match(TOKENS) ?? []) {
    if (token === open.at(-1)) open.pop();
    if (open.length) inside += token;
    else [text, inside] = [text + (inside.length > 3 ? '…' : inside) + token, ''];
    if (CLOSERS.has(token)) open.push(CLOSERS.get(token));
  }
  return open.length ? name : text;
}

/** The name without the brackets' contents, as its scope and the rest. @param {string} name */
export function scopeAndOwn(name) {
  const short = collapse(name);
  const [, scope = '', own = short] =
    /^(.*::)(.+)$/.exec(short) ?? /^(\S*\/)(\S+)$/.exec(short) ?? /^(\S*\.)([^\s.]+)$/.exec(short) ?? [];
  return [scope, own];
}

/** For a box that may be too narrow: the scope gives way. @param {string} name printable */
export function nameNode(name) {
  if (name.length <= LONGEST_WHOLE / 2) return name;
  const [scope, own] = scopeAndOwn(name);
  const isWhole = name.length <= LONGEST_WHOLE && name.startsWith(scope);
  const rest = isWhole ? name.slice(scope.length) : own;
  return h('span', { class: 'name' }, h('span', {}, scope), h('span', {}, rest));
}
