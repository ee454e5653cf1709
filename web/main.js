// The page's frame: the heading, the parts that have data, and which of them the address names.
import { card, h, show } from './lib/dom.js';
import { followAddress, linkTo, presentPart } from './lib/link.js';
import { table, view } from './lib/profile.js';
import { scoped } from './lib/selection.js';
import { printable } from './lib/units.js';
import { cache } from './parts/cache.js';
import { changes } from './parts/changes.js';
import { counters } from './parts/counters.js';
import { devices } from './parts/devices.js';
import { flame } from './parts/flame.js';
import { functions } from './parts/functions.js';
import { lines } from './parts/lines.js';
import { memory } from './parts/memory.js';
import { overview } from './parts/overview.js';
import { parallel } from './parts/parallel.js';
import { programs } from './parts/programs.js';
import { ranks } from './parts/ranks.js';
import { tables } from './parts/tables.js';
import { timeline } from './parts/timeline.js';
import { validity } from './parts/validity.js';
import { waits } from './parts/waits.js';
import { selector } from './widgets/selector.js';
import { hideTip } from './widgets/tooltip.js';

const parts = [
  changes,
  overview,
  functions,
  flame,
  timeline,
  lines,
  waits,
  memory,
  parallel,
  programs,
  counters,
  devices,
  cache,
  validity,
  ranks,
  tables,
].filter((part) => part.available());
const links = parts.map(({ title }, i) => h('a', { title: i < 9 && `Key ${i + 1}` }, title));
const selected = h('div', { class: 'toolbar selector', role: 'group', 'aria-label': 'Selection' });
const main = h('main', { tabindex: -1 });
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  for (const surface of document.querySelectorAll('.surface')) surface.dispatchEvent(new Event('themechange'));
}

async function heading() {
  const [names, summary, runs] = (await Promise.all([table('names'), view('summary'), table('page_runs')])).map(
    (rows) => rows.row(0),
  );
  const command = printable(summary.command);
  const started = new Date(1000 * runs.started_at);
  const origin = [
    names.before ? `${names.before} → ${names.profile}` : names.profile,
    runs.hosts > 1 ? `${runs.hosts} hosts` : runs.host,
    started.getTime() > 0 && started.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' }),
  ];
  document.title = `${command.slice(0, 60)} – tare`;
  const flip = () => setTheme(document.documentElement.dataset.theme !== 'dark');
  return h(
    'header',
    { class: 'top' },
    h(
      'div',
      {},
      h('b', {}, 'tare'),
      h('h1', { title: command }, command),
      h('span', { class: 'note' }, printable(origin.filter(Boolean).join(' · '))),
      h('button', { onclick: flip, title: 'Light or dark', 'aria-label': 'Light or dark' }, '◐'),
    ),
    h('div', {}, h('nav', { 'aria-label': 'Parts' }, links), selected),
  );
}

/** How far each address was scrolled when it was left. @type {Map<string, number[]>} */
const scrolls = new Map();

/** What tells a control from the others, across two drawings. @param {Element} control */
const identity = (control) =>
  [
    control.closest('section, aside')?.getAttribute('aria-label'),
    control.getAttribute('aria-label') ?? control.closest('label')?.firstChild?.textContent ?? control.textContent,
  ].join('\n');

/** Replaces the content. The keyboard stays on its control, if that is there again. @type {(parent: Element, content: import('./lib/dom.js').Child[]) => void} */
function redraw(parent, content) {
  const controls = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll('button, select, .switcher a')]);
  const focused = controls().find((control) => control === document.activeElement);
  const wanted = focused && identity(focused);
  show(parent, content);
  if (focused)
    controls()
      .find((control) => identity(control) === wanted)
      ?.focus({ preventScroll: true });
}

let visits = 0;

/** @param {boolean} isReturn to a place where the reader was before */
async function route(isReturn) {
  const [name, visit] = [presentPart(), ++visits];
  const part = parts.find((candidate) => candidate.name === name) ?? parts[0];
  links.forEach((link, i) => {
    link.href = linkTo(parts[i].name);
    link.setAttribute('aria-current', parts[i] === part ? 'page' : 'false');
  });
  links[parts.indexOf(part)].scrollIntoView({ block: 'nearest', inline: 'nearest' });
  redraw(selected, selector());
  main.setAttribute('aria-busy', 'true');
  const content = await part.draw().catch((error) => {
    console.error(error);
    return [card('This part cannot be shown', 'The profile may be damaged.', h('p', { role: 'alert' }, String(error)))];
  });
  if (visit !== visits) return;
  hideTip();
  main.className = part.fills ? 'fills' : '';
  redraw(main, content);
  for (const element of main.querySelectorAll('section.card, section.tile'))
    if (element instanceof HTMLElement) scoped(element, { tasks: true, time: true });
  if (document.activeElement === document.body && visit > 1) main.focus({ preventScroll: true });
  [main.scrollTop, document.documentElement.scrollTop] = (isReturn && scrolls.get(location.hash)) || [0, 0];
  main.dataset.part = part.name;
  main.setAttribute('aria-busy', 'false');
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    event.target instanceof HTMLInputElement ||
    event.target instanceof HTMLSelectElement
  )
    return;
  const search = main.querySelector('input');
  if (/^[1-9]$/.test(event.key)) links[Number(event.key) - 1]?.click();
  if (event.key === '/' && search) {
    event.preventDefault();
    search.select();
  }
}

setTheme(systemIsDark.matches);
systemIsDark.addEventListener('change', () => setTheme(systemIsDark.matches));
document.body.prepend(await heading(), main);
followAddress(route, (address) => scrolls.set(address, [main.scrollTop, scrollY]));
addEventListener('keydown', shortcut);
await route(false);
