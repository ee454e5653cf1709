#!/usr/bin/env python3
"""What recording OpenCL costs, beside timing each launch by waiting for it, as TornadoVM's profiler does.

devices.py [overhead] [memory] [transformer] runs some parts; by default all. REPEATS sets how often each starts.
"""
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Sequence

from common import PROGRAMS, ROOT, SCRATCH, TARE, build, print_table, run, view

REPEATS = int(os.environ.get("REPEATS", 4))
TURNS, WARM_UP_TURNS = 10, 2
PAUSE_S = 0.06  # Between turns, so that tare does not read one program's records in another's time.
RECORD = (TARE, "record", "-q", "-F", "0")
UNPROBED = (*RECORD, "-x", "*")
EXAMPLE = ROOT / "examples" / "transformer"
LWJGL = "/usr/share/java/lwjgl.jar"
JAVA = ("java", "-Djava.library.path=/usr/lib/jni", "-cp", f"{LWJGL}:{SCRATCH}")
Command = Sequence[object]


class Player:
    """A program that stays alive, and launches only when it is its turn."""

    def __init__(self, command: Command) -> None:
        self.process = subprocess.Popen([str(word) for word in command], cwd=SCRATCH, bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.launch_time()

    def launch_time(self) -> float:
        assert self.process.stdout
        microseconds = float(self.process.stdout.readline())
        time.sleep(PAUSE_S)
        return microseconds

    def take_turn(self) -> float:
        assert self.process.stdin
        self.process.stdin.write(b"\n")
        return self.launch_time()


def take_turns(commands: Sequence[Command]) -> list[list[float]]:
    """Each command's time, turn by turn. A shared machine changes speed within seconds, and turns are shorter."""
    players = [Player(command) for command in commands]
    turns = []
    for _ in range(WARM_UP_TURNS + TURNS):
        times = {player: player.take_turn() for player in random.sample(players, len(players))}
        turns.append([times[player] for player in players])
    for player in players:
        player.process.communicate()
    return turns[WARM_UP_TURNS:]


def compare(repeats: Sequence[Sequence[float]]) -> list[str]:
    """The first column's median, then each other's change from it: the median and its 95% interval."""
    cells = [f"{median(times[0] for times in repeats):,.1f} us"]
    outside = max(int(len(repeats) / 2 - len(repeats) ** 0.5), 0)
    for column in range(1, len(repeats[0])):
        changes = sorted(times[column] / times[0] - 1 for times in repeats)
        cells.append(f"{median(changes):+.1%} ({changes[outside]:+.1%} to {changes[-1 - outside]:+.1%})")
    return cells


def build_launches() -> Path:
    return build("launches", "-DCL_TARGET_OPENCL_VERSION=200", "-lOpenCL")


def overhead() -> None:
    program = build_launches()
    run("javac", "-cp", LWJGL, "-d", SCRATCH, EXAMPLE / "Gpu.java", PROGRAMS / "Launches.java")
    loops = int(1000 / float(run(program, 5, 1, 1_000_000).out) * 1_000_000)
    rows = []
    for kernels, shape in ("tiny kernels", [1200, 16, 0]), ("1 ms kernels", [8, 16, loops]):
        c, java = [program, *shape], [*JAVA, "Launches", *shape]
        for language, commands in ("C", [c, [*RECORD, *c], [*c, "wait"]]), ("Java", [java, [*RECORD, *java]]):
            cells = compare([turn for _ in range(REPEATS) for turn in take_turns(commands)])
            rows.append([f"{language}, {kernels}", *cells, ""][:4])
    print_table(["Program", "A launch", "`tare record -F 0`", "Waiting for each launch"], rows)


def memory() -> None:
    command = [build_launches(), 4000, 250, 0]
    rows = []
    for name, record in ("`-F 0 -x '*'`", UNPROBED), ("`-F 0`", RECORD):
        # The shell reads tare's peak while tare still runs, after the last launch.
        peak = run(*record, "sh", "-c", '"$@" >/dev/null; grep VmHWM /proc/$PPID/status', "sh", *command).out
        rows.append([name, f"{view('kernels')[0]['timed_launches']:,}", f"{int(peak.split()[1]) * 1024 / 1e6:.0f} MB",
                     f"{(SCRATCH / 'profile.tare').stat().st_size / 1e6:.1f} MB"])
    print_table(["Options", "Launches", "tare's memory", "Profile"], rows)


def transformer() -> None:
    os.environ["CLASSES"] = str(SCRATCH)
    checksums = set()

    def token_time(command: Command) -> float:
        checksum, timing = run(*command).out.splitlines()
        checksums.add(checksum)
        return float(timing.split()[0])

    cells = compare([[token_time([EXAMPLE / "run", version, 200]) for version in ("plain", "fused")]
                     for _ in range(REPEATS + 2)])
    results = "identical" if len(checksums) == 1 else "DIFFERENT"
    print_table(["A token, 19 launches a layer", "Fused to 13", "Results"], [[*cells, results]])


os.environ.setdefault("POCL_CACHE_DIR", str(SCRATCH))
PARTS = {part.__name__: part for part in (overhead, memory, transformer)}
for chosen in sys.argv[1:] or PARTS:
    PARTS[chosen]()
