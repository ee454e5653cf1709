"""tare check and tare record --validate. Verdicts are asserted on counts, which a loaded machine does not change."""
import os
import pty
import re
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from harness import ROOT, TARE, Workspace

PAGES = 2000
PRELOAD = "LD_PRELOAD=./extra.so"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    there = Workspace(tmp_path_factory.mktemp("built"))
    there.build("validity/toucher.c", "-DEXTRA=1000", "-shared", "-fPIC").rename(there.path / "extra.so")
    there.build("validity/toucher.c", "-DEXTRA=1000").rename(there.path / "instrumented")
    there.build("validity/toucher.c", "-pg").rename(there.path / "with-hooks")
    there.build("validity/toucher.c", "-static").rename(there.path / "static")
    there.build("validity/toucher.c")
    return there.path


@pytest.fixture
def here(here, built):
    shutil.copytree(built, here.path, dirs_exist_ok=True)
    return here


def script(here, name, text):
    (here.path / name).write_text(f"#!/bin/sh\n{text}\n")
    (here.path / name).chmod(0o755)
    return f"./{name}"


def check(here, *arguments, status=0, runs=4, events="page-faults", **options):
    return here.tare("check", "--runs", runs, *(["-e", events] if events else []), *arguments, status=status, **options)


def verdicts(here):
    return {(row["technique"], row["counter"]): row for row in here.view("validity")}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_what_a_tool_does_inside_the_program_counts_and_nothing_else(here):
    harmless = ["env", script(here, "forks", './toucher 3000; "$@"; ./toucher 3000'),
                script(here, "execs", './toucher 3000; exec "$@"'), script(here, "detaches", 'setsid "$@" &')]
    tools = [word for tool in [*harmless, PRELOAD] for word in ("--with", tool)]
    result = check(here, *tools, "--against", "./instrumented", "./toucher", 4 * PAGES, status=1,
                   events="page-faults,peak-memory", runs=6)
    table = verdicts(here)
    # The kernel counts resident pages in batches, which grow with the number of processors.
    for counter, more, slack in ("page-faults", 1000, 0.1), ("peak-memory", 1000 << 12, 0.5):
        assert [table[tool, counter]["verdict"] for tool in harmless] == ["valid"] * 4
        for tool in PRELOAD, "./instrumented":
            row = table[tool, counter]
            assert row["verdict"] == "perturbed" and row["low"] <= row["ratio"] <= row["high"]
            assert row["measured"] - row["baseline"] == pytest.approx(more, rel=slack)
    assert 0 < table["env", "page-faults"]["baseline"] - 4 * PAGES < 200
    assert re.search(r"^page-faults and peak-memory can be trusted under env or ./forks or ./execs or ./detaches, "
                     r"but not under LD_.* or ./instrumented. Measure them with env.$", result.stdout, re.M)


@pytest.mark.parametrize("tool, program, verdict", [
    ("perf record -q -N -B --no-bpf-event -e task-clock", "./static", "valid"),
    ("uftrace record", "./with-hooks", "perturbed"),
    ("strace -f -o /dev/null", "./toucher", "valid"),
    ("/lib64/ld-linux-x86-64.so.2", "./toucher", "valid"),
    ("valgrind -q --tool=none", "./toucher", "perturbed")])
def test_real_tools(here, tool, program, verdict):
    if not shutil.which(tool.split()[0]) or here.run(*tool.split(), program, 2, status=None).returncode:
        pytest.skip(f"{tool} does not work here")
    check(here, "--with", tool, program, PAGES, status=int(verdict == "perturbed"), runs=3)
    assert verdicts(here)[tool, "page-faults"]["verdict"] == verdict


def test_a_tool_that_is_the_same_shell_or_adds_an_argument(here):
    script(here, "wrapper", './toucher 3000; "$@"')
    adds = script(here, "adds", './toucher 3000; "$@" more')
    check(here, "--with", "sh wrapper", "--with", adds, "sh", "-c", f"./toucher {PAGES}")
    assert [row["verdict"] for row in here.view("validity")] == ["valid", "valid"]


