// The page in Chromium. The figures that it must show are in tests/profiles/.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium, painted, shown } from './chromium.js';
import { madeUp, pageOf, tare, Visit } from './visit.js';

const { deepEqual, equal, match, ok } = assert;
const WHITE = [255, 255, 255];
const flameRow = (depth) => 20 * depth + 17;

const solver = pageOf(madeUp('solver'));
const everything = pageOf(madeUp('solver devices cache validity'));

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
const visit = new Visit(page);
const running = [];

function scenario(name, steps) {
  running.push(test(name, () => steps().then(() => visit.assertNoFaults())));
}

scenario('the overview answers first', async () => {
  await visit.open(everything);
  equal(await visit.text('Overhead'), 'Overhead 2.0% 200 ms, within the budget of 5% + 20 ms');
  deepEqual(await visit.items('Where the time went'), [
    'dot libblas.so ~5.00 s 50.0%',
    'relax solver ~4.00 s 40.0%',
    'solve solver ~1.00 s 10.0%',
  ]);
  const trust = (await visit.items('What can be trusted')).join('\n');
  for (const line of [
    /^perturbed page-faults/,
    /^exact Call counts of 4 functions$/m,
    /^estimated Call counts of 1 function,/m,
    /^estimated CPU time, from 1,000 samples/m,
  ])
    match(trust, line);
  match(await visit.text('Advice'), /up to 250 ms fusion: stencil, reduce They always run together. Fuse them./);
  await visit.open(pageOf(madeUp('solver', 'UPDATE run SET added_s = 1.2, complete = 0')));
  match(await visit.text('Overhead'), /13.3% 1.20 s, over the budget/);
  match(await visit.text('What can be trusted'), /missing The end of the run/);
});

scenario('the first leads are neither elapsed time taken for running, nor a wait for a child', async () => {
  const sql =
    "UPDATE probe_stat SET self_s = 8 WHERE function = 3; UPDATE wait_site SET kind = 'child' WHERE kind = 'io'";
  await visit.open(pageOf(madeUp('solver waits build', sql)));
  match(
    await visit.text('What to look at first'),
    /running \S+ dot runs for ~5.00 s in its own code waiting \S+ setup waits/,
  );
});

scenario('only the parts with data are there, and number keys reach them', async () => {
  await visit.open(solver);
  deepEqual(await visit.parts(), ['overview', 'functions', 'flame', 'timeline', 'source', 'counters', 'tables']);
  await page.keyboard.press('3');
  await shown(page, 'flame');
  await visit.open(pageOf(madeUp('tasks')));
  deepEqual(await visit.parts(), ['overview', 'devices', 'tables']);
});

scenario('functions sort and search, and the link keeps that', async () => {
  const names = async () => (await visit.cells('Functions')).map(([name]) => name);
  await visit.open(`${solver}#functions`);
  deepEqual(await names(), ['dot', 'relax', 'solve', 'main', 'setup']);
  await page.getByRole('button', { name: 'total', exact: true }).press('Enter');
  deepEqual(await names(), ['main', 'solve', 'dot', 'relax', 'setup']);
  await page.keyboard.press('/');
  await page.keyboard.type('/^s.*[ep]$/');
  await visit.reopen();
  deepEqual(await names(), ['solve', 'setup']);
});

scenario('a setting that settles just after a click does not undo the click', async () => {
  await visit.open(`${solver}#functions`);
  const address = await page.evaluate(() => {
    const [timers, setTimeout] = [[], window.setTimeout];
    window.setTimeout = (callback) => timers.push(callback);
    for (const value of ['s', 'so'])
      Object.assign(document.querySelector('main input'), { value }).dispatchEvent(new Event('input'));
    window.setTimeout = setTimeout;
    document.querySelector('.top a[href="#flame"]').click();
    for (const timer of timers) timer();
    return timers.length && location.hash;
  });
  equal(address, '#flame?functions.search=so');
  await shown(page, 'flame');
});

scenario('a function shows its intervals, callers and callees', async () => {
  await visit.open(`${solver}#functions`);
  match(
    await visit.text('Chosen function'),
    /calls ~50,000; 95% interval 48,000 to 52,000 .* self ~5.00 s; CPU, from samples; 95% interval 4.57 s to 5.46 s/,
  );
  deepEqual(await visit.items('Callers'), ['solve ~3.00 s 60.0%', 'setup ~2.00 s 40.0%']);
  await visit.section('Callers').getByText('solve').click();
  await shown(page, 'functions');
  deepEqual(await visit.items('Callees'), ['solve ~4.00 s 50.0%', 'relax ~4.00 s 50.0%', 'dot ~3.00 s 37.5%']); // Recursion counts once.
  await page.locator('.scroller').press('ArrowUp');
  await page.waitForSelector('aside h2:text-is("relax")');
  deepEqual(await visit.items('Hottest lines'), ['solver.c:2 ~2.80 s', 'grid.h:7 ~500 ms', 'solver.c:1 ~200 ms']);
});

