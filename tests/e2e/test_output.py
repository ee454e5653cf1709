"""What -o names may be shared with another run, be no file at all, or have been opened by an SQLite client."""
import os
import signal
import sqlite3
import subprocess

import pytest
from harness import TARE, wait_until


def commands(here):
    return sorted(here.view("summary", path)[0]["command"] for path in here.path.glob("*.tare*")
                  if here.view("summary", path)[0]["complete"])


@pytest.mark.parametrize("command", ["record", "cache"])
def test_runs_that_end_together_are_all_kept(here, command):
    reader, writer = os.pipe()
    runs = [here.start(TARE, command, "-q", "sh", "-c", "echo; read word; :", name, stdin=reader) for name in "abcd"]
    for run in runs:
        run.stdout.readline()
    os.close(writer)
    os.close(reader)
    errors = [run.communicate(timeout=120)[1] for run in runs]
    assert [run.returncode for run in runs] == [0] * 4
    assert [line[-1] for line in commands(here)] == list("abcd")
    assert any("another run has written profile.tare, so this one is in profile-2.tare" in text for text in errors)


@pytest.mark.parametrize("command", ["record", "cache", "check"])
def test_a_file_that_is_no_profile_is_not_replaced(here, command):
    (here.path / "app.c").write_text("int main;")
    result = here.tare(command, "-o", "app.c", "echo", "ran", status=2 if command == "check" else 125)
    assert "app.c would replace a file that is not a profile" in result.stderr and not result.stdout
    assert [path.read_text() for path in here.path.glob("app.c*")] == ["int main;"]


def test_nor_is_it_moved_aside_for_a_jobs_folder(here):
    (here.path / "app").write_text("code")
    rank = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}
    assert "not a profile" in here.tare("record", "-o", "app/", "true", env=rank, status=125).stderr
    assert (here.path / "app").read_text() == "code"


def test_an_empty_file_or_a_profile_is_replaced_whatever_its_name(here):
    (here.path / "out").touch()
    for word in "ab":
        here.tare("record", "-o", "out", "echo", word)
    assert [here.view("summary", name)[0]["command"] for name in ("out.old", "out")] == ["echo a", "echo b"]


def test_a_run_does_not_overwrite_one_that_came_and_went(here):
    long = here.start(TARE, "record", "cat", stdin=subprocess.PIPE)
    wait_until((here.path / "profile.tare").exists)
    here.tare("record", "true")
    long.communicate(timeout=120)
    assert commands(here) == ["cat", "true"]


WRITERS = [["record"], ["cache"], ["check", "--runs", "2", "-e", "page-faults", "--with", "A=1"]]


@pytest.mark.parametrize("command", WRITERS, ids=lambda words: words[0])
@pytest.mark.parametrize("reader", ["none", "stuck"])
def test_a_signal_ends_the_wait_for_a_pipe_and_nothing_is_lost(here, command, reader):
    os.mkfifo(here.path / "pipe")
    if reader == "stuck":
        held = os.open(here.path / "pipe", os.O_RDWR | os.O_NONBLOCK)
        os.write(held, bytes(1 << 20))
    tare = here.start(TARE, *command, "-o", "pipe", "touch", "ran", env={"TMPDIR": str(here.path)})
    wait_until((here.path / "ran").exists)
    tare.send_signal(signal.SIGTERM)
    errors = tare.communicate(timeout=120)[1]
    if reader == "stuck":
        os.close(held)
    rescued, = here.path.glob("tare-*/profile.tare")
    assert str(rescued) in errors and here.view("summary", rescued)[0]["command"] == "touch ran"


def test_a_late_reader_gets_the_profile(here):
    os.mkfifo(here.path / "pipe")
    tare = here.start(TARE, "record", "-o", "pipe", "echo")
    tare.stdout.readline()
    (here.path / "profile.tare").write_bytes((here.path / "pipe").read_bytes())
    tare.communicate(timeout=120)
    assert tare.returncode == 0 and commands(here) == ["echo"]


@pytest.mark.parametrize("is_open", [False, True])
def test_a_profile_in_wal_mode_is_read_without_writing(here, is_open):
    folder = here.path / "kept"
    folder.mkdir()
    here.tare("record", "-o", "kept/p.tare", "true")
    client = sqlite3.connect(folder / "p.tare", isolation_level=None)
    client.executescript("PRAGMA journal_mode = WAL; UPDATE run SET command = 'edited'")
    if not is_open:
        client.close()
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for path in *before, folder:
        path.chmod(0o555)
    plain = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    assert "edited" in here.run(*plain, TARE, "report", "kept/p.tare", "--view", "summary").stdout
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    folder.chmod(0o755)
    here.tare("record", "-o", "kept/p.tare", "true")
    assert here.view("summary", "kept/p.tare.old")[0]["command"] == "edited" and not (folder / "p.tare-wal").exists()
    client.close()
