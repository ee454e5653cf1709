"""What the tests of samples and counters share."""
import ctypes
import functools
import json
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness import TARE, Workspace

NO_PROBES = ("-x", "*")


@functools.cache
def machine():
    rows = json.loads(subprocess.run([TARE, "doctor", "--format", "json"], capture_output=True, check=True).stdout)
    return {row["name"]: row for row in rows}


def opens_perf_event(kind, config):
    perf_event_open, first_size, user_space_only = 298, 64, 0b1100000
    attributes = struct.pack("IIQ24xQ16x", kind, first_size, config, user_space_only)
    fd = ctypes.CDLL(None).syscall(perf_event_open, attributes, 0, -1, -1, ctypes.c_ulong(0))
    if fd >= 0:
        os.close(fd)
    return fd >= 0


def may_trace_siblings():
    cap_sys_ptrace, yama = 19, Path("/proc/sys/kernel/yama/ptrace_scope")
    capabilities = int(re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    scope = int(yama.read_text()) if yama.exists() else 0
    return scope <= (2 if capabilities >> cap_sys_ptrace & 1 else 0)


def keeps_thread_clocks():
    clocks = Path("/proc/self/schedstat")
    return clocks.exists() and clocks.read_text().split()[2] != "0"


# Not by `tare doctor`, or a fault of tare's would skip the tests that show it.
KERNEL_ALLOWS = {
    "sampling": lambda: opens_perf_event(kind=1, config=0),  # cpu-clock
    "software counters": lambda: opens_perf_event(kind=1, config=2),  # page-faults
    "hardware counters": lambda: opens_perf_event(kind=0, config=1),  # instructions
    "attaching": may_trace_siblings,
    "thread clocks": keeps_thread_clocks,
}


def require(ability):
    if not KERNEL_ALLOWS[ability]():
        pytest.skip(f"no {ability} here")


@pytest.fixture(scope="session")
def stacks(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("stacks")).build("sampling/stacks.c")


@pytest.fixture(scope="session")
def without_perf(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("without_perf")).build("sampling/without_perf.c")


def query(here, sql):
    return json.loads(here.tare("report", "--sql", sql, "--format", "json").stdout)


def folded(here):
    """Seconds by call path. The kernel's time goes to the code that it interrupted."""
    seconds = {}
    for line in here.tare("export", "--to", "folded").stdout.splitlines():
        path, weight = line.rsplit(" ", 1)
        path = path.partition(";[kernel]")[0]
        seconds[path] = seconds.get(path, 0) + int(weight) / 1e6
    return seconds


def under(paths, *parts):
    """The seconds of the paths that hold these runs of frames, in this order."""
    def holds(path):
        rest = f";{path};"
        for part in parts:
            _, found, rest = rest.partition(f";{part};")
            if not found:
                return False
            rest = ";" + rest
        return True
    return sum(seconds for path, seconds in paths.items() if holds(path))


def about(seconds):
    """Wide enough for a sampler that is driven by the tick, on a machine that is loaded."""
    return pytest.approx(seconds, rel=0.25, abs=0.03)


def about_clock(seconds):
    """For the kernel's clock events, in nanoseconds. They run on while a hypervisor holds the core back."""
    low, high = 0.9 * seconds, 2 * seconds + 0.14
    return pytest.approx(1e9 * (low + high) / 2, abs=1e9 * (high - low) / 2)


def record_whole(here, *arguments, **options):
    """Tries again if a loaded machine kept tare from reading its samples in time."""
    for _ in range(3):
        result = here.tare("record", *arguments, **options)
        if not re.search("samples were lost|samples cover only|too little memory", result.stderr):
            break
    return result