scenario('the flame graph zooms, searches and inverts', async () => {
  await visit.open(`${solver}#flame`);
  equal(await visit.hover(0.1, flameRow(2)), 'solve module solver total ~8.00 s, 80.0% self ~1.00 s, 10.0%');
  deepEqual(await visit.pixel(0.75, flameRow(3)), WHITE); // solve's own time
  match(await visit.hover(0.9, flameRow(2)), /^setup/);
  await visit.click();
  await visit.reopen();
  equal(await visit.status(), 'setup: ~2.00 s, 20.0%');
  match(await visit.hover(0.1, flameRow(3)), /^dot module libblas.so total ~2.00 s/);
  match(await visit.press('Escape', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight'), /^dot .* total ~3.00 s/);

  const plain = await visit.pixel(0.5, flameRow(1));
  await page.getByLabel('Search functions').fill('solve');
  match(await visit.status(), /^matches: ~8.00 s, 80.0%/);
  ok((await visit.pixel(0.5, flameRow(1)))[0] > plain[0], 'main fades');
  await page.getByText('Invert').click();
  await painted(page);
  match(await visit.hover(0.1, flameRow(1)), /^dot .* total ~5.00 s, 50.0%/);
  match(await visit.hover(0.4, flameRow(2)), /^setup .* total ~2.00 s/);
});

scenario('device time has a flame graph by host stack', async () => {
  await visit.open(`${everything}#flame?of=Device+time`);
  match(await visit.hover(0.1, flameRow(3)), /^stencil module \[device\] total ~3.00 s, 60.0%/);
});

scenario('the timeline has every kind of track, and the keyboard walks them', async () => {
  await visit.open(`${everything}#timeline`);
  await visit.track('overhead');
  match(await visit.press('n', 'n'), /^overhead value 3.09% budget 5%/);
  await visit.track('gpu0');
  match(await visit.press('n'), /value 70 W/);
  await visit.track('solver 100');
  match(await visit.press('n'), /^solver 100 start 0 ms took 10.0 s command .\/solver big.dat/);
  await visit.track('GC pauses');
  match(await visit.press('n'), /^garbage collection kind pause start 9.250 s took 500 ms/);
  await visit.track('solver 100');
  match(
    await visit.press('n', 'n', 'n', 'n'),
    /^relax .* start 6.000 s sampled for ~4.00 s called from solve ← solve ← solve ← main/,
  );
  await visit.track('regions');
  match(await visit.press('n'), /^iteration kind region/);
  await visit.track('queue 0');
  match(
    await visit.press('n', 'n'),
    /^stencil kind kernel start 3.000 s took 3.00 s work items 1024x768 queued by clEnqueueNDRangeKernel, 250 ms earlier called from solve ← main/,
  );
  match(await visit.press('n'), /^reduce/); // It overlaps stencil.
  match(await visit.press('l'), /^clEnqueueNDRangeKernel queues reduce start 2.900 s took 100 ms/);
  await visit.track('page-faults');
  match(await visit.press('n'), /value 1,100\/s/);
  await visit.track('CG::residual');
  match(await visit.press('n', 'n'), /value 0.25/);
});

scenario('the timeline pans and zooms, and the link keeps the range', async () => {
  const THIRD_FRAME = 26 + 2 * (25 + 44) + 25 + 8 + 2 * 17 + 14;
  await visit.open(`${solver}#timeline`);
  match(await visit.hover(0.2, THIRD_FRAME), /^dot .* start 0 ms/);
  await visit.open(`${solver}#timeline?from=2&to=3`);
  deepEqual(await visit.pixel(0.5, THIRD_FRAME), WHITE); // solve's own time
  await visit.press('ArrowRight');
  match(await visit.status(), /^2.1[23] s to 3.1[23] s \(1.00 s\)/);
  await visit.hover(0.9, THIRD_FRAME);
  await page.mouse.down();
  await visit.hover(0.05, THIRD_FRAME);
  await page.mouse.up();
  assert.notDeepEqual(await visit.pixel(0.5, THIRD_FRAME), WHITE);
  match(await visit.hover(0.5, THIRD_FRAME), /^dot .* start 3.000 s sampled for ~3.00 s/);
  await visit.press('+');
  await visit.reopen();
  match(await visit.status(), /\(625 ms\)/);
  await visit.press('Escape');
  match(await visit.status(), /\(10.2 s\)/);
});

scenario('device time splits into stages', async () => {
  await visit.open(`${everything}#devices`);
  await visit.section('Device time by stage').getByRole('img').focus();
  equal(
    await visit.tip(),
    'Test GPU compilation 500 ms, 6.3% copy-in 1.00 s, 12.5% kernel 5.00 s, 62.5% copy-out 1.00 s, 12.5% dispatch 500 ms, 6.3%',
  );
  deepEqual(await visit.items('Energy by task'), ['stencil ~600 J 75.0%', 'reduce ~200 J 25.0%']);
  deepEqual(await visit.items('Buffer lifetimes'), ['buffer 1 2 MiB', 'buffer 2 never freed 1 MiB']);
  equal(
    await visit.section('Buffer lifetimes').locator('.track').first().getAttribute('title'),
    '500 ms to 7.00 s; 1 upload, 0 downloads',
  );
});

scenario('the sunburst goes by graph, task and stage', async () => {
  await visit.open(`${pageOf(madeUp('tasks'))}#devices`);
  const centre = () => page.locator('.sunburst .centre').allTextContents();
  deepEqual(await centre(), ['all', '8.00 s']);
  await page.getByLabel('blur › red, time 5.00 s, 62.5%').press('Enter');
  deepEqual(await centre(), ['red', '5.00 s']);
  equal(await page.getByLabel('blur › red › compilation, time 2.00 s').count(), 1);
  deepEqual(await visit.items('Bytes copied, by task'), ['blur.red 5 KiB', 'blur.green 2 KiB']);
  await visit.follow('By graph, task and stage', 'red', 'devices');
  equal((await visit.cells('Tasks')).length, 1);
  await visit.back();
  deepEqual(await centre(), ['red', '5.00 s']);
  await visit.back();
  deepEqual(await centre(), ['all', '8.00 s']);
});

scenario('source lines are shaded by misses, beside the miss-ratio curve', async () => {
  const hottest = () => page.locator('.hottest .code').innerText();
  await visit.open(`${everything}#cache`);
  deepEqual(
    (await visit.cells('Source lines')).map((cells) => [cells[0], cells[1], cells.at(-2)]),
    [
      ['5.0%', '10', 'void relax(void)'],
      ['90.0%', '180', '{ sweep(); }'],
      ['', '', '// the end'],
    ],
  );
  const opacities = await page.$$eval('.source tbody tr', (rows) =>
    rows.map((row) => parseFloat(getComputedStyle(row).backgroundColor.split(/[,/] /).at(-1))),
  );
  ok(opacities[1] > opacities[0] && opacities[0] > opacities[2], String(opacities));
  await page.getByLabel('Shade by').selectOption('instructions');
  equal(await hottest(), 'void relax(void)');
  await page.getByLabel(/^32 KiB, miss ratio/).hover();
  equal(await visit.tip(), '32 KiB miss ratio 20% misses 200');
});

scenario('each ratio stands against the margin', async () => {
  await visit.open(`${everything}#validity`);
  deepEqual(await visit.items('Does measuring change the counters?'), [
    'record',
    'task-clock ×1.010 valid',
    'page-faults ×1.500 perturbed',
    'context-switches ×1.040 inconclusive',
  ]);
  const ends = await page.$$eval('.track:has(.whisker)', (tracks) =>
    tracks.map((track) => {
      const [margin, interval] = ['.margin', '.whisker'].map((part) =>
        track.querySelector(part).getBoundingClientRect(),
      );
      return [interval.left, interval.right]
        .map((x) => (x >= margin.left && x <= margin.right ? 'in' : 'out'))
        .join(' ');
    }),
  );
  deepEqual(ends, ['in in', 'out out', 'in out']);
});

scenario('ranks show their imbalance', async () => {
  await visit.open(`${pageOf(madeUp('solver ranks'))}#ranks`);
  equal((await visit.items('Imbalance by function'))[0], 'relax rank 1 8.00 s +33.3%');
  deepEqual(await visit.items('Chosen function'), ['rank 0 4.00 s', 'rank 1 8.00 s']);
  match(await visit.text('Lost ranks'), /missing 2 2/);
});

scenario('two profiles show their changes, and a differential flame graph', async () => {
  const profiles = [madeUp('solver'), madeUp('solver slower', "UPDATE module SET name = 'renamed' WHERE id = 1")];
  await visit.open(pageOf(...profiles));
  equal(await visit.text('Elapsed'), 'Elapsed +20.0% 10.2 s → 12.2 s');
  deepEqual((await visit.cells('Largest changes')).slice(0, 2), [
    ['relax', 'renamed', '~4.00 s', '~6.00 s', '+2.00 s', '+50.0%', ''],
    ['dot', 'libblas.so', '~5.00 s', '~5.10 s', '+100 ms', '+2.0%', 'within intervals'],
  ]);
  match(
    await visit.hover(0.2, flameRow(5)),
    /^relax .* before ~4.00 s after ~6.00 s, 50.0% change \+2.00 s \(\+50.0%\)/,
  );
  const warmth = async (share, depth) => visit.pixel(share, flameRow(depth)).then(([red, , blue]) => red - blue);
  ok((await warmth(0.2, 5)) > 50 && Math.abs(await warmth(0.95, 2)) < 15, 'relax is orange, and setup grey');
  await visit.open(pageOf(...profiles.reverse()));
  ok((await warmth(0.2, 5)) < -50, 'relax is blue');
});

scenario('a large table is packed, and only the rows in sight are elements', async () => {
  await visit.open(
    `${pageOf(
      madeUp(
        'solver',
        `
    WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 5009) INSERT INTO function SELECT i, 1, i, 'f' || i FROM n;
    INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low, calls_high, timed_calls, time_exact)
    SELECT 1, id, id, 1, id, id, 0, 0 FROM function WHERE id >= 10`,
      ),
    )}#functions?functions.sort=calls`,
  );
  equal(await page.locator('[data-piece="view/functions"]').getAttribute('type'), 'application/gzip');
  await page.locator('.scroller').press('End');
  await page.waitForSelector('tr[aria-selected="true"]:has-text("dot")');
  const cells = await visit.cells('Functions');
  ok(cells.length < 100);
  equal(cells.at(-2)[0], 'f5009');
});

