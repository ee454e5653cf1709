// Quantities and names as people read them. Column names decide units, as in tare's text reports.

/** @typedef {string | number | null} Cell */

/** @type {(value: number, unit: string) => string} */
function threeDigits(value, unit) {
  const magnitude = Math.abs(value);
  return `${value.toFixed(magnitude >= 99.95 ? 0 : magnitude >= 9.995 ? 1 : 2)} ${unit}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds === 0) return '0 s';
  const units = ['s', 'ms', 'µs', 'ns'];
  for (; units.length > 1 && Math.abs(seconds) < 0.9995; units.shift()) seconds *= 1000;
  return threeDigits(seconds, units[0]);
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  for (; units.length > 1 && Math.abs(bytes) >= 1024; units.shift()) bytes /= 1024;
  return Number.isInteger(bytes) ? `${bytes} ${units[0]}` : threeDigits(bytes, units[0]);
}

const grouped = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** @param {number} value */
export function count(value) {
  const magnitude = Math.abs(value);
  if (magnitude >= 1e18 || (magnitude < 1e-4 && value !== 0)) return value.toExponential(2);
  return Number.isInteger(value) || magnitude >= 1e4 ? grouped.format(value) : String(Number(value.toPrecision(4)));
}

/** @param {number} value */
export function compact(value) {
  return Math.abs(value) >= 1e4 && Math.abs(value) < 1e15
    ? short.format(value).replace('B', 'G').replace('K', 'k')
    : count(value);
}

/** @param {number} share */
export function percent(share) {
  return share > 0 && share < 0.0005 ? '<0.1%' : `${(100 * share).toFixed(1)}%`;
}

/** @type {(value: number, format: (value: number) => string) => string} */
export function signed(value, format) {
  return (value > 0 ? '+' : value < 0 ? '−' : '') + format(Math.abs(value));
}

/** @type {(amount: number, one: string, many?: string) => string} */
export function plural(amount, one, many = `${one}s`) {
  return `${count(amount)} ${amount === 1 ? one : many}`;
}

/** @type {(column: string) => (value: number) => string} */
export function formatOf(column) {
  if (/_s$|^seconds$/.test(column)) return duration;
  if (column.endsWith('_pct')) return (value) => percent(value / 100);
  if (column.endsWith('bytes')) return size;
  if (column.endsWith('_j')) return (value) => `${count(value)} J`;
  return /(^|_)(pid|tid|id|line|rank|run)$/.test(column) ? String : count;
}

/** Spells out the characters that would be invisible, or would reorder their neighbours. @param {Cell} text */
export function printable(text) {
  return String(text ?? '').replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
    const code = character.charCodeAt(0);
    if (character === '\n' || character === '\t') return character === '\n' ? '\\n' : '\\t';
    const digits = code.toString(16);
    return code > 0xff ? `\\u${digits.padStart(4, '0')}` : `\\x${digits.padStart(2, '0')}`;
  });
}

/**
 * Round values that cover a range in about `wanted` steps.
 * @type {(low: number, high: number, wanted: number) => number[]}
 */
export function ticks(low, high, wanted) {
  if (!(high > low)) return [low];
  const rough = (high - low) / Math.max(wanted, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step || 0);
}

/**
 * A time on the axis, with the digits that tell it from others `step` apart.
 * @type {(time: number, step: number) => string}
 */
export function moment(time, step) {
  const reach = Math.max(Math.abs(time), step);
  const [scale, unit] = reach >= 1 || step >= 0.1 ? [1, 's'] : reach >= 1e-3 ? [1e3, 'ms'] : [1e6, 'µs'];
  const digits = Math.ceil(-Math.log10(Math.max(step, 1e-9) * scale) - 1e-6);
  return `${(time * scale).toFixed(Math.max(0, digits))} ${unit}`;
}
