"""tare record, from the outside."""
import json
import os
import shutil
import signal
import struct
import time

import pytest

from harness import TARE


def record(here, *arguments, **options):
    return here.tare("record", "-F", "0", *arguments, **options)


def test_times_add_up_and_recursion_counts_once(here):
    outer_s = float(record(here, here.build("probes/nested.cpp")).stdout)
    rows = here.named("functions")
    recurse, nap = rows["work::recurse<int>(int)"], rows["work::nap(int)"]
    assert (recurse["calls"], nap["calls"], nap["timed_calls"]) == (10, 11, 11)
    assert recurse["calls_exact"] and recurse["total_exact"] and recurse["calls_low"] == recurse["calls_high"] == 10
    assert 0.048 <= recurse["total_s"] <= outer_s
    assert recurse["self_s"] < recurse["total_s"] - 0.047
    assert 0.001 <= nap["min_s"] <= nap["median_s"] <= nap["p99_s"] <= nap["max_s"] >= 0.03
    assert nap["mean_s"] == pytest.approx(nap["total_s"] / 11)
    by_thread = [row["calls"] for row in here.view("functions-by-thread") if row["name"] == "work::nap(int)"]
    assert sorted(by_thread) == [1, 10]
    assert here.view("summary")[0]["threads"] == 2


@pytest.mark.parametrize("flags, names", [
    (["-f", "recurse"], {"work::recurse<int>(int)"}),
    (["-f", "work::*", "-x", "*recurse*"], {"work::nap(int)", "work::never_called()"}),
    (["-f", "nested:main", "-f", "libc.so*:usleep"], {"main", "usleep"}),
    (["--functions-from", "list"], {"main", "work::nap(int)"}),
])
def test_patterns_choose_functions(here, flags, names):
    (here.path / "list").write_bytes("# chosen\r\nmain  # first\r\n\r\nwork::nap(int)\r\n".encode("utf-16"))
    record(here, *flags, here.build("probes/nested.cpp"))
    assert set(here.named("functions")) == names
    assert set(here.named("chosen-functions")) == names - {"work::never_called()"}


def test_children_are_followed_and_pooled_past_the_limit(here):
    ticker = here.build("probes/ticker.c")
    record(here, "--budget", "none", "sh", "-c", f"{ticker} 2; for i in $(seq 520); do (:); done; {ticker} 3")
    assert here.named("functions")["tick"]["calls"] == 5
    processes = here.view("processes")
    assert sum(row["members"] for row in processes) >= 523 and len(processes) == 513


def test_a_killed_program_loses_nothing(here):
    record(here, here.build("probes/ticker.c"), 20, int(signal.SIGKILL), status=-signal.SIGKILL)
    rows = here.named("functions")
    assert rows["tick"]["calls"] == 20 and rows["main"]["total_s"] >= rows["tick"]["total_s"]
    assert here.view("summary")[0]["exit_status"] == 137


def test_the_program_outlives_a_killed_tare(here):
    ticker = here.build("probes/ticker.c")
    tare = here.start(TARE, "record", "-F", "0", "sh", "-c", f"{ticker} 1000 && {ticker} 1")
    while not (here.path / "profile.tare").exists():
        time.sleep(0.01)
    tare.kill()
    assert tare.communicate(timeout=60)[0] == "done\ndone\n"
    assert here.view("summary")[0]["complete"] is False and here.named("functions")["tick"]["calls"] > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(here, send, number):
    tare = here.start(TARE, "record", "-F", "0", here.build("probes/signals.c"))
    assert tare.stdout.readline() == "ready\n"
    send(tare.pid, number)
    assert tare.communicate(timeout=60)[0] == "1\n" and tare.returncode == 0
    assert here.view("summary")[0]["complete"] is True


def test_programs_that_cannot_be_profiled_are_named(here):
    for name, content in ("text", b"hello\n"), ("old", b"\x7fELF\x01" + bytes(80)), ("orphan", b"#!/no/shell\n"):
        (here.path / name).write_bytes(content)
        (here.path / name).chmod(0o755)
    for program, status, words in [("missing", 127, "not found"), ("text", 127, "did you mean ./text"),
                                   ("./text", 126, "neither an ELF"), ("./old", 126, "32-bit"),
                                   ("./orphan", 127, "interpreter"), ("/", 126, "directory")]:
        error = record(here, program, status=status).stderr
        assert words in error and error.count("\n") == 1


