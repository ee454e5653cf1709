// All that is on screen, as the page's address: #PART?NAME=VALUE&...
//
// The settings outlast a change of part, and each step of the reader's is one entry in the browser's history.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Settings */

/** The settings that narrow every part. */
export const SELECTION = ['program', 'rank', 'process', 'thread', 'range'];

const SETTLE_MS = 150;
let part = '';
let settings = new URLSearchParams();
let ownAddress = '';
let gesture = ''; // the settings that the last entry was still being adjusted by
let pending = 0;
/** @type {(isReturn: boolean) => void} */
let redraw = () => {};
/** @type {(address: string) => void} */
let leaving = () => {};

/** @type {(address: string) => [string, URLSearchParams]} */
function parse(address) {
  const [name, ...query] = address.replace(/^#/, '').split('?');
  return [name, new URLSearchParams(query.join('?'))];
}

/** @type {(name: string, query: URLSearchParams) => string} */
const spell = (name, query) => `#${name}${String(query) && '?'}${query}`;

/** @type {(value: Settings[string]) => string} */
const textOf = (value) => (value || value === 0 ? String(value) : '');

export const presentPart = () => part;

/** @param {string} name */
export const setting = (name) => settings.get(name) ?? '';

/**
 * Following it changes the chosen settings, and keeps the rest. It spells the selection out, for a new tab.
 * @type {(to: string, chosen?: Settings) => string}
 */
export function linkTo(to, chosen = {}) {
  const query = new URLSearchParams(SELECTION.filter(setting).map((name) => [name, setting(name)]));
  for (const [name, value] of Object.entries(chosen)) query.set(name, textOf(value));
  return spell(to, query);
}

/** False if all is as it was. @param {Settings} chosen */
function change(chosen) {
  const before = String(settings);
  for (const [name, value] of Object.entries(chosen)) {
    if (textOf(value)) settings.set(name, textOf(value));
    else settings.delete(name);
  }
  return String(settings) !== before;
}

/** @param {'pushState' | 'replaceState'} how */
function write(how) {
  clearTimeout(pending);
  pending = 0;
  // Back changes the address at once, but the page hears of it only later.
  if (location.hash !== ownAddress) return;
  if (how === 'pushState') leaving(ownAddress);
  history[how](null, '', spell(part, settings));
  ownAddress = location.hash;
}

const settle = () => pending && write('replaceState');

/** A step that the part shows by itself. @type {(chosen: Settings, to?: string) => void} */
export function remember(chosen, to = part) {
  settle();
  if (!change(chosen) && to === part) return;
  [part, gesture] = [to, ''];
  write('pushState');
}

/**
 * The same for typing or dragging, whose many changes are one step. Browsers refuse many a second.
 * @param {Settings} chosen
 */
export function adjust(chosen) {
  const names = Object.keys(chosen).join();
  if (names !== gesture) settle();
  if (!change(chosen)) return;
  clearTimeout(pending);
  if (names === gesture) pending = setTimeout(settle, SETTLE_MS);
  else write('pushState');
  gesture = names;
}

/** A step that draws the page anew. @type {(chosen: Settings, to?: string) => void} */
export function go(chosen, to = part) {
  remember(chosen, to);
  redraw(false);
}

/** Draws the part anew, and keeps the reader's place in it. */
export function refresh() {
  leaving(ownAddress);
  redraw(true);
}

/** @param {string} link from linkTo() */
export function follow(link) {
  const [to, query] = parse(link);
  go(Object.fromEntries(query), to || part);
}

function readAddress() {
  clearTimeout(pending);
  [pending, gesture, ownAddress] = [0, '', location.hash];
  [part, settings] = parse(ownAddress);
}

/** @param {MouseEvent} event */
function followClick(event) {
  const link = event.target instanceof Element && event.target.closest('a[href^="#"]')?.getAttribute('href');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link);
}

/**
 * Calls `draw` whenever the address asks for something else, and `left` before an address is left.
 * @type {(draw: typeof redraw, left: typeof leaving) => void}
 */
export function followAddress(draw, left) {
  [redraw, leaving] = [draw, left];
  readAddress();
  addEventListener('click', followClick);
  addEventListener('blur', settle); // The address may be about to be copied.
  addEventListener('hashchange', () => {
    left(ownAddress);
    readAddress();
    draw(true);
  });
}
