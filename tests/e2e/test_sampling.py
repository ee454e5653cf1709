"""Sampled call stacks, against programs that spend a known CPU time under each."""
# flake8: noqa: F401, F811
import os
import re
import resource
import shutil
import subprocess
import time

import pytest

from harness import PROGRAMS, TARE
from sampling_support import (KERNEL_ALLOWS, NO_PROBES, about, about_clock, folded, machine, query, record_whole,
                              require, stacks, under)

TIMER = ("--sampler", "timer", "-F", "997")  # On a loaded machine the budget would leave it few samples.

RATE = ("-F", "331")


@pytest.fixture
def record(here):
    require("sampling")
    return lambda *arguments, **options: record_whole(here, *RATE, *arguments, **options)


@pytest.mark.parametrize("options", [NO_PROBES, ("--budget", "none"), TIMER], ids=" ".join)
def test_unwinds_through_probes_signals_libc_and_realigned_frames(here, record, stacks, options):
    record(*options, "--", stacks, "frames")
    paths = folded(here)
    assert under(paths, "_start", "main;frames;interrupted", "handler;burn") == about(0.1)
    assert under(paths, "_start", "main;frames;realigned;burn") == about(0.1)
    assert under(paths, "_start", "main;frames", "compare;burn") == about(0.1)
    assert under(paths, "_start", "main;frames;recurse;recurse;recurse;burn") == about(0.15)
    assert not [row for row in here.view("functions") if "tare" in row["module"]]
    assert here.named("functions")["recurse"]["cpu_total_s"] == about(0.15)
    calls = {(row["function"], row["callee"]): row["total_s"] for row in here.view("callees")}
    assert calls["recurse", "recurse"] == about(0.15)