def test_software_defined_events_take_a_pass_of_their_own(here):
    library = TARE.parents[1] / "lib"
    program = here.build("validity/publisher.c", f"-I{ROOT}/src/target/sde/include -L{library} -lsde",
                         f"-Wl,-rpath,{library}")
    said = check(here, "--with", "env", "--with", "STEPS=9", "-F", 100, program, runs=3, status=1,
                 events="sde:::solver::*,sde:::absent::event,page-faults")
    assert "in 2 passes" in said.stderr
    table = {key: (row["measured"], row["verdict"]) for key, row in verdicts(here).items()}
    assert [table[technique, "sde:::solver::steps"] for technique in ("record -F 100", "env", "STEPS=9")] == [
        (7, "valid"), (7, "valid"), (9, "perturbed")]
    assert table["env", "sde:::absent::event"] == (None, "unavailable") and table["env", "page-faults"][1] == "valid"


def test_the_default_table_and_the_count_of_runs(here):
    said = check(here, "sh", "-c", "echo >> count; echo noisy; echo noisy >&2", events=None, runs=3, status=None)
    assert "running the program 19 times" in said.stderr and (here.path / "count").read_text() == "\n" * 19
    assert "noisy" not in said.stdout + said.stderr
    table = verdicts(here)
    assert said.returncode == any(row["verdict"] == "perturbed" for row in table.values())
    for technique in "sampling", "probes", "default":
        for counter in "wall-time", "task-clock", "page-faults", "context-switches", "peak-memory":
            assert table[technique, counter]["runs"] == 3
    assert len([row for row in here.view("trials") if row["counter"] == "wall-time"]) == 15
    assert said.stdout in here.tare("report").stdout


def test_record_options_make_one_technique(here):
    check(here, "--budget", "0,5%", "-F", "1k", "-f", "touch", "./toucher", PAGES, status=None, runs=1)
    assert list(verdicts(here)) == [("record --budget 0.5% -F 1000 -f touch", "page-faults")]


def test_the_order_is_random_and_follows_the_seed(here):
    def order(seed):
        check(here, "--seed", seed, "--with", "env", "true", runs=8)
        return [row["technique"] for row in here.view("trials")]
    first = order(1)
    assert first == order(1) != order(2)
    blocks = [tuple(first[at:at + 3]) for at in range(0, 24, 3)]
    assert len(set(blocks)) > 1 and {frozenset(block) for block in blocks} == {frozenset(first)}


def test_a_pilot_sets_the_runs_and_noise_stays_open(here):
    here.tare("check", "-e", "page-faults", "--with", "env", "./toucher", PAGES)
    assert [(row["runs"], row["verdict"]) for row in here.view("validity")] == [(11, "valid")]
    noisy = "echo >> count; exec ./toucher $(( $(wc -l < count) * 7919 % 13 * 100 ))"
    said = check(here, "--seed", 1, "--with", "env", "sh", "-c", noisy, runs=5).stdout
    row, = here.view("validity")
    assert row["verdict"] == "inconclusive" and row["more_runs"] > 5
    assert "It is not yet clear whether page-faults can be trusted under env. " in said


def test_max_time_ends_even_a_run(here):
    said = here.tare("check", "--max-time", "0.2s", "sleep", "1000")
    assert "reached its --max-time" in said.stderr and "at least 3 runs" in said.stdout


def test_input_and_prepare(here):
    (here.path / "words").write_text("abc\n")
    program = ["--with", "env", "--prepare", "rm -rf state", "sh", "-c", 'mkdir state && [ "$(cat)" = abc ]']
    check(here, "--input", "words", *program, runs=1)
    with open(here.path / "words") as words:
        check(here, *program, runs=1, stdin=words)
    here.run("sh", "-c", 'cat words | "$@"', "sh", TARE, "check", "--runs", 1, "--input", "-", *program)
    assert "open nowhere" in check(here, "--input", "nowhere", *program, status=2).stderr
    assert "--prepare ended with status 4" in check(here, "--prepare", "exit 4", "true", status=2).stderr


def test_a_failing_run_stops_the_check_with_its_command_and_output(here):
    late = script(here, "late", 'echo >> count; [ $(wc -l < count) -lt 7 ] || { echo "disk full" >&2; exit 3; }')
    error = check(here, "--with", "env", late, "a b", status=2).stderr
    assert "ended with status 3" in error and "./late 'a b'" in error and "disk full" in error
    assert len(here.view("trials")) == 4 and not here.view("summary")[0]["complete"]


@pytest.mark.parametrize("tool, program, complaint", [
    ("true", "exit 0", "and never started /"),
    ('BAD=1 "$@"; exit 0', "exit ${BAD:-0}", "the program ended with status 1, and the baseline's is 0"),
    ('BAD=1 "$@"; exit 0', '[ -z "$BAD" ] || kill -9 $$', "the program died of a signal"),
    ('"$@"; exit 5', "exit 0", "a run of './tool' ended with status 5"),
    ('"$@"', "kill -SEGV $$", "a baseline run died of signal 11"),
    ('"$@"', "exit 3", "--expect-status")])
