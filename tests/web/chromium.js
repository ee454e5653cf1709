// Starts the system's Chromium, kept off the network. $CHROMIUM names another.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export function launchChromium() {
  const folders = process.env.PATH.split(delimiter);
  const candidates = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error('there is no chromium on PATH; install it, or set CHROMIUM');
  return chromium.launch({ executablePath, args: FLAGS });
}

/** Waits until the part is drawn, and its canvases are painted. */
export async function shown(page, part) {
  const drawn = `main[aria-busy="false"]${part ? `[data-part="${part}"]` : ''}`;
  const found = await page.waitForSelector(`${drawn}, body:not(:has(*))`);
  if (await found.evaluate((element) => element === document.body)) throw new Error(await found.innerText());
  await painted(page);
}

export function painted(page) {
  return page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
}
