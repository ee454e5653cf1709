// A range of time, on real recordings of a program with two phases.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { test } from 'node:test';
import { launchChromium, shown } from './chromium.js';
import { madeUp, pageOf, run, tare, TARE, Visit } from './visit.js';

const { deepEqual, equal, match, ok } = assert;

const SOURCE = fileURLToPath(new URL('../programs/two_phases.c', import.meta.url));
const lineOf = (comment) =>
  readFileSync(SOURCE, 'utf8')
    .split('\n')
    .findIndex((line) => line.endsWith(`// ${comment}`)) + 1;
const ask = (profile, sql) => JSON.parse(tare('report', profile, '--format', 'json', '--sql', sql))[0];

/** Its page, and its phases. The program frees its first blocks in the middle of its pause, which they keep `apart` from. */
function recording(profile, apart) {
  const { end, wall } = ask(
    profile,
    `SELECT max(start_us + length_us) / 1e6 AS end, (SELECT max(origin_s + wall_s) FROM run JOIN _run_origins ON run = id) AS wall
     FROM _timeline_slices JOIN stack ON stack.id = stack JOIN function ON function.id = function WHERE name GLOB 'first*'`,
  );
  return {
    address: pageOf(profile),
    first: [0, end + 0.6 - apart],
    second: [end + 0.6 + apart, wall],
    whole: [0, wall],
  };
}

run('cc', '-O1', '-g', '-fopenmp', SOURCE, '-o', 'alone');
tare('record', '-q', '-o', 'alone.tare', '--heap', '--source', '--budget', 'none', './alone');
run('mpicc.mpich', '-O1', '-g', '-fopenmp', '-DWITH_MPI', SOURCE, '-o', 'ranks');
run('mpirun.mpich', '-n', '2', TARE, 'record', '-q', '-o', 'ranks.tare', './ranks');
const [alone, job] = [recording('alone.tare', 0.3), recording('ranks.tare', 0)];

run('cc', '-O1', '-g', '-static', SOURCE.replace('two_', 'cache_'), '-o', 'misses');
tare('cache', '-q', '-o', 'misses.tare', '--D1=32K,8,64', './misses');
const { wall_s: simulatedS } = ask('misses.tare', 'SELECT wall_s FROM run');
const simulation = { address: pageOf('misses.tare'), whole: [0, simulatedS] };

const browser = await launchChromium();
const page = await (await browser.newContext({ viewport: { width: 1280, height: 860 } })).newPage();
const visit = new Visit(page);
const running = [];

function scenario(name, steps) {
  running.push(test(name, () => steps().then(() => visit.assertNoFaults())));
}

async function assertFitsAPhone() {
  await page.setViewportSize({ width: 390, height: 860 });
  await visit.reopen();
  deepEqual(await visit.overflowing(), []);
  await page.setViewportSize({ width: 1280, height: 860 });
}

async function choose({ address }, [from, to], part) {
  await visit.open(`${address}#timeline?from=${from}&to=${to}`);
  await visit.press('r');
  await shown(page);
  equal(await page.getByLabel('Clear the range').count(), 1);
  await visit.go(part);
}

/** A card's table, with every column. */
async function rowsOf(name) {
  const [columns, ...rows] = (await visit.download(name))
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(','));
  return rows.map((cells) => Object.fromEntries(columns.map((column, i) => [column, cells[i]])));
}

const shadedLines = () =>
  page.$$eval('.source tr[style] th', (numbers) => numbers.map((number) => Number(number.textContent)));

scenario('only the lines of the chosen phase are hot', async () => {
  for (const [phase, other] of [
    ['first', 'second'],
    ['second', 'first'],
  ]) {
    await choose(alone, alone[phase], 'source');
    await page.getByLabel('Shade by').selectOption('CPU time');
    const lines = await shadedLines();
    ok(lines.includes(lineOf(`${phase} work`)) && !lines.includes(lineOf(`${other} work`)), `${phase}: ${lines}`);
    ok(!(await visit.text('Source')).includes('whole profile'));
  }
  await page.getByLabel('Clear the range').click();
  await shown(page);
  const lines = await shadedLines();
  ok(lines.includes(lineOf('first work')) && lines.includes(lineOf('second work')));
});

