// viewer.js PAGE: times the page in Chromium, for viewer.py. Prints JSON.
import { pathToFileURL } from 'node:url';
import { launchChromium, painted, shown } from '../tests/web/chromium.js';

const OPENINGS = 3;
const FRAMES = 120;
const address = pathToFileURL(process.argv[2]).href;
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
const quantile = (values, share) => values.sort((a, b) => a - b)[Math.floor(share * values.length)];

/** Seconds from the start of navigation until the part is painted. */
async function open(part) {
  await page.goto('about:blank');
  await page.goto(`${address}#${part}`);
  await shown(page, part);
  return page.evaluate(() => performance.now() / 1000);
}

/** Seconds from frame to frame, with a step of the wheel in each. */
function pan() {
  return page.$eval(
    '.surface',
    async (surface, frames) => {
      const times = [];
      for (let frame = 0; frame <= frames; frame++) {
        surface.dispatchEvent(new WheelEvent('wheel', { deltaX: frame < frames / 2 ? 5 : -5, cancelable: true }));
        await new Promise(requestAnimationFrame);
        times.push(performance.now());
      }
      return times.slice(1).map((time, i) => (time - times[i]) / 1000);
    },
    FRAMES,
  );
}

const opening = {};
for (const part of ['overview', 'functions', 'flame', 'timeline']) {
  const times = [];
  while (times.length < OPENINGS) times.push(await open(part));
  opening[part] = quantile(times, 0.5);
}
const panning = {};
for (const steps of [1, 9, 10]) {
  for (let step = 0; step < steps; step++) await page.press('.surface', '+');
  await painted(page);
  const span = /\((.*)\)/.exec(await page.innerText('.chart [role="status"]'))[1];
  const frames = await pan();
  panning[span] = [quantile(frames, 0.5), quantile(frames, 0.95)];
}
console.log(JSON.stringify({ opening, panning }));
await browser.close();
