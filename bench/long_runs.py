#!/usr/bin/env python3
"""long_runs.py [SECONDS]: tare's memory and the profile's size, for runs of one size and of ten times that."""
import sys

from common import SCRATCH, TARE, build, print_table, run, view


def main() -> None:
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 600
    crowd = build("crowd")
    rows = []
    for kind, amount in ("threads", 10000), ("processes", 2000), ("seconds", seconds):
        for size in amount / 10, amount:
            result = run(TARE, "record", "-q", crowd, kind, size)
            calls = next((row["calls_low"] or 0 for row in view("functions") if row["name"] == "task"), 0)
            rows.append([f"{size:,g} {kind}", f"{calls:,} of {int(result.out):,}", f"{result.peak_bytes >> 20} MiB",
                         f"{(SCRATCH / 'profile.tare').stat().st_size >> 10:,} KiB"])
    print_table(["Run", "Tasks counted, at least", "Peak memory", "Profile"], rows)


if __name__ == "__main__":
    main()