async function blocks() {
  const rows = (await rowsOf('By line')).filter(({ name }) => ['first', 'second'].includes(name));
  return rows.map((row) =>
    [row.line, row.allocations, row.allocated_bytes, row.peak_bytes, row.unfreed_bytes].map(Number),
  );
}

scenario('the heap shows what a phase allocated, and held at its peak and its end', async () => {
  const MIB = 1 << 20;
  await choose(alone, alone.first, 'memory');
  deepEqual(await blocks(), [[lineOf('first block'), 20, 20 * MIB, 20 * MIB, 20 * MIB]]);
  match((await visit.items("Who holds it at the range's end"))[0], /^first ~?20(\.0)? MiB/);
  await choose(alone, alone.second, 'memory');
  deepEqual(await blocks(), [[lineOf('second block'), 20, 160 * MIB, 8 * MIB, 0]]);
  ok((await rowsOf('By process'))[0].peak_heap_bytes < 9 * MIB);
  match(await visit.text('Through which calls'), /peak in the range/);
  await visit.follow('Who holds the peak', 'second', 'functions');
  await visit.follow('Held at the peak', `two_phases.c:${lineOf('second block')}`, 'source');
  match(await page.locator('.source [aria-current] .code').innerText(), /second block/);
});

scenario('each phase has its own messages, regions and late rank', async () => {
  for (const [phase, sender, routine, bytes] of [
    ['first', 0, 'MPI_Send', 20000],
    ['second', 1, 'MPI_Ssend', 1000],
  ]) {
    await choose(job, job[phase], 'parallel');
    const sent = (await rowsOf('Message sizes')).filter(({ direction }) => direction === 'sent');
    deepEqual(
      sent.map((row) => [row.name, Number(row.calls), Number(row.bytes)]),
      [[routine, 20, bytes]],
    );
    const regions = (await rowsOf('Every region')).filter(({ entries }) => entries > 0);
    deepEqual(
      regions.map(({ name, entries }) => [name.split('.')[0], entries]),
      [[phase, '40']],
    );
    const barrier = (await rowsOf('MPI by call site')).find(({ name }) => name === 'MPI_Barrier');
    deepEqual([barrier.calls, barrier.late_rank], ['40', String(sender)]);
    match((await visit.items('The ranks that others wait for'))[0], new RegExp(`^rank ${sender} `));
    for (const scope of await page.$$eval('main section', (cards) => cards.map((card) => card.dataset.scope)))
      match(scope, /^$|^estimated from slices of /);
    await assertFitsAPhone();
  }
});

scenario('a figure that the range cuts is marked as an estimate', async () => {
  const { from_s: from, until_s: until } = ask(
    'ranks.tare',
    `SELECT from_s, until_s FROM sliced_mpi_message WHERE direction = 'sent' ORDER BY from_s`,
  );
  await choose(job, [0, (from + until) / 2], 'parallel');
  match(await visit.scope('Message sizes'), /^estimated from slices of /);
  const sent = (await rowsOf('Message sizes')).find(({ direction }) => direction === 'sent');
  ok(sent.calls > 0 && sent.calls < 20, sent.calls);
  match((await visit.cells('Message sizes'))[0].join(' '), /~\d+ ~/);
});

scenario("a thread's clocks fill the range, and a pause has no CPU time", async () => {
  const pause = [alone.first[1], alone.second[0]];
  for (const [from, to] of [pause, [alone.first[1] - 0.5, alone.first[1]]]) {
    await choose(alone, [from, to], 'programs');
    equal(await visit.scope('Threads'), 'estimated from samples');
    const [main] = await rowsOf('Threads');
    const [cpu, ready, blocked] = [main.cpu_s, main.ready_s, main.blocked_s].map(Number);
    ok(Math.abs(cpu + ready + blocked - (to - from)) < 0.05, JSON.stringify(main));
    if (from === pause[0]) ok(cpu < 0.05, main.cpu_s);
  }
});

