// Builds elements. Children that are strings become text nodes, so nothing from a profile is ever parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes `onNAME` adds a listener; false and null leave the attribute out.
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @type {(parent: Element, ...children: (Child | Child[])[]) => void} */
export function show(parent, ...children) {
  parent.replaceChildren(...children.flat().flatMap((child) => (child ? [child] : [])));
}

/** @type {(title: string, note: Child, ...children: (Child | Child[])[]) => HTMLElement} */
export function card(title, note, ...children) {
  const heading = h('header', {}, h('h2', {}, title), note && h('p', { class: 'note' }, note));
  return h('section', { class: 'card', 'aria-label': title }, heading, ...children);
}

/** A part of a card, or nothing without content. @type {(title: string, content: Child, note?: string) => HTMLElement | false} */
export function section(title, content, note) {
  return (
    Boolean(content) && h('section', { 'aria-label': title }, h('h3', {}, title, note && h('small', {}, note)), content)
  );
}

/** Cards side by side where there is room. @type {(...cards: Child[]) => HTMLElement} */
export function columns(...cards) {
  return h('div', { class: 'columns' }, cards);
}

/** Cards one above the other, as one of such columns. @type {(...cards: Child[]) => HTMLElement | false} */
export function pile(...cards) {
  return cards.some(Boolean) && h('div', { class: 'pile' }, cards);
}

/**
 * Calls the action for a key, unless a shortcut of the browser's is meant.
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions
 */
export function onKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
