// Headline figures.
import { h } from '../lib/dom.js';
import { printable } from '../lib/units.js';

/** @typedef {import('../lib/dom.js').Child} Child */

/** @type {(name: string, figure: string, note: string, extra?: Child) => HTMLElement} */
export function tile(name, figure, note, extra) {
  return h(
    'section',
    { class: 'tile', 'aria-label': printable(name) },
    h('h2', {}, printable(name)),
    h('div', {}, h('b', {}, figure), extra),
    h('p', { class: 'note' }, printable(note)),
  );
}

/** @type {(...items: Child[]) => HTMLElement} */
export const tiles = (...items) => h('div', { class: 'tiles' }, items);
