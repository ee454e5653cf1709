"""Attaching to several processes, and to the children that they have."""
import os
import signal
from pathlib import Path

import pytest

from harness import TARE, children_of, wait_until


@pytest.fixture
def start(here):
    jobs = []
    here.build("probes/ticker.c")

    def start_job(script, children=0):
        jobs.append(here.start("sh", "-c", script))
        wait_until(lambda: len(children_of(jobs[-1].pid)) >= children)
        return jobs[-1].pid
    yield start_job
    for job in jobs:
        assert job.poll() is None
        os.killpg(job.pid, signal.SIGKILL)


def ticking(here):
    return {row["pid"] for row in here.view("functions-by-process") if row["name"] == "tick" and row["calls_low"]}


def test_every_id_and_every_child_is_followed_each_time(here, start):
    parent, other = start("./ticker 999999 & ./ticker 999999 & wait", 2), start("exec ./ticker 999999")
    children = children_of(parent)
    for ids in ["-p", f"{parent},{other}"], ["-p", children[0], "-p", f"{other} {parent}\n{other}"]:
        here.tare("record", *ids, "--duration", "500ms", "-f", "tick", "-e", "task-clock")
        assert ticking(here) == {*children, other}
        assert sorted(row["pid"] for row in here.view("processes")) == sorted([parent, other, *children])


def test_an_id_that_cannot_be_attached_is_named_and_the_rest_go_on(here, start):
    pid, missing = start("exec ./ticker 999999"), 2**31 - 1
    result = here.tare("record", "-p", f"{missing},{pid}", "--duration", "500ms", "-f", "tick")
    assert f"there is no process {missing}" in result.stderr and ticking(here) == {pid}
    complaint = here.tare("record", "-p", f"{missing},{missing - 1}", status=125).stderr
    assert str(missing) in complaint and str(missing - 1) in complaint


def test_the_recording_lasts_as_long_as_any_of_them(here, start):
    first, second = here.start("./ticker", 999999), here.start("./ticker", 999999)
    tare = here.start(TARE, "record", "-p", f"{first.pid},{second.pid}")
    wait_until((here.path / "profile.tare").exists)
    first.kill()
    first.wait()
    wait_until(lambda: here.view("processes")[0]["end_s"])
    assert tare.poll() is None
    second.kill()
    second.wait()
    assert tare.wait(timeout=60) == 0


def code_of(pid):
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            if " r-xp " in line and "libc.so" in line:
                start, end = (int(address, 16) for address in line.split()[0].split("-"))
                return os.pread(memory.fileno(), end - start, start)


def test_children_that_are_born_meanwhile_keep_no_patches(here, start):
    """More of them than the budget follows."""
    parent = start("mkfifo never; until [ -e profile.tare ]; do :; done; "
                   "for i in $(seq 30); do read line < never & done; > started; wait")
    wait_until((here.path / "never").exists)
    original = code_of(parent)
    tare = here.start(TARE, "record", "--budget", "1%", "-p", parent)
    wait_until((here.path / "started").exists)
    assert any(code_of(pid) != original for pid in children_of(parent))
    tare.send_signal(signal.SIGINT)
    assert tare.wait(timeout=60) == 0
    assert all(code_of(pid) == original for pid in [parent, *children_of(parent)])
