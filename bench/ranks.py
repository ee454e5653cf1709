#!/usr/bin/env python3
"""The budget when MPI ranks fill every core, each pinned to one and sharing it with its tare: Debian's hpcc.

usage: ranks.py [PAIRS]
"""
import os
import re
import statistics
import sys
from pathlib import Path

from common import SCRATCH, TARE, print_table, run, view

RANKS = len(os.sched_getaffinity(0))
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread", "-n", str(RANKS)]
EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def write_input() -> None:
    text = EXAMPLE.read_text()
    for name, value in ("Ns", 1000), ("Ps", 1), ("Qs", RANKS):
        text = re.sub(rf"^\d+(?=\s+{name}$)", str(value), text, flags=re.M)
    (SCRATCH / "hpccinf.txt").write_text(text)


def main() -> None:
    write_input()
    env = {"OPENBLAS_NUM_THREADS": "1"}
    rows = []
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5):
        plain = run(*MPIRUN, "hpcc", env=env).seconds
        profiled = run(*MPIRUN, TARE, "record", "-q", "-o", "job.tare", "--", "hpcc", env=env).seconds
        summary = view("summary", "job.tare")[0]
        rows.append([plain, profiled, summary["startup_s"], 100 * ((profiled - summary["startup_s"]) / plain - 1),
                     summary["overhead_pct"]])
    plain, profiled, startup, measured, reported = (statistics.median(row[at] for row in rows) for at in range(5))
    print_table(["Ranks", "Unprofiled", "Profiled", "Start-up", "Added beyond start-up", "Range", "Reported"],
                [[RANKS, f"{plain:.2f} s", f"{profiled:.2f} s", f"{startup:.2f} s", f"{measured:.1f}%",
                  f"{min(row[3] for row in rows):.1f}% to {max(row[3] for row in rows):.1f}%", f"{reported:.1f}%"]])


if __name__ == "__main__":
    main()