def test_failures_are_told_apart(here, tool, program, complaint):
    assert complaint in check(here, "--with", script(here, "tool", tool), "sh", "-c", program, status=2).stderr
    assert not (here.path / "profile.tare").exists()


def test_a_status_may_be_expected(here):
    check(here, "--expect-status", 1, "--with", script(here, "tool", '"$@"; exit 0'), "false")


@pytest.mark.parametrize("arguments, complaint", [
    (["-e", "page-fault", "true"], "did you mean page-faults"), (["--with", "no-such-tool", "true"], "not found"),
    (["--with", "a | b", "true"], "not a plain command"), (["--margin", "0", "true"], "above 0%"),
    (["--runs", "0", "true"], "at least 3"), (["./absent"], "No such file"), ([], "name a program"),
    (["srun", "true"], "use mpirun")])
def test_bad_usage(here, arguments, complaint):
    assert complaint in here.tare("check", *arguments, status=2).stderr


def test_an_event_that_cannot_be_counted_is_unavailable(here):
    assert "no portable meaning" in check(here, "--with", "env", "true", events="PAPI_FP_OPS,faults").stdout
    assert [(row["verdict"], row["baseline"] is None) for row in here.view("validity")] == [
        ("unavailable", True), ("valid", False)]


def test_ctrl_c_reports_on_the_runs_so_far(here):
    program = "echo >> count; [ $(wc -l < count) -lt 16 ] || { trap '' INT; echo $$ > stuck; exec sleep 1000; }"
    process = here.start(TARE, "check", "--runs", 50, "-e", "page-faults", "--with", "env", "sh", "-c", program,
                         preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: (here.path / "stuck").exists())
    os.killpg(process.pid, signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert "interrupted after 4 of 50" in err and "page-faults" in out and here.view("validity")[0]["runs"] == 4
    assert not os.path.exists(f"/proc/{(here.path / 'stuck').read_text().strip()}")


def test_a_terminal_gets_a_progress_bar(here):
    ours, theirs = pty.openpty()
    check(here, "--with", "env", "sleep", "0.06", runs=1, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = subprocess.run(["cat"], stdin=ours, capture_output=True, text=True).stdout
    os.close(ours)
    assert "[####" in shown and " left" in shown


def test_a_daemon_that_outlives_its_run_is_unharmed(here):
    check(here, "--with", "env", "sh", "-c", "(until [ -e go ]; do sleep 0.1; done; /bin/echo ok >> late) &", runs=1)
    (here.path / "go").touch()
    wait_for(lambda: (here.path / "late").exists() and (here.path / "late").read_text() == "ok\n" * 5)


def test_an_interrupted_exit_leaves_no_thread_behind(here):
    check(here, "--with", "env", here.build("validity/stranded.c"), runs=1)
    assert verdicts(here)["env", "page-faults"]["runs"] == 1


def test_timer_signals_at_exit_do_not_fail_a_run(here):
    check(here, "--with", "env", here.build("validity/alarmed.c"), runs=20, events=None, status=None)
    assert verdicts(here)["env", "page-faults"]["runs"] == 20


def test_context_switches_of_an_ordinary_user(here):
    # perf would show such a user none.
    without_rights = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    here.run(*without_rights, TARE, "check", "--runs", 3, "-e", "context-switches", "--against", "./toucher 2 300",
             "./toucher", 2, 50, status=None)
    row, = here.view("validity")
    assert row["baseline"] >= 40 and row["measured"] >= 250


def test_where_perf_is_refused_proc_gives_the_same_counts(here):
    refusing = ["strace", "-o", "/dev/null", "-e", "trace=perf_event_open", "-e", "inject=perf_event_open:error=EACCES"]
    if not shutil.which("strace") or here.run(*refusing, "true", status=None).returncode:
        pytest.skip("strace does not work here")
    faults = []
    for prefix in [], refusing:
        here.run(*prefix, TARE, "check", "--runs", 3, "--with", script(here, "execs", './toucher 3000; exec "$@"'),
                 "-e", "page-faults,task-clock,major-faults", "./toucher", PAGES, status=None)
        row, cpu, major = here.view("validity")
        faults += [row["baseline"], row["measured"]]
    assert faults == pytest.approx([faults[0]] * 4, abs=20) and cpu["baseline"] > 0
    assert major["verdict"] == "unavailable"


def test_without_seccomp_notifications_the_parent_gives_the_same_counts(here):
    old_kernel = here.build("validity/old_kernel.c")
    arms = ["-x", "*", "--with", PRELOAD, "--against", "./instrumented", "./toucher", 6 * PAGES]
    tables = []
    for prefix in [], [old_kernel]:
        here.run(*prefix, TARE, "check", "--runs", 3, *arms, status=None)
        tables.append(verdicts(here))
    held, reaped = tables
    assert held.keys() == reaped.keys() and all(row["runs"] == 3 for row in reaped.values())
    for technique in "record -x '*'", PRELOAD, "./instrumented":
        for counter, slack in ("page-faults", 50), ("peak-memory", 2 << 20):
            key = technique, counter
            assert reaped[key]["measured"] == pytest.approx(held[key]["measured"], abs=slack)
    assert reaped[PRELOAD, "page-faults"]["verdict"] == "perturbed"

    def complaint(*arguments):
        return here.run(old_kernel, TARE, "check", *arguments, status=2).stderr
    assert "lacks the seccomp notifications of Linux 5.9" in complaint("--with", "nice", "true")
    assert "baseline run died of signal 11" in complaint("sh", "-c", "kill -SEGV $$")
    here.run(old_kernel, TARE, "check", "--runs", 1, "-F", 0, "sh", "-c", '[ -z "$TARE_CHECK_SOCKET" ]')


def test_mpirun_inside_works_and_a_rank_refuses(here):
    assert "single rank" in check(here, "true", env={"PMI_RANK": "0", "PMI_SIZE": "2"}, status=2).stderr
    if not shutil.which("mpirun.mpich"):
        pytest.skip("MPICH is not installed")
    check(here, "--with", "env", "mpirun.mpich", "-n", 2, "./toucher", PAGES, runs=3)
    assert here.view("validity")[0]["baseline"] > 2 * PAGES


def test_validate_marks_a_perturbed_counter_wherever_it_appears(here):
    # The program does more when its parent is the quiet tare record of a compared run.
    program = r'[ "$(tr "\0" "\n" < /proc/$PPID/cmdline | sed -n 3p)" = -q ] && ./toucher 4000; exit 3'
    said = here.tare("record", "--validate", "--runs", 4, "-e", "page-faults,major-faults", "sh", "-c", program,
                     status=3)
    assert verdicts(here)["default", "page-faults"]["verdict"] == "perturbed"
    assert {name: row["value_mark"] for name, row in here.named("counters").items() if "faults" in name} == {
        "page-faults": " (perturbed)", "major-faults": None}
    views = [here.tare("report", "--view", view).stdout for view in ("counters-by-process", "counters-by-thread")]
    for text in said.stderr, here.tare("report").stdout, *views:
        assert any("(perturbed)" in line and "page-faults" in line for line in text.splitlines())
    assert here.view("summary")[0]["exit_status"] == 3


def test_every_view_and_export_of_a_perturbed_counter_marks_it(here):
    shutil.copyfile(ROOT / "tests/profiles/format-1.tare", here.path / "profile.tare")
    with closing(sqlite3.connect(here.path / "profile.tare")) as database, database:
        database.execute("""INSERT INTO verdict (run, technique, counter, runs, verdict)
                            SELECT (SELECT min(id) FROM run WHERE kind = 'record'), 'default', name, 3, 'perturbed'
                            FROM (SELECT name FROM counter UNION VALUES ('wall-time'), ('task-clock'))""")
    for view in ("summary", "processes", "threads", "ranks", "counters", "counters-by-function", "counters-by-process",
                 "counters-by-thread", "counter-series", "sde-recorders", "sde-sets"):
        assert "(perturbed)" in here.tare("report", "--view", view).stdout, view
    for name, mark in ("chrome", "(perturbed)"), ("callgrind", "_perturbed_"):
        assert mark in here.tare("export", "--to", name).stdout
    for command in ["export", "--to", "folded"], ["diff", "profile.tare", "profile.tare"]:
        assert re.search("perturbed by the recording: .*task-clock", here.tare(*command).stderr)


def test_validate_keeps_the_recording_if_a_rerun_fails(here):
    assert "File exists" in here.tare("record", "--validate", "mkdir", "once", status=125).stderr
    assert here.view("summary")[0]["complete"] and here.view("validity") == []
