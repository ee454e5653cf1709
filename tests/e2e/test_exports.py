"""Each export, as another project's reader sees it."""
import glob
import json
import re
import shutil
from collections import Counter

import pytest

from harness import ROOT
from made_up import made_up

SELF_S = {"dot": 5, "relax": 4, "solve": 1}
TOTAL_S = {"main": 10, "solve": 8, "dot": 5, "relax": 4, "setup": 2}
CALLS = {"main": 1, "setup": 1, "solve": 30, "relax": 400, "dot": 50000}


def tool(name, *places):
    found = shutil.which(name) or next((path for place in places for path in glob.glob(place)), None)
    assert found, f"{name} is missing; scripts/install-packages test installs it"
    return found


def export(here, form, profile="p.tare"):
    here.tare("export", profile, "--to", form, "-o", form)
    return form


def pprof(here, *options, profile="p.tare"):
    """Flat and cumulative values by name."""
    reader = tool("pprof", "/usr/lib/go-*/pkg/tool/linux_amd64/pprof")
    result = here.run(reader, "-top", "-nodefraction=0", "-unit=ns", *options, export(here, "pprof", profile))
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$", result.stdout, re.M)
    return [{name: int(row[column]) for *row, name in rows if int(row[column])} for column in (0, 1)]


def annotate(here, reader, form, event, *options, profile="p.tare"):
    """The program's total, and values by function."""
    result = here.run(tool(reader), f"--show={event}", f"--sort={event}", "--auto=no", "--show-percs=no",
                      "--threshold=" + ("100" if form == "callgrind" else "0"), *options, export(here, form, profile))
    assert result.stderr == ""
    values = Counter()
    for value, name in re.findall(r"^ *([\d,]+) +\S*?:(.*?)(?: \[/.*\])?$", result.stdout, re.M):
        values[name] += int(value.replace(",", ""))
    return int(re.search(r"([\d,]+) +PROGRAM TOTALS", result.stdout)[1].replace(",", "")), dict(+values)


def devtools(here, profile="p.tare"):
    here.run(ROOT / "scripts/install-web-tools", timeout=300)
    return json.loads(here.run("node", ROOT / "tests/web/read_trace.js", export(here, "chrome", profile)).stdout)


