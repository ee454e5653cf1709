// Headline figures.
import { h } from '../lib/dom.js';
import { printable } from '../lib/units.js';

/** @typedef {import('../lib/dom.js').Child} Child */

/** @type {(name: string, figure: string, note: string, extra?: Child, link?: string) => HTMLElement} */
export function tile(name, figure, note, extra, link) {
  return h(
    'section',
    { class: 'tile', 'aria-label': printable(name) },
    h('header', {}, h('h2', {}, link ? h('a', { href: link }, printable(name)) : printable(name))),
    h('div', {}, h('b', {}, figure), extra),
    h('p', { class: 'note' }, printable(note)),
  );
}

/** @type {(...items: Child[]) => HTMLElement} */
export const tiles = (...items) => h('div', { class: 'tiles' }, items);
