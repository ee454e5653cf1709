"""A process cannot tell that tare has come and gone."""
import signal
import subprocess
import time

import pytest

from harness import KERNEL, TARE, wait_until


@pytest.mark.parametrize("words, flags", [([], []), (["alone"], ["-f", "now"])], ids=["left asleep", "borrowed"])
def test_sleeping_calls_end_as_they_would_have(here, words, flags):
    process = here.start(here.build("probes/sleepers.c"), *words, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    time.sleep(1)  # A timeout that starts again is late by at least this.
    for _ in range(2):
        assert "not probed" not in here.tare("record", "-q", *flags, "-p", process.pid, "--duration", "50ms").stderr
    rows = [line.split(",") for line in process.communicate(timeout=60)[0].splitlines()]
    assert process.returncode == 0 and len(rows) == 8
    for name, is_right, seconds in rows:
        assert is_right == "1", name
        assert not name.startswith("timed") or 1.99 < float(seconds) < 2.9, name


@pytest.mark.parametrize("is_mocked", [False, True])
def test_no_thread_is_borrowed_that_answers_its_own_system_calls(here, is_mocked):
    program = here.build("probes/dispatching.c")
    if here.run(program, status=None).returncode == 77:
        pytest.skip("the kernel lacks Syscall User Dispatch")
    env = {"LD_PRELOAD": str(here.build("probes/secretive_kernel.c"))} if is_mocked else {}
    kernel_tells = KERNEL >= (6, 4) and not is_mocked
    process = here.start(program, "long", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    notices = "".join(here.tare("record", "-p", process.pid, "--budget", "none", "--duration", "50ms", env=env).stderr
                      for _ in range(8))
    assert process.communicate(timeout=60)[0] == "0\n"
    assert ("it answers its own system calls" if kernel_tells else "this kernel does not tell") in notices


@pytest.mark.parametrize("flags", [[], ["--budget", "none", "--heap", "-f", "realpath"]])
@pytest.mark.parametrize("attaches", [True, False])
def test_what_a_program_has_unmapped_stays_free(here, attaches, flags):
    command = [] if attaches else [TARE, "record", "-q", *flags]
    process = here.start(*command, here.build("probes/holes.c"), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    for _ in range(2 * attaches):
        assert "not probed" not in here.tare("record", "-q", *flags, "-p", process.pid, "--duration", "100ms").stderr
    assert process.communicate(timeout=60)[0] == "0 0\n"


def start_restless(here, program, habit):
    process = here.start(program, habit, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    return process


@pytest.mark.parametrize("habit", ["system", "threads", "signals"])
def test_every_attachment_places_probes(here, habit):
    process = start_restless(here, here.build("probes/restless.c"), habit)
    for _ in range(6):
        assert "not probed" not in here.tare("record", "-p", process.pid, "-f", "leaf", "--duration", "20ms").stderr
    assert process.communicate(timeout=60)[0].split()[0] == "0"


def test_a_process_survives_tare_being_killed_at_any_step(here):
    killer, program = here.build("probes/killed_at_ptrace.c"), here.build("probes/restless.c")
    processes = []
    for step in range(1, 46):  # Coming in takes some forty calls.
        processes.append(start_restless(here, program, "signals"))
        here.tare("record", "-F", 0, "-p", processes[-1].pid, "--duration", "1ms", status=-signal.SIGKILL,
                  env={"LD_PRELOAD": str(killer), "LAST_PTRACE": str(step)})
        again = here.tare("record", "-F", 0, "-p", processes[-1].pid, "--duration", "1ms")
        assert "not probed" not in again.stderr, step
        processes[-1].stdin.close()
    for step, process in enumerate(processes, 1):
        assert process.stdout.read().startswith("0 ") and process.wait() == 0, step


def test_the_next_attachment_takes_out_the_probes_of_a_killed_tare(here):
    server = here.start(here.build("probes/server.c"), stdin=subprocess.PIPE)
    assert server.stdout.readline() == "ready\n"
    tare = here.start(TARE, "record", "--budget", "none", "-f", "*", "-o", "killed.tare", "-p", server.pid)
    wait_until((here.path / "killed.tare").exists)
    tare.kill()
    tare.wait()

    def counts():
        assert "not probed" not in here.tare("record", "-p", server.pid, "-f", "leaf", "--duration", "50ms").stderr
        return here.named("functions").get("leaf", {}).get("calls_low")
    wait_until(counts)
    assert server.communicate(timeout=60)[0] == "wrong 0 interrupted 0 changed 0\n"
