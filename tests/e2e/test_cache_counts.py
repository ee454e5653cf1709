"""tare cache: instructions alone, regions, callers, and standing in for Valgrind."""
import os
import re

import pytest

from harness import PROGRAMS, TARE, annotations

MODES = ["--cache-sim=no", "--cache-sim=yes", "--data", "--callers"]


def count(here, *arguments, **options):
    return here.tare("cache", "-q", "--no-source", "--I1=32K,8,64", "--D1=32K,8,64", "--LL=8M,16,64", *arguments,
                     **options)


def rounds(here):
    return round(here.named("cache")["spin"]["Ir"] / 2, -2)


def test_assembly_has_its_known_count_of_instructions(here):
    count(here, "--cache-sim=no", here.build("cache/known_counts.S"))
    rows = here.named("cache")
    known = {line.split()[0]: re.search(r"Ir=(\d+)", line)
             for line in annotations(PROGRAMS / "cache/known_counts.S", "counts")}
    assert sum(map(bool, known.values())) > 3
    assert all(rows[name]["Ir"] == int(match[1]) for name, match in known.items() if match)
    assert {row["Dr"] for row in rows.values()} == {None}
    assert "events: Ir\n" in here.tare("export", "--to", "cachegrind").stdout


def test_a_taken_loop_keeps_the_flags_of_the_comparison_before_it(here):
    (here.path / "app.s").write_text(""".globl _start
        _start: mov $5, %ecx; xor %edi, %edi; cmp $5, %ecx; loop 1f; nop
        1: setne %dil; mov $231, %eax; syscall\n""")
    here.run("gcc", "-nostdlib", "-static", "app.s")
    count(here, "--cache-sim=no", "./a.out")
    assert sum(row["Ir"] for row in here.view("cache")) == 7


@pytest.mark.parametrize("name", ["awkward/segv_handler_edits_context.c", "cache/rewritten.c"])
def test_counting_agrees_with_tracing_through_faults_and_new_code(here, name):
    program, results = here.build(name), []
    for options in [], [], ["--branch-sim"]:
        assert count(here, "--cache-sim=no", *options, program, 1).stdout == here.run(program, 1).stdout
        results.append({(row["name"], row["file"], row["line"]): row["Ir"] for row in here.view("cache-lines")
                        if row["module"] in (program.name, "[jit]")})
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("mode", ["--cache-sim=no", "--data"])
@pytest.mark.parametrize("name", ["signal_corners.c", "code_corners.c"])
def test_corners_behave_in_each_mode(here, name, mode):
    program = here.build(f"cache/{name}")
    assert count(here, mode, "--toggle-collect=main", program).stdout == here.run(program).stdout


@pytest.mark.parametrize("mode", MODES)
def test_regions(here, mode):
    program = here.build("cache/regions.cpp")
    count(here, mode, "--toggle-collect=bench::meas*", "--toggle-collect=bench::excluded", program, "toggles")
    assert rounds(here) == 22000
    assert count(here, mode, "--instr-at-start=no", program, "requests").stdout == "1 77\n"
    assert rounds(here) == 321000
    if mode == "--cache-sim=no":
        count(here, mode, program, "requests")
        assert rounds(here) == 15321000
    assert count(here, mode, program, "dumps").stdout == "0 77\n"
    assert rounds(here) == 700000
    dumps = {row["name"]: round(row["Ir"], -3) for row in here.view("cache-dumps")}
    assert dumps == {"first": 200000, "dump 2": 400000}
    if mode == "--callers":
        assert round(here.named("cache-inclusive")["spin"]["Ir"], -3) == 1400000


def test_a_toggle_that_names_nothing_is_reported(here):
    assert "--toggle-collect=absent names no function" in count(here, "--toggle-collect=absent", "true").stderr
    assert "needs the caches" in count(here, "--cache-sim=no", "--data", "true", status=125).stderr


def test_inclusive_counts_follow_every_kind_of_call(here):
    count(here, "--callers", "--branch-sim", here.build("cache/call_graph.c"))
    rows, own = here.named("cache-inclusive"), here.named("cache")
    expected = {"by_tail_call": 200000, "recursive": 400000, "escaping": 600000, "handler": 800000, "spin": 3000000}
    assert {name: round(rows[name]["Ir"], -4) for name in expected} == expected
    assert (rows["recursive"]["calls"], rows["spin"]["calls"], rows["sweep"]["calls"]) == (10, 14, 2)
    assert 0 <= rows["sweeping"]["D1mr"] - 2 * 16384 < 5
    for event in "Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw Bc Bcm Bi Bim".split():
        assert rows["sweep"][event] == own["sweep"][event], event
    assert [row["calls"] for row in here.view("cache-callers")
            if row["function"] in ("srand", "srandom") and row["caller"] == "main"] in ([50], [49])

    here.tare("export", "--to", "callgrind", "-o", "graph")
    listing = here.run("callgrind_annotate", "--inclusive=yes", "--show=Ir", "--threshold=100", "graph").stdout
    for name in "main", "recursive", "by_tail_call":
        assert re.search(rf"^ *{rows[name]['Ir']:,} .*:{name} ", listing, re.M), name


def test_the_gate_fails_on_one_percent_more(here):
    for name, size in ("before", 100000), ("same", 100500), ("after", 101500):
        count(here, "--cache-sim=no", "-o", name, "awk", f"BEGIN {{ for (i = 0; i < {size}; i++) x += i }}")
    here.tare("diff", "before", "same", "--fail-above", "1%")
    here.tare("diff", "before", "after", "--fail-above", "1%", status=1)


def test_a_harness_can_run_it_as_valgrind(here):
    stand_in = next(TARE.parent.parent.glob("lib*/tare/as-valgrind/valgrind"))
    here.run("env", "-i", stand_in, "--tool=callgrind", "--cache-sim=yes", "--compress-strings=no", "--vgdb=no",
             "--log-file=log", "--toggle-collect=by_tail_call", "--callgrind-out-file=out.%p",
             here.build("cache/call_graph.c"), "-q")
    path = next(here.path.glob("out.[0-9]*"))
    text = path.read_text()
    assert text.startswith(f"# callgrind format\npid: {path.suffix[1:]}\n")
    assert re.search(r"^cfn=by_tail_call\ncalls=1 0\n\d+ 2000\d\d ", text, re.M)
    assert "events: Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw\n" in text
    assert round(int(re.search(r"summary: (\d+)", text)[1]), -2) == 200000
    here.run(stand_in, "--tool=cachegrind", "sh", "-c", "exit 3", status=3)
    assert "not for memcheck" in here.run(stand_in, os.devnull, status=125).stderr
