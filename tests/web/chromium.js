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

/** The one that the variable names, or else the first of the names that is on PATH. */
export function findProgram(variable, ...names) {
  const folders = process.env.PATH.split(delimiter);
  const found =
    process.env[variable] ?? names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error(`there is no ${names[0]} on PATH; install it, or set ${variable}`);
  return found;
}

export function launchChromium() {
  return chromium.launch({
    executablePath: findProgram('CHROMIUM', 'chromium', 'chromium-browser', 'google-chrome'),
    args: FLAGS,
  });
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
