"""Attaching to a running process, and starting late."""
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import TARE


@pytest.fixture
def server(here):
    process = here.start(here.build("probes/server.c"), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    yield process
    assert process.communicate(timeout=60)[0] == "wrong 0 interrupted 0 changed 0\n"


def attach(here, server, *flags):
    result = here.tare("record", "-q", "-p", server.pid, "--duration", "60ms", *flags, status=None)
    if "ptrace_scope" in result.stderr:
        pytest.skip(result.stderr)
    assert result.returncode == 0 and "not probed" not in result.stderr, result.stderr


def test_attaching_again_and_again_harms_and_grows_nothing(here, server):
    sizes = []
    for flags in [[], ["--budget", "none"], ["--budget", "0.1%"], ["-f", "libc.so*:*", "-f", "leaf"]] * 3:
        attach(here, server, *flags)
        assert here.named("functions")["leaf"]["calls_low"] > 0
        sizes.append(len(Path(f"/proc/{server.pid}/maps").read_text().splitlines()))
    assert max(sizes[4:]) <= max(sizes[:4]) + 2
    assert sorted(path.name for path in Path(f"/proc/{server.pid}/fd").iterdir()) == ["0", "1", "2", "3"]
    summary = here.view("summary")[0]
    assert summary["complete"] and summary["exit_status"] is None and summary["threads"] == 3


def test_ctrl_c_ends_the_recording_and_not_the_process(here, server):
    attach(here, server)
    tare = here.start(TARE, "record", "-o", "live.tare", "-p", server.pid)
    while not (here.path / "live.tare").exists():
        time.sleep(0.01)
    second = here.tare("record", "-p", server.pid, "--duration", "10ms")
    assert "has probes already" in second.stderr
    tare.send_signal(signal.SIGINT)
    tare.communicate(timeout=60)
    assert tare.returncode == 0 and here.named("functions", "live.tare")["batch"]["calls"] > 0


def test_a_missing_process_is_named(here):
    assert "there is no process" in here.tare("record", "-p", 2**31 - 1, status=125).stderr


def test_delay_skips_the_start(here):
    ticker = here.build("probes/ticker.c")
    here.tare("record", "--delay", "150ms", ticker, 700)
    rows = here.named("functions")
    assert 0 < rows["tick"]["calls"] < 700 and not rows.get("main", {}).get("calls")
