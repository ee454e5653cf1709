"""Programs of the kinds that break profilers run as they do natively, and their counts are right."""
from pathlib import Path

import pytest

from harness import PROGRAMS, annotations

# What cannot be probed is said to be so.
REFUSED = {"tiny_packed_functions": "too short", "switch_loop_at_entry": "a loop starts",
           "ptrace_own_child": "without probes", "seccomp_then_threads": "shared their counters"}


def without_way_to_debug_file(here, library):
    build_id = bytes.fromhex(here.run("readelf", "-n", library).stdout.split("Build ID: ")[1].split()[0])
    return library.read_bytes().replace(build_id, bytes(len(build_id))).replace(b".gnu_debuglink", b".not_debuglink")


@pytest.mark.parametrize("name", ["segv_handler_edits_context.c", "fork_vfork_spawn_exec.c", "many_short_threads.c"])
def test_a_c_library_without_debug_files_is_unharmed(here, name):
    libc = here.run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    (here.path / "libc.so.6").write_bytes(without_way_to_debug_file(here, Path(libc)))
    program = here.build(f"awkward/{name}", "-Wl,-rpath," + str(here.path))
    assert here.tare("record", "-q", "--budget", "none", program).stdout == here.run(program).stdout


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
