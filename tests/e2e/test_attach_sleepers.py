"""Threads that sleep while tare comes and goes are not woken, and are counted once they run."""
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, TARE, wait_until

IDLERS = 20
ODD_SLEEPERS = 4


def sleeps(pid):
    """How often each thread but the worker has fallen asleep, or None unless all are asleep."""
    statuses = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    statuses = [status for status in statuses if not status.startswith("Name:\tworker")]
    counts = dict(re.search(r"\nPid:\t(\d+).*\nvoluntary_ctxt_switches:\t(\d+)", status, re.S).groups()
                  for status in statuses)
    return counts if all("\nState:\tS" in status for status in statuses) else None


def start_dormitory(here, *habit, compiler="gcc"):
    here.run(compiler, "-O2", "-g", "-pthread", PROGRAMS / "probes/dormitory.c", "-o", "dormitory",
             "-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu")  # the kernel's headers
    process = here.start("./dormitory", IDLERS, *habit, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    return process


def attach_until_stopped(here, pid, *flags):
    (here.path / "profile.tare").unlink(missing_ok=True)
    tare = here.start(TARE, "record", "-p", pid, *flags)
    wait_until((here.path / "profile.tare").exists)
    return tare


def finish(process):
    assert process.communicate(timeout=60)[0].split()[0] == "0" and process.returncode == 0


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_no_sleeper_is_woken(here, compiler):
    process = start_dormitory(here, "busy", compiler=compiler)
    wait_until(lambda: sleeps(process.pid))
    before = sleeps(process.pid)
    for flags in [], ["--budget", "none"], ["-f", "libc.so*:*", "-f", "step"]:
        tare = attach_until_stopped(here, process.pid, *flags)
        wait_until(lambda: "step" in here.named("functions"))
        tare.send_signal(signal.SIGINT)
        assert "not probed" not in tare.communicate(timeout=60)[1] and tare.returncode == 0
    assert sleeps(process.pid) == before
    finish(process)


@pytest.mark.parametrize("flags, woken", [([], 0), (["-f", "woken"], 1)])
def test_a_sleeping_process_lends_one_thread_and_only_for_chosen_functions(here, flags, woken):
    process = start_dormitory(here)
    wait_until(lambda: sleeps(process.pid))
    before = sleeps(process.pid)
    here.tare("record", "-p", process.pid, "--duration", "50ms", *flags)
    wait_until(lambda: sleeps(process.pid))
    assert len(sleeps(process.pid).items() - before.items()) == woken
    finish(process)


def test_a_sleeper_is_counted_from_its_first_call_in_each_attachment(here):
    process = start_dormitory(here)
    sizes = []
    for _ in range(3):
        tare = attach_until_stopped(here, process.pid, "-f", "woken")
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "ready\n"
        tare.send_signal(signal.SIGINT)
        tare.communicate(timeout=60)
        row = here.named("functions")["woken"]
        assert (row["calls"], row["calls_exact"]) == (IDLERS, True)
        sizes.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[0]))
    assert sizes[2] < 1.05 * sizes[1]
    tare = attach_until_stopped(here, process.pid, "-f", "woken")
    finish(process)
    tare.communicate(timeout=60)
    assert here.named("functions")["woken"]["calls"] == IDLERS + ODD_SLEEPERS


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_threads_may_wake_at_any_moment(here, compiler):
    process = start_dormitory(here, "dozing", compiler=compiler)
    for _ in range(15):
        result = here.tare("record", "-F", 0, "-p", process.pid, "-f", "step", "--duration", "1ms")
        assert "not probed" not in result.stderr
    finish(process)


@pytest.mark.parametrize("flags, company", [("", []), ("", ["sleeper"]), ("-static", ["sleeper"])])
def test_the_break_of_a_program_at_a_low_address_is_free_to_grow(here, flags, company):
    process = here.start(here.build("probes/low_break.c", flags), *company, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    for _ in range(2):
        tare = attach_until_stopped(here, process.pid, "-f", "grow")
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "grown\n"
        tare.send_signal(signal.SIGINT)
        tare.communicate(timeout=60)
        assert here.named("functions")["grow"]["calls"] == 1
    assert process.communicate("\n", timeout=60)[0] == "grown\n"
