// Makes pages from the made-up profiles, and reads them as a person would.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { painted, shown } from './chromium.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const TARE = resolve(process.env.TARE ?? join(ROOT, 'build/bin/tare'));
const scratch = mkdtempSync(join(tmpdir(), 'tare-web-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
let files = 0;

export const run = (program, ...words) =>
  execFileSync(program, words, { cwd: scratch, encoding: 'utf8', stdio: 'pipe' });
export const tare = (...words) => run(TARE, ...words);

/** `parts` name files in tests/profiles/. */
export function madeUp(parts, sql = '') {
  const path = join(scratch, `${++files}.tare`);
  execFileSync(join(ROOT, 'tests/profiles/make'), [path, ...parts.split(' ')], { input: sql });
  return path;
}

export function pageOf(...profiles) {
  const path = join(scratch, `${++files}.html`);
  tare('view', ...profiles, '-o', path);
  return pathToFileURL(path).href;
}

const squeeze = (text) => text.replace(/\s+/g, ' ').trim();

/** One tab, which notes every error and every request that leaves the page. */
export class Visit {
  faults = [];

  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 60_000));
    page.on('pageerror', (error) => this.faults.push(error.stack));
    page.on('console', (message) => message.type() === 'error' && this.faults.push(message.text()));
    page.on(
      'request',
      (request) =>
        request.isNavigationRequest() || request.url().startsWith('blob:') || this.faults.push(request.url()),
    );
  }

  async open(address) {
    await this.page.mouse.move(0, 0); // Or what scrolls past it would hide the keyboard's details.
    await this.page.goto('about:blank');
    await this.page.goto(address);
    await shown(this.page);
  }

  /** Leaves the page for the address bar, and opens that address anew. */
  async reopen() {
    await this.open(await this.page.evaluate(() => dispatchEvent(new Event('blur')) && location.href));
  }

  async go(part) {
    await this.page.click(`.top a[href^="#${part}"]`);
    await shown(this.page, part);
  }

  async follow(section, link, part) {
    await this.section(section).getByRole('link', { name: link, exact: true }).first().click();
    await shown(this.page, part);
  }

  async back() {
    await this.page.evaluate(
      () =>
        new Promise((done) => {
          addEventListener('hashchange', done, { once: true });
          history.back();
        }),
    );
    await shown(this.page);
  }

  async select(kind, label) {
    await this.page.getByLabel(`Select a ${kind}`).selectOption({ label });
    await shown(this.page);
  }

  /** Which part of the selection a card says that it follows; '' for all. */
  scope(name) {
    return this.section(name).getAttribute('data-scope');
  }

  async mainText() {
    return squeeze(await this.page.locator('main').innerText());
  }

  /** What is wider than its room: the page, or a table. */
  overflowing() {
    return this.page.$$eval('html, main, .grid .scroller', (boxes) =>
      boxes
        .filter((box) => box.scrollWidth > box.clientWidth + 1)
        .map((box) => box.closest('section')?.ariaLabel ?? box.tagName),
    );
  }

  /** Goes down the timeline to a track. */
  async track(name) {
    for (let tries = 0; tries < 20; tries++) if ((await this.press('ArrowDown')).startsWith(name)) return;
    assert.fail(`no track ${name}`);
  }

  assertNoFaults() {
    assert.deepEqual(this.faults.splice(0), []);
  }

  parts() {
    return this.page.$$eval('.top nav a', (links) => links.map((link) => link.hash.slice(1).split('?')[0]));
  }

  section(name) {
    return this.page.locator(`:is(section, aside)[aria-label="${name}"]`);
  }

  async text(name) {
    return squeeze(await this.section(name).innerText());
  }

  /** The rows of a section's charts and lists. */
  items(name) {
    return this.section(name)
      .locator(':is(.rows, .findings) > li:not([aria-hidden])')
      .evaluateAll((items) => {
        const words = (node) => (node.nodeType === Node.TEXT_NODE ? [node.data] : [...node.childNodes].flatMap(words));
        return items.map((item) => words(item).join(' '));
      });
  }

  /** A table's rows, cell by cell. */
  cells(name) {
    return this.section(name)
      .locator('tbody tr:not([aria-hidden])')
      .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  }

  async download(name) {
    const [file] = await Promise.all([this.page.waitForEvent('download'), this.section(name).getByText('CSV').click()]);
    return readFileSync(await file.path(), 'utf8');
  }

  async tip() {
    const tip = this.page.locator('.tooltip');
    return (await tip.isVisible()) ? squeeze(await tip.innerText()) : '';
  }

  async status() {
    return this.page.locator('.chart [role="status"]').innerText();
  }

  /** Presses keys on the canvas, and gives the details that it then shows. */
  async press(...keys) {
    await this.page.focus('.surface');
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await painted(this.page);
    }
    return this.tip();
  }

  /** Points at a share of the canvas's width, so many pixels down, and gives the details there. */
  async hover(share, y) {
    await this.page.locator('canvas').scrollIntoViewIfNeeded();
    const box = await this.page.locator('canvas').boundingBox();
    await this.page.mouse.move(box.x + share * box.width, box.y + y);
    return this.tip();
  }

  async click() {
    await this.page.mouse.down();
    await this.page.mouse.up();
    await painted(this.page);
  }

  /** The red, green and blue that are painted at such a point. */
  async pixel(share, y) {
    await painted(this.page);
    return this.page.$eval(
      'canvas',
      (canvas, at) => {
        const copy = new OffscreenCanvas(1, 1).getContext('2d');
        copy.drawImage(canvas, -Math.round(at.share * canvas.width), -at.y);
        return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
      },
      { share, y },
    );
  }
}
