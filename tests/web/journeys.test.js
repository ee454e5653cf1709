// Whole journeys through the page: from the first screen to a line of source, and back.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium, painted, shown } from './chromium.js';
import { madeUp, pageOf, Visit } from './visit.js';

const { deepEqual, equal, match, ok } = assert;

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
    const address = pageOf(madeUp(parts, name === 'cache' ? 'DELETE FROM sample_line' : ''));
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

const build = pageOf(madeUp('solver build'));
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
  await page.getByLabel('Select a process').selectOption({ label: 'cc1 202' });
  await visit.go('functions');
  deepEqual(await visit.cells('Functions'), [
    ['parse_more', 'cc1', '~1.00 s', '~1.00 s', '7'],
    ['parse', 'cc1', '~0 s', '~1.00 s', '–'],
  ]);
  await visit.reopen('process=');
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
});

scenario('the timeline has every process, says what was not sampled, and keeps the chosen event', async () => {
  await visit.open(`${build}#timeline?program=cc1`);
  await visit.track('cc1 202');
  match(await visit.press('n'), /^cc1 202 start 5.000 s took 2.00 s CPU time 2.00 s/);
  match(await visit.press('ArrowDown'), /^cc1 202 1.00 s of CPU time is not shown/);
  const before = page.url();
  await visit.press('n');
  await page.waitForURL((address) => address.href !== before);
  await visit.reopen('at=');
  match(await visit.text('Chosen event'), /^parse_more .* sampled for ~1.00 s/);
  await visit.follow('Called from', 'parse', 'functions');
});

scenario('copies name their buffer', async () => {
  await visit.open(`${pageOf(madeUp('solver devices', 'UPDATE device_event SET buffer = 1 WHERE work = 2'))}#devices`);
  await visit.follow('Bytes copied, by buffer', 'buffer 1', 'devices');
  deepEqual(await visit.cells('buffer 1'), [['1.00 s', 'copy in', '1.00 s', 'buffer 1', '2 MiB']]);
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
