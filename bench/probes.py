#!/usr/bin/env python3
"""probes.py [calls|start|footprint|budget|cap ...]: what probes cost beside uftrace, and how well the budget holds."""
import json
import os
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Any

from common import SCRATCH, TARE, Run, build, print_table, run, view
from workloads import prepare, two_sqlites

RECORD = [TARE, "record", "-q", "-F", "0"]
REPEATS = 2000


def calls() -> None:
    program = build("call_cost")
    tare = [*RECORD, "--budget", "none", "-f", "tiny"]
    ways: dict[str, list[object]] = {
        "native": [], "tare, counted": [*tare, "--count-only"], "tare, timed": tare,
        "uftrace record -P": ["uftrace", "record", "--no-libcall", "--no-event", "-P", "tiny"]}
    rounds = [{name: float(run(*prefix, program).out) for name, prefix in ways.items()} for _ in range(3)]
    added = {name: min(each[name] for each in rounds) - min(each["native"] for each in rounds) for name in ways}
    print_table(["A call to a tiny function", "Added", "Of uftrace's"],
                [[name, f"{ns:.1f} ns", f"{ns / added['uftrace record -P']:.1%}"]
                 for name, ns in added.items() if name != "native"])


def fastest(*command: object, stored: bool = True) -> Run:
    runs = []
    for _ in range(5):
        if not stored:
            shutil.rmtree(SCRATCH / f"tare-{os.geteuid()}", ignore_errors=True)
        runs.append(run(*command, env={"TMPDIR": str(SCRATCH)}))
    return min(runs, key=lambda result: result.seconds)


def start() -> None:
    (SCRATCH / "empty.c").touch()
    cc1 = run("gcc", "-print-prog-name=cc1").out.strip()
    rows = []
    for name, command in ("true", ["true"]), ("sqlite3", ["sqlite3", ":memory:", ""]), \
            ("cc1", [cc1, "-quiet", "empty.c", "-o", "/dev/null"]):
        native, first = fastest(*command).seconds, fastest(*RECORD, *command, stored=False)
        again = fastest(*RECORD, *command)
        listed = json.loads(run(TARE, "list", "functions", "--format", "json", command[0]).out)
        probed = sum(row["not_probed"] is None for row in listed)
        rows.append([name, f"{probed:,} of {len(listed):,}",
                     *(f"{1000 * (result.seconds - native):.0f} ms" for result in (first, again))])
    print_table(["Program", "Functions probed", "Added from start to profile", "In later runs"], rows)


def footprint() -> None:
    rows = []
    for name in "sqlite", "lua", "cc1":
        script = '"$@" >/dev/null && grep VmHWM /proc/$PPID/status'
        peak_kib = int(run(*RECORD, "sh", "-c", script, "sh", *prepare(name, 1000)).out.split()[1])
        summary = view("summary")[0]
        rows.append([name, f"{summary['wall_s']:.0f} s", f"{len(view('functions')):,}",
                     f"{summary['tare_cpu_s'] / summary['wall_s']:.1%}", f"{peak_kib >> 10} MiB"])
    print_table(["Program", "Run", "Functions called", "tare's CPU, of a core", "tare's peak memory"], rows)


@dataclass
class Recording:
    real_pct: float
    added_s: float
    summary: dict[str, Any]
    functions: dict[str, dict[str, Any]]


def record_sqlite(*options: str) -> Recording:
    command = two_sqlites(REPEATS)
    probed, plain, *_ = map(float, run(*RECORD, "-f", "libprobed.so:*", *options, *command).out.split())
    return Recording(100 * (probed - plain) / (2 * plain), probed - plain, view("summary")[0],
                     {row["name"]: row for row in view("functions")})


@cache
def most_called() -> list[dict[str, Any]]:
    exact = record_sqlite("--budget", "none", "--count-only").functions.values()
    return sorted(exact, key=lambda row: -(row["calls"] or 0))[:50]


def describe(label: str, recordings: list[Recording]) -> list[str]:
    pairs = [(true["calls"], each.functions[true["name"]]) for each in recordings for true in most_called()]
    errors = sorted(abs((got["calls"] or got["calls_low"]) / true - 1) for true, got in pairs)
    covered = sum(got["calls_low"] <= true <= (got["calls_high"] or true) for true, got in pairs) / len(pairs)
    return [label, f"{median(each.real_pct for each in recordings):.1f}%",
            f"{median(each.summary['overhead_pct'] for each in recordings):.1f}%",
            f"{median(errors):.1%}", f"{errors[len(errors) * 9 // 10]:.1%}", f"{covered:.0%}",
            f"{median(each.summary['tare_cpu_s'] / each.summary['wall_s'] for each in recordings):.1%}"]


COLUMNS = ["Real overhead", "Reported", "Count error, median", "90th percentile", "Intervals cover", "tare's CPU"]


def budget() -> None:
    print_table(["Budget", *COLUMNS],
                [describe(f"{percent}%", [record_sqlite("--budget", f"{percent}%") for _ in range(3)])
                 for percent in (1, 2, 5, 10)])


def cap() -> None:
    """PEAK's experiment: the heartbeat against an absolute cap that allows the same cost."""
    held = [record_sqlite("--budget", "2%") for _ in range(3)]
    cost = median(each.summary["added_s"] for each in held)
    capped = [record_sqlite("--max-cost", f"{cost}s") for _ in range(3)]
    print_table(["Control", *COLUMNS],
                [describe("--budget 2%", held), describe(f"--max-cost {1000 * cost:.0f}ms", capped)])


PARTS = {"calls": calls, "start": start, "footprint": footprint, "budget": budget, "cap": cap}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