def flame_graph(here, profile="p.tare"):
    """Seconds by name, over all boxes."""
    reader = tool("flamegraph.pl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    result = here.run("perl", reader, "--minwidth", "0", export(here, "folded", profile))
    assert result.stderr == ""
    seconds = Counter()
    for name, weight in re.findall(r"<title>(.*?) \(([\d,]+) samples", result.stdout):
        seconds[name] += int(weight.replace(",", "")) / 1e6
    return seconds


def in_ns(seconds):
    return {name: value * 10**9 for name, value in seconds.items()}


def test_pprof(here):
    made_up(here, "p.tare", "solver", "cache")
    assert pprof(here) == [in_ns(SELF_S), in_ns(TOTAL_S)]
    assert pprof(here, "-sample_index=samples")[0] == {name: 100 * value for name, value in SELF_S.items()}
    assert pprof(here, "-sample_index=calls")[0] == CALLS
    assert pprof(here, "-sample_index=D1mr", "-lines")[0] == {
        "relax /src/solver.c:2": 150, "relax /src/solver.c:1": 10, "dot": 10}
    assert pprof(here, "-tagfocus=thread=solver")[0] == in_ns(SELF_S)


def test_callgrind(here):
    made_up(here, "p.tare", "solver", "cache")
    assert annotate(here, "callgrind_annotate", "callgrind", "cpu_ns") == (10**10, in_ns(SELF_S))
    assert annotate(here, "callgrind_annotate", "callgrind", "calls") == (sum(CALLS.values()), CALLS)
    assert annotate(here, "callgrind_annotate", "callgrind", "D1mr") == (170, {"relax": 160, "dot": 10})


def test_callgrind_counts_recursion_once(here):
    made_up(here, "p.tare", "solver", sql="DELETE FROM sample_line")
    assert annotate(here, "callgrind_annotate", "callgrind", "cpu_ns", "--inclusive=yes")[1] == in_ns(TOTAL_S)
    # main > solve > relax > solve > relax
    made_up(here, "mutual.tare", "solver", sql="DELETE FROM sample_line; UPDATE stack SET function = 4 WHERE id = 6")
    _, inclusive = annotate(here, "callgrind_annotate", "callgrind", "cpu_ns", "--inclusive=yes", profile="mutual.tare")
    assert inclusive["relax"] == 4 * 10**9


def test_cachegrind(here):
    made_up(here, "p.tare", "solver", "cache")
    assert annotate(here, "cg_annotate", "cachegrind", "Ir") == (10000, {"relax": 9500, "dot": 500})


def test_folded(here):
    made_up(here, "p.tare", "solver")
    assert flame_graph(here) == {**TOTAL_S, "solve": 8 + 4 + 4, "all": 10}


def test_chrome(here):
    made_up(here, "p.tare", "solver", "devices")
    trace = devtools(here)
    thread = [s for s in trace["slices"] if s["track"] == "solver 100"]
    assert [(">".join(s["path"]), s["start_s"], s["self_s"]) for s in thread] == [
        ("main", 0, 0), ("main>setup", 0, 0), ("main>setup>dot", 0, 2), ("main>solve", 2, 1), ("main>solve>dot", 3, 3),
        ("main>solve>solve", 6, 0), ("main>solve>solve>solve", 6, 0), ("main>solve>solve>solve>relax", 6, 4)]
    # The two kernels overlap without nesting, and neither is lost.
    assert {s["path"][0]: s["total_s"] for s in trace["slices"] if s["track"] == "queue 0"} == {
        "clEnqueueWriteBuffer": 1, "stencil": 3, "reduce": 2, "clEnqueueReadBuffer": 1}
    assert {s["path"][0] for s in trace["slices"] if "regions" in s["track"]} == {"iteration", "garbage collection"}
    assert ["clEnqueueNDRangeKernel", "stencil"] in trace["flows"] and len(trace["flows"]) == 4
    events = json.loads((here.path / "chrome").read_text())["traceEvents"]
    assert [(e["ts"], e["args"]["value"]) for e in events if e["name"] == "power:::gpu0 (W)"] == [(0, 70), (1e7, 250)]


def test_chrome_keeps_ranks_apart_and_in_step(here):
    made_up(here, "p.tare", "solver", "ranks")
    events = json.loads(here.tare("export", "p.tare", "--to", "chrome").stdout)["traceEvents"]
    processes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    assert {processes[e["pid"]][:6]: e["ts"] for e in events if e["name"] == "main"} == {"rank 0": 0, "rank 1": 1e6}


def test_totals_of_a_real_run_agree(here):
    here.tare("record", "-o", "p.tare", "--", "sqlite3", ":memory:",
              "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e6) SELECT sum(i) FROM n")
    sampled = json.loads(here.tare("report", "p.tare", "--format", "json", "--sql",
                                   "SELECT sum(self_us) / 1e6 AS seconds FROM sample_stack").stdout)[0]["seconds"]
    assert sampled > 0
    assert sum(pprof(here)[0].values()) / 1e9 == pytest.approx(sampled, rel=1e-5)
    assert annotate(here, "callgrind_annotate", "callgrind", "cpu_ns")[0] / 1e9 == pytest.approx(sampled, rel=1e-5)
    assert flame_graph(here)["all"] == pytest.approx(sampled, rel=0.01)
    covered = json.loads(here.tare("report", "p.tare", "--format", "json", "--sql",
                                   "SELECT sum(length_us) / 1e6 AS seconds FROM sample_slice").stdout)[0]["seconds"]
    assert sum(s["self_s"] for s in devtools(here)["slices"]) == pytest.approx(covered, rel=0.01)


def test_text_stays_text(here):
    made_up(here, "p.tare", "solver", "devices", "cache", "hostile")
    dot = "=dot</script><img src=x onerror=\"window.ran=1\"><!--'\"; a,b\\nfn=(1) x\\x1b[31m\ufffd"
    assert pprof(here)[0][dot] == 5 * 10**9
    assert dot in (here.path / export(here, "callgrind")).read_text()
    assert annotate(here, "callgrind_annotate", "callgrind", "cpu_ns")[0] == 10**10
    assert annotate(here, "cg_annotate", "cachegrind", "Ir")[0] == 10000
    assert flame_graph(here)["all"] == 10
    assert sum(s["self_s"] for s in devtools(here)["slices"] if s["path"][-1] == dot) == 5
    for form in ("callgrind", "cachegrind", "folded", "chrome"):
        assert "\x1b" not in (here.path / form).read_text(encoding="utf-8", errors="strict")


@pytest.mark.parametrize("form", ["pprof", "callgrind", "chrome"])
def test_a_profile_without_the_data_is_refused_and_a_damaged_one_ends(here, form):
    made_up(here, "log.tare", "tasks")
    assert "the profile has no" in here.tare("export", "log.tare", "--to", form, "-o", "out", status=2).stderr
    assert not (here.path / "out").exists()
    written = here.path / export(here, form, made_up(here, "p.tare", "solver", "devices", "damaged"))
    assert json.loads(written.read_text()) if form == "chrome" else written.stat().st_size > 100