scenario("a simulation's phases show on its timeline, and narrow its counts", async () => {
  await visit.open(`${simulation.address}#timeline`);
  await visit.track('D1 misses');
  match(await visit.press('n'), /MPKI/);
  const pause = simulatedS - 2;
  await choose(simulation, [0, pause], 'cache');
  const functions = (await rowsOf('By function')).map(({ name }) => name);
  deepEqual([functions[0], functions.includes('second')], ['first', false]);
  match(await visit.text('D1 misses'), / (<0\.01|0\.\d+)% /);
  await choose(simulation, [pause, simulatedS], 'cache');
  equal((await rowsOf('By function'))[0].name, 'second');
  match(await visit.text('D1 misses'), / (100|9\d(\.\d)?)% /);
  match(await page.locator('.source .hottest .code').innerText(), /second reads/);
  await choose(simulation, [pause, simulatedS - 0.5], 'cache');
  await assertFitsAPhone();
});

scenario('a profile without a timeline shows no range', async () => {
  const address = pageOf(
    madeUp('solver cache', 'DELETE FROM sample_slice; DELETE FROM overhead; DELETE FROM counter_series'),
  );
  await visit.open(address);
  const [whole, parts] = [await visit.mainText(), await visit.parts()];
  ok(!parts.includes('timeline'));
  await visit.open(`${address}#overview?range=1~2`);
  equal(await page.getByLabel('Clear the range').count(), 0);
  equal(await visit.mainText(), whole);
});

/** Each view's keys, and its figures. */
const HEAP = 'peak_bytes unfreed_bytes allocated_bytes allocations short_lived';
const SAME = [
  [alone, 'lines', 'file line', 'self_s'],
  [alone, 'heap', 'name', HEAP],
  [alone, 'heap-lines', 'file line', HEAP],
  [alone, 'threads', 'tid', 'running_s ready_s blocked_s'],
  [alone, 'memory', 'pid', 'peak_rss_bytes peak_heap_bytes'],
  [alone, 'elapsed', 'state', 'seconds'],
  [simulation, 'cache-lines', 'name file line', 'Ir Dr D1mr DLmw'],
  [simulation, 'cache-totals', 'unit', 'refs misses miss_pct'],
  [job, 'lines', 'file line', 'self_s'],
  [job, 'mpi-sites', 'name line', 'calls total_s wait_s bytes'],
  [job, 'messages', 'name rank peer', 'calls bytes'],
  [job, 'message-sizes', 'name from_bytes', 'calls bytes'],
  [job, 'rank-waits', 'rank late_rank', 'wait_s'],
  [job, 'late-ranks', 'rank', 'caused_wait_s wait_s'],
  [job, 'parallel-regions', 'name line', 'entries elapsed_s imbalance_s barrier_s serial_before_s'],
  [job, 'losses', 'kind name line', 'lost_s lost_pct'],
  [job, 'efficiency', '', 'efficiency_pct load_balance_loss_pct communication_loss_pct serial_loss_pct'],
  [job, 'ranks', 'rank', 'wall_s cpu_s mpi_s wait_s caused_wait_s'],
  [job, 'processes', 'pid', 'cpu_s'],
];

