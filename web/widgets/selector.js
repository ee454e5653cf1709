// The bar that shows the selection, and changes it.
import { h } from '../lib/dom.js';
import { go, SELECTION, setting } from '../lib/link.js';
import { selection, TASK_KINDS, threadsLeftBy } from '../lib/selection.js';
import { groupBy } from '../lib/table.js';
import { processName } from '../lib/tasks.js';
import { moment } from '../lib/units.js';

/** @typedef {import('../lib/tasks.js').Thread} Thread */

const MOST_OPTIONS = 2000;
/** @type {Record<(typeof TASK_KINDS)[number], { all: string, name: (thread: Thread) => string }>} */
const KINDS = {
  program: { all: 'All programs', name: ({ program }) => program },
  rank: { all: 'All ranks', name: ({ rank }) => `rank ${rank}` },
  process: { all: 'All processes', name: processName },
  thread: { all: 'All threads', name: ({ name }) => name },
};

/** @type {(names: readonly string[]) => Record<string, null>} */
const cleared = (names) => Object.fromEntries(names.map((name) => [name, null]));

/** @type {(name: string, content: import('../lib/dom.js').Child) => HTMLElement} */
function chip(name, content) {
  const clear = h('button', { 'aria-label': `Clear the ${name}`, onclick: () => go({ [name]: null }) }, '×');
  return h('span', { class: `chip${setting(name) && ' set'}` }, content, setting(name) && clear);
}

/** Nothing where it would choose what the wider kinds already do. @type {(kind: keyof KINDS, place: number) => HTMLElement | false} */
function taskChip(kind, place) {
  const left = threadsLeftBy(TASK_KINDS.slice(0, place));
  const options = groupBy(
    left.filter((thread) => thread[kind] !== null),
    (thread) => String(thread[kind]),
  );
  const wider = Math.max(
    1,
    ...TASK_KINDS.slice(1, place).map((other) => new Set(left.map((thread) => thread[other])).size),
  );
  if (options.size <= wider && !setting(kind)) return false;
  const ids = new Set([...[...options.keys()].slice(0, MOST_OPTIONS), setting(kind)].filter(Boolean));
  const select = h(
    'select',
    {
      'aria-label': `Select a ${kind}`,
      onchange: () => go({ ...cleared(TASK_KINDS.slice(place)), [kind]: select.value }),
    },
    h('option', { value: '' }, KINDS[kind].all),
    [...ids].map((id) =>
      h('option', { value: id }, options.get(id)?.slice(0, 1).map(KINDS[kind].name) ?? `no such ${kind}`),
    ),
  );
  select.value = setting(kind);
  return chip(kind, select);
}

export function selector() {
  const { byTime, from, to } = selection();
  const step = (to - from) / 100;
  return [
    ...TASK_KINDS.map(taskChip),
    byTime && chip('range', h('span', {}, `${moment(from, step)} to ${moment(to, step)}`)),
    SELECTION.filter(setting).length > 1 && h('button', { onclick: () => go(cleared(SELECTION)) }, 'Clear all'),
  ];
}
