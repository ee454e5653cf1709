// Whole journeys through the page: from the first screen to a line of source, and back.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium, painted, shown } from './chromium.js';
import { madeUp, pageOf, Visit } from './visit.js';

const { deepEqual, equal, match, ok } = assert;

// Before the browser starts, which would keep a failure here from ending the test.
const build = pageOf(madeUp('solver build'));

const RANK_1 = `
  INSERT INTO thread (id, process, tid, name) VALUES (3, 2, 101, 'helper');
  INSERT INTO sample_stack VALUES (2, 8, 600, 6e6, 0), (3, 8, 200, 2e6, 0);
  INSERT INTO sample_line VALUES (2, 4, 1, 1, NULL, 600, 6), (2, 4, 1, 3, NULL, 200, 2);
  INSERT INTO thread_line VALUES (2, 4, 1, 1, 6e6, 0), (3, 4, 1, 3, 2e6, 0);
  INSERT INTO heap_stack SELECT 2, stack, holder, 1, 0, 1, 0, 4096, 0, 4096, 0, 0, 0, 0, 0, 0, 0, 0, 0 FROM heap_stack WHERE stack = 4;
  INSERT INTO cache_geometry SELECT 2, level, size_bytes, ways, line_bytes FROM cache_geometry;
  INSERT INTO cache_line VALUES (2, 3, 1, 3, 70, 0, 0, 10, 5, 1, 0, 0, 0, NULL, NULL, NULL, NULL);
  INSERT INTO counter_value (run, counter, process, thread, value) VALUES (2, 1, 2, 2, 40), (2, 1, 2, 3, 2), (2, 1, 2, NULL, 42);
  INSERT INTO device (id, run, api, name, ordinal) VALUES (2, 2, 'OpenCL', 'Test GPU', 0);
  INSERT INTO device_work (id, run, device, kind, name, count, timed, total_s) VALUES (8, 2, 2, 'kernel', 'stencil', 4, 4, 2);
  INSERT INTO device_event (work, thread, start_s, end_s, level) VALUES (8, 2, 1, 1.5, 0), (8, 3, 2, 2.5, 0)`;
const job = pageOf(madeUp('solver waits heap devices cache arrays ranks mpi', RANK_1));

const LONG =
  'std::vector<std::pair<int, double>, std::allocator<std::pair<int, double> > >::push_back(std::pair<int, double> const&)';
const many = pageOf(
  madeUp(
    'solver',
    `
  WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 309) INSERT INTO function SELECT i, 1, i, 'f' || i FROM n;
  INSERT INTO stack SELECT id, 1, id FROM function WHERE id >= 10;
  INSERT INTO sample_stack SELECT 1, id, 1, 1000, 0 FROM function WHERE id >= 10;
  INSERT INTO sample_function SELECT 1, id, 1, 1, 1000, 1000, 0 FROM function WHERE id >= 10;
  UPDATE function SET name = 'relax.<locals>.<genexpr>' WHERE id = 4;
  UPDATE function SET name = '${LONG}' WHERE id = 5`,
  ),
);

const browser = await launchChromium();
const context = await browser.newContext({
  viewport: { width: 1280, height: 860 },
  permissions: ['clipboard-read', 'clipboard-write'],
});
const page = await context.newPage();
const visit = new Visit(page);
const running = [];

function scenario(name, steps) {
  running.push(test(name, () => steps().then(() => visit.assertNoFaults())));
}

