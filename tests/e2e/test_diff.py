"""tare diff, on profiles whose differences are known."""
import csv
import itertools
import json
import random
import shutil

import pytest

from harness import TARE
from made_up import made_up


@pytest.fixture
def pair(here):
    return made_up(here, "a.tare", "solver"), made_up(here, "b.tare", "solver", "slower")


def changes(here, *arguments):
    return json.loads(here.tare("diff", *arguments, "--format", "json").stdout)


def test_largest_change_comes_first_and_noise_is_named(here, pair):
    relax, dot, *others = changes(here, *pair)
    assert [relax[key] for key in ("name", "column", "before", "after", "change", "change_pct", "verdict")] == [
        "relax", "self_s", 4, 6, 2, 50, "changed"]
    assert (dot["name"], dot["verdict"]) == ("dot", "within intervals")
    # The exact Poisson interval for 500 samples of 10 ms is 4.571 to 5.458 s.
    assert [dot["before_low"], dot["before_high"]] == pytest.approx([4.571, 5.458], abs=0.005)
    assert {row["verdict"] for row in others} == {"same"}
    assert changes(here, *reversed(pair))[0]["change"] == -2


def test_counts_use_the_intervals_of_the_view(here, pair):
    rows = changes(here, *pair, "--column", "calls", "--top", "2")
    assert [(row["name"], row["change"], row["verdict"], row["after_exact"]) for row in rows] == [
        ("dot", 3000, "within intervals", False), ("relax", 100, "changed", True)]


def test_text_gives_run_time_then_the_rows_that_differ(here, pair):
    lines = [" ".join(line.split()) for line in here.tare("diff", *pair).stdout.splitlines()]
    assert lines[0] == "wall_s: 10.2 s -> 12.2 s (+20.0%)"
    assert "~4.00 s ~6.00 s +2.00 s +50.0% relax solver" in lines
    assert not any("setup" in line for line in lines)
    assert "no differences" in here.tare("diff", pair[0], pair[0]).stdout


def test_rows_come_and_go_but_a_renamed_program_still_matches(here, pair):
    made_up(here, "c.tare", "solver", sql="UPDATE module SET name = 'solver-2' WHERE id = 1;"
                                          "UPDATE function SET name = 'smooth' WHERE name = 'relax'")
    verdicts = {row["name"]: row["verdict"] for row in changes(here, "a.tare", "c.tare")}
    assert verdicts == {"smooth": "new", "relax": "gone", "main": "same", "setup": "same", "solve": "same",
                        "dot": "same"}


def test_what_was_not_measured_is_not_zero(here, pair):
    made_up(here, "c.tare", "solver", sql="UPDATE probe_stat SET calls = NULL, total_s = NULL WHERE function = 4")
    relax = changes(here, "a.tare", "c.tare", "--column", "calls")[-1]
    assert (relax["name"], relax["after"], relax["change"], relax["verdict"]) == ("relax", None, None, "not measured")


def test_elapsed_time_against_cpu_time_is_marked(here, pair):
    made_up(here, "c.tare", "solver", "slower", sql="DELETE FROM probe_stat WHERE function = 4")
    assert changes(here, "a.tare", "c.tare", "--column", "total_s", "-f", "relax")[0]["verdict"] == "other clock"


def test_every_view_compares(here):
    parts = ["solver", "devices", "cache", "validity", "ranks"]
    made_up(here, "a.tare", *parts)
    listing = here.tare("report", "--help").stdout.split("Views:\n")[1].split("\n\n")[0]
    compared = {}
    for view in (line.split()[0] for line in listing.splitlines()):
        compared[view] = rows = changes(here, "a.tare", "a.tare", "--view", view)
        assert {row["verdict"] for row in rows} <= {"same", "not measured"}, view
    assert {view: compared[view][0]["column"] for view in ("cache", "kernels", "validity", "counters", "ranks")} == {
        "cache": "Ir", "kernels": "device_s", "validity": "ratio", "counters": "value", "ranks": "wall_s"}


