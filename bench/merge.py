#!/usr/bin/env python3
"""CPU time and memory of merging and reporting as a job grows: whole, and as a tree that keeps 8 ranks whole.

usage: merge.py [RANKS/PARTS...]
"""
import random
import resource
import shutil
import sqlite3
import struct
import sys
from pathlib import Path

from common import PROGRAMS, SCRATCH, TARE, Run, print_table, run

FUNCTIONS = 200
LATE = 77


def make_rank() -> bytes:
    """A real rank's profile, with made-up figures for FUNCTIONS functions: a histogram of eight buckets each."""
    run("mpicc.openmpi", "-O2", "-g", "-fopenmp", PROGRAMS / "messages.c", "-o", "messages")
    run("mpirun.openmpi", "--allow-run-as-root", "-n", 1,
        TARE, "record", "-q", "-o", "seed.tare", "-f", "main", "./messages")
    seed, = (SCRATCH / "seed.tare").iterdir()
    database = sqlite3.connect(seed)
    chance = random.Random(1)
    module = database.execute("INSERT INTO module (path, build_id, name) VALUES ('/app', '', 'app')").lastrowid
    for number in range(FUNCTIONS):
        name = f"solver::Kernel<double, {number}>::apply(Mesh const&, std::vector<double>&)"
        function = database.execute("INSERT INTO function (module, address, name) VALUES (?, ?, ?)",
                                    (module, 64 * number, name)).lastrowid
        histogram = b"".join(struct.pack("<Bf", 40 + bucket, chance.random()) for bucket in range(8))
        database.execute("""INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low, calls_high,
                            timed_calls, time_exact, total_s, self_s, mean_s, min_s, max_s, histogram)
                            VALUES (1, ?, 1000, 1, 1000, 1000, 1000, 1, ?, ?, ?, ?, ?, ?)""",
                         (function, *(chance.random() for _ in range(5)), histogram))
    database.commit()
    database.close()
    return seed.read_bytes()


def add_ranks(folder: Path, seed: bytes, ranks: range, total: int) -> None:
    """Each talks to the next, and all wait for LATE in their reductions."""
    folder.mkdir()
    for rank in ranks:
        path = folder / f"rank-{rank:04}.000000000001.tare"
        path.write_bytes(seed)
        wait_ns, peer = 10000 * (rank != LATE), (rank + 1) % total
        database = sqlite3.connect(path, isolation_level=None)
        database.executescript(f"""PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
            UPDATE run SET rank = {rank}, host = 'node{rank // 128}'; UPDATE job SET ranks = {total};
            UPDATE process SET rank = NULL;
            UPDATE mpi_caller SET rank = {rank}, ranks = {total}, mpi_s = mpi_s + {wait_ns} * 120e3 / 1e9;
            UPDATE mpi_call SET peer = peer + {peer}, elapsed_ns = elapsed_ns + (role IS 'met') * calls * {wait_ns};
            UPDATE mpi_message SET peer = peer + {peer}; UPDATE mpi_meeting SET elapsed_ns = elapsed_ns + {wait_ns};
            COMMIT""")
        database.close()


def renumber(path: Path, shift: int, total: int) -> None:
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(f"""PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
        UPDATE run SET rank = rank + {shift}, host = 'node' || ((rank + {shift}) / 128);
        UPDATE mpi_caller SET rank = rank + {shift}; UPDATE mpi_call SET peer = (peer + {shift}) % {total};
        UPDATE mpi_message SET peer = (peer + {shift}) % {total}""")
    database.close()


def timed(*arguments: object) -> Run:
    """With CPU time for its seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = run(TARE, *arguments)
    result.seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return result


def measure(seed: bytes, ranks: int, parts: int) -> list[str]:
    """The first two parts are merged from ranks' files. The others are the second, with its ranks renumbered."""
    folder, names, leaves = SCRATCH / "job.tare", [f"part-{part}.tare" for part in range(parts)], []
    size = ranks // parts
    keep = ["--keep", "8"] if parts > 1 else []
    for part, name in enumerate(names[:2]):
        add_ranks(folder, seed, range(part * size, (part + 1) * size), ranks)
        leaves.append(timed("merge", "-q", *keep, folder, "-o", name))
        shutil.rmtree(folder)
    for part in range(2, parts):
        renumber(shutil.copy(SCRATCH / names[1], SCRATCH / names[part]), (part - 1) * size, ranks)
    root = timed("merge", "-q", *keep, *names, "-o", "all.tare") if keep else None
    result = SCRATCH / ("all.tare" if root else names[0])
    report = timed("report", result)
    calls = run(TARE, "report", result, "--format", "csv", "--sql", "SELECT max(calls) FROM view_functions").out
    if int(calls.split()[-1]) != 1000 * ranks or f"waiting for rank {LATE} " not in report.out:
        sys.exit("the merged profile is wrong")
    return [f"{ranks:,}", str(parts), f"{ranks * len(seed) / 1e6:,.0f} MB",
            f"{max(leaf.seconds for leaf in leaves):.1f} s", f"{root.seconds:.1f} s" if root else "",
            f"{max(step.peak_bytes for step in [*leaves, root] if step) / 1e6:.0f} MB",
            f"{result.stat().st_size / 1e6:,.0f} MB", f"{report.seconds:.1f} s"]


def main() -> None:
    seed = make_rank()
    rows = [measure(seed, *map(int, size.split("/"))) for size in sys.argv[1:] or ["4096/1", "40960/40"]]
    print_table(["Ranks", "Parts", "Input", "Merging a part", "Joining the parts", "Peak memory", "Output", "Report"],
                rows)


if __name__ == "__main__":
    main()