const JOURNEYS = {
  cpu: [
    'solver',
    [
      ['What to look at first', 'dot', 'functions'],
      ['Callers', 'solve', 'functions'],
      ['Callees', 'relax', 'functions'],
      ['Hottest lines', 'solver.c:2', 'source'],
    ],
  ],
  waiting: [
    'solver waits',
    [
      ['What to look at first', 'io: /data/big.dat', 'waits'],
      ['Who waited for what', 'solve', 'functions'],
      ['Waits', 'solver.c:2', 'source'],
    ],
  ],
  heap: [
    'solver heap',
    [
      ['Peak memory', 'Peak memory', 'memory'],
      ['Who holds the peak', 'setup', 'functions'],
      ['Held at the peak', 'solver.c:2', 'source'],
    ],
  ],
  mpi: [
    'solver ranks mpi',
    [
      ['Parallel efficiency', 'Parallel efficiency', 'parallel'],
      ['The largest losses', 'solve (solver.c:2)', 'source'],
    ],
  ],
  device: [
    'solver devices',
    [
      ['Advice', 'stencil, reduce', 'devices'],
      ['Asked for by', 'solve', 'functions'],
      ['Callees', 'relax', 'functions'],
      ['Hottest lines', 'solver.c:2', 'source'],
    ],
  ],
  cache: [
    'solver cache arrays',
    [
      ['Misses by array', 'grid', 'cache'],
      ['Where grid is touched', 'solver.c:2', 'cache'],
    ],
  ],
};

for (const [name, [parts, steps]] of Object.entries(JOURNEYS))
  scenario(`${name}: from the first screen to a line, and back`, async () => {
    const address = pageOf(madeUp(parts));
    for (const width of [1280, 390]) {
      await page.setViewportSize({ width, height: 860 });
      await visit.open(address);
      const seen = [];
      for (const [section, link, part] of steps) {
        seen.push(await visit.mainText());
        await visit.follow(section, link, part);
        deepEqual(await visit.overflowing(), [], `${part} at ${width}`);
      }
      equal(await page.locator('.source [aria-current] .code').innerText(), '{ sweep(); }');
      for (const text of seen.reverse()) {
        await visit.back();
        equal(await visit.mainText(), text);
      }
    }
    await page.setViewportSize({ width: 1280, height: 860 });
  });

const names = async () => (await visit.cells('Functions')).map(([name]) => name);

scenario('a build has totals by program, and one program narrows every part', async () => {
  await visit.open(build);
  deepEqual(await visit.items('CPU time by program'), [
    'solver 1 process 10.0 s 62.5%',
    'cc1 2 processes 6.00 s 37.5%',
  ]);
  await visit.follow('CPU time by program', 'cc1', 'overview');
  equal(await visit.text('CPU time'), 'CPU time 6.00 s 2 threads');
  deepEqual(await visit.items('Where the time went'), ['parse cc1 ~4.00 s 80.0%', 'parse_more cc1 ~1.00 s 20.0%']);
  match(await visit.text('What can be trusted'), /^What can be trusted whole profile/);
  await visit.go('flame');
  equal(await visit.status(), '~5.00 s in all');
  await visit.go('programs');
  deepEqual(
    (await visit.cells('Processes')).map(([pid]) => pid),
    ['201', '202'],
  );
  await visit.select('process', 'cc1 202');
  await visit.go('functions');
  deepEqual(await visit.cells('Functions'), [
    ['parse_more', 'cc1', '~1.00 s', '~1.00 s', '7'],
    ['parse', 'cc1', '~0 s', '~1.00 s', '–'],
  ]);
  await visit.reopen();
  deepEqual(await names(), ['parse_more', 'parse']);
  await page.getByText('Clear all').click();
  await shown(page);
  equal((await names()).length, 7);
});

scenario('a range has its totals, and narrows the other parts', async () => {
  await visit.open(`${pageOf(madeUp('solver devices'))}#timeline?from=2.5&to=4`);
  await visit.press('r');
  await shown(page);
  deepEqual(await visit.items('CPU time in the range'), ['dot ~1.00 s', 'solve ~500 ms']);
  deepEqual(await visit.items('Device time in the range'), ['stencil 1 time 1.00 s']);
  await visit.go('functions');
  deepEqual(await names(), ['dot', 'solve', 'main']);
  await page.getByLabel('Clear the range').click();
  await shown(page);
  equal((await names()).length, 5);
  await visit.open(`${pageOf(madeUp('solver devices'))}#devices?range=8~9`);
  deepEqual(await visit.items('Buffer lifetimes'), ['buffer 2 never freed 1 MiB']);
});

