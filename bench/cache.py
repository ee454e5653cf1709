#!/usr/bin/env python3
"""tare cache beside Cachegrind: speed, agreement, memory and the cost of each stage."""
import argparse
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from common import SCRATCH, TARE, print_table, run, view
from workloads import WORKLOADS, prepare

GEOMETRY = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]
# Valgrind presents a processor of its own, so glibc is told to choose the same string routines under both.
ENV = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-ERMS,-FSRM"
                         ":glibc.cpu.x86_non_temporal_threshold=0x12000000"}
EVENTS = "Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw".split()
COMPARED = {"Instructions": ["Ir"], "Data references": ["Dr", "Dw"], "I1 misses": ["I1mr"],
            "D1 misses": ["D1mr", "D1mw"], "LL misses": ["ILmr", "DLmr", "DLmw"]}
STAGES = ["translation", "recording", "recovery", "simulation", "attribution"]
PROJECTED_CORES, PROJECTED_SLICES = 8, 4


@dataclass
class Result:
    name: str
    native_s: float
    peer_s: float
    tare_s: float
    differences: list[float]
    added_bytes: int
    stages: dict[str, float]

    def projected_s(self) -> float:
        """The slowest of the program's own thread, one slice and an even share; then attribution."""
        translation, recording, recovery, simulation, attribution = (self.stages[stage] for stage in STAGES)
        total = translation + recording + recovery + simulation
        return max(translation + recording, simulation / PROJECTED_SLICES, total / PROJECTED_CORES) + attribution


def high_water_marks(pid: int) -> dict[int, int]:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return {}
    marks = {pid: 1024 * int(kib) for kib in re.findall(r"VmHWM:\s*(\d+)", status)}
    for child in children:
        marks.update(high_water_marks(int(child)))
    return marks


def peak_bytes(command: list[str]) -> int:
    """The sum of each process's own peak, so memory that two of them share counts twice."""
    process = subprocess.Popen(command, cwd=SCRATCH, env={**os.environ, **ENV},
                               stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    peaks: dict[int, int] = {}
    while process.poll() is None:
        peaks.update(high_water_marks(process.pid))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command[0]} failed")
    return sum(peaks.values())


def measure(name: str, command: list[str]) -> Result:
    native = run(*command, env=ENV)
    peer = run("valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", "--vex-guest-chase=no", *GEOMETRY,
               "--cachegrind-out-file=peer.out", *command, env=ENV)
    theirs = dict(zip(EVENTS, map(int, (SCRATCH / "peer.out").read_text().rsplit("summary:", 1)[1].split())))
    simulate = [str(TARE), "cache", "-q", *GEOMETRY]
    mine = run(*simulate, "--", *command, env=ENV)
    if mine.out != native.out:
        sys.exit(f"{name}: the output changed")
    rows = view("cache")
    differences = [sum(row[event] for row in rows for event in events) / sum(theirs[event] for event in events) - 1
                   for events in COMPARED.values()]
    added = peak_bytes([*simulate, "--", *command]) - peak_bytes(command)
    # On one core, one stage runs at a time.
    run("taskset", "-c", min(os.sched_getaffinity(0)), *simulate, "-j", 0, "--", *command, env=ENV)
    stages = {row["stage"]: row["cpu_s"] for row in view("cache-stages")}
    return Result(name, native.seconds, peer.seconds, mine.seconds, differences, added, stages)


def compare_modes(name: str, command: list[str]) -> list[str]:
    native = run(*command, env=ENV).seconds
    peer = run("valgrind", "-q", "--tool=cachegrind", "--cache-sim=no", "--vex-guest-chase=no",
               "--cachegrind-out-file=peer.out", *command, env=ENV).seconds
    counting, usual, data = (run(TARE, "cache", "-q", *GEOMETRY, mode, "--", *command, env=ENV).seconds
                             for mode in ("--cache-sim=no", "--cache-sim=yes", "--data"))
    return [name, *(f"{figure:.2f}" for figure in (native, counting, peer, usual, data))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=100, help="of the inputs, in percent")
    parser.add_argument("--only", action="append", choices=WORKLOADS)
    parser.add_argument("--modes", action="store_true", help="time --cache-sim=no and --data instead")
    options = parser.parse_args()
    if options.modes:
        print_table(["Seconds", "Native", "`--cache-sim=no`", "Cachegrind, the same", "Simulation", "`--data`"],
                    [compare_modes(name, prepare(name, options.scale)) for name in options.only or WORKLOADS])
        return
    results = [measure(name, prepare(name, options.scale)) for name in options.only or WORKLOADS]

    print_table(["Program", "Native s", "Cachegrind s", "tare s", "Times faster", "Slowdown", "Added MB"], [
        *([r.name, f"{r.native_s:.2f}", f"{r.peer_s:.1f}", f"{r.tare_s:.1f}", f"{r.peer_s / r.tare_s:.1f}",
           f"{r.tare_s / r.native_s:.1f}", f"{r.added_bytes / 1e6:.0f}"] for r in results),
        ["geometric mean", "", "", "", f"{geometric_mean(r.peer_s / r.tare_s for r in results):.1f}",
         f"{geometric_mean(r.tare_s / r.native_s for r in results):.1f}", ""]])
    print_table(["Against Cachegrind", *COMPARED],
                ([r.name, *(f"{difference:+.2%}" for difference in r.differences)] for r in results))
    print_table(["CPU s", *STAGES, f"Projected slowdown on {PROJECTED_CORES} cores"],
                ([r.name, *(f"{r.stages[stage]:.2f}" for stage in STAGES), f"{r.projected_s() / r.native_s:.1f}"]
                 for r in results))


if __name__ == "__main__":
    main()
