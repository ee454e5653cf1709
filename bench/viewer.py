#!/usr/bin/env python3
"""The page for a profile of a million events and 40,000 functions: its size, and how fast it opens and pans.

The profile is made up, with random names, stacks and times, which compress worse than a real one's.
"""
import json
import random
import sqlite3
from itertools import accumulate
from typing import Any, Iterable, Sequence

from common import ROOT, SCRATCH, TARE, print_table, run

FUNCTIONS, STACKS, THREADS, QUEUES, SLICES, LAUNCHES, SECONDS = 40_000, 100_000, 8, 4, 600_000, 400_000, 75
DEEPEST = 24


def insert(database: sqlite3.Connection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * (table.count(',') + 1))})", rows)


def add_functions(database: sqlite3.Connection) -> None:
    words = ["".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=random.randint(3, 9))) for _ in range(2000)]
    insert(database, "module (id, path, build_id, name)", ((i, f"/lib{i}.so", "", f"lib{i}.so") for i in range(10)))
    insert(database, "function (id, module, address, name)",
           ((i, i % 10, i, "{}::{}_{}({} const&, int)".format(*random.choices(words, k=4))) for i in range(FUNCTIONS)))
    timed = ((i, int(10 ** random.uniform(0, 6)), 10 ** random.uniform(-8, -5)) for i in range(FUNCTIONS))
    insert(database, "probe_stat (thread, function, calls, calls_exact, calls_low, calls_high, timed_calls,"
           " time_exact, total_s, self_s, mean_s, min_s, max_s)",
           ((i % THREADS, i, n, 1, n, n, n, 1, n * mean, n * mean * random.random(), mean, mean * random.random(),
             mean / random.random()) for i, n, mean in timed))


def add_samples(database: sqlite3.Connection) -> None:
    """Stacks are numbered depth first, and each thread wanders between neighbours, as a program in a phase does."""
    path = [0]
    edges: dict[tuple[Any, int], int] = {(None, 0): 0}
    while len(edges) < STACKS:
        del path[max(1, min(len(path) - int(random.expovariate(0.7)), DEEPEST)):]
        path.append(edges.setdefault((path[-1], random.randrange(FUNCTIONS)), len(edges)))
    insert(database, "stack (id, parent, function)", ((stack, *edge) for edge, stack in edges.items()))
    period = SECONDS * THREADS / SLICES
    for thread in range(THREADS):
        ends = [period * (i + random.uniform(0, 0.02)) for i in range(SLICES // THREADS + 1)]
        walk = accumulate(random.randrange(STACKS) if random.random() < 0.01 else random.randint(-30, 30) for _ in ends)
        insert(database, "sample_slice (thread, stack, start_us, length_us, cpu_us)",
               ((thread, at % STACKS, int(1e6 * start), int(1e6 * end) - int(1e6 * start), int(1e6 * period))
                for at, start, end in zip(walk, ends, ends[1:])))
    database.executescript(f"""
        INSERT INTO sample_stack SELECT thread, stack, count(*), sum(cpu_us), 0 FROM sample_slice GROUP BY 1, 2;
        INSERT INTO sample_function
        SELECT 1, function, sum(samples), sum(samples), sum(self_us), sum(self_us), 0
        FROM sample_stack JOIN stack ON stack.id = sample_stack.stack GROUP BY function;
        INSERT INTO sample_run (run, sampler, kernel_sampled, samples, sampled_s, truncated, lost, overhead_s)
        VALUES (1, 'perf', 1, {SLICES}, {SECONDS * THREADS}, 0, 0, 0)""")


def add_launches(database: sqlite3.Connection) -> None:
    database.execute("INSERT INTO device (id, run, api, name, ordinal) VALUES (1, 1, 'OpenCL', 'GPU', 0)")
    insert(database, "device_queue (id, device, name)", ((i, 1, f"queue {i}") for i in range(QUEUES)))
    insert(database, "device_work (id, run, device, kind, name, call, count, timed, total_s)",
           ((i, 1, 1, "kernel", f"kernel{i}", "launch", LAUNCHES // 20, LAUNCHES // 20, 5) for i in range(20)))
    step = SECONDS / LAUNCHES
    starts = ((i, step * (i + 1 + random.random())) for i in range(LAUNCHES))
    insert(database, "device_event (work, queue, thread, call_s, return_s, start_s, end_s, level)",
           ((i % 20, i % QUEUES, i % QUEUES, start - random.uniform(2e-5, 4e-5), start - random.uniform(1e-5, 2e-5),
             start, start + step * random.uniform(0.1, 2), 0) for i, start in starts))


def make_profile() -> None:
    random.seed(1)
    run(ROOT / "tests/profiles/make", "large.tare")
    with sqlite3.connect(SCRATCH / "large.tare") as database:
        insert(database, "run (id, kind, command, complete, wall_s)", [(1, "record", "large", 1, SECONDS)])
        insert(database, "process (id, run, pid)", [(1, 1, 1)])
        insert(database, "thread (id, process, tid)", ((i, 1, i + 1) for i in range(THREADS)))
        add_functions(database)
        add_samples(database)
        add_launches(database)


def main() -> None:
    run(ROOT / "scripts/install-web-tools")
    make_profile()
    written = run(TARE, "view", "large.tare", "-o", "large.html")
    timed = json.loads(run("node", ROOT / "bench/viewer.js", "large.html").out)
    print_table([f"Chromium {timed['version']}, no GPU, 1440 x 900", "Measured"], [
        *((f"Size of the {what}", f"{(SCRATCH / name).stat().st_size / 1e6:.1f} MB")
          for what, name in (("profile", "large.tare"), ("page", "large.html"))),
        ("`tare view` writes it", f"{written.seconds:.1f} s, {written.peak_bytes / 1e6:.0f} MB of memory"),
        *((f"Opens at `#{part}`", f"{seconds:.2f} s") for part, seconds in timed["opening"].items()),
        *((f"A frame of a pan, {span} in sight", f"{1e3 * median:.1f} ms (95th percentile {1e3 * slow:.1f} ms)")
          for span, (median, slow) in timed["panning"].items())])


if __name__ == "__main__":
    main()
