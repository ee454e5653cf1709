// What is on screen, as the page's address: #PART?NAME=VALUE&...

/** @typedef {Record<string, string | number | boolean | null | undefined>} Settings */

const SETTLE_MS = 150;
let part = '';
let settings = new URLSearchParams();
let pending = 0;
let ownAddress = '';

/** Takes over the address, and gives the part that it names. */
export function readAddress() {
  clearTimeout(pending);
  ownAddress = location.hash;
  const [name, ...query] = ownAddress.slice(1).split('?');
  [part, settings] = [name, new URLSearchParams(query.join('?'))];
  return part;
}

/** @param {string} name */
export const setting = (name) => settings.get(name) ?? '';

/** @type {(to: string, chosen?: Settings, query?: URLSearchParams) => string} */
export function linkTo(to, chosen = {}, query = new URLSearchParams()) {
  for (const [name, value] of Object.entries(chosen)) {
    if (value || value === 0) query.set(name, String(value));
    else query.delete(name);
  }
  return `#${to}${String(query) && '?'}${query}`;
}

/** @param {string} address */
function rewriteAddress(address) {
  // A link changes the address at once, but the page hears of it only later.
  if (location.hash !== ownAddress) return;
  history.replaceState(null, '', address);
  ownAddress = location.hash;
}

/**
 * Puts settings in the address once they have settled: browsers refuse many changes a second.
 * @param {Settings} chosen
 */
export function remember(chosen) {
  const address = linkTo(part, chosen, settings);
  clearTimeout(pending);
  pending = setTimeout(() => rewriteAddress(address), SETTLE_MS);
}