scenario('the timeline has every process, says what was not sampled, and keeps the chosen event', async () => {
  await visit.open(`${build}#timeline?program=cc1`);
  await visit.track('cc1 202');
  match(await visit.press('n'), /^cc1 202 start 5.000 s took 2.00 s CPU time 2.00 s/);
  match(await visit.press('ArrowDown'), /^cc1 202 1.00 s of CPU time is not shown/);
  await visit.press('n');
  await visit.reopen();
  match(await visit.text('Chosen event'), /^parse_more .* sampled for ~1.00 s/);
  await visit.follow('Called from', 'parse', 'functions');
});

scenario('a fold is a step, and is in the address', async () => {
  const belowTheHeading = async () => {
    await visit.track('cc1 201');
    return visit.press('ArrowDown', 'n');
  };
  await visit.open(`${build}#timeline?program=cc1`);
  await visit.track('cc1 201');
  await visit.press('Enter');
  await visit.reopen();
  match(await belowTheHeading(), /^cc1 202 start/);
  await visit.open(`${build}#timeline?program=cc1`);
  await visit.track('cc1 201');
  await visit.press('Enter');
  await visit.back();
  match(await belowTheHeading(), /^parse module/);
});

const firstCells = async (name, count) => (await visit.cells(name)).map((cells) => cells.slice(0, count).join(' '));

scenario('a rank narrows lines, caches, losses, the heap, counters and devices', async () => {
  await visit.open(`${job}#source?rank=1`);
  deepEqual(await firstCells('Source', 2), ['75.0% ~6.00 s', ' ', '25.0% ~2.00 s']);
  await visit.go('cache');
  match(await visit.text('D1 misses'), /^D1 misses 50% 5 of 10/);
  deepEqual(await firstCells('By function', 3), ['solve solver 70']);
  await visit.go('memory');
  deepEqual(await visit.items('Who holds the peak'), ['solve 4 KiB 100.0%']);
  await visit.go('counters');
  deepEqual(await firstCells('Totals', 2), ['page-faults 42']);
  await visit.go('devices');
  deepEqual(await firstCells('Kernels', 3), ['stencil Test GPU 4']);
  equal(await visit.scope('Kernels'), '');
  await visit.go('parallel');
  equal(await visit.section('The largest losses').count(), 0);
  await visit.select('rank', 'rank 0');
  match((await visit.items('The largest losses'))[0], /^solve \(solver.c:2\) waiting in MPI_Recv ~28.6%$/);
  equal(await visit.scope('The largest losses'), '');
});

scenario('a thread narrows what is kept by thread, and the rest says what it follows', async () => {
  await visit.open(`${job}#source?rank=1&thread=3&shade=CPU+time`);
  deepEqual(await firstCells('Source', 2), [' ', ' ', '100.0% ~2.00 s']);
  await visit.go('memory');
  deepEqual(await visit.items('Who holds the peak'), ['solve 4 KiB 100.0%']);
  equal(await visit.scope('Through which calls'), 'by process, not by thread');
  await visit.go('cache');
  equal(await visit.scope('Source lines'), 'by rank, not by thread');
  await visit.go('devices');
  deepEqual(await firstCells('Kernels', 4), ['stencil Test GPU ~2 ~1.00 s']);
  equal(await visit.scope('Kernels'), 'estimated from the kept events');
  await visit.open(`${job}#devices?rank=0&range=4~6`);
  deepEqual(await firstCells('Kernels', 4), ['stencil Test GPU 1 2.00 s', 'reduce Test GPU 1 1.00 s']);
  await visit.open(`${job}#flame?rank=0&range=4~6&of=Device+time`);
  equal(await visit.status(), '~3.00 s in all');
  await visit.go('cache');
  equal(await visit.scope('Source lines'), 'by rank, not by time');
});

