"""Signals and job control work as they do without tare in front of the program."""
import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TARE, children_of, wait_until

COMMANDS = ["record", "cache"]
STOPS = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
# A stop and SIGCONT cancel each other, and 32 and 33 are the C library's.
CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD, signal.SIGCONT})


def start_tally(here, command, numbers):
    tare = here.start(TARE, command, "-q", here.build("survival/tally.c"), *map(int, numbers), stdin=subprocess.PIPE)
    assert tare.stdout.readline() == "ready\n"
    return tare


def tallies(tare, expected):
    for _ in range(expected):
        assert tare.stdout.readline() == "got\n"
    words = tare.communicate(timeout=120)[0].split()
    assert tare.returncode == 0
    return words


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_reaches_the_program_once(here, command, send):
    tare = start_tally(here, command, CATCHABLE)
    for number in CATCHABLE:
        send(tare.pid, number)
    assert tallies(tare, len(CATCHABLE)) == ["1"] * len(CATCHABLE) + ["0"]
    assert here.view("summary")[0]["complete"]


def test_a_signal_is_not_sent_again_while_the_witness_is_held_up(here):
    tare = start_tally(here, "record", [signal.SIGHUP])
    witness = next(pid for pid in children_of(tare.pid) if Path(f"/proc/{pid}/comm").read_text() == "signal-witness\n")
    os.kill(witness, signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{witness}/stat").read_text())
    os.killpg(tare.pid, signal.SIGHUP)
    time.sleep(0.25)
    os.kill(witness, signal.SIGCONT)
    assert tallies(tare, 1) == ["1", "0"]


def test_real_time_signals_keep_their_number_and_values(here):
    first, second = signal.SIGRTMIN, signal.SIGRTMIN + 1
    tare = start_tally(here, "record", [first, second])
    for value in range(20):
        os.killpg(tare.pid, first)
        os.killpg(tare.pid, second)
        assert ctypes.CDLL(None).sigqueue(tare.pid, first, ctypes.c_void_p(value)) == 0
    assert tallies(tare, 60) == ["40", "20", str(sum(range(20)))]


def test_a_signal_for_its_parent_reaches_tare_s(here):
    script = f'trap "echo told" USR1; {TARE} record -q sh -c "kill -USR1 \\$PPID; until [ -e go ]; do sleep .1; done" &'
    shell = here.start("sh", "-c", script + "wait; touch go; wait $!")
    assert shell.communicate(timeout=120)[0] == "told\n" and shell.returncode == 0


def test_a_check_passes_signals_on(here):
    program = 'trap "touch got" XCPU; touch ready; until [ -e got ]; do sleep 0.05; done'
    tare = here.start(TARE, "check", "--runs", "2", "-e", "page-faults", "--with", "A=1", "--", "sh", "-c", program)
    wait_until((here.path / "ready").exists)
    os.killpg(tare.pid, signal.SIGXCPU)
    tare.communicate(timeout=120)
    assert tare.returncode in (0, 1) and here.view("summary")[0]["complete"]


class Job:
    """As a shell runs one: in a group of its own, within the shell's session."""

    def __init__(self, here, command, script):
        options = ["--runs", "2", "-e", "page-faults", "--with", "A=1"] if command == "check" else []
        self.path = here.path
        self.process = subprocess.Popen([TARE, command, "-q", *options, "--", "sh", "-c", script], cwd=here.path,
                                        stdin=subprocess.DEVNULL, process_group=0, preexec_fn=self.allow_stops)
        self.pid = self.process.pid

    @staticmethod
    def allow_stops():
        for number in STOPS:
            signal.signal(number, signal.SIG_DFL)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        if self.process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()

    def program(self):
        wait_until(lambda: (self.path / "pid").exists() and (self.path / "pid").read_text())
        return int((self.path / "pid").read_text())

    def stop_signal(self):
        wait_until(lambda: os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT))
        return os.WSTOPSIG(os.waitpid(self.pid, os.WUNTRACED)[1])

    def ends_well(self):
        return self.process.wait(timeout=120) in ((0, 1) if "check" in self.process.args else (0,))


@pytest.mark.parametrize("command", [*COMMANDS, "check"])
@pytest.mark.parametrize("resumed", ["the job", "tare", "the program"])
def test_the_job_stops_when_the_program_stops_itself(here, command, resumed):
    with Job(here, command, "[ -e pid ] || { echo $$ > pid; kill -STOP $$; /bin/true; }") as job:
        assert job.stop_signal() == signal.SIGSTOP
        os.kill({"the job": -job.pid, "tare": job.pid, "the program": job.program()}[resumed], signal.SIGCONT)
        assert job.ends_well()


@pytest.mark.parametrize("command", [*COMMANDS, "check"])
def test_ctrl_z_and_fg(here, command):
    os.mkfifo(here.path / "gate")
    with Job(here, command, "[ -e pid ] || { echo $$ > pid; read word < gate; }") as job:
        program = job.program()
        os.killpg(job.pid, signal.SIGTSTP)
        assert job.stop_signal() == signal.SIGTSTP
        assert "\nState:\tT" in Path(f"/proc/{program}/status").read_text()
        os.killpg(job.pid, signal.SIGCONT)
        (here.path / "gate").write_text("go\n")
        assert job.ends_well()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_program_that_declines_to_stop_runs_on(here, command):
    with Job(here, command, "trap exit TSTP; echo $$ > pid; while :; do :; done") as job:
        job.program()
        os.killpg(job.pid, signal.SIGTSTP)
        assert job.ends_well()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_children_of_a_stopped_program_are_served(here, command):
    child = "until grep -q 'State:.T' /proc/$$/status; do :; done; /bin/true; kill -CONT $$"
    with Job(here, command, f"({child}) & kill -STOP $$; wait") as job:
        assert job.ends_well()
