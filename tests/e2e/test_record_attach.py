"""Attaching to a running process, and starting late."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import TARE, children_of, wait_until


@pytest.fixture
def server(here):
    process = here.start(here.build("probes/server.c"), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    yield process
    assert process.communicate(timeout=60)[0] == "wrong 0 interrupted 0 changed 0\n"


def attach(here, pid, *flags, prefix=()):
    """The functions' rows. A loaded machine may not run the server at all during a brief visit."""
    for duration in "60ms", "1s", "10s":
        result = here.run(*prefix, TARE, "record", "-q", "-p", pid, "--duration", duration, *flags, status=None)
        if "ptrace_scope" in result.stderr:
            pytest.skip(result.stderr)
        assert result.returncode == 0 and "not probed" not in result.stderr, result.stderr
        rows = here.named("functions")
        if rows.get("leaf", {}).get("calls_low"):
            return rows
    pytest.fail("no call of leaf was counted")


def test_attaching_again_and_again_harms_and_grows_nothing(here, server):
    sizes = []
    for flags in [[], ["--budget", "none"], ["--budget", "0.1%"], ["-f", "libc.so*:*", "-f", "leaf"]] * 3:
        attach(here, server.pid, *flags)
        sizes.append(len(Path(f"/proc/{server.pid}/maps").read_text().splitlines()))
    assert max(sizes[4:]) <= max(sizes[:4]) + 2
    assert sorted(path.name for path in Path(f"/proc/{server.pid}/fd").iterdir()) == ["0", "1", "2", "3"]
    summary = here.view("summary")[0]
    assert summary["complete"] and summary["exit_status"] is None and summary["threads"] == 3


def test_ctrl_c_ends_the_recording_and_not_the_process(here, server):
    attach(here, server.pid)
    tare = here.start(TARE, "record", "-o", "live.tare", "-p", server.pid)
    wait_until(lambda: (here.path / "live.tare").exists() and "batch" in here.named("functions", "live.tare"))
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


def test_a_process_in_a_container_is_read_through_its_own_root(here):
    program = here.build("probes/server.c")
    (here.path / "only-inside").mkdir()
    inside = "mount -t tmpfs none only-inside && mv server only-inside && exec only-inside/server"
    container = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc"]
    if here.run(*container, "true", status=None).returncode:
        pytest.skip("this system allows no user namespaces")
    unshare = here.start(*container, "sh", "-c", inside, stdin=subprocess.PIPE)
    assert unshare.stdout.readline() == "ready\n" and not program.exists()
    (child,) = children_of(unshare.pid)
    attach(here, child)
    assert here.view("summary")[0]["threads"] == 3
    assert unshare.communicate(timeout=60)[0] == "wrong 0 interrupted 0 changed 0\n"


def test_a_replaced_program_keeps_its_names(here, server):
    here.build("probes/ticker.c").replace(here.path / "server")
    assert attach(here, server.pid)["leaf"]["module"] == "server"


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_replaced_library_is_read_from_memory(here, hash_style):
    here.build("probes/server.c", "-shared -fPIC -D__executable_start=__ehdr_start",
               f"-Wl,-Bsymbolic,--hash-style={hash_style}").replace(here.path / "libserver.so")
    here.run("gcc", "./libserver.so", "-o", "user")
    server = here.start("./user", stdin=subprocess.PIPE)
    assert server.stdout.readline() == "ready\n"
    here.build("probes/ticker.c").replace(here.path / "libserver.so")
    # Root could open the old file itself.
    plain = ["setpriv", "--bounding-set", "-sys_admin,-checkpoint_restore"] if os.geteuid() == 0 else []
    rows = attach(here, server.pid, "-f", "libserver.so:*", prefix=plain)
    assert {name for name, row in rows.items() if row["calls_low"] is not None} == {"main", "batch", "middle", "leaf"}
    assert server.communicate(timeout=60)[0] == "wrong 0 interrupted 0 changed 0\n"
