#!/usr/bin/env python3
"""Time and memory of `tare merge` as a job grows, beside copying the same files with cat.

usage: merge.py [RANKS...]
"""
import random
import sqlite3
import struct
import sys
from pathlib import Path

from common import SCRATCH, TARE, print_table, run, view

FUNCTIONS = 2000


def make_rank() -> bytes:
    """A real profile, with made-up figures for FUNCTIONS functions: a histogram of eight buckets each."""
    run(TARE, "record", "-q", "-o", "seed.tare", "-f", "libc.so*:exit", "true")
    database = sqlite3.connect(SCRATCH / "seed.tare")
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
    return (SCRATCH / "seed.tare").read_bytes()


def add_ranks(folder: Path, seed: bytes, first: int, last: int) -> None:
    for rank in range(first, last):
        path = folder / f"rank-{rank:04}.000000000001.tare"
        path.write_bytes(seed)
        database = sqlite3.connect(path, isolation_level=None)
        database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; UPDATE run SET rank = {rank}")
        database.close()


def main() -> None:
    seed, folder, rows, made = make_rank(), SCRATCH / "job.tare", [], 0
    folder.mkdir()
    for ranks in sorted(map(int, sys.argv[1:])) or [256, 1024, 4096]:
        add_ranks(folder, seed, made, ranks)
        made = ranks
        copy = run("sh", "-c", "cat job.tare/* > copy && rm copy")
        merge = run(TARE, "merge", folder, "-o", "all.tare")
        total = run(TARE, "report", "all.tare", "--format", "csv", "--sql", "SELECT count(*) FROM probe_stat").out
        if int(total.split()[-1]) < FUNCTIONS * ranks or len(view("ranks", "all.tare")) != ranks:
            sys.exit("the merged profile lacks rows")
        size = (SCRATCH / "all.tare").stat().st_size
        (SCRATCH / "all.tare").unlink()
        rows.append([f"{ranks:,}", f"{merge.seconds:.1f} s", f"{1e3 * merge.seconds / ranks:.1f} ms",
                     f"{merge.seconds / copy.seconds:.0f}x", f"{merge.peak_bytes / 1e6:.0f} MB",
                     f"{ranks * len(seed) / 1e6:,.0f} MB", f"{size / 1e6:,.0f} MB"])
    print_table(["Ranks", "Time", "A rank", "Against cat", "Peak memory", "Input", "Output"], rows)


if __name__ == "__main__":
    main()
