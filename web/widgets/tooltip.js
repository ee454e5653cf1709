// Details beside the pointer, or beside what the keyboard has reached. Screen readers are told too.
import { clamp, h, show } from '../lib/dom.js';
import { printable } from '../lib/units.js';

/**
 * A heading, and labelled values; those without a value are left out. `link` and `stack` are for where it stays.
 * @typedef {{ title: string, facts: [string | HTMLElement, string | false][], link?: string, stack?: import('../lib/stacks.js').Frame[] }} Details
 */

const GAP = 14;
const tip = document.body.appendChild(h('div', { class: 'tooltip', role: 'status', hidden: true }));

/** @param {Details['facts']} facts */
export function factList(facts) {
  return h(
    'dl',
    { class: 'facts' },
    facts.flatMap(([label, value]) => (value ? [h('dt', {}, label), h('dd', {}, printable(value))] : [])),
  );
}

/** @type {(details: Details, x: number, y: number) => void} */
export function showTip({ title, facts }, x, y) {
  show(tip, h('strong', {}, printable(title)), factList(facts));
  tip.hidden = false;
  const below = y + GAP + tip.offsetHeight < innerHeight;
  const left = clamp(x + GAP, 0, document.documentElement.clientWidth - tip.offsetWidth - 4);
  tip.style.translate = `${left}px ${Math.max(0, below ? y + GAP : y - GAP - tip.offsetHeight)}px`;
}

export function hideTip() {
  tip.hidden = true;
}

/** @type {<E extends HTMLElement | SVGElement>(element: E, details: Details) => E} */
export function withTip(element, details) {
  const facts = details.facts.filter(([, value]) => value).map((fact) => fact.join(' '));
  element.setAttribute('aria-label', printable([details.title, ...facts].join(', ')));
  element.onpointermove = (event) => showTip(details, event.clientX, event.clientY);
  element.onfocus = () => {
    const box = element.getBoundingClientRect();
    showTip(details, box.left + box.width / 2, box.bottom - GAP / 2);
  };
  element.onpointerleave = element.onblur = hideTip;
  return element;
}