scenario('a range narrows the imbalance of ranks, and running totals', async () => {
  await visit.open(`${job}#ranks?range=5~7`);
  equal(await visit.scope('Imbalance by function'), 'estimated from samples');
  const slowRank = pageOf(
    madeUp(
      'solver ranks',
      `DELETE FROM sample_slice;
       WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 799)
       INSERT INTO sample_slice SELECT 1, 8, 1e6 + 1e4 * i, 1e4, 1e4 FROM n WHERE i < 400 UNION ALL SELECT 2, 8, 1e4 * i, 1e4, 1e4 FROM n`,
    ),
  );
  await visit.open(`${slowRank}#ranks?range=4~7`);
  equal((await visit.items('Imbalance by function'))[0], 'relax rank 1 ~3.00 s +50.0%');
  deepEqual(await visit.items('Chosen function'), ['rank 0 ~1.00 s', 'rank 1 ~3.00 s']);
  await visit.open(`${slowRank}#ranks?range=2~4`);
  deepEqual(
    new Set((await visit.cells('Every function')).map((cells) => cells.slice(2, 5).join(' '))),
    new Set(['~2.00 s ~2.00 s ~2.00 s']),
  );
  ok(!(await visit.text('Imbalance by function')).includes('null'));

  const solver = pageOf(madeUp('solver'));
  await visit.open(`${solver}#counters?range=0~11`);
  equal((await firstCells('Totals', 2))[0], 'page-faults 3,000');
  await visit.open(`${solver}#counters?range=1~2`);
  deepEqual(await firstCells('Totals', 4), ['page-faults ~1,100 ', 'sde:::CG::residual 0.001 at any time']);
});

scenario('a counter has its own page', async () => {
  await visit.open(job);
  await visit.follow('Counters', 'page-faults', 'counters');
  match(await visit.text('page-faults'), /value 3,042/);
  match(await visit.text('Over time'), /up to 1,100\/s/);
  equal((await visit.cells('By thread')).length, 2);
});

scenario('Back and a switch keep the place, and the keyboard reaches every link of a row', async () => {
  const scrolled = () => page.$eval('main', (main) => main.scrollTop);
  await page.setViewportSize({ width: 1280, height: 400 });
  await visit.open(`${job}#waits`);
  const idle = visit.section('Every wait').getByText('Idle pools', { exact: true });
  await idle.press('Enter');
  await shown(page);
  ok(await idle.evaluate((button) => button === document.activeElement));
  await visit.section('Every wait').locator('.scroller').press('ArrowDown');
  await visit.section('Every wait').locator('[aria-selected="true"] a').first().press('Tab');
  ok((await scrolled()) > 0);
  await page.keyboard.press('Enter');
  await shown(page, 'source');
  await visit.back();
  ok((await scrolled()) > 0);
  await page.setViewportSize({ width: 1280, height: 860 });
});

scenario('copies name their buffer', async () => {
  await visit.open(`${pageOf(madeUp('solver devices', 'UPDATE device_event SET buffer = 1 WHERE work = 2'))}#devices`);
  await visit.follow('Bytes copied, by buffer', 'buffer 1', 'devices');
  deepEqual(await visit.cells('buffer 1'), [['1.000000 s', 'copy in', '1.00 s', 'buffer 1', '2 MiB']]);
});

scenario('Back undoes one step, and tabs keep the sort, the search and the zoom', async () => {
  await visit.open(`${build}#functions`);
  await page.getByRole('button', { name: 'total', exact: true }).click();
  await page.getByLabel('Search').pressSequentially('parse');
  await visit.go('flame');
  await visit.press('ArrowDown', 'Enter');
  await visit.go('functions');
  deepEqual(await names(), ['parse', 'parse_more']);
  await visit.go('flame');
  match(await visit.status(), /^main: /);
  for (let steps = 0; steps < 3; steps++) await visit.back();
  match(await visit.status(), /in all$/);
  await visit.back();
  await visit.back();
  equal((await names())[0], 'main');
  await visit.back();
  equal((await names())[0], 'dot');
});

scenario('finding a function lights it alone', async () => {
  await visit.open(`${build}#functions?name=parse_more&module=cc1`);
  await visit.follow('Chosen function', 'Find it in the flame graph', 'flame');
  match(await visit.status(), /^matches: ~1.00 s/);
  await visit.open(
    `${pageOf(madeUp('solver', "UPDATE function SET name = 'dot_setup' WHERE id = 3"))}#functions?name=dot&module=libblas.so`,
  );
  await visit.follow('Chosen function', 'Find it in the flame graph', 'flame');
  match(await visit.status(), /^matches: ~5.00 s/);
});

