"""Counters, against a program that takes a known number of page faults in each thread."""
# flake8: noqa: F401, F811
import json
import os

import pytest

from harness import TARE
from sampling_support import NO_PROBES, about, about_clock, machine, query, record_whole, require, stacks, without_perf


@pytest.fixture
def count(here):
    require("software counters")
    return lambda events, *arguments, **options: record_whole(here, *NO_PROBES, "-e", events, *arguments, **options)


def planted(faults):
    return pytest.approx(faults + 200, abs=200)


def test_totals_by_run_process_thread_time_and_function(here, count, stacks):
    count("page-faults", "--budget", "none", "--", stacks, "faults")
    total = here.named("counters")["page-faults"]
    assert (total["value"], total["value_exact"]) == (planted(12000), True)
    threads = here.view("counters-by-thread")
    assert [row["value"] for row in threads] == [planted(6000), planted(4000), planted(2000)]
    assert sum(row["value"] for row in threads) == total["value"] and all(row["value_exact"] for row in threads)
    assert [row["value"] for row in here.view("counters-by-process")] == [planted(10000), planted(2000)]
    series = [row["value"] for row in here.view("counter-series")]
    assert series == sorted(series) and series[-1] == total["value"]
    functions = here.named("counters-by-function")
    assert functions["touch"]["self"] == pytest.approx(12000, rel=0.1) and not functions["touch"]["self_exact"]
    assert (functions["toucher"]["self"], functions["toucher"]["total"]) == (0, pytest.approx(4000, rel=0.1))


def test_counts_need_no_samples(here, count, stacks):
    count("faults", "-F", "0", "--", stacks, "faults")
    values = sorted(row["value"] for row in here.view("counters-by-thread"))
    assert values == [planted(2000), planted(4000), planted(6000)]
    assert here.view("counters-by-function") == []


def test_a_clock_is_shared_out_by_the_ordinary_samples(here, count, stacks):
    count("task-clock", "-F", "331", "--", stacks, "executed")
    clock = here.named("counters")["task-clock"]
    assert (clock["value"], clock["unit"]) == (about_clock(0.15), "ns")
    assert here.named("counters-by-function")["executed"]["total"] / 1e9 == about(0.15)


def test_every_spelling_counts_the_same(here, count, stacks):
    names = ["page-faults:u", "PAGE-FAULTS:u", "software/config=2,config1=0/u"]
    names += ["perf::PERF_COUNT_SW_PAGE_FAULTS:u"] * machine()["libpfm4"]["works"]
    count(",".join(names + names[:1]), "-F", "0", "--", stacks, "faults")
    rows = here.view("counters")
    assert [row["name"] for row in rows] == names
    assert [row["value"] for row in rows] == [planted(12000)] * len(names)


def test_context_switches_are_never_a_silent_zero(here, count):
    count("context-switches,cpu-migrations,cs:u", "--", "sh", "-c", "sleep 0.01; sleep 0.01")
    rows = here.named("counters")
    assert rows["context-switches"]["value"] >= 4
    assert (rows["cpu-migrations"]["value"] is not None) == machine()["kernel time"]["works"]
    assert rows["cs:u"]["value"] is None and "kernel" in rows["cs:u"]["not_measured"]


def test_what_the_machine_lacks_is_not_measured(here, count):
    names = ["PAPI_FP_OPS", "no_such_unit/event=1/"]
    names += ["cycles", "PAPI_TOT_INS", "PAPI_L1_DCM", "r00c0"] * (not machine()["hardware counters"]["works"])
    names += ["snb::UOPS_DISPATCHED:STALL_CYCLES"] * (len(names) > 2 and machine()["libpfm4"]["works"])
    notices = count(",".join(names), "--", "true").stderr
    rows = here.named("counters")
    assert list(rows) == names
    for name, row in rows.items():
        assert row["value"] is None and f"{name} is not measured: {row['not_measured']}" in notices


def test_where_perf_is_refused_the_program_still_runs(here, without_perf):
    assert here.run(without_perf, TARE, "record", "-e", "page-faults", "--", "echo", "ran").stdout == "ran\n"
    row = here.named("counters")["page-faults"]
    assert row["value"] is None and "perf_event_paranoid" in row["not_measured"]


@pytest.mark.parametrize("name, hint", [("page-fault", "page-faults"), ("PAPI_TOT_INST", "PAPI_TOT_INS"),
                                        ("instrucitons:u", "instructions"), ("zzzzzz", "tare list events"),
                                        ("software/colour=1/", "no event or field 'colour'"),
                                        ("{cycles,instructions}", "leave out the braces")])
def test_a_misspelt_event_is_refused_before_the_program_runs(here, name, hint):
    result = here.tare("record", "-e", name, "--", "echo", "ran", status=125)
    assert hint in result.stderr and result.stdout == ""


