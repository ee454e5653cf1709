"""Python's functions stand in stacks among the native ones, where they truly were.

PYTHONS lists more interpreters to try, with colons between them.
"""
# flake8: noqa: F401, F811
import json
import os
import subprocess
import sys

import pytest

from harness import PROGRAMS, TARE, wait_until
from sampling_support import NO_PROBES, folded, query, under, without_perf

SCENES = PROGRAMS / "python/scenes.py"
FAST = ("-q", "-F", 1000)


@pytest.fixture(params=[sys.executable, *filter(None, os.environ.get("PYTHONS", "").split(":"))])
def python(request):
    return request.param


def paths_of(here):
    """Up to 3.10 a name does not say what it is defined in."""
    paths = {}
    for path, seconds in folded(here).items():
        path = ";".join(frame.removeprefix("Größe.") for frame in path.split(";"))
        paths[path] = paths.get(path, 0) + seconds
    return paths


def record(here, python, *scene, options=NO_PROBES):
    spent = json.loads(here.tare("record", *FAST, *options, "--", python, SCENES, *scene).stdout)
    return paths_of(here), spent


def line_with(comment):
    return next(number for number, text in enumerate(SCENES.read_text().splitlines(), 1) if comment in text)


def assert_mixed(paths, spent):
    chains = {"squeeze": ("deflate",), "sort_natively": ("ffi_call", "compare;spin"), "consume": ("produce;spin",),
              "計算": ("__init__;spin",)}
    for part, inside in chains.items():
        whole = under(paths, f"<module>;mixed;repeat;{part}")
        assert whole / under(paths, "repeat") == pytest.approx(spent[part] / sum(spent.values()), abs=0.15)
        assert under(paths, f"repeat;{part}", *inside) > 0
    assert under(paths, "repeat", "deflate") == pytest.approx(under(paths, "squeeze", "deflate"))
    whole = [path for path in paths if not path.startswith("[truncated]")]
    assert all("qsort" in path.partition(";compare")[0] for path in whole if ";compare" in path)
    assert not under(paths, "_PyEval_EvalFrameDefault")


def test_frames_and_lines_are_where_they_were(here, python):
    assert_mixed(*record(here, python, "mixed", 1, options=(*NO_PROBES, "--source")))
    lines = {row["line"]: row for row in here.view("lines") if row["file"] == str(SCENES)}
    hot, calling = lines[line_with("the hot line")], lines[line_with("the calling line")]
    assert hot["name"] == "spin" and hot["self_s"] > 0.8 * here.named("functions")["spin"]["self_s"]
    assert calling["native_s"] > 4 * calling["self_s"]
    assert query(here, "SELECT * FROM source_text WHERE instr(text, 'the hot line')")
    assert f"{SCENES}\n" in here.tare("export", "--to", "callgrind").stdout


@pytest.mark.parametrize("scene", ["threads", "forks", "spawns"])
def test_each_worker_has_its_own_frames(here, python, scene):
    paths, _ = record(here, python, scene)
    assert under(paths, "repeat;squeeze", "deflate") > 0.15 and under(paths, "repeat;consume;produce") > 0.15
    assert not under(paths, "consume", "deflate")


def test_coroutines_stand_under_those_that_await_them(here, python):
    paths, _ = record(here, python, "tasks")
    by_task = [under(paths, "tasks", f"{task};serve;work") for task in ("brief", "lengthy")]
    assert min(by_task) > 0 and sum(by_task) == pytest.approx(under(paths, "work"))


def test_a_deep_stack_is_whole(here, python):
    paths, _ = record(here, python, "deep", 0.3)
    assert under(paths, "_start", "<module>;deep;" + "descend;" * 201 + "repeat") > 0.9 * under(paths, "repeat") > 0


def test_a_function_does_not_get_the_name_of_one_whose_memory_it_took(here, python):
    paths, _ = record(here, python, "reused")
    assert under(paths, "calls_a;squeeze") == pytest.approx(under(paths, "squeeze")) != 0
    assert under(paths, "calls_b;consume") == pytest.approx(under(paths, "consume")) != 0


def test_the_interpreter_can_be_shown(here, python):
    paths, _ = record(here, python, "reused", 0.3, options=(*NO_PROBES, "--interpreter-frames"))
    assert under(paths, "consume", "_PyEval_EvalFrameDefault;produce") > 0.9 * under(paths, "produce") > 0


def test_the_interpreter_keeps_its_counts_and_totals(here):
    record(here, sys.executable, "reused", 0.3, options=("-f", "PyEval_EvalCode", "--count-only"))
    row = here.named("functions")["PyEval_EvalCode"]
    assert row["calls"] > 10 and row["total_s"] > 0.2 and row["self_s"] is None


def test_perf_trampolines_are_passed_through(here, python):
    if here.run(python, "-c", "import sys; sys.activate_stack_trampoline", status=None).returncode:
        pytest.skip("-X perf is from Python 3.12")
    result = here.tare("record", *FAST, *NO_PROBES, "--", python, "-X", "perf", SCENES, "mixed", 1)
    os.unlink(f"/tmp/perf-{here.view('processes')[0]['pid']}.map")
    assert_mixed(paths_of(here), json.loads(result.stdout))


def test_where_perf_events_are_refused(here, without_perf):
    result = here.run(without_perf, TARE, "record", *FAST, *NO_PROBES, "--", sys.executable, SCENES, "mixed", 1)
    assert_mixed(paths_of(here), json.loads(result.stdout))


def test_a_running_interpreter_within_the_default_budget(here, python):
    server = here.start(python, SCENES, "served", 1000, stdin=subprocess.PIPE)
    assert server.stdout.readline() == "ready\n"

    def is_seen():
        here.tare("record", "-p", server.pid, "--duration", "0.7s")
        return under(paths_of(here), "repeat;squeeze", "deflate")
    try:
        wait_until(is_seen)
    finally:
        server.stdin.close()
    assert server.wait(60) == 0


def test_an_unknown_version_gets_native_stacks_and_a_notice(here):
    result = here.tare("record", *FAST, *NO_PROBES, "--", here.build("python/future.c"))
    assert "tare reads CPython 3.9 to 3.14" in result.stderr
    assert under(folded(here), "main;PyEval_EvalFrameEx") > 0


def test_functions_of_one_name_are_told_apart(here):
    record(here, sys.executable, "reused", 0.2)
    places = {row["defined_in"] for row in here.view("functions") if row["name"].startswith("reused.<locals>")}
    assert places == {f"python/scenes.py:{line_with(callee)}" for callee in ('"calls_a"', '"calls_b"')}
