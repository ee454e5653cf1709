// The programs, ranks, processes, threads and time that the reader has narrowed the page to.
import { h } from './dom.js';
import { SELECTION, setting } from './link.js';
import { has } from './profile.js';
import { threads } from './tasks.js';
import { duration } from './units.js';

export const TASK_KINDS = /** @type {const} */ (['program', 'rank', 'process', 'thread']);

/** The threads that the settings of these kinds leave. @param {readonly (typeof TASK_KINDS)[number][]} kinds */
export function threadsLeftBy(kinds) {
  const given = kinds.filter(setting).map((kind) => /** @type {const} */ ([kind, setting(kind)]));
  return threads.filter((thread) => given.every(([kind, value]) => String(thread[kind]) === value));
}

export const hasTimeline = ['timeline_slices', 'timeline_waits', 'timeline_events', 'timeline_series'].some(has);

let parsed = { text: '', from: -Infinity, to: Infinity };

/** All time, if none is chosen, or an address has one that could not be. This is much quicker than selection(). */
export function selectedRange() {
  const text = setting('range');
  if (text === parsed.text) return parsed;
  const [from, to] = text.split('~').map(Number);
  const isValid = hasTimeline && to > from && Number.isFinite(to - from);
  return (parsed = isValid ? { text, from, to } : { text, from: -Infinity, to: Infinity });
}

export function selection() {
  const members = threadsLeftBy(TASK_KINDS);
  const { from: start, to: end } = selectedRange();
  const [byTask, byTime] = [members.length < threads.length, Number.isFinite(start)];
  const ids = new Set(members.map(({ thread }) => thread));
  return {
    members,
    byTask,
    byTime,
    isNarrow: byTask || byTime,
    from: start,
    to: end,
    /** @param {number | null} thread */
    has: (thread) => !byTask || ids.has(thread ?? NaN),
    /** How much of a stretch lies in the range. @type {(first: number, last: number) => number} */
    overlap: (first, last) => Math.max(Math.min(last, end) - Math.max(first, start), 0),
  };
}

/** Works a thing out once for as long as the selection stays. @type {<T>(make: () => Promise<T>) => () => Promise<T>} */
export function perSelection(make) {
  /** @type {{ key: string, made: ReturnType<typeof make> } | undefined} */
  let last;
  return () => {
    const key = JSON.stringify(SELECTION.map(setting));
    if (last?.key !== key) last = { key, made: make() };
    return last.made;
  };
}

/** @type {(from: number, to: number) => string} */
export const spellRange = (from, to) => [from, to].map((time) => Number(time.toFixed(9))).join('~');

/**
 * What figures could not be narrowed by. `tasks` is the finest owner that they are kept by, or true for none.
 * `isScaled`: they were narrowed by a part of the events. `isSampled`: they were shared out by samples.
 * `sliceS`: the range cuts slices of time that are this long.
 * @typedef {{ tasks?: boolean | 'process' | 'rank' | 'run', time?: boolean, isScaled?: boolean, isSampled?: boolean, sliceS?: number }} Blindness
 */

/**
 * For figures that are kept by thread, process, caller or run: the ids of those with a selected thread, and if those have other
 * threads too, the blindness that follows.
 * @type {(grain: 'thread' | 'process' | 'caller' | 'run') => { owners: Set<number>, wider: Blindness['tasks'] }}
 */
export function ownersBy(grain) {
  const chosen = selection();
  const owners = new Set(chosen.members.map((thread) => thread[grain]));
  if (!threads.some((thread) => !chosen.has(thread.thread) && owners.has(thread[grain])))
    return { owners, wider: false };
  if (grain === 'process') return { owners, wider: grain };
  if (grain === 'caller') {
    const own = ownersBy('process').owners;
    const hasOthers = threads.some(({ caller, process }) => owners.has(caller) && !own.has(process));
    return { owners, wider: hasOthers ? 'rank' : 'process' };
  }
  return { owners, wider: threads.every(({ run }) => owners.has(run)) || (setting('rank') ? 'rank' : 'run') };
}

/** Whether figures follow all of the selection, if only as estimates. @type {(blind: Blindness) => boolean} */
export const follows = ({ tasks, time }) => !scopeWords({ tasks, time });

/** Which part of the selection some figures follow; '' if all of it. @type {(blind: Blindness) => string} */
export function scopeWords({ tasks, time, isScaled, isSampled, sliceS }) {
  const [{ byTask, byTime }, kind] = [selection(), TASK_KINDS.filter(setting).at(-1)];
  const followed = [byTask && tasks !== true && tasks !== kind && (tasks || kind), byTime && !time && 'time'];
  const ignored = [byTask && tasks && kind, byTime && time && 'time'];
  const basis = isScaled ? 'the kept events' : sliceS ? `slices of ${duration(sliceS)}` : isSampled && 'samples';
  if (!ignored.some(Boolean)) return basis ? `estimated from ${basis}` : '';
  if (!followed.some(Boolean)) return 'whole profile';
  return `by ${followed.filter(Boolean).join(' and ')}, not by ${ignored.filter(Boolean).join(' or ')}`;
}

/**
 * Says on a card or tile how far it follows the selection. One that is not marked is taken not to.
 * @type {<E extends HTMLElement | false>(element: E, blind?: Blindness) => E}
 */
export function scoped(element, blind = {}) {
  if (!element || 'scope' in element.dataset) return element;
  const words = (element.dataset.scope = scopeWords(blind));
  const title = 'The profile does not hold these figures for the selection alone';
  if (words) element.querySelector('h2')?.after(h('span', { class: 'badge estimated', title }, words));
  return element;
}
