"""Watching a recording live."""
import fcntl
import itertools
import os
import re
import subprocess
import termios

import pytest

from harness import TARE, wait_until
from terminal import Terminal

KEEPS_LOWER_HALF, RELEASES = "\033[1;12r", "\033[r"


@pytest.fixture
def terminal():
    with Terminal() as opened:
        yield opened


def start_on(here, terminal, *command):
    return here.start(*command, stdin=terminal.device, stdout=terminal.device, stderr=terminal.device,
                      env={"TERM": "xterm"}, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))


def holds_rows(terminal):
    return terminal.text().rfind(KEEPS_LOWER_HALF) > terminal.text().rfind(RELEASES)


def test_a_running_process_is_shown_until_ctrl_c(here, terminal):
    ticker = here.start(here.build("probes/ticker.c"), 999999)
    top = start_on(here, terminal, TARE, "top", "-p", ticker.pid, "-f", "tick")
    wait_until(lambda: re.search(r"calls/s.*?\d +tick .*?sleep +tick", terminal.text()))
    os.write(terminal.screen, b"\3")
    assert top.wait(timeout=60) == 0 and ticker.poll() is None
    ticker.kill()
    text = terminal.text()
    assert 0 < float(re.search(r"([\d,.]+) +tick ", text)[1].replace(",", "")) < 1100  # It sleeps for 1 ms.
    assert re.search(r"overhead [\d.]+% now", text) and "Wrote profile.tare" in text.split(RELEASES)[-1]
    assert here.named("functions")["tick"]["calls"] > 0


def test_the_program_keeps_its_terminal(here, terminal):
    script = "read line; echo got $line; stty -icanon; head -c1 >/dev/null; stty icanon; read line; exit 7"
    top = start_on(here, terminal, TARE, "top", "sh", "-c", script)
    wait_until(lambda: holds_rows(terminal))
    os.write(terminal.screen, b"this\n")
    wait_until(lambda: "got this" in terminal.text() and not holds_rows(terminal))
    os.write(terminal.screen, b"k")
    wait_until(lambda: holds_rows(terminal))
    os.write(terminal.screen, b"\n")
    assert top.wait(timeout=60) == 7 and not holds_rows(terminal)


def test_the_panel_goes_while_the_job_is_stopped(here, terminal):
    shell = start_on(here, terminal, "sh", "-mc", f"{TARE} top cat; echo stopped; read line; fg")
    wait_until(lambda: holds_rows(terminal))
    os.write(terminal.screen, b"\x1a")
    wait_until(lambda: "stopped" in terminal.text())
    assert not holds_rows(terminal)
    os.write(terminal.screen, b"\n")
    wait_until(lambda: holds_rows(terminal))
    os.write(terminal.screen, b"\4")
    assert shell.wait(timeout=60) == 0


def test_off_a_terminal_frames_follow_each_other_and_show_only_the_present(here):
    script = "until [ -e shown ]; do :; done; exec " + str(here.build("probes/server.c"))
    top = here.start(TARE, "top", "-f", "leaf", "sh", "-c", script, stdin=subprocess.PIPE)
    frames = ("".join(lines) for has_text, lines in itertools.groupby(top.stderr, "\n".__ne__) if has_text)
    first = next(frame for frame in frames if "overhead" in frame)
    assert "leaf" not in first and "\033" not in first
    (here.path / "shown").touch()
    assert any(" leaf " in frame and "dash" not in frame for frame in itertools.islice(frames, 20))
    # Its code may well have changed: it ends while it is recorded.
    assert top.communicate(timeout=60)[0].startswith("ready\nwrong 0 interrupted 0 ")


def test_the_profile_must_be_a_file(here):
    assert "must name a file" in here.tare("top", "-o", "/dev/null", "true", status=125).stderr