@pytest.mark.parametrize("options, status, named", [
    (["--fail-above", "19%"], 1, "wall_s: 10.2 s -> 12.2 s"),
    (["--fail-above", "21%"], 0, ""),
    (["--fail-above", "21%", "--view", "functions"], 0, ""),
    (["--fail-above", "40%", "--column", "self_s"], 1, "self_s of relax solver"),
    (["--fail-above", "60%", "--column", "self_s"], 0, ""),
    (["--fail-above", "1%", "--column", "calls"], 0, ""),  # dot is within its intervals, and relax is under 1% of all.
    (["--fail-above", "20%", "--column", "calls", "-f", "relax"], 1, "calls of relax solver: 400 -> 500"),
    (["--fail-above", "10%", "--column", "cpu_s"], 1, "cpu_s"),
])
def test_gate(here, pair, options, status, named):
    assert named in here.tare("diff", *pair, *options, status=status).stderr
    here.tare("diff", *reversed(pair), *options)  # An improvement always passes.


def test_gate_sees_a_sum_grow_when_every_row_is_small(here):
    spread = """WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 209)
                INSERT INTO function SELECT i, 1, i, 'f' || i FROM n;
                INSERT INTO cache_line (run, function, Ir, I1mr, ILmr, Dr, D1mr, DLmr, Dw, D1mw, DLmw)
                SELECT 1, id, {}, 0, 0, 0, 0, 0, 0, 0, 0 FROM function"""
    both = [made_up(here, f"{count}.tare", "solver", sql=spread.format(count)) for count in (100, 110)]
    assert "Ir in all" in here.tare("diff", *both, "--column", "Ir", "--fail-above", "5%", status=1).stderr


def test_a_gate_that_cannot_judge_does_not_pass(here, pair):
    made_up(here, "cut.tare", "solver", sql="UPDATE run SET complete = 0")
    made_up(here, "log.tare", "tasks")
    assert "cut.tare is incomplete" in here.tare("diff", "a.tare", "cut.tare", "--fail-above", "5%", status=2).stderr
    assert "incomplete" in here.tare("diff", "a.tare", "cut.tare").stderr
    assert "--column" in here.tare("diff", "log.tare", "log.tare", "--fail-above", "5%", status=2).stderr
    assert "no function" in here.tare("diff", *pair, "-f", "typo", "--fail-above", "5%", status=2).stderr


@pytest.mark.parametrize("before, after, cause", [
    ("", "UPDATE run SET exit_status = 139, wall_s = 1", "died of signal 11"),
    ("UPDATE run SET exit_status = 134", "UPDATE run SET exit_status = 134", "died of signal 6"),
    ("", "UPDATE run SET exit_status = 1", "0 before and 1 after"),
    ("", "UPDATE run SET rank = 0; INSERT INTO job (run, launch, ranks) VALUES (1, 'job', 2)", "lacks some ranks"),
])
def test_a_run_that_ended_otherwise_is_not_judged(here, before, after, cause):
    both = made_up(here, "a.tare", "solver", sql=before), made_up(here, "b.tare", "solver", sql=after)
    assert cause in here.tare("diff", *both, "--fail-above", "5%", status=2).stderr
    assert cause in here.tare("diff", *both).stderr


@pytest.mark.parametrize("ending", ["kill -SEGV $$", "kill -KILL $$", "exit 3"])
def test_a_script_does_not_hide_how_its_child_ended(here, ending):
    (here.path / "app").symlink_to("/bin/dash")
    for name, work in ("a.tare", "sleep 1"), ("b.tare", ending):
        here.tare("record", "-f", "main", "-o", name, "sh", "-c", f"./app -c '{work}'; true")
    assert "app " in here.tare("diff", "a.tare", "b.tare", "--fail-above", "5%", status=2).stderr.splitlines()[-1]
    assert [row["command"][:5] for row in here.view("processes", "b.tare") if row["failed_with"]] == ["./app"]


