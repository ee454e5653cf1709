// Colours that stay apart under the common kinds of colour blindness. No meaning rests on hue alone.

/** Paul Tol's "light" scheme, which is made to carry black text. */
const PALETTE = ['#77aadd', '#ee8866', '#eedd88', '#44bb99', '#ffaabb', '#99ddff', '#bbcc33', '#aaaa00'];
export const NEUTRAL = '#c4c9d1';
export const MORE = '#ee7744';
export const LESS = '#5599dd';
/** For text on any of the above. */
export const INK = '#14181f';

/** Grey once the palette has run out. @param {number} index */
export const nthColour = (index) => PALETTE[index] ?? NEUTRAL;

/** @param {string} text */
export function hash(text) {
  let state = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) state = Math.imul(state ^ text.charCodeAt(i), 0x01000193);
  return (state ^ (state >>> 15)) >>> 0;
}

/** @type {(from: string, to: string, share: number) => string} */
export function mix(from, to, share) {
  /** @type {(colour: string, at: number) => number} */
  const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  const channels = [1, 3, 5].map((at) => Math.round(channel(from, at) * (1 - share) + channel(to, at) * share));
  return `#${channels.map((value) => value.toString(16).padStart(2, '0')).join('')}`;
}

/** One of a few tints of a colour, so that neighbours differ. @type {(colour: string, name: string) => string} */
export const tint = (colour, name) => mix(colour, '#ffffff', ((hash(name) >>> 8) % 4) * 0.1);

/** The same for a name wherever it appears. @param {string} name */
export const colourOf = (name) => tint(PALETTE[hash(name) % (PALETTE.length - 1)], name);

/** From blue at -1 through grey to orange at 1. @param {number} change */
export const diverging = (change) => mix('#dde0e5', change > 0 ? MORE : LESS, Math.min(1, Math.abs(change)));

/** The style sheet's colours, for drawing on a canvas. */
export function theme() {
  const style = getComputedStyle(document.documentElement);
  const [text, muted, line, card, sunken, accent, bad, font] = [
    'text',
    'muted',
    'line',
    'card',
    'sunken',
    'accent',
    'bad',
    'font',
  ].map((name) => style.getPropertyValue(`--${name}`).trim());
  return { text, muted, line, card, sunken, accent, bad, font };
}

/** @typedef {ReturnType<typeof theme>} Theme */

/** Languages, and the ways in which a thread spends time. */
export const KIND_COLOURS = new Map([
  ['Python', PALETTE[3]],
  ['Java', PALETTE[6]],
  ['JavaScript', PALETTE[2]],
  ['[kernel]', PALETTE[1]],
  ['running', PALETTE[3]],
  ['lock', '#cc99ee'],
  ['condition', '#aaaaee'],
  ['io', PALETTE[5]],
  ['sleep', '#ccbbaa'],
  ['child', PALETTE[4]],
  ['ready', PALETTE[7]],
  ['not seen', NEUTRAL],
]);

/** The stages of a device's time, in their order. */
export const STAGE_COLOURS = {
  compilation: PALETTE[2],
  'copy-in': PALETTE[0],
  kernel: PALETTE[3],
  'copy-out': PALETTE[1],
  'on device': PALETTE[4],
  dispatch: NEUTRAL,
};
