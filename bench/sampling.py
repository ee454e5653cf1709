#!/usr/bin/env python3
"""Sampling beside `perf record --call-graph dwarf` at the same rate.

usage: sampling.py [overhead] [busy] [wakers] [short] [long]    (default: all; they take 15 to 90 s each)
"""
import contextlib
import math
import os
import random
import re
import select
import shlex
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Callable, Mapping, Sequence

from common import SCRATCH, TARE, build, print_table, run, view
from workloads import prepare

HZ = 997
RACES = 8
TURN_S = 0.03
PERF = ["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", HZ, "--call-graph", "dwarf", "--"]
PERF_REPORT = ["perf", "report", "-i", "perf.data", "--stdio", "--no-inline", "-g", "none", "-n", "--sort", "sym"]
SAMPLING = [TARE, "record", "-q", "-x", "*", "-F", HZ, "--"]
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


def wait_for_report(prefix: Sequence[object], command: str, report: Sequence[object]) -> float:
    _, ended = profile(prefix, command)
    run(*report)
    return time.time() - ended


def compare_profiles(scale: int, tries: int) -> None:
    rows = []
    for name, command in workloads(scale).items():
        perf_wait = min(wait_for_report(PERF, command, PERF_REPORT) for _ in range(tries))
        tare_wait = min(wait_for_report(SAMPLING, command, [TARE, "report"]) for _ in range(tries))
        perf_size, tare_size = ((SCRATCH / file).stat().st_size for file in ("perf.data", "profile.tare"))
        rows.append([name, f"{view('summary')[0]['cpu_s']:.1f} s",
                     f"{perf_size / 1e6:.0f} MB / {tare_size / 1e6:.2f} MB = {perf_size / tare_size:.0f}",
                     f"{perf_wait:.2f} s / {tare_wait:.3f} s = {perf_wait / tare_wait:.0f}", f"{disagreement():.1f}"])
    print_table(["Program", "CPU time", "Size, perf / tare", "Wait for the report, perf / tare",
                 "Ten hottest: worst difference in standard errors"], rows)


class Contestant:
    """A program that runs only in its turns, as does the profiler around it."""

    def __init__(self, folder: Path, prefix: Sequence[object], command: str):
        folder.mkdir(exist_ok=True)
        script = f"(echo $BASHPID; kill -STOP $BASHPID; exec {shlex.join(command.split())} >/dev/null); exit"
        self.profiler = subprocess.Popen([*map(str, prefix), "bash", "-c", script], cwd=folder,
                                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.profiler.stdout
        self.program = os.pidfd_open(int(self.profiler.stdout.readline()))
        self.seconds, self.ended = 0.0, False
        time.sleep(0.1)
        self.profiler.send_signal(signal.SIGSTOP)

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.program, number)
        self.profiler.send_signal(number)

    def take_turn(self) -> None:
        began = time.monotonic()
        self.send(signal.SIGCONT)
        self.ended = bool(select.select([self.program], [], [], TURN_S)[0])
        self.send(signal.SIGSTOP)
        self.seconds += time.monotonic() - began

    def finish(self) -> None:
        self.send(signal.SIGCONT)
        self.profiler.communicate()
        os.close(self.program)


def race(command: str, arms: Mapping[str, Sequence[object]]) -> dict[str, float]:
    """The command's run time under each prefix. They take short turns, so a machine's drift hits all alike."""
    contestants = {arm: Contestant(SCRATCH / arm, prefix, command) for arm, prefix in arms.items()}
    while running := [contestant for contestant in contestants.values() if not contestant.ended]:
        for contestant in random.sample(running, len(running)):
            contestant.take_turn()
    for contestant in contestants.values():
        contestant.finish()
    return {arm: contestant.seconds for arm, contestant in contestants.items()}


def mean_and_error(values: Sequence[float]) -> str:
    return f"{statistics.mean(values):+.1%} ± {100 * statistics.stdev(values) / math.sqrt(len(values)):.1f}"


def compare_overhead() -> None:
    rows = []
    for name, command in workloads(100).items():
        races = [race(command, ARMS) for _ in range(RACES)]
        rows.append([name, *(mean_and_error([times[arm] / times[base] - 1 for times in races])
                             for arm, base in (("perf", "native"), ("tare", "native"), ("tare", "perf")))])
    print_table(["Run time, with its standard error", "perf", "tare", "tare over perf"], rows)


def compare_busy_threads() -> None:
    watcher, rows = build("stolen_time"), []
    for threads, cores in (1, 2), (2, 2), (1, 1):
        pinning = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
        taken: dict[str, list[float]] = {arm: [] for arm in ARMS}
        reported = []
        for _ in range(5):
            for arm, prefix in ARMS.items():
                taken[arm].append(float(run(*pinning, *prefix, watcher, threads, 0.5).out))
            reported.append(view("summary")[0]["overhead_pct"] / 100)
        native = statistics.median(taken["native"])
        rows.append([f"{threads} on {cores} core{'s' * (cores > 1)}",
                     *(f"{statistics.median(taken[arm]) - native:.1%}" for arm in ("perf", "tare")),
                     f"{statistics.median(reported):.1%}"])
    print_table(["Time taken from busy threads", "perf", "tare", "tare reports"], rows)

    run(*SAMPLING, watcher, 2, 4)
    summary, sampling = view("summary")[0], view("sampling")[0]
    print_table(["Two busy threads, 35 frames deep", "Samples", "Lost", "Cut short", "tare's CPU, of a core"],
                [[f"{summary['wall_s']:.0f} s", sampling["samples"], sampling["lost"], sampling["truncated"],
                  f"{summary['tare_cpu_s'] / summary['wall_s']:.1%}"]])


def waker_row(label: str, command: str) -> list[str]:
    """Whole runs in turn: to stop tare would hide from it how often the threads switch."""
    arms: dict[str, Sequence[object]] = {**ARMS, "budget": [TARE, "record", "-q", "-x", "*", "--"]}
    added: dict[str, list[float]] = {arm: [] for arm in arms}
    reported: dict[str, list[float]] = {"tare": [], "budget": []}
    for _ in range(RACES):
        seconds = {}
        for arm in random.sample(list(arms), len(arms)):
            began, ended = profile(arms[arm], command)
            seconds[arm] = ended - began
            if arm in reported:
                reported[arm].append(view("summary")[0]["overhead_pct"])
        for arm in arms:
            added[arm].append(seconds[arm] / seconds["native"] - 1)
    cells = {arm: f"{statistics.median(added[arm]):.0%}" for arm in arms}
    return [label, cells["perf"], *(f"{cells[arm]} ({statistics.median(reported[arm]):.0f}%)" for arm in reported)]


def compare_wakers() -> None:
    rally = build("rally")
    print_table(["Threads that wake each other", "perf", "tare (reported)", "tare at its default budget (reported)"],
                [waker_row("on one core", f"{rally} 60000 1"), waker_row("on two cores", f"{rally} 20000 2")])


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {
        "overhead": compare_overhead, "busy": compare_busy_threads, "wakers": compare_wakers,
        "short": lambda: compare_profiles(100, 2),
        "long": lambda: compare_profiles(400, 1)}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    for part in sys.argv[1:] or parts:
        parts[part]()