@pytest.mark.parametrize("end_s, before, after, verdict", [
    (0.1, 139, 139, 2), (0.1, 0, 1, 0), (9, 0, 1, 2), (9, 1, 0, 2), (9, 143, 143, 0), (9, 0, 141, 0), (9, 0, 128, 2)])
def test_which_endings_of_children_matter(here, end_s, before, after, verdict):
    both = [made_up(here, name, "solver", sql=f"""
        INSERT INTO process (id, run, parent, pid, command, start_s, end_s) VALUES (9, 1, 1, 9, '/a/b -c', 0, {end_s});
        INSERT INTO process_failure SELECT 9, {status} WHERE {status}""")
            for name, status in (("a.tare", before), ("b.tare", after))]
    here.tare("diff", *both, "--fail-above", "5%", status=verdict)


@pytest.mark.parametrize("command", ["record", "cache"])
def test_a_run_that_was_interrupted_and_ended_well_is_not_judged(here, command):
    (here.path / "mixed").mkdir()
    script = "trap 'exit 0' TERM; echo; until [ -e whole ]; do sleep .05; done"
    for name in "cut", "whole":
        tare = here.start(TARE, command, "-o", f"mixed/{name}.tare", "sh", "-c", script)
        tare.stdout.readline()
        if name == "cut":
            tare.terminate()
        else:
            (here.path / "whole").touch()
        tare.communicate(timeout=120)
        assert tare.returncode == 0
    for after in "mixed/cut.tare", "mixed":
        assert "a signal asked" in here.tare("diff", "mixed/whole.tare", after, "--fail-above", "5%", status=2).stderr
    here.tare("diff", "mixed/cut.tare", "mixed/cut.tare", "--fail-above", "5%")


def runs(here, folder, seconds, sql=""):
    """A folder of runs with these times, of which relax takes a tenth."""
    (here.path / folder).mkdir()
    template = made_up(here, f"{folder}.template", "solver", sql=sql)
    for number, wall in enumerate(seconds):
        shutil.copy(here.path / template, here.path / folder / f"{number}.tare")
        here.edit(f"{folder}/{number}.tare").executescript(
            f"UPDATE run SET wall_s = {wall}; UPDATE probe_stat SET total_s = {wall} / 10.0 WHERE function = 4")
    return folder


def test_one_run_a_side_fails_only_on_a_gross_change(here):
    runs(here, "base", [1]), runs(here, "noisy", [1.2]), runs(here, "slow", [1.5])
    assert "one run cannot decide" in here.tare("diff", "base", "noisy", "--fail-above", "5%").stderr
    here.tare("diff", "base", "slow", "--fail-above", "5%", status=1)


def test_several_runs_a_side_tell_a_change_from_noise(here):
    runs(here, "base", [1, 1.01, 1.01, 1.02, 3, 0.98])
    runs(here, "slower", [1.1, 1.11, 1.09])
    runs(here, "wild", [0.8, 1.5, 1.0, 1.4])
    assert "~1.01 s -> ~1.10 s" in here.tare("diff", "base", "slower", "--fail-above", "5%", status=1).stderr
    here.tare("diff", "base", "slower/0.tare", "--fail-above", "5%", "--column", "total_s", "-f", "relax", status=1)
    assert not here.tare("diff", "base", "slower", "--fail-above", "20%").stderr
    assert "vary too much" in here.tare("diff", "base", "wild", "--fail-above", "5%").stderr
    here.tare("merge", "slower", "-o", "merged.tare")
    assert {(row["change"], row["after_exact"]) for row in changes(here, "base", "merged.tare", "--column", "calls")
            if row["name"] == "relax"} == {(0, True)}
    made_up(here, "slower/failed.tare", "solver", sql="UPDATE run SET exit_status = 3")
    assert "from 0 to 3" in here.tare("diff", "base", "slower", "--fail-above", "5%", status=2).stderr