scenario('the range of the whole run changes no figure', async () => {
  for (const [{ address, whole }, view, keys, figures] of SAME) {
    const sumsAt = async (selection) => {
      await visit.open(`${address}#tables?view=${view}${selection}`);
      equal(await visit.scope(view), '', view);
      const sums = new Map();
      for (const row of await rowsOf(view))
        for (const figure of figures.split(' ')) {
          const key = [view, ...keys.split(' ').map((column) => row[column]), figure].join(' ');
          sums.set(key, (sums.get(key) ?? 0) + Number(row[figure]));
        }
      return sums;
    };
    const [all, inRange] = [await sumsAt(''), await sumsAt(`&range=${whole.join('~')}`)];
    ok([...all.values()].some(Boolean), view);
    for (const key of new Set([...all.keys(), ...inRange.keys()])) {
      const [expected, found] = [all.get(key) ?? 0, inRange.get(key) ?? 0];
      const rounding = key.endsWith('_pct') ? 1e-3 : 2e-6 + 1e-6 * expected;
      ok(Math.abs(found - expected) <= rounding, `${key}: ${found}, not ${expected}`);
    }
  }
});

scenario(
  'a profile without slices says that it is of the whole run, also when merged with one that has them',
  async () => {
    const old = madeUp('solver heap ranks mpi');
    tare('merge', '-q', old, 'alone.tare', '-o', 'mixed.tare');
    for (const profile of [old, 'mixed.tare']) {
      await visit.open(`${pageOf(profile)}#memory?range=0.1~0.2`);
      equal(await visit.scope('By line'), 'whole profile');
      await visit.go('parallel');
      equal(await visit.scope('Every region'), 'whole profile');
      await visit.go('source');
      match(await visit.text('Source'), /whole profile/);
    }
    await visit.select('program', 'alone');
    await visit.go('memory');
    match(await visit.scope('By line'), /^$|^estimated from slices of /);
  },
);

/** Some columns of a view's rows, in order. An estimate starts with ~. */
async function cellsAt(address, selection, view, columns) {
  await visit.open(`${address}#tables?view=${view}&${selection}`);
  const rows = await rowsOf(view);
  const spell = (row, column) => {
    const isEstimate = ['0', 'no', 'false'].includes(row[`${column.replace(/_s$/, '')}_exact`]);
    return row[column] ? (isEstimate ? '~' : '') + (Number(Number(row[column]).toFixed(3)) || row[column]) : '-';
  };
  return rows
    .map((row) =>
      columns
        .split(' ')
        .map((column) => spell(row, column))
        .join(' '),
    )
    .sort();
}

// Rank 0 is one process until 5 s, and another from 6 s. Rank 1, a second behind, was not read from 2 s to 5 s.
const SLICED_MPI = `
  UPDATE process SET end_s = 5 WHERE id = 1;
  INSERT INTO process (id, run, pid, start_s, end_s) VALUES (3, 1, 101, 6, 10);
  INSERT INTO thread (id, process, tid) VALUES (3, 3, 101);
  INSERT INTO mpi_caller VALUES (3, 0, 2, 1, 1, 1);
  INSERT INTO mpi_call (process, site, role, peer, size_class, calls, elapsed_ns) VALUES (3, 1, 'blocked', 1, 5, 4, 1e9);
  INSERT INTO mpi_message VALUES (3, 1, 'received', 1, 5, 4, 100);
  UPDATE mpi_call SET calls = 1 WHERE process = 2;
  UPDATE mpi_message SET messages = 1, bytes = 1 WHERE process = 2;
  INSERT INTO sliced_mpi_call VALUES (1, 1, 1, 0, 1, 1e6, '[[0,16,4000000]]'), (3, 1, 1, 7, 8, 1e6, '[[7,4,1000000]]'),
                                     (2, 2, 0, 1, 4, 1e6, '[[1,0,0],[2,1,1000],[3,0,0]]');
  INSERT INTO sliced_mpi_message VALUES (1, 1, 'received', 1, 17, 0, 1, 1e6, '[[0,16,1048576]]'),
    (3, 1, 'received', 1, 5, 7, 8, 1e6, '[[7,4,100]]'), (2, 2, 'sent', 0, 17, 1, 4, 1e6, '[[1,0,0],[2,1,1],[3,0,0]]');`;

