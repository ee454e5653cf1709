// The page in the system's Firefox: every part draws, and its links and history work.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { firefox } from 'playwright-core';
import { findProgram, shown } from './chromium.js';
import { madeUp, pageOf, Visit } from './visit.js';

const executablePath = findProgram('FIREFOX', 'firefox-esr', 'firefox');
const browser = await firefox.launch({ channel: 'moz-firefox', executablePath });
const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
const visit = new Visit(page);

await test('every part draws, and a journey comes back', async () => {
  await visit.open(pageOf(madeUp('solver waits slow_calls heap devices cache arrays validity ranks mpi')));
  for (const part of await visit.parts()) {
    await visit.go(part);
    assert.equal(await page.locator('[role="alert"]').count(), 0, part);
    assert.deepEqual(await visit.overflowing(), [], part);
  }
  await visit.go('flame');
  assert.match(await visit.hover(0.1, 57), /^solve module solver total ~8.00 s/);
  await visit.click();
  await visit.click();
  await shown(page, 'functions');
  await visit.follow('Callees', 'relax', 'functions');
  await visit.follow('Hottest lines', 'solver.c:2', 'source');
  assert.equal(await page.locator('.source [aria-current] .code').innerText(), '{ sweep(); }');
  await visit.back();
  assert.equal(await page.locator('aside h2').innerText(), 'relax');
  visit.assertNoFaults();
});
await browser.close();
