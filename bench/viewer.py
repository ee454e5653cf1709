#!/usr/bin/env python3
"""The pages of three large profiles: their size, and how fast they open and pan.

The profiles are made up, with random names, stacks and times, which compress worse than a real one's.
"""
import json
import random
import sqlite3
from itertools import accumulate
from typing import Any, Iterable, Sequence

from common import ROOT, SCRATCH, TARE, print_table, run

STACKS, THREADS, QUEUES, LAUNCHES, SECONDS = 100_000, 8, 4, 400_000, 75
DEEPEST = 24


def insert(database: sqlite3.Connection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * (table.count(',') + 1))})", rows)


def add_functions(database: sqlite3.Connection, functions: int) -> None:
    words = ["".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=random.randint(3, 9))) for _ in range(2000)]
    insert(database, "module (id, path, build_id, name)", ((i, f"/lib{i}.so", "", f"lib{i}.so") for i in range(10)))
    insert(database, "function (id, module, address, name)",
           ((i, i % 10, i, "{}::{}_{}({} const&, int)".format(*random.choices(words, k=4))) for i in range(functions)))
    timed = ((i, int(10 ** random.uniform(0, 6)), 10 ** random.uniform(-8, -5)) for i in range(functions))
    insert(database, "probe_stat (thread, function, calls, calls_exact, calls_low, calls_high, timed_calls,"
           " time_exact, total_s, self_s, mean_s, min_s, max_s)",
           ((i % THREADS, i, n, 1, n, n, n, 1, n * mean, n * mean * random.random(), mean, mean * random.random(),
             mean / random.random()) for i, n, mean in timed))


def add_samples(database: sqlite3.Connection, functions: int, threads: int, slices: int) -> None:
    """Stacks are numbered depth first, and each thread wanders between neighbours, as a program in a phase does."""
    path = [0]
    edges: dict[tuple[Any, int], int] = {(None, 0): 0}
    while len(edges) < STACKS:
        del path[max(1, min(len(path) - int(random.expovariate(0.7)), DEEPEST)):]
        path.append(edges.setdefault((path[-1], random.randrange(functions)), len(edges)))
    insert(database, "stack (id, parent, function)", ((stack, *edge) for edge, stack in edges.items()))
    period = SECONDS * threads / slices
    for thread in range(threads):
        ends = [period * (i + random.uniform(0, 0.02)) for i in range(slices // threads + 1)]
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
        VALUES (1, 'perf', 1, {slices}, {SECONDS * threads}, 0, 0, 0)""")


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


def add_ranks(database: sqlite3.Connection, ranks: int) -> None:
    """Each exchanges messages with six neighbours."""
    insert(database, "run (id, kind, command, complete, wall_s, rank)",
           ((1 + i, "record", "large", 1, SECONDS, i if ranks > 1 else None) for i in range(ranks)))
    insert(database, "process (id, run, pid)", ((1 + i, 1 + i, 1) for i in range(ranks)))
    insert(database, "thread (id, process, tid)", ((i, 1 + i % ranks, i + 1) for i in range(max(ranks, THREADS))))
    if ranks > 1:
        database.executescript(f"""
            INSERT INTO job (run, launch, ranks) SELECT id, 'large', {ranks} FROM run;
            INSERT INTO parallel_site (id, routine, function) VALUES (1, 'MPI_Sendrecv', 1);
            INSERT INTO mpi_caller SELECT id, rank, {ranks}, 6, 1, 1 FROM run;
            INSERT INTO mpi_message SELECT run.id, 1, 'sent', (rank + {ranks} + value) % {ranks}, 10, 100, 100000
            FROM run, json_each('[-100, -10, -1, 1, 10, 100]');
            INSERT INTO mpi_call SELECT process, 1, 'blocked', peer, NULL, 10, 100, 1e9, 1e4 FROM mpi_message""")


def measure(functions: int, slices: int, ranks: int, has_device: bool) -> dict[str, str]:
    random.seed(1)
    (SCRATCH / "large.tare").unlink(missing_ok=True)
    run(ROOT / "tests/profiles/make", "large.tare")
    with sqlite3.connect(SCRATCH / "large.tare") as database:
        add_ranks(database, ranks)
        add_functions(database, functions)
        add_samples(database, functions, max(ranks, THREADS), slices)
        if has_device:
            add_launches(database)
    written = run(TARE, "view", "large.tare", "-o", "large.html")
    timed = json.loads(run("node", ROOT / "bench/viewer.js", "large.html").out)
    return {"Size of the page": f"{(SCRATCH / 'large.html').stat().st_size / 1e6:.1f} MB",
            "`tare view` writes it in": f"{written.seconds:.1f} s",
            **{f"Opens at `#{part}`": f"{seconds:.2f} s" for part, seconds in timed["opening"].items()},
            "The slowest 5% of a pan's frames": f"{1e3 * max(slow for _, slow in timed['panning'].values()):.0f} ms"}


def main() -> None:
    run(ROOT / "scripts/install-web-tools")
    pages = {"A million samples": measure(10_000, 1_000_000, 1, False),
             "100,000 functions and 400,000 launches": measure(100_000, 65_000, 1, True),
             "1,000 ranks": measure(2_000, 300_000, 1000, False)}
    print_table(["Chromium, no GPU, 1440 x 900", *pages],
                [[row, *(page[row] for page in pages.values())] for row in pages["1,000 ranks"]])


if __name__ == "__main__":
    main()
