"""Programs of the kinds that break profilers run as they do natively, and their counts are right."""
import pytest

from harness import PROGRAMS, annotations

# What cannot be probed is said to be so.
REFUSED = {"tiny_packed_functions": "too short", "switch_loop_at_entry": "a loop starts",
           "ptrace_own_child": "without probes", "seccomp_then_threads": "shared their counters"}


@pytest.mark.parametrize("source", sorted((PROGRAMS / "awkward").iterdir()), ids=lambda path: path.stem)
def test_program_is_unharmed(here, source):
    program = here.build(f"awkward/{source.name}")
    native = here.run(program).stdout
    for budget in "none", "0.1%":
        assert here.tare("record", "-q", "--budget", budget, program).stdout == native
        functions = here.view("functions")
        for name, calls in map(str.split, annotations(source, "calls")):
            rows = [row for row in functions if row["name"] == name]
            if rows and all(row["calls_exact"] for row in rows):
                assert sum(row["calls"] for row in rows) == int(calls), name
            elif budget == "none":
                assert REFUSED[source.stem] in rows[0]["not_probed"], name
