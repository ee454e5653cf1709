#!/usr/bin/env python3
"""commands.py [--rounds N] [NAME...]: what whole commands of many kinds lose to tare, perf and uftrace."""
import argparse
import os
import random
import select
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Callable, Optional, Union

from common import PROGRAMS, SCRATCH, TARE, build, print_table, run, view
from workloads import Command, prepare, server_log, write

# Without build ids, perf's time is not padded by a pass over its data.
PERF = ["perf", "record", "-g", "-q", "-N", "-B", "--no-bpf-event", "-o", "peer.data", "--"]
UFTRACE = ["uftrace", "record", "-P.", "--force", "--no-event", "-d", "peer.data", "--"]
MOST_SLOWDOWN = 5  # at which a peer is stopped
MOST_PEER_BYTES = 1 << 30


def make() -> Command:
    dice = random.Random(1)
    parts = [f"part{number}" for number in range(15)]
    for part in parts:
        write(f"{part}.c", "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(
            f"long {part}_{number}(const char *text) {{ long sum = atol(text); "
            f"while (*text) sum = sum * {dice.randrange(3, 99)} + *text++; return printf(\"%ld\", sum); }}\n"
            for number in range(12)))
    write("Makefile", f"libparts.so: {' '.join(f'{part}.o' for part in parts)}\n\t$(CC) -shared $^ -o $@\n")
    return ["make", "-s", "-B", "-j2", "CC=gcc", "CFLAGS=-O2 -fPIC"]


def shell() -> Command:
    return ["sh", "-c", 'for i in $(seq 600); do basename "/shop/$i.html" .html | tr 0-9 a-j; done']


COMMANDS: dict[str, tuple[str, Callable[[], Command]]] = {
    "make": ("A build, `make -j2`", make),
    "shell": ("A shell loop", shell),
    "threads": ("Short threads", lambda: [str(build("crowd")), "threads", "6000"]),
    "openmp": ("OpenMP barriers", lambda: [str(build("barriers", "-fopenmp")), "250000"]),
    "python": ("Python", lambda: [sys.executable, str(PROGRAMS / "visits.py"), server_log(40_000), "6"]),
    "sqlite": ("SQLite", lambda: prepare("sqlite", 170)),
    "xz": ("xz", lambda: prepare("xz", 130)),
    "cc1": ("A compiler, cc1", lambda: prepare("cc1", 100)),
    "node": ("Node.js", lambda: ["node", str(PROGRAMS / "visits.js"), server_log(40_000), "11"]),
}


def peer_bytes() -> int:
    data, total = SCRATCH / "peer.data", 0
    for path in data, *data.glob("*"):
        try:
            total += path.stat().st_size
        except FileNotFoundError:
            pass
    return total


def run_peer(command: Command, expected: str, patience: float) -> Union[float, str]:
    """The seconds that it took, or why there are none. A tracer can write gigabytes, or break the program."""
    if not shutil.which(command[0]):
        return "not installed"
    with open(SCRATCH / "peer.out", "wb") as out:
        began = time.monotonic()
        process = subprocess.Popen(command, cwd=SCRATCH, stdin=subprocess.DEVNULL, stdout=out,
                                   stderr=subprocess.DEVNULL, start_new_session=True)
    ended = os.pidfd_open(process.pid)
    refusal: Optional[str] = None
    try:
        while not refusal and not select.select([ended], [], [], 0.25)[0]:
            if time.monotonic() - began > patience:
                refusal = f"over {MOST_SLOWDOWN - 1:.0%}"
            elif peer_bytes() > MOST_PEER_BYTES:
                refusal = f"over {MOST_PEER_BYTES >> 30} GiB"
        seconds = time.monotonic() - began
    finally:
        os.killpg(process.pid, signal.SIGKILL)  # It is not reaped yet, so the group is still its own.
        process.wait()
        os.close(ended)
        remove_peer_data()
    is_whole = not process.returncode and (SCRATCH / "peer.out").read_bytes().decode(errors="replace") == expected
    return refusal or (seconds if is_whole else "fails")


def remove_peer_data() -> None:
    # A killed uftrace leaves its buffers in shared memory, named after the sessions in its data.
    data = SCRATCH / "peer.data"
    for session_map in data.glob("sid-*.map"):
        for buffer in Path("/dev/shm").glob(f"uftrace-{session_map.stem.removeprefix('sid-')}-*"):
            buffer.unlink(missing_ok=True)
    shutil.rmtree(data, ignore_errors=True)
    data.unlink(missing_ok=True)


def measure(label: str, command: Command, rounds: int) -> list[str]:
    plain = run(*command)  # It also fills the page cache.
    figures: dict[str, list[float]] = defaultdict(list)
    refusals: dict[str, str] = {}
    peers = {"perf": PERF, "uftrace": UFTRACE}
    ways = ["alone", "tare", *peers]
    for number in range(rounds):
        first = number % len(ways)
        for way in ways[first:] + ways[:first]:
            if way == "alone":
                figures[way].append(run(*command).seconds)
            elif way == "tare":
                recorded = run(TARE, "record", "--", *command)
                if recorded.out != plain.out:
                    sys.exit(f"{label} printed something else under tare")
                summary = view("summary")[0]
                figures[way].append(summary["wall_s"])
                figures["reported"].append(summary["overhead_pct"])
                figures["whole"].append(recorded.seconds)
            elif way not in refusals:
                result = run_peer([*peers[way], *command], plain.out, MOST_SLOWDOWN * plain.seconds)
                if isinstance(result, str):
                    refusals[way] = result
                else:
                    figures[way].append(result)

    def overhead(way: str) -> str:
        return refusals.get(way) or f"{median(a / b for a, b in zip(figures[way], figures['alone'])) - 1:.1%}"

    return [label, f"{median(figures['alone']):.2f} s", overhead("tare"), f"{median(figures['reported']):.1f}%",
            f"{median(figures['whole']):.2f} s", *map(overhead, peers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(COMMANDS))
    options = parser.parse_args()
    if options.rounds < 1 or not set(options.names) <= set(COMMANDS):
        parser.error(f"give at least one round, and names among: {' '.join(COMMANDS)}")
    names = options.names or [name for name in COMMANDS if name != "node" or shutil.which("node")]
    print_table(["Command", "Alone", "tare's real overhead", "Reported", "Whole `tare record`",
                 "Whole `perf record -g`", "Whole `uftrace record -P.`"],
                [measure(COMMANDS[name][0], COMMANDS[name][1](), options.rounds) for name in names])


if __name__ == "__main__":
    main()
