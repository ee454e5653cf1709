"""Where perf events are refused the default still samples, and the program cannot tell."""
# flake8: noqa: F401, F811
import json
import re
import subprocess

import pytest

from harness import TARE, wait_until
from sampling_support import NO_PROBES, about, folded, query, stacks, under, without_perf


@pytest.fixture
def record(here, without_perf):
    return lambda *arguments, **options: here.run(without_perf, TARE, "record", "-q", *arguments, **options)


def test_the_default_gives_stacks_and_counts_and_books_its_stops(here, record, stacks):
    assert "no call stacks" not in record("--", stacks, "shares").stderr
    assert here.view("sampling")[0]["sampler"] == "timer"
    assert under(folded(here), "main;shares") > 0.1
    assert here.named("functions")["shares"]["calls"] == 1
    assert query(here, "SELECT total(added_s) AS s FROM view_overhead WHERE source = 'samples'")[0]["s"] > 0


def test_a_static_program_is_sampled_and_keeps_its_signals(here, record):
    assert record("-F", 500, "--", here.build("sampling/stacks.c", "-static"), "urgent").stdout == "1 1\n"
    assert under(folded(here), "main;urgent;burn") == about(0.1)


def test_a_running_process_is_sampled(here, record):
    server = here.start(here.build("probes/server.c"), stdin=subprocess.PIPE)
    assert server.stdout.readline() == "ready\n"

    def is_seen():
        record("-F", 2000, "-p", server.pid, "--duration", "0.5s")
        return query(here, "SELECT * FROM view_functions WHERE name = 'batch' AND cpu_total_s > 0")
    wait_until(is_seen)
    assert server.communicate(timeout=60)[0] == "wrong 0 interrupted 0 changed 0\n"


@pytest.mark.parametrize("probes", [NO_PROBES, ()], ids=["alone", "beside probes"])
def test_no_system_call_fails_or_falls_short(here, record, probes):
    assert record("-F", 5000, *probes, "--", here.build("sampling/long_calls.c"), 1).stdout == "cut 0 wrong 0\n"
    assert here.view("sampling")[0]["samples"] > 0


def test_leak_sanitizer_can_still_trace_its_process(here, record):
    program = here.build("sampling/stacks.c", "-fsanitize=leak")
    for probes in NO_PROBES, ():
        result = record("-F", 20000, *probes, "--", program, "urgent")
        assert "fatal error" not in result.stderr and "since it traces itself" in result.stderr


def test_perf_by_name_says_why_it_is_refused(here, record, stacks, without_perf):
    assert "perf_event_paranoid" in record("--sampler", "perf", "--", stacks, "urgent").stderr
    assert "no sampled call stacks" in here.tare("export", "--to", "folded", status=2).stderr
    doctor = here.run(without_perf, TARE, "doctor").stdout
    assert re.search(r"^NO +sampling.*\n.*seccomp", doctor, re.M) and re.search(r"^ok +timer sampler", doctor, re.M)


def test_the_doctor_finds_out_by_trying(here):
    """ptrace lets the process be seized but gives no registers, which no setting shows."""
    rows = json.loads(here.tare("doctor", "--format", "json",
                                env={"LD_PRELOAD": str(here.build("sampling/without_registers.c"))}).stdout)
    works = {row["name"]: row["works"] for row in rows}
    assert not any(works[name] for name in ("probes", "live patching", "attaching", "timer sampler"))
    assert works["shared memory"] and works["translator"]
