#!/usr/bin/env python3
"""What recording OpenCL costs, beside timing each launch by waiting for it, as TornadoVM's profiler does.

devices.py [overhead] [memory] [transformer] runs some parts; by default all. PAIRS sets the number of repeats.
"""
import os
import sys
from statistics import median
from typing import Callable, Sequence

from common import PROGRAMS, ROOT, SCRATCH, TARE, build, print_table, run, view

PAIRS = int(os.environ.get("PAIRS", 9))
RECORD = (TARE, "record", "-q", "-F", "0")
UNPROBED = (*RECORD, "-x", "*")
EXAMPLE = ROOT / "examples" / "transformer"
LWJGL = "/usr/share/java/lwjgl.jar"
JAVA = ("java", "-Djava.library.path=/usr/lib/jni", "-cp", f"{LWJGL}:{SCRATCH}")
Command = Sequence[object]


def launch_time(command: Command) -> float:
    return float(run(*command).out.split()[0])


def compare(measure: Callable[[Command], float], *commands: Command) -> list[str]:
    """The first command's median time, then each other's change from the run next to it: median and quartiles."""
    measure(commands[0])
    repeats = [[measure(command) for command in commands] for _ in range(PAIRS)]
    cells = [f"{median(times[0] for times in repeats):,.1f} us"]
    for arm in range(1, len(commands)):
        changes = sorted(times[arm] / times[0] - 1 for times in repeats)
        cells.append(f"{median(changes):+.1%} ({changes[PAIRS // 4]:+.1%} to {changes[-1 - PAIRS // 4]:+.1%})")
    return cells


def overhead() -> None:
    program = build("launches", "-DCL_TARGET_OPENCL_VERSION=200", "-lOpenCL")
    run("javac", "-cp", LWJGL, "-d", SCRATCH, EXAMPLE / "Gpu.java", PROGRAMS / "Launches.java")
    loops = int(1000 / launch_time([program, 5, 1, 1_000_000]) * 1_000_000)
    rows = []
    for name, shape in ("tiny kernels", [1500, 16, 0]), ("1 ms kernels", [10, 16, loops]):
        c, java = [program, *shape], [*JAVA, "Launches", *shape]
        rows.append([f"C, {name}", *compare(launch_time, c, [*UNPROBED, *c], [*RECORD, *c], [*c, "wait"])])
        rows.append([f"Java, {name}", *compare(launch_time, java, [*UNPROBED, *java], [*RECORD, *java]), ""])
    print_table(["Program", "A launch", "-F 0 -x '*'", "-F 0", "Waiting for each launch"], rows)


def memory() -> None:
    command = [build("launches", "-DCL_TARGET_OPENCL_VERSION=200", "-lOpenCL"), 4000, 250, 0]
    rows = []
    for name, record in ("-F 0 -x '*'", UNPROBED), ("-F 0", RECORD):
        # The shell reads tare's peak while tare still runs, after the last launch.
        peak = run(*record, "sh", "-c", '"$@" >/dev/null; grep VmHWM /proc/$PPID/status', "sh", *command).out
        rows.append([name, f"{view('kernels')[0]['timed_launches']:,}", f"{int(peak.split()[1]) * 1024 / 1e6:.0f} MB",
                     f"{(SCRATCH / 'profile.tare').stat().st_size / 1e6:.1f} MB"])
    print_table(["Options", "Launches", "tare's memory", "Profile"], rows)


def transformer() -> None:
    os.environ["CLASSES"] = str(SCRATCH)
    checksums = set()

    def token_time(command: Command) -> float:
        checksum, time = run(*command).out.splitlines()
        checksums.add(checksum)
        return float(time.split()[0])

    cells = compare(token_time, [EXAMPLE / "run", "plain", 200], [EXAMPLE / "run", "fused", 200])
    results = "identical" if len(checksums) == 1 else "DIFFERENT"
    print_table(["A token, 19 launches a layer", "Fused to 13", "Results"], [[*cells, results]])


os.environ.setdefault("POCL_CACHE_DIR", str(SCRATCH))
PARTS = {part.__name__: part for part in (overhead, memory, transformer)}
for chosen in sys.argv[1:] or PARTS:
    PARTS[chosen]()
