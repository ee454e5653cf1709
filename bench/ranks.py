#!/usr/bin/env python3
"""ranks.py [RUNS]: the budget when ranks fill every core, each pinned to one and sharing it with its tare."""
import os
import sys
from statistics import mean, median

from common import TARE, print_table, run, view
from workloads import two_sqlites

RANKS = len(os.sched_getaffinity(0))
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread", "-n", RANKS]


def slowdowns(*prefix: object) -> tuple[float, float]:
    """Of the mean rank: by probes, and by whatever took its core, such as samples and tare itself."""
    lines = run(*MPIRUN, *prefix, *two_sqlites(400), "watch").out.splitlines()
    ranks = [[float(word) for word in line.split()] for line in lines]
    return (mean((probed - plain) / (2 * plain + watched) for probed, plain, watched, _ in ranks),
            mean(stolen / watched for _, _, watched, stolen in ranks))


def measure(budget: str) -> list[float]:
    probes, stolen = slowdowns(TARE, "record", "-q", "-o", "job.tare", "--budget", budget, "-x", "libplain.so:*")
    stolen -= slowdowns()[1]  # by the machine's own interrupts and daemons
    return [probes, stolen, probes + stolen, mean(rank["overhead_pct"] for rank in view("ranks", "job.tare")) / 100]


def main() -> None:
    rows = []
    for budget in "2%", "5%", "10%":
        results = [measure(budget) for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3)]
        rows.append([RANKS, budget, *(f"{median(column):.1%}" for column in zip(*results))])
    print_table(["Ranks", "Budget", "Probes", "Samples and tare itself", "Real overhead", "Reported"], rows)


if __name__ == "__main__":
    main()
