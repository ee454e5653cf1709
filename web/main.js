// The page's frame: the heading, the parts that have data, and which of them the address names.
import { card, h, show } from './lib/dom.js';
import { linkTo, readAddress } from './lib/link.js';
import { table, view } from './lib/profile.js';
import { printable } from './lib/units.js';
import { cache } from './parts/cache.js';
import { changes } from './parts/changes.js';
import { counters } from './parts/counters.js';
import { devices } from './parts/devices.js';
import { flame } from './parts/flame.js';
import { functions } from './parts/functions.js';
import { lines } from './parts/lines.js';
import { overview } from './parts/overview.js';
import { ranks } from './parts/ranks.js';
import { tables } from './parts/tables.js';
import { timeline } from './parts/timeline.js';
import { validity } from './parts/validity.js';
import { hideTip } from './widgets/tooltip.js';

const parts = [
  changes,
  overview,
  functions,
  flame,
  timeline,
  lines,
  counters,
  devices,
  cache,
  validity,
  ranks,
  tables,
].filter((part) => part.available());
const links = parts.map(({ name, title }, i) => h('a', { href: linkTo(name), title: i < 9 && `Key ${i + 1}` }, title));
const main = h('main');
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
    h('nav', { 'aria-label': 'Parts' }, links),
  );
}

let visits = 0;

async function route() {
  const [name, visit] = [readAddress(), ++visits];
  const part = parts.find((candidate) => candidate.name === name) ?? parts[0];
  links.forEach((link, i) => link.setAttribute('aria-current', parts[i] === part ? 'page' : 'false'));
  main.setAttribute('aria-busy', 'true');
  const content = await part.draw().catch((error) => {
    console.error(error);
    return [card('This part cannot be shown', 'The profile may be damaged.', h('p', { role: 'alert' }, String(error)))];
  });
  if (visit !== visits) return;
  hideTip();
  main.className = part.fills ? 'fills' : '';
  show(main, content);
  main.scrollTop = 0;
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
addEventListener('hashchange', route);
addEventListener('keydown', shortcut);
await route();
