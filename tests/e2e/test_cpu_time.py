"""CPU time and the ends of processes are true, whatever saw them."""
# flake8: noqa: F401, F811
import subprocess

import pytest

from harness import TARE
from made_up import made_up
from sampling_support import NO_PROBES, require, stacks

SAMPLER_FLAGS = [(), ("--sampler", "timer"), ("-F", "0")]
SAMPLERS = pytest.mark.parametrize("flags", SAMPLER_FLAGS, ids=" ".join)


@SAMPLERS
def test_attaching_counts_no_cpu_time_from_before(here, flags):
    process = here.start(here.build("sampling/retired.c"), stdin=subprocess.PIPE)
    assert process.stdout.readline() == process.stdout.readline() == "ready\n"
    here.tare("record", *flags, "-p", process.pid, "--duration", "0.2s")
    process.communicate(timeout=60)
    assert here.view("summary")[0]["cpu_s"] < 0.05
    assert all((row["cpu_s"] or 0) < 0.05 for view in ("processes", "threads") for row in here.view(view))


@pytest.mark.parametrize("flags", [*SAMPLER_FLAGS, ("--sampler", "timer", "-F", "40")], ids=" ".join)
def test_processes_that_run_in_turn_do_not_overlap(here, flags):
    here.tare("record", *flags, "--budget", "none", "--", "sh", "-c", "for i in 1 2 3 4 5 6; do sleep 0.03; done")
    rows = [row for row in here.view("processes") if row["command"].startswith("sleep")]
    assert len(rows) == 6 and all(row["end_s"] >= row["start_s"] + 0.015 for row in rows)
    assert all(first["end_s"] <= second["start_s"] + 0.002 for first, second in zip(rows, rows[1:]))


def self_times(here):
    times = {row["name"]: row["self_s"] or 0 for row in here.view("functions")}
    return times, here.view("summary")[0]["cpu_s"]


def test_time_that_no_sample_saw_has_a_row(here, stacks):
    require("sampling")
    here.tare("record", *NO_PROBES, "-F", 50, "--", "sh", "-c", f"for i in $(seq 200); do /bin/true; done; {stacks} executed")
    times, cpu_s = self_times(here)
    assert times["[not sampled]"] > 0.02 and sum(times.values()) == pytest.approx(cpu_s, rel=0.02)


def test_kernel_time_that_may_not_be_sampled_has_a_row(here):
    require("sampling")
    user_only = {"LD_PRELOAD": str(here.build("sampling/user_only.c")), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    here.tare("record", *NO_PROBES, "-F", 997, "--", here.build("sampling/long_calls.c"), 0.5, env=user_only)
    times, cpu_s = self_times(here)
    assert not here.view("sampling")[0]["kernel_sampled"]
    assert times["[kernel]"] > cpu_s / 2 and sum(times.values()) == pytest.approx(cpu_s, rel=0.03, abs=0.003)


def test_a_program_that_no_sample_finds_outside_the_kernel_has_that_row(here):
    require("sampling")
    user_only = {"LD_PRELOAD": str(here.build("sampling/user_only.c")), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    here.tare("record", *NO_PROBES, "-F", 97, "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=500", env=user_only)
    times, cpu_s = self_times(here)
    assert times["[kernel]"] > 0.8 * cpu_s


def test_time_in_the_kernel_includes_its_named_functions(here):
    made_up(here, "profile.tare", sql="""
        INSERT INTO run (id, kind, command) VALUES (1, 'record', 'app');
        INSERT INTO module VALUES (1, '[kernel]', '', '[kernel]'), (2, '/app', '', 'app');
        INSERT INTO function VALUES (1, 1, 0, '[kernel]'), (2, 1, 0, 'clear_page'), (3, 2, 0, 'main');
        INSERT INTO sample_function VALUES (1, 1, 1, 3, 1e6, 3e6, 0), (1, 2, 2, 2, 2e6, 2e6, 0),
                                           (1, 3, 4, 7, 4e6, 7e6, 0)""")
    assert {row["state"]: row["seconds"] for row in here.view("elapsed")} == {"running": 4, "in the kernel": 3}