scenario('dark follows the system, and the button overrides it', async () => {
  await page.emulateMedia({ colorScheme: 'dark' });
  await visit.open(`${solver}#flame`);
  ok((await visit.pixel(0.75, flameRow(3))).every((channel) => channel < 50));
  await page.getByLabel('Light or dark').click();
  deepEqual(await visit.pixel(0.75, flameRow(3)), WHITE);
  await page.emulateMedia({ colorScheme: 'light' });
});

scenario('text stays text in every part, and in downloads', async () => {
  const profile = madeUp('solver devices cache validity ranks hostile');
  await visit.open(pageOf(profile, profile));
  for (const part of await visit.parts()) await visit.go(part);
  await visit.go('functions');
  equal(
    await page.locator('aside h2').innerText(),
    '=dot</script><img src=x onerror="window.ran=1"><!--\'"; a,b\\nfn=(1) x\\x1b[31m\ufffd',
  );
  match(
    await visit.download('Functions'),
    /^name,module,calls,calls_exact,.*\n"'=dot<\/script><img src=x onerror=""window/,
  );
  await visit.go('counters');
  equal(await visit.download('Totals'), tare('report', profile, '--view', 'counters', '--format', 'csv'));
  deepEqual(await page.evaluate(() => [window.ran, document.images.length]), [undefined, 0]);
});

scenario('a damaged profile still shows', async () => {
  await visit.open(pageOf(madeUp('solver devices damaged')));
  for (const part of await visit.parts()) await visit.go(part);
  await visit.open(`${solver}#timeline?from=NaN&to=1e999&timeline.search=/(/&at=t1-2.0.-1.x&folds=.`);
  match(await visit.status(), /\(10.2 s\)/);
});

scenario('a real recording shows what the report does', async () => {
  const count = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3e5) SELECT sum(i) FROM n';
  tare('record', '-o', 'real.tare', '--', 'sqlite3', ':memory:', count);
  await visit.open(pageOf('real.tare'));
  for (const part of await visit.parts()) await visit.go(part);
  await visit.go('functions');
  const reported = JSON.parse(tare('report', 'real.tare', '--view', 'functions', '--top', '10', '--format', 'json'));
  deepEqual(
    (await visit.cells('Functions')).slice(0, 10).map(([name]) => name),
    reported.map(({ name }) => name),
  );
});

await Promise.all(running);
await browser.close();