def test_a_sum_of_runs_is_not_held_against_a_typical_one(here):
    runs(here, "alike", [1, 1, 1]), runs(here, "seeded", [1, 1, 1])
    here.edit("seeded/0.tare").executescript("UPDATE run SET command = command || ' --seed 2'")
    gate = "--column", "cpu_s", "--fail-above", "5%"
    assert "1 before stand against 3" in here.tare("diff", "alike", "seeded", *gate, status=2).stderr
    here.tare("diff", "seeded", "seeded", *gate)


def test_noise_alone_does_not_fail_the_gate(here):
    noise = random.Random(1)
    sides = [runs(here, f"side{i}", [noise.lognormvariate(0, 0.15) for _ in range(4)]) for i in range(4)]
    for before, after in itertools.permutations(sides, 2):
        here.tare("diff", before, after, "--view", "summary", "--fail-above", "5%")


def test_the_ranks_of_a_job_are_one_run(here):
    whole = "UPDATE job SET ranks = 2;"
    made_up(here, "a.tare", "solver", "ranks", sql=whole)
    made_up(here, "b.tare", "solver", "ranks", sql=whole + "UPDATE job SET launch = 'b'; UPDATE run SET wall_s = 16")
    here.tare("merge", "a.tare", "b.tare", "-o", "both.tare")
    assert "of 1 before and 2 after\nwall_s: 14.0 s -> ~15.0 s" in here.tare("diff", "a.tare", "both.tare").stdout


def test_a_folder_of_jobs_is_several_runs(here):
    (here.path / "jobs").mkdir()
    for job, rank in itertools.product("ab", "01"):
        here.tare("record", "-o", f"jobs/{job}.tare", "true",
                  env={"PMIX_NAMESPACE": job, "OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": "2"})
    assert "of 1 before and 2 after" in here.tare("diff", "jobs/a.tare", "jobs").stdout


def test_simulations_compare_by_their_counts(here):
    simulated = "UPDATE run SET kind = 'cache';"
    made_up(here, "a.tare", "solver", "cache", sql=simulated)
    made_up(here, "b.tare", "solver", "cache", sql=simulated + "UPDATE run SET wall_s = 100")
    made_up(here, "c.tare", "solver", "cache", sql=simulated + "UPDATE cache_line SET Ir = 2 * Ir")
    text = here.tare("diff", "a.tare", "b.tare", "--fail-above", "1%")
    assert text.stdout.startswith("refs of I1: 10,000 -> 10,000") and "wall_s" not in text.stdout + text.stderr
    assert "Ir in all" in here.tare("diff", "a.tare", "c.tare", "--fail-above", "1%", status=1).stderr


@pytest.mark.parametrize("arguments, cause", [
    (["a.tare"], "two profiles"),
    (["a.tare", "missing.tare"], "missing.tare"),
    (["a.tare", "b.tare", "--view", "function"], "did you mean functions"),
    (["a.tare", "b.tare", "--column", "cals"], "did you mean calls"),
    (["a.tare", "b.tare", "--view", "functions", "--column", "name"], "no measurement"),
    (["a.tare", "b.tare", "--fail-above", "much"], "much"),
])
def test_bad_input_names_its_cause(here, pair, arguments, cause):
    assert cause in here.tare("diff", *arguments, status=2).stderr


def test_text_stays_text(here):
    both = made_up(here, "a.tare", "solver", "hostile"), made_up(here, "b.tare", "solver", "slower", "hostile")
    text = here.tare("diff", *both, "--column", "self_s", "--fail-above", "40%", status=1)
    assert "\x1b" not in text.stdout + text.stderr and r"\x1b[31m" in text.stdout and text.stderr.count("\n") == 1
    rows = list(csv.DictReader(here.tare("diff", *both, "--format", "csv").stdout.splitlines()))
    assert len(rows) == 5 and rows[0]["name"].startswith("'=relax</script>")
    assert changes(here, *both)[0]["name"].endswith("\nfn=(1) x\x1b[31m\ufffd")
