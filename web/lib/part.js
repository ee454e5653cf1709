// What a part of the page is, and the cards that several of them use.
import { Grid } from '../widgets/grid.js';
import { card } from './dom.js';
import { descriptionOf } from './profile.js';
import { selectedView } from './selected_view.js';
import { scoped } from './selection.js';

/**
 * @typedef {object} Part
 * @property {string} name in the address
 * @property {string} title
 * @property {() => boolean} available whether the profile has data for it
 * @property {() => Promise<import('./dom.js').Child[]>} draw
 * @property {boolean} [fills] it takes the window's height, and scrolls inside
 */

/** @typedef {Partial<import('../widgets/grid.js').GridOptions> & { note?: string | false }} Options */

/**
 * Rows of a view as a card, or nothing if there are none.
 * @type {(name: string, title: string, rows: import('./table.js').Table, options?: Options) => HTMLElement | false}
 */
export function tableCard(name, title, rows, { note, ...options } = {}) {
  if (!rows.length) return false;
  const grid = new Grid(rows, { name, height: 12, ...options });
  return scoped(card(title, note || descriptionOf(`view/${name}`), grid.element), rows.blind);
}

/** The same, of the selection's rows. @type {(name: string, title: string, options?: Options) => Promise<HTMLElement | false>} */
export const viewCard = async (name, title, options) => tableCard(name, title, await selectedView(name), options);
