// Advice, which leads to what it is about.
import { card, h } from '../lib/dom.js';
import { linkTo } from '../lib/link.js';
import { dataLink, workLink } from '../lib/places.js';
import { hasView } from '../lib/profile.js';
import { selectedView } from '../lib/selected_view.js';
import { scoped } from '../lib/selection.js';
import { compact, count, duration, printable } from '../lib/units.js';

/** @param {import('../lib/table.js').Row} advice */
function item({ kind, subject, saving_s: saving, occurrences, message }) {
  const isOfData = saving === null && hasView('cache-data');
  const gain = isOfData ? `${compact(occurrences)} misses` : saving === null ? 'no times' : `up to ${duration(saving)}`;
  const href = isOfData ? dataLink(subject) : workLink(subject);
  const heading = h('b', {}, `${printable(kind).replace(/[-_]/g, ' ')}: `, h('a', { href }, printable(subject)));
  return h('li', {}, h('span', { class: 'badge' }, gain), h('span', {}, heading, h('br'), printable(message)));
}

/** @param {number} most */
export async function adviceCard(most) {
  const advice = await selectedView('advice');
  const all = advice.rows();
  const more =
    all.length > most && h('a', { href: linkTo('tables', { view: 'advice' }) }, `${count(all.length - most)} more`);
  const note = h('span', {}, 'By the most that each could save ', more);
  const list = h('ul', { class: 'findings advice' }, all.slice(0, most).map(item));
  return all.length > 0 && scoped(card('Advice', note, list), advice.blind);
}
