"""Reading a part of a profile: some functions, processes or threads, or a span of time."""
import json
import re

import pytest

from harness import Workspace

TURN = "mill::turn<int>(int)"


@pytest.fixture(scope="module")
def shifts(tmp_path_factory):
    here = Workspace(tmp_path_factory.mktemp("shifts"))
    here.child = here.tare("record", "--budget", "none", "-F", 1000, here.build("shifts.cpp")).stdout.strip()
    return here


def rows(here, view, *flags):
    return json.loads(here.tare("report", "--view", view, "--format", "json", *flags).stdout)


def functions(here, *flags):
    return {row["name"]: row for row in rows(here, "functions", *flags)}


@pytest.mark.parametrize("flags, names", [
    (["-f", "turn"], {TURN}),
    (["-f", "mill::*"], {TURN}),
    (["-f", TURN], {TURN}),
    (["-f", "morning", "-f", "shifts:even*"], {"morning_", "evening"}),
    (["-f", "*/shifts:e*", "-x", "elsewhere"], {"evening"}),
    (["-f", "libc.so*:evening"], set()),
])
def test_report_takes_the_patterns_of_record(shifts, flags, names):
    assert set(functions(shifts, *flags)) == names


def test_a_process_has_its_own_calls_and_samples(shifts):
    found = functions(shifts, "--process", shifts.child)
    assert (found[TURN]["calls"], found[TURN]["calls_exact"]) == (500, True)
    assert found["elsewhere"]["total_samples"] and not found.get("evening", {}).get("total_samples")
    assert rows(shifts, "summary", "-p", shifts.child)[0]["processes"] == 1


def test_the_threads_add_up_to_the_whole(shifts):
    parts = [row for thread in rows(shifts, "threads") for row in rows(shifts, "functions", "--thread", thread["tid"])]
    for whole in rows(shifts, "functions"):
        same = [row for row in parts if (row["name"], row["module"]) == (whole["name"], whole["module"])]
        for column in "calls_low", "self_samples", "total_samples", "cpu_total_s", "inlined_s":
            assert sum(row[column] or 0 for row in same) == pytest.approx(whole[column] or 0), whole["name"]


def test_a_span_has_what_ran_within_it(shifts):
    start = next(row["start_s"] for row in rows(shifts, "threads") if row["name"] == "late") - 0.1
    before, after = functions(shifts, "--until", start), functions(shifts, "--from", start)
    assert "evening" not in before and after["evening"]["calls"] is None
    assert before["morning_"]["cpu_total_s"] > 0.1 > after.get("morning_", {"cpu_total_s": 0})["cpu_total_s"]
    both = before[TURN]["cpu_self_s"] + after[TURN]["cpu_self_s"]
    assert both == pytest.approx(functions(shifts)[TURN]["cpu_self_s"], 0.05)


def test_exports_are_narrowed_too(shifts):
    folded = shifts.tare("export", "--to", "folded", "--thread", "la*").stdout
    assert "evening" in folded and "morning" not in folded


@pytest.mark.parametrize("flags", [["--thread", "early"], ["--from", "0.1"], ["-p", "shifts", "--until", "1ms"]])
def test_every_view_honours_a_filter_or_says_that_it_cannot(shifts, flags):
    assert "elapsed" in shifts.tare("report", *flags).stdout
    listing = shifts.tare("report", "--help").stdout.split("Views:")[1].split("\n\n")[0]
    for view in re.findall(r"^  ([a-z][\w-]+)", listing, re.M):
        result = shifts.tare("report", "--view", view, *flags, status=None)
        assert result.returncode == 0 or f"view {view}: it reads totals over" in result.stderr


@pytest.mark.parametrize("flags, complaint", [
    (["--view", "lines", "--thread", "early"], "view lines: it reads totals over threads"),
    (["--view", "functions-by-thread", "--from", "1ms"], "it reads totals over the whole run"),
    (["--process", "1"], "--process '1' matches none"),
    (["--thread", "it's"], "matches none"),
    (["--from", "1h"], "past the end"),
    (["--from", "2ms", "--until", "1ms"], "later than"),
])
def test_a_filter_that_cannot_hold_is_an_error(shifts, flags, complaint):
    assert complaint in shifts.tare("report", *flags, status=2).stderr


def test_a_simulation_has_no_short_threads_to_leave_out(here):
    here.tare("cache", "--", "true")
    complaint, = here.tare("report", "--view", "cache", "--until", "0.05s", status=2).stderr.splitlines()
    assert "--from and --until do not apply" in complaint