def test_a_setuid_program_is_refused(here):
    program = shutil.which("su")
    if os.geteuid() == 0:
        program = shutil.copy("/bin/true", here.path / "setuid")
        os.chown(program, 65534, -1)
        os.chmod(program, 0o4755)
    elif not program:
        pytest.skip("this system has no su")
    assert "setuid" in record(here, program, status=126).stderr


@pytest.mark.parametrize("flags, words", [
    (["--budget", "lots"], "such as 5%"), (["--budget", "0"], "above 0"), (["--bugdet=1"], "did you mean --budget"),
    (["-f", "@blaz"], "did you mean @blas"), (["-o", "%q{TARE_UNSET}"], "is not set"), (["-p", "1"], "not both"),
])
def test_bad_options_run_nothing(here, flags, words):
    result = record(here, *flags, "echo", "ran", status=125)
    assert words in result.stderr and not result.stdout


def test_a_pattern_that_matches_nothing_gets_near_names(here):
    result = record(here, "-f", "tikc", here.build("probes/ticker.c"), 1)
    assert result.stdout == "done\n" and "'tikc' matches no function; did you mean tick" in result.stderr


def test_a_stripped_program_gets_a_notice_and_a_script_its_interpreter(here):
    ticker = here.build("probes/ticker.c", "-s", "-rdynamic")
    (here.path / "script").write_text(f"#!{ticker} 3\n")
    (here.path / "script").chmod(0o755)
    assert "ticker is stripped" in record(here, "./script", status=None).stderr
    assert here.named("functions")["tick"]["calls"] == 3


def test_names_come_from_a_separate_debug_file(here):
    ticker = here.build("probes/ticker.c")
    here.run("objcopy", "--only-keep-debug", ticker, "ticker.debug")
    here.run("objcopy", "--strip-all", "--add-gnu-debuglink=ticker.debug", ticker)
    assert "stripped" not in record(here, ticker, 2).stderr
    assert here.named("functions")["tick"]["calls"] == 2


@pytest.mark.parametrize("output, cause", [("no/folder/p.tare", "No such file"), ("/dev/full", "No space left")])
def test_an_unwritable_profile_is_rescued(here, output, cause):
    result = record(here, "-o", output, here.build("probes/ticker.c"), 3, status=125, env={"TMPDIR": str(here.path)})
    assert result.stdout == "done\n" and cause in result.stderr
    assert here.named("functions", next(here.path.glob("tare-*/profile.tare")))["tick"]["calls"] == 3


def test_the_previous_profile_is_kept(here):
    ticker = here.build("probes/ticker.c")
    for calls in 1, 2:
        record(here, "-o", "%q{NAME}.tare", ticker, calls, env={"NAME": "run"})
    assert [here.named("functions", name)["tick"]["calls"] for name in ("run.tare.old", "run.tare")] == [1, 2]


def test_list_says_what_cannot_be_probed_and_why(here):
    listed = here.tare("list", "functions", "--format", "json", here.build("awkward/tiny_packed_functions.c")).stdout
    rows = {row["name"]: row for row in json.loads(listed)}
    assert rows["main"]["probe"] == "timed" and rows["_start"]["probe"] == "counted"
    assert rows["nothing"]["probe"] == "no" and "too short" in rows["nothing"]["not_probed"]


def test_profiles_that_cannot_be_read_are_named(here):
    record(here, "true")
    whole = (here.path / "profile.tare").read_bytes()
    for content, words in [(whole[:3000], "truncated"), (b"", "empty"), (b"hello", "not a tare profile"),
                           (whole[:68] + bytes(4) + whole[72:], "but not a tare profile"),
                           (whole[:60] + struct.pack(">I", 99) + whole[64:], "newer tare")]:
        (here.path / "bad.tare").write_bytes(content)
        assert words in here.tare("report", "bad.tare", status=2).stderr


def test_reports_sort_cut_and_keep_text_as_text(here):
    odd = here.build("probes/ticker.c").rename(here.path / '=a,"\033[2J')
    record(here, odd, 3)
    lines = here.tare("report", "--view", "functions", "--format", "csv", "--sort", "calls", "--top", "1").stdout
    assert lines.splitlines()[1].startswith('tick,"\'=a,""\\x1b[2J",3,true,') and len(lines.splitlines()) == 2
    assert "\033" not in here.tare("report").stdout
    assert here.named("functions")["tick"]["module"] == odd.name
    assert "did you mean functions" in here.tare("report", "--view", "fuctions", status=2).stderr
    assert "did you mean calls" in here.tare("report", "--sort", "cals", status=2).stderr