def test_views_agree_with_the_program_and_with_one_another(here, record, stacks):
    record(*NO_PROBES, "--source", "--", stacks, "shares")
    functions = here.named("functions")
    assert (functions["heavy"]["total_s"], functions["light"]["total_s"]) == (about(0.3), about(0.1))
    assert functions["burn"]["self_s"] == about(0.4)
    heavy = functions["heavy"]
    assert heavy["total_from"] == heavy["self_from"] == "samples"
    assert not heavy["total_exact"] and heavy["calls"] is None

    callers = {row["caller"]: row for row in here.view("callers") if row["function"] == "burn"}
    assert callers["heavy"]["share_pct"] == pytest.approx(75, abs=8)
    assert sum(row["total_s"] for row in callers.values()) == pytest.approx(functions["burn"]["total_s"])

    tree = here.view("call-tree")
    named = [row["name"] for row in tree if row["name"] in ("shares", "heavy", "light", "burn")]
    assert named == ["shares", "heavy", "burn", "light", "burn"]
    for row in tree:
        below = sum(child["total_s"] for child in tree if child["parent"] == row["stack"])
        assert row["total_s"] == pytest.approx(row["self_s"] + below)

    slices = query(here, "SELECT *, start_us + length_us AS end_us FROM sample_slice ORDER BY start_us, length_us")
    assert all(a["start_us"] <= a["end_us"] <= b["start_us"] for a, b in zip(slices, slices[1:]))
    paths = folded(here)
    sampled = sum(paths.values()) - paths.get("[not sampled]", 0)  # That has no moment, nor has an unsampled kernel.
    assert 0.99 * (sampled - paths.get("[kernel]", 0)) <= sum(row["cpu_us"] for row in slices) / 1e6 <= 1.01 * sampled

    def marked(name, mark):
        lines = (PROGRAMS / "sampling" / name).read_text().splitlines()
        return [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    hottest = here.view("lines")[0]
    assert hottest["name"] == "burn" and hottest["file"].endswith("/burn.h")
    assert hottest["line"] in marked("burn.h", "churn")
    assert hottest["inlined"] == (f"work_for (stacks.c:{marked('stacks.c', 'calls work_for')[0]}) > "
                                  f"churn (burn.h:{marked('burn.h', 'calls churn')[0]})")
    kept = [row["text"] for row in query(here, "SELECT * FROM source_text")]
    assert (PROGRAMS / "sampling/burn.h").read_text() in kept


def test_probes_give_the_total_and_samples_the_self_time(here, record, stacks):
    summary = record("-f", "heavy", "--", stacks, "shares").stderr
    functions = here.named("functions")
    heavy = functions["heavy"]
    assert (heavy["calls"], heavy["total_from"], heavy["self_from"]) == (2, "probes", "samples")
    assert heavy["total_exact"] and not heavy["self_exact"]
    assert heavy["total_s"] >= 0.29 and heavy["self_s"] < 0.02 and heavy["cpu_total_s"] == about(0.3)
    assert functions["light"]["total_from"] == "samples"
    assert " wall" in summary and " cpu" in summary
    assert query(here, "SELECT * FROM source_text") == []


def test_a_stack_that_is_too_deep_is_marked_and_counted(here, record, stacks):
    assert "cut short" in record(*NO_PROBES, "--", stacks, "deep").stderr
    paths = folded(here)
    assert under(paths, "[truncated];recurse", "burn") == about(0.45)
    assert under(paths, "main", "burn") == 0
    sampling, = here.view("sampling")
    assert sampling["truncated"] > 0.8 * sampling["samples"]


def may_lock_rings_for_deep_stacks():
    """By its own limit: what the kernel grants a user besides may be in use."""
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    return limit == resource.RLIM_INFINITY or limit >= os.cpu_count() * (516 << 10)


def test_more_of_the_stack_is_copied_once_it_grows(here, record, stacks):
    notices = record(*NO_PROBES, "--", stacks, "deepening").stderr
    if not may_lock_rings_for_deep_stacks() and "deeper than 8 KB" in notices:
        pytest.skip("ulimit -l is too low to copy more than 8 KB of a stack")
    assert under(folded(here), "main;deepening;recurse", "burn") > 0.3


@pytest.mark.parametrize("link", ["", "-static"])
def test_stripped_code_goes_by_the_offset_of_its_function(here, record, link):
    program = here.build("sampling/stacks.c", link)
    address = int(re.search(r"^(\w+) T burn$", here.run("nm", program).stdout, re.M)[1], 16)
    here.run("strip", program)
    record(*NO_PROBES, "--", program, "executed")
    hottest = here.view("functions")[0]
    assert (hottest["name"], hottest["module"], hottest["self_s"]) == (f"stacks+{address:#x}", "stacks", about(0.15))
    assert here.view("sampling")[0]["truncated"] <= 3


@pytest.mark.parametrize("sampler", [("--sampler", "perf"), TIMER], ids=" ".join)
def test_follows_fork_and_exec(here, record, stacks, sampler):
    record(*NO_PROBES, *sampler, "--", stacks, "family")
    paths = folded(here)
    assert (under(paths, "main;family;forked;burn"), under(paths, "main;executed;burn")) == (about(0.15), about(0.15))
    parent, child = here.view("processes")
    assert child["parent_pid"] == parent["pid"] and child["command"].endswith("executed")


@pytest.mark.parametrize("sampler", [("--sampler", "perf"), TIMER], ids=" ".join)
def test_threads_are_running_ready_or_blocked(here, record, stacks, sampler):
    require("thread clocks")
    record(*NO_PROBES, *sampler, "--", stacks, "threads")
    rows = here.view("threads")
    assert sorted(row["name"] for row in rows) == ["sleeper", "stacks", "worker", "worker"]
    for row in rows:
        life = row["end_s"] - row["start_s"]
        assert row["cpu_s"] + row["ready_s"] + row["blocked_s"] == pytest.approx(life, abs=0.01)
        assert row["running_s"] == about(0.2 if row["name"] == "worker" else 0)
        if row["name"] == "worker":
            assert row["ready_s"] > max(0.08, row["blocked_s"])
        if row["name"] == "sleeper":
            assert row["blocked_s"] > 0.3


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_regions_go_to_their_function_and_spinning_is_waiting(here, record, compiler):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("OpenMP does not spin on one core")
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    here.run(compiler, "-O2", "-g", "-fopenmp", PROGRAMS / "sampling/uneven_region.c", "-o", "uneven")
    record(*NO_PROBES, "--", "./uneven", env={"OMP_WAIT_POLICY": "active", "KMP_USE_YIELD": "0"})
    assert here.named("functions")["solve"]["self_s"] == about(0.35)
    assert not [path for path in folded(here) if re.search(r"omp_fn|outlined|\bsolve\b.*\bsolve\b", path)]
    first, second = here.view("threads")[:2]
    assert (first["running_s"], second["running_s"]) == (about(0.3), about(0.05))
    assert second["spinning_s"] > 0.04


def test_jit_code_is_named_even_after_it_ran(here, record):
    os.unlink(record(*NO_PROBES, "--", here.build("sampling/jit.c")).stdout.strip())
    paths = folded(here)
    assert under(paths, "main;run;LFoo:::count down") == about(0.08)
    assert under(paths, "main;run;framed;helper") == about(0.08)
    assert under(paths, "main;run;[unnamed]") == about(0.08)
    assert here.named("functions")["LFoo;::count down"]["module"] == "[jit]"


def record_with_delay(here, stacks, options, delay):
    """Gives whether the program's early work ended within the delay."""
    profile = here.path / "profile.tare"
    profile.unlink(missing_ok=True)
    began = time.monotonic()
    with here.start(TARE, "record", *RATE, *options, "--delay", f"{delay}s", "-e", "task-clock", "--", stacks, "late",
                    stdin=subprocess.PIPE) as tare:
        assert tare.stdout.readline() == "ready\n"
        was_in_time = time.monotonic() < began + delay
        while not profile.exists() and tare.poll() is None:  # It is first saved after the delay.
            time.sleep(0.02)
        tare.communicate(timeout=60)
    return was_in_time


@pytest.mark.parametrize("options", [NO_PROBES, (), TIMER], ids=" ".join)
def test_nothing_is_sampled_or_counted_before_the_delay(here, stacks, options):
    require("sampling")
    delay = next((delay for delay in (0.45, 2, 8) if record_with_delay(here, stacks, options, delay)), None)
    assert delay, "the early work outlasted every delay"
    paths = folded(here)
    assert (under(paths, "light"), under(paths, "heavy")) == (0, about(0.15))
    assert here.named("counters")["task-clock"]["value"] == about_clock(0.15)
    first = here.view("counter-series")[0]
    assert first["time_s"] >= delay and first["value"] == 0
    assert query(here, "SELECT delay_s FROM delayed_run") == [{"delay_s": delay}]


def test_joins_the_threads_of_a_running_process(here, record, stacks):
    require("attaching")
    with here.start(stacks, "waiting", stdin=subprocess.PIPE) as program:
        assert program.stdout.readline() == "ready\n"
        with here.start(TARE, "record", *RATE, "-e", "task-clock", "-p", program.pid) as tare:
            while not (here.path / "profile.tare").exists() and tare.poll() is None:
                time.sleep(0.02)
            program.stdin.close()
            assert tare.wait(60) == 0
    assert under(folded(here), "start_thread;patient_worker;burn") == about(0.3)
    assert [row["value"] for row in here.view("counters-by-thread")] == [about_clock(s) for s in (0, 0.15, 0.15)]


def test_a_small_budget_lowers_the_rate_but_not_the_times(here, stacks):
    require("sampling")
    here.tare("record", *NO_PROBES, "--budget", "0.1%", "--", stacks, "shares")
    slow, = here.view("sampling")
    record_whole(here, *NO_PROBES, "--budget", "0.1%", "-F", "500", "--", stacks, "shares")
    fixed, = here.view("sampling")
    assert fixed["mean_hz"] == pytest.approx(500) and fixed["sampled_s"] == about(0.4)
    assert slow["samples"] < fixed["samples"]


def test_the_cost_of_switching_threads_is_charged(here, stacks):
    require("sampling")
    require("thread clocks")

    def cost(scene):
        here.tare("record", *NO_PROBES, "-F", "1", "--", stacks, scene)
        return query(here, "SELECT total(added_s) AS s FROM overhead WHERE source = 'samples'")[0]["s"]
    assert cost("rally") > max(2 * cost("executed"), 0.0005)


def test_what_starts_while_sampling_has_let_go_is_found(here, stacks):
    require("sampling")
    require("thread clocks")
    here.tare("record", *NO_PROBES, "--", stacks, "storm")
    assert under(folded(here), "start_thread;patient_worker;burn") > 0.1
    first, partner, latecomer = here.view("processes")
    assert latecomer["parent_pid"] == first["pid"] and latecomer["command"].endswith("waiting")
    assert latecomer["threads"] == 3


def test_no_samples_are_taken_at_rate_zero(here, stacks):
    here.tare("record", "-F", "0", "--", stacks, "urgent")
    assert here.view("sampling") == here.view("call-tree") == []
    assert here.named("functions")["burn"]["self_from"] == "probes"


@pytest.mark.parametrize("flags, message", [(("--sampler", "tmer"), "perf or timer"), (("-F", "1000k"), "20000 Hz")])
def test_bad_options_are_refused(here, flags, message):
    assert message in here.tare("record", *flags, "--", "true", status=125).stderr


def test_the_doctor_has_a_fix_for_all_that_does_not_work():
    assert all(row["works"] == (row["fix"] is None) for row in machine().values())
    assert machine()["probes"]["works"]


@pytest.mark.parametrize("ability", KERNEL_ALLOWS)
def test_the_doctor_agrees_with_the_kernel(ability):
    assert machine()[ability]["works"] == KERNEL_ALLOWS[ability]()