def test_each_event_is_listed_once_with_its_reason(here):
    rows = json.loads(here.tare("list", "events", "--format", "json").stdout)
    reasons = {row["name"]: row["not_measured"] for row in rows}
    assert len(reasons) == len(rows)
    assert (reasons["page-faults"] is None) == machine()["software counters"]["works"]
    assert (reasons["PAPI_TOT_CYC"] is None) == machine()["hardware counters"]["works"]


def test_figures_are_derived_when_their_inputs_are_there(here):
    here.tare("record", *NO_PROBES, "-F", "0", "--", "true")
    with here.edit("profile.tare") as profile:
        for name, value, exact in [("PAPI_TOT_INS", 3000, 1), ("cycles", 2000, 0), ("branch-misses", 6, 1),
                                   ("branches", None, 1), ("Instructions:u", 1000, 1), ("cycles:u", 500, 1)]:
            counter = profile.execute("INSERT INTO counter (name) VALUES (?)", [name]).lastrowid
            profile.execute("INSERT INTO counter_value (run, counter, value, exact) VALUES (1, ?, ?, ?)",
                            [counter, value, exact])
    derived = {row["name"]: (row["value"], row["value_exact"]) for row in here.view("counters")[6:]}
    assert derived == {"instructions-per-cycle": (1.5, False), "instructions-per-cycle:u": (2, True),
                       "branch-misses-per-1000-instructions": (2, True)}


@pytest.fixture
def fake_counters(here):
    return {"LD_PRELOAD": str(here.build("sampling/fake_counters.c")), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def test_hardware_events_are_sampled_in_turn_and_a_dead_counter_is_not_zero(here, count, stacks, fake_counters):
    notices = count("cycles,PAPI_TOT_INS,branches", "--budget", "none", "--", stacks, "shares", env=fake_counters).stderr
    rows = here.named("counters")
    assert rows["cycles"]["value"] == about_clock(0.4)
    assert rows["instructions-per-cycle"]["value"] == pytest.approx(1, rel=0.05)
    assert rows["branches"]["value"] is None and "branches is not measured: its counter never moved" in notices
    sampled = query(here, "SELECT name FROM view_counters_by_function WHERE self > 0 ORDER BY self DESC")
    assert "burn" in [row["name"] for row in sampled]


def test_an_event_that_only_some_cores_have_is_counted_there_and_not_scaled(here, count, stacks, fake_counters):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("a hybrid processor has two cores")
    first, second = (f"r{core:x}" for core in cores[:2])
    notices = count(f"{first},{second},cpu-clock,rfffff", "--", stacks, "moving", env=fake_counters).stderr
    assert f"{first} counts only on the 1 of " in notices
    values = {name: row["value"] for name, row in here.named("counters").items()}
    assert values["rfffff"] is None and values[first] / 1e9 >= 0.14 and values[second] / 1e9 >= 0.045
    assert values[first] + values[second] <= 1.05 * values["cpu-clock"]


def test_a_multiplexed_count_is_scaled_whatever_enabled_time_the_kernel_claims(here, count, stacks, fake_counters):
    count("cycles,cache-misses", "-F", "0", "--", stacks, "family", env=fake_counters)
    whole, shared = (here.named("counters")[name] for name in ("cycles", "cache-misses"))
    assert whole["value_exact"] and not shared["value_exact"]
    assert shared["value"] == pytest.approx(whole["value"], rel=0.05)


def test_hardware_counters(here, count, stacks):
    require("hardware counters")
    count("PAPI_TOT_INS,cycles", "--", stacks, "shares")
    rows = here.named("counters")
    ratio = rows["PAPI_TOT_INS"]["value"] / rows["cycles"]["value"]
    assert rows["instructions-per-cycle"]["value"] == pytest.approx(ratio)
    assert 1e8 < rows["cycles"]["value"] < 3e9
    assert query(here, "SELECT name FROM view_counters_by_function WHERE counter = 'cycles'")[0]["name"] == "burn"


def test_multiplexed_counters_are_scaled_and_marked(here, count, stacks):
    require("hardware counters")
    same = [f"{name}{mode}" for name in ("branches", "BRANCHES", "Branches", "branch-instructions", "PAPI_BR_INS",
                                         "papi_br_ins", "Papi_Br_Ins", "Branch-Instructions") for mode in ("", ":u")]
    count(",".join(same), "-F", "0", "--", stacks, "shares")
    rows = here.view("counters")
    assert not any(row["value_exact"] for row in rows)
    assert [row["value"] for row in rows] == [pytest.approx(rows[0]["value"], rel=0.3)] * len(same)
