"""Whatever tare keeps while it runs is closed to other users, and is gone after a crash."""
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from harness import ROOT, TARE, wait_until

PROFILE = ROOT / "tests/profiles/format-1.tare"
WAITER = ("sh", "-c", "echo $$ >starting; mv starting pid; exec sleep 300")


@pytest.fixture
def temporary(here, monkeypatch):
    """The TMPDIR of all that the test starts. No umask closes what tare leaves open."""
    folder = here.path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    mask = os.umask(0)
    yield folder
    os.umask(mask)


def start_waiter(here, *arguments, **options):
    tare = here.start(TARE, *arguments, "-o", "/dev/null", "--", *WAITER, **options)
    wait_until(lambda: (here.path / "pid").exists() or tare.poll() is not None)
    assert tare.poll() is None, tare.communicate()
    return tare, int((here.path / "pid").read_text())


def processes_using(temporary):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [process.name] * (f"TMPDIR={temporary}\0".encode() in (process / "environ").read_bytes())
    return found


def shared_memory_modes(pid):
    modes = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if os.readlink(descriptor).startswith(("/memfd:", "/dev/shm")):
                modes.append(descriptor.stat().st_mode)
    return modes


@pytest.mark.parametrize("victim", ["tare", "program"])
@pytest.mark.parametrize("command", ["record", "record --sampler timer -e sde:::*", "cache", "check"])
def test_nothing_is_open_to_others_or_left_after_a_kill(here, temporary, command, victim):
    tare, program = start_waiter(here, *command.split())
    modes = shared_memory_modes(tare.pid) + [path.stat().st_mode for path in temporary.iterdir()]
    if victim == "tare":
        tare.kill()
        tare.wait()
    with suppress(ProcessLookupError):
        os.kill(program, signal.SIGKILL)
    tare.communicate(timeout=120)
    assert modes and not any(mode & 0o077 for mode in modes)
    wait_until(lambda: not processes_using(temporary))
    assert {path.name for path in here.path.rglob("*")} == {"pid", "temporary"}


def test_a_killed_merge_leaves_no_part_of_its_result(here):
    (here.path / "p").symlink_to(PROFILE)
    tare = here.start(TARE, "merge", *["p"] * 20000, "-o", "all.tare")
    wait_until(lambda: list(here.path.glob("*.part")) or tare.poll() is not None)
    tare.kill()
    tare.communicate(timeout=120)
    assert tare.returncode == -signal.SIGKILL and [path.name for path in here.path.iterdir()] == ["p"]


def test_a_page_in_the_temporary_folder_is_private(here, temporary):
    shutil.copy(PROFILE, here.path / "index.tare")
    (here.path / "index.html").write_text("The user's own.")
    here.tare("view", "index.tare", env={"DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": ""})
    [page] = temporary.iterdir()
    assert not page.stat().st_mode & 0o077


@pytest.mark.parametrize("command", [("record", "true"), ("merge", PROFILE)], ids=["record", "merge"])
def test_a_private_profile_is_replaced_by_a_private_one(here, temporary, command):
    (here.path / "private.tare").touch(0o600)
    here.tare(command[0], "-o", "private.tare", command[1])
    status = (here.path / "private.tare").stat()
    assert status.st_size and not status.st_mode & 0o077
