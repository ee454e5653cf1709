"""Stacks have the frames that unwind tables and symbols alone do not give."""
from collections import Counter

import pytest


def folded(here, profile="profile.tare"):
    lines = here.tare("export", profile, "--to", "folded").stdout.splitlines()
    return Counter({line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines})


def share(stacks, path):
    return sum(weight for stack, weight in stacks.items() if f";{path};" in f";{stack};") / stacks.total()


@pytest.mark.parametrize("flags", ["", "-DLARGE -gz"])
def test_inlined_calls_are_marked_frames(here, flags):
    here.tare("record", "--budget", "none", "-F", "997", "-f", "mix", here.build("stacks/inlined.c", flags))
    stacks = folded(here)
    assert share(stacks, "main;first_phase [inlined];mix [inlined]") == pytest.approx(0.6, abs=0.15)
    assert share(stacks, "main;first_phase [inlined];called;mix [inlined]") == pytest.approx(0.15, abs=0.1)
    assert share(stacks, "main;second_phase [inlined];mix [inlined]") == pytest.approx(0.25, abs=0.12)

    rows = here.view("functions")
    (mix,), (phase,), (main,) = ([row for row in rows if name in row["name"] and row["module"] == "inlined"]
                                 for name in ("mix", "first_phase", "main"))
    assert mix["calls"] == 5 and mix["inlined_s"] > 0.9 * main["cpu_total_s"] > 10 * mix["total_s"]
    assert phase["calls"] is phase["self_s"] is None and phase["inlined_s"] > main["cpu_total_s"] / 2
    assert main["self_s"] > 0.7 * main["cpu_total_s"]
    callers = {row["caller"]: row for row in here.view("callers") if row["function"] == "mix"}
    assert callers["first_phase"]["inlined_s"] == callers["first_phase"]["total_s"]
    assert sum(row["share_pct"] for row in callers.values()) == pytest.approx(100)

    here.tare("merge", "profile.tare", "-o", "merged.tare")
    assert folded(here, "merged.tare") == stacks
    assert "[inlined]" not in here.tare("export", "--to", "callgrind").stdout