scenario('long names keep their method, and estimated call times have their mark', async () => {
  await visit.open(`${many}#functions`);
  equal((await names())[0], 'std::vector<…>::push_back(…)');
  equal((await names())[1], 'relax.<locals>.<genexpr>');
  match((await visit.items('Time of a call')).join(), /least ~50.0 µs,.*greatest ~1.00 ms/);
});

scenario('all callees can be reached, and all rows copied', async () => {
  await visit.open(`${many}#functions?name=main&module=solver`);
  for (const rest of ['294 more', '222 more']) await visit.section('Callees').getByText(rest).click();
  equal((await visit.items('Callees')).length, 302);
  const copied = () =>
    page.evaluate(() => navigator.clipboard.readText()).then((text) => text.trim().split('\n').length);
  await page.getByText('Copy', { exact: true }).click();
  await page.getByText('Copied 305 rows').waitFor();
  equal(await copied(), 306);
  await page.evaluate(() => navigator.clipboard.writeText(''));
  for (const key of ['Control+a', 'Control+c']) await page.locator('.scroller').press(key);
  equal(await copied(), 306);
});

scenario('languages and inlined calls are told apart', async () => {
  const sql = `INSERT INTO module_language (module, language) VALUES (1, 'Python');
    INSERT INTO function VALUES (9, 2, 0, 'dot [inlined]'); INSERT INTO inlined_copy VALUES (1, 9, 5, 1); UPDATE stack SET function = 9 WHERE id = 3`;
  await visit.open(`${pageOf(madeUp('solver', sql))}#flame`);
  match(await visit.hover(0.1, 57), /^solve module solver language Python/);
  match(await visit.hover(0.9, 77), /^dot \[inlined\]/);
  deepEqual(await page.locator('.legend li').allTextContents(), ['Python', 'libblas.so']);
  await visit.click();
  await visit.click();
  await shown(page, 'functions');
  deepEqual(await visit.items('Callers'), ['solve ~3.00 s 60.0%', 'setup ~2.00 s 40.0%']);
});

scenario('stacks weigh waiting, elapsed time and bytes', async () => {
  await visit.open(`${pageOf(madeUp('solver waits heap'))}#flame`);
  for (const [weight, all] of Object.entries({ Waiting: '3.00 s', Elapsed: '14.2 s', Peak: '3 MiB' })) {
    await visit.follow('Flame graph', weight, 'flame');
    equal(await visit.status(), `~${all} in all`);
  }
});

scenario('a slow call leads to its moment', async () => {
  await visit.open(`${pageOf(madeUp('solver waits slow_calls'))}#waits`);
  await visit.follow('The slowest calls', 'solve', 'timeline');
  deepEqual(await visit.items('CPU time in the range'), ['dot ~2.00 s']);
  await visit.track('slow calls');
  match(await visit.press('n'), /^solve start 3.000 s took 2.00 s/);
});

scenario('the matrices say who waits for whom, and who sends what', async () => {
  await visit.open(`${pageOf(madeUp('solver ranks mpi'))}#parallel`);
  const cell = async (section) => {
    await visit.section(section).locator('.surface').press('ArrowDown');
    await painted(page);
    return visit.tip();
  };
  match(await cell('Who waits for whom'), /waiting rank 0 late rank 1$/);
  equal(await cell('Messages'), '1 MiB sender rank 1 receiver rank 0');
  await visit.go('ranks');
  match(await visit.text('Elapsed time by rank'), /in MPI, waiting for another rank/);
});

scenario('conclusions, the size that suffices, and commands that differ are said', async () => {
  await visit.open(
    `${pageOf(madeUp('solver', "UPDATE run SET command = './solver small.dat'"), madeUp('solver cache validity'))}`,
  );
  match(await visit.text('The commands differ'), /before .\/solver small.dat after .\/solver big.dat/);
  await visit.go('validity');
  match(await visit.text('Conclusions'), /page-faults cannot be trusted under record/);
  await visit.go('cache');
  match(await visit.text('Miss-ratio curve'), /64 KiB would suffice/);
  await visit.open(`${pageOf(madeUp('solver cache', 'DELETE FROM cache_curve'))}#cache`);
  ok((await visit.text('Which size would suffice?')).includes('--mrc'));
});

await Promise.all(running);
await browser.close();
