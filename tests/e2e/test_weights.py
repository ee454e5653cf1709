"""What a call stack weighs in an export."""
import json
import re

from made_up import made_up
from test_exports import tool

WAITING = {"main;setup;[lock]": 1, "main;solve;[io]": 2}
CPU = {"main;setup;dot": 2, "main;solve": 1, "main;solve;dot": 3, "main;solve;solve;solve;relax": 4}


def export(here, form, weight):
    here.tare("export", "p.tare", "--to", form, "--weight", weight, "-o", form)
    return here.path / form


def test_folded(here):
    made_up(here, "p.tare", "solver", "waits")
    for weight, seconds in (("cpu", CPU), ("waiting", WAITING),
                            ("elapsed", {**CPU, **WAITING, "[ready]": 0.2, "[not seen]": 1})):
        lines = [line.rpartition(" ") for line in export(here, "folded", weight).read_text().splitlines()]
        assert {path: int(value) / 1e6 for path, _, value in lines} == seconds


def test_other_readers_see_the_weight(here):
    made_up(here, "p.tare", "solver", "waits")
    pprof = tool("pprof", "/usr/lib/go-*/pkg/tool/linux_amd64/pprof")
    top = here.run(pprof, "-top", "-unit=ms", export(here, "pprof", "elapsed")).stdout
    assert "Type: elapsed" in top and re.search(r" 13000ms +\S+ +main$", top, re.M)
    listing = here.run("callgrind_annotate", "--inclusive=yes", export(here, "callgrind", "waiting")).stdout
    assert "waiting_ns" in listing and re.search(r"^2,000,000,000 .*:solve ", listing, re.M)
    events = json.loads(export(here, "chrome", "elapsed").read_text())["traceEvents"]
    assert [(e["name"], e["dur"]) for e in events if e["name"] in ("main", "[io]")] == [("main", 13e6), ("[io]", 2e6)]


def test_a_weight_that_cannot_be_had_is_refused(here):
    made_up(here, "p.tare", "solver")
    for form, weight, complaint in (("folded", "waiting", "no call stacks of blocked threads"),
                                    ("pprof", "waitng", "did you mean waiting?"),
                                    ("cachegrind", "cpu", "holds no call stacks")):
        assert complaint in here.tare("export", "p.tare", "--to", form, "--weight", weight, status=2).stderr