scenario("each of a rank's processes has its calls at its own time", async () => {
  const address = pageOf(madeUp('solver ranks mpi', SLICED_MPI));
  deepEqual(await cellsAt(address, 'range=6~9', 'mpi', 'name calls bytes'), ['MPI_Recv 4 100']);
  deepEqual(await cellsAt(address, 'range=0~1.5', 'mpi', 'name calls bytes'), ['MPI_Recv 16 1048576']);
  deepEqual(await cellsAt(address, 'range=1.5~5.5', 'mpi', 'name calls bytes'), ['MPI_Send 1 1']);
  deepEqual(await cellsAt(address, 'process=3', 'mpi', 'name calls bytes'), ['MPI_Recv 20 1048676']);
  equal(await visit.scope('mpi'), 'by rank, not by process');
});

scenario('a count is an estimate in any part of the time between two readings', async () => {
  const address = pageOf(madeUp('solver ranks mpi', SLICED_MPI));
  for (const view of ['mpi', 'message-sizes']) {
    deepEqual(await cellsAt(address, 'range=3~4', view, 'name calls bytes'), ['MPI_Send ~1 ~1']);
    deepEqual(await cellsAt(address, 'range=2~3', view, 'name calls bytes'), ['MPI_Send ~0 ~0']);
  }
});

scenario('the same rank of two launches is narrowed by its own life', async () => {
  const sql = `UPDATE run SET rank = 0; UPDATE job SET launch = run, array_task = run; UPDATE run SET wall_s = 10 WHERE id = 1`;
  const address = pageOf(madeUp('solver ranks', sql));
  deepEqual(await cellsAt(address, 'range=11~13', 'ranks', 'array_task wall_s'), ['2 ~2']);
  deepEqual(await cellsAt(address, 'range=0~12', 'ranks', 'array_task wall_s'), ['1 10', '2 ~12']);
  deepEqual(await cellsAt(address, 'process=1&range=1~2', 'ranks', 'array_task wall_s'), ['1 ~1']);
});

scenario('CPU time from before a delay is not put after it', async () => {
  const address = pageOf(
    madeUp(
      'solver',
      `INSERT INTO delayed_run VALUES (1, 6); UPDATE process SET cpu_s = 10;
       UPDATE thread_time SET on_cpu_s = 4, ready_s = 0; DELETE FROM sample_slice;
       INSERT INTO sample_slice (thread, stack, start_us, length_us, cpu_us) VALUES (1, 8, 6e6, 4e6, 4e6)`,
    ),
  );
  for (const [range, process, thread] of [
    ['6~9', '~3', '~3 0'],
    ['1~5', '-', '- -'],
    ['0~7', '~7', '~1 0'],
    ['0~10', '10', '4 0'],
  ]) {
    deepEqual(await cellsAt(address, `range=${range}`, 'processes', 'cpu_s'), [process], range);
    deepEqual(await cellsAt(address, `range=${range}`, 'threads', 'running_s blocked_s'), [thread], range);
  }
});

scenario("a run's counter grows from its start, and says nothing of when one thread counted", async () => {
  const address = pageOf(
    madeUp(
      'solver',
      `INSERT INTO thread (id, process, tid) VALUES (2, 1, 101); DELETE FROM counter_series; DELETE FROM counter_value;
       INSERT INTO counter_value (run, counter, process, thread, value)
       VALUES (1, 1, NULL, NULL, 3000), (1, 1, 1, 1, 1000), (1, 1, 1, 2, 2000);
       INSERT INTO counter_series (run, counter, time_s, value) VALUES (1, 1, 4, 1000), (1, 1, 10, 3000)`,
    ),
  );
  deepEqual(await cellsAt(address, 'range=1~3', 'counters', 'value'), ['~500']);
  deepEqual(await cellsAt(address, 'thread=2&range=1~3', 'counters', 'value'), ['2000']);
  equal(await visit.scope('counters'), 'by thread, not by time');
});

await Promise.all(running);
await browser.close();
