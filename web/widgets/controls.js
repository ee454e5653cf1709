// Small inputs whose state is a setting in the page's address.
import { h } from '../lib/dom.js';
import { adjust, linkTo, presentPart, remember, setting } from '../lib/link.js';

/** @type {(name: string, label: string, changed: () => void) => HTMLInputElement} */
export function searchBox(name, label, changed) {
  const input = h('input', {
    type: 'search',
    placeholder: label,
    'aria-label': label,
    value: setting(name),
    spellcheck: 'false',
  });
  input.addEventListener('input', () => {
    adjust({ [name]: input.value });
    changed();
  });
  return input;
}

/**
 * Ignores case. /TEXT/ is a regular expression. Null for no query.
 * @type {(query: string) => ((text: string) => boolean) | null}
 */
export function matcher(query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return null;
  try {
    const pattern = /^\/.+\/$/.test(wanted) && new RegExp(query.trim().slice(1, -1), 'i');
    if (pattern) return (text) => pattern.test(text);
  } catch {
    // Half-typed: take it as text.
  }
  return (text) => text.toLowerCase().includes(wanted);
}

/** @type {(name: string, label: string, changed: () => void) => HTMLElement} */
export function toggle(name, label, changed) {
  const button = h('button', { 'aria-pressed': String(Boolean(setting(name))) }, label);
  button.addEventListener('click', () => {
    remember({ [name]: !setting(name) && 1 });
    button.setAttribute('aria-pressed', String(Boolean(setting(name))));
    changed();
  });
  return button;
}

/** The setting if it is one of the options, or else the first. @type {(name: string, options: string[]) => string} */
export const chosen = (name, options) => (options.includes(setting(name)) ? setting(name) : options[0]);

/**
 * `lapsing` are the settings that a change clears.
 * @type {(name: string, label: string, options: string[], changed: () => void, words?: (option: string) => string,
 *   lapsing?: import('../lib/link.js').Settings) => HTMLElement}
 */
export function choice(name, label, options, changed, words = String, lapsing = {}) {
  const select = h(
    'select',
    {},
    options.map((option) => h('option', { value: option }, words(option))),
  );
  select.value = chosen(name, options);
  select.addEventListener('change', () => {
    remember({ ...lapsing, [name]: select.value });
    changed();
  });
  return h('label', { class: 'choice' }, label, select);
}

/**
 * Links that draw the part anew with another option; none if there is only one.
 * @type {(name: string, label: string, options: string[]) => { index: number, control: HTMLElement | false }}
 */
export function switcher(name, label, options) {
  const current = chosen(name, options);
  const links = options.map((option) =>
    h('a', { href: linkTo(presentPart(), { [name]: option }), 'aria-current': String(option === current) }, option),
  );
  return {
    index: options.indexOf(current),
    control: options.length > 1 && h('nav', { class: 'switcher', 'aria-label': label }, links),
  };
}

/** @type {(...controls: import('../lib/dom.js').Child[]) => HTMLElement} */
export const toolbar = (...controls) => h('div', { class: 'toolbar' }, controls);
