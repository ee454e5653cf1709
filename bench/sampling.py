#!/usr/bin/env python3
"""Sampling beside `perf record --call-graph dwarf` at the same rate.

usage: sampling.py [overhead] [short] [long]    (default: all; they take about 80, 15 and 60 s)
"""
import math
import re
import shlex
import sys
import time
from collections import Counter
from typing import Callable, Sequence

from common import SCRATCH, TARE, build, print_table, run, view
from workloads import prepare

HZ = 997
PERF = ["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", HZ, "--call-graph", "dwarf", "--"]
PERF_REPORT = ["perf", "report", "-i", "perf.data", "--stdio", "--no-inline", "-g", "none", "-n", "--sort", "sym"]
SAMPLING = [TARE, "record", "-x", "*", "-F", HZ, "--"]
ARMS: dict[str, Sequence[object]] = {"native": [], "perf": PERF, "tare": SAMPLING}


def workloads(scale: int) -> dict[str, str]:
    return {name: " ".join(prepare(name, scale)) for name in ("cc1", "sqlite")}


def profile(prefix: Sequence[object], command: str) -> tuple[float, float]:
    """When the program itself began and ended, as Unix times."""
    script = f"began=$EPOCHREALTIME; {shlex.join(command.split())}; echo $began $EPOCHREALTIME >times"
    run(*prefix, "bash", "-c", script)
    began, ended = (SCRATCH / "times").read_text().replace(",", ".").split()
    return float(began), float(ended)


def plain(name: str) -> str:
    """The tools choose differently among a function's aliases, and perf leaves out parameters."""
    return re.split(r"[(@]", name)[0].lstrip("_").replace("memcpy", "memmove").replace("cfree", "free")


def disagreement() -> float:
    """Among perf's ten hottest named functions, the greatest difference in self time, in standard errors."""
    rows = re.findall(r"^ *[\d.]+% +(\d+) +\[(.)\] (.*?)(?: +- +-)? *$", run(*PERF_REPORT, "--no-children").out, re.M)
    theirs: Counter[str] = Counter()
    ours: Counter[str] = Counter()
    for samples, mode, name in rows:
        theirs[plain(name) if mode == "." and not name.startswith("0x") else ""] += int(samples)
    for row in view("functions"):
        ours[plain(row["name"])] += row["self_samples"]
    errors = []
    for name in [name for name, _ in theirs.most_common() if name][:10]:
        pooled = (theirs[name] + ours[name]) / (theirs.total() + ours.total())
        error = math.sqrt(pooled * (1 - pooled) * (1 / theirs.total() + 1 / ours.total()))
        errors.append(abs(theirs[name] / theirs.total() - ours[name] / ours.total()) / error)
    return max(errors)


def compare_profiles(scale: int) -> None:
    rows = []
    for name, command in workloads(scale).items():
        _, ended = profile(PERF, command)
        run(*PERF_REPORT)
        perf_wait = time.time() - ended
        _, ended = profile(SAMPLING, command)
        tare_wait = time.time() - ended
        perf_size, tare_size = ((SCRATCH / file).stat().st_size for file in ("perf.data", "profile.tare"))
        rows.append([name, f"{view('summary')[0]['cpu_s']:.1f} s",
                     f"{perf_size / 1e6:.0f} MB / {tare_size / 1e6:.2f} MB = {perf_size / tare_size:.0f}",
                     f"{perf_wait:.2f} s / {tare_wait:.3f} s = {perf_wait / tare_wait:.0f}", f"{disagreement():.1f}"])
    print_table(["Program", "CPU time", "Size, perf / tare", "Wait for the report, perf / tare",
                 "Ten hottest: worst difference in standard errors"], rows)


def compare_overhead() -> None:
    rows = []
    for name, command in workloads(60).items():
        least = dict.fromkeys(ARMS, math.inf)
        for _ in range(7):
            for arm, prefix in ARMS.items():
                began, ended = profile(prefix, command)
                least[arm] = min(least[arm], ended - began)
        rows.append([f"{name}, run time", *(f"{least[arm] / least['native'] - 1:+.1%}" for arm in ("perf", "tare"))])
    watcher = build("stolen_time")
    for threads in (1, 2):
        least = dict.fromkeys(ARMS, math.inf)
        for _ in range(5):
            for arm, prefix in ARMS.items():
                least[arm] = min(least[arm], float(run(*prefix, watcher, threads, 0.5).out))
        rows.append([f"time taken from each of {threads} busy threads",
                     *(f"{least[arm] - least['native']:+.1%}" for arm in ("perf", "tare"))])
    print_table(["Overhead", "perf", "tare"], rows)

    run(*SAMPLING, watcher, 2, 4)
    summary, sampling = view("summary")[0], view("sampling")[0]
    print_table(["Two busy threads, 35 frames deep", "Samples", "Lost", "Cut short", "tare's CPU, of a core"],
                [[f"{summary['wall_s']:.0f} s", sampling["samples"], sampling["lost"], sampling["truncated"],
                  f"{summary['tare_cpu_s'] / summary['wall_s']:.1%}"]])


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {
        "overhead": compare_overhead, "short": lambda: compare_profiles(100), "long": lambda: compare_profiles(600)}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    for part in sys.argv[1:] or parts:
        parts[part]()
