// What a part of the page is, and the cards that several of them use.
import { Grid } from '../widgets/grid.js';
import { card } from './dom.js';
import { descriptionOf } from './profile.js';
import { scoped, selectedView } from './selection.js';

/**
 * @typedef {object} Part
 * @property {string} name in the address
 * @property {string} title
 * @property {() => boolean} available whether the profile has data for it
 * @property {() => Promise<import('./dom.js').Child[]>} draw
 * @property {boolean} [fills] it takes the window's height, and scrolls inside
 */

/**
 * The selection's rows of a view as a card, or nothing if it has no rows.
 * @type {(name: string, title: string, options?: Partial<import('../widgets/grid.js').GridOptions>) =>
 *   Promise<HTMLElement | false>}
 */
export async function viewCard(name, title, options = {}) {
  const rows = await selectedView(name);
  return (
    rows.length > 0 &&
    scoped(
      card(title, descriptionOf(`view/${name}`), new Grid(rows, { name, height: 12, ...options }).element),
      rows.blind,
    )
  );
}
