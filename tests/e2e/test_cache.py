"""tare cache: counts, options, endings and the export."""
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import PROGRAMS, TARE, annotations, wait_until
from terminal import Terminal

GEOMETRY = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]
EVENTS = "Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw Bc Bcm Bi Bim".split()


def simulate(here, *arguments, **options):
    return here.tare("cache", "-q", *GEOMETRY, *arguments, **options)


def totals(here):
    rows = here.view("cache")
    return {event: sum(row[event] or 0 for row in rows) for event in EVENTS}


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.mark.parametrize("threads", [0, 6])
def test_assembly_has_its_known_counts(here, threads):
    simulate(here, "--branch-sim", "-j", threads, here.build("cache/known_counts.S"))
    rows = here.named("cache")
    expectations = [line.split() for line in annotations(PROGRAMS / "cache/known_counts.S", "counts")]
    assert len(expectations) == len(rows) - 1
    for name, *pairs in expectations:
        expected = {event: int(count) for event, count in (pair.split("=") for pair in pairs)}
        assert {event: rows[name][event] for event in expected} == expected, name


@pytest.mark.parametrize("extension, gather, read, store", [
    ("avx2", "gather_five", "r", "store_masked"), ("avx512f", "scatter_five", "w", "store_masked_512")])
def test_only_active_lanes_are_references(here, extension, gather, read, store):
    if extension not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor has no {extension}")
    assert simulate(here, here.build("cache/vectors.c"), extension.rstrip("f")).stdout == "done\n"
    rows = here.named("cache")
    assert (rows[gather]["Dr"] + rows[gather]["Dw"], rows[gather][f"DLm{read}"]) == (5 + 1, 5)
    assert (rows[store]["Dw"], rows[store]["D1mw"]) == (2, 1)


def test_results_do_not_depend_on_the_threads(here):
    if here.run("setarch", "-R", "true", status=None).returncode:
        pytest.skip("address randomisation cannot be turned off here")
    program, results = here.build("cache/working_set.c", "-static"), []
    for threads in 0, 1, 3, 12:
        here.run("setarch", "-R", TARE, "cache", "-q", "--mrc", "--branch-sim", "-j", threads, program, "mixed")
        results.append((here.view("cache-lines"), here.view("mrc")))
    assert all(result == results[0] for result in results)
    assert totals(here)["D1mr"] > 400000


def test_a_real_program_agrees_with_cachegrind(here):
    need("valgrind")
    command = ["gzip", "-c", shutil.which("gzip")]
    # Valgrind presents a processor of its own, for which glibc would choose other string routines.
    same_routines = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-ERMS,-FSRM"}
    here.run("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes", "--vex-guest-chase=no", *GEOMETRY,
             "--cachegrind-out-file=peer", *command, env=same_routines)
    theirs = dict(zip(EVENTS, map(int, (here.path / "peer").read_text().rsplit("summary:", 1)[1].split())))
    simulate(here, "--branch-sim", *command, env=same_routines)
    mine = totals(here)
    tolerances = {"Ir": 0.01, "Dr": 0.02, "Dw": 0.02, "D1mr": 0.08, "DLmw": 0.05, "Bc": 0.02, "Bcm": 0.08}
    for event, tolerance in tolerances.items():
        assert mine[event] == pytest.approx(theirs[event], rel=tolerance), event


def test_lines_sources_and_the_curve(here):
    program = here.build("cache/working_set.c")
    summary = here.tare("cache", *GEOMETRY, "--mrc", program).stderr
    assert "go_round" in summary and "1.00 MiB" in summary
    text = (PROGRAMS / "cache/working_set.c").read_text()
    hottest = max(here.view("cache-lines"), key=lambda row: row["D1mr"])
    assert "the hot line" in text.splitlines()[hottest["line"] - 1]
    assert (hottest["name"], hottest["D1mr"], hottest["DLmr"], hottest["Bc"]) == ("go_round", 20 * 16384, 16384, None)
    curve = {row["size_bytes"]: row["misses"] for row in here.view("mrc")}
    assert curve[32768] == totals(here)["D1mr"] + totals(here)["D1mw"]
    assert curve[512 << 10] > 20 * 16384 and curve[2 << 20] < 2 * 16384
    assert b"the hot line" in (here.path / "profile.tare").read_bytes()
    simulate(here, "--no-source", program)
    assert b"the hot line" not in (here.path / "profile.tare").read_bytes()
    assert here.view("mrc") == []


def test_code_keeps_its_name_when_its_file_is_overwritten_deleted_or_left_behind(here):
    simulate(here, here.build("cache/plugins.c"))
    found = sorted((row["module"], row["name"], row["Ir"]) for row in here.view("cache") if row["Ir"] > 1000
                   and row["module"] in ("first.so", "live.so", "[jit]"))
    assert found == [("first.so", "first", 8001), ("live.so", "first", 2001), ("live.so", "second", 4001)]


def test_an_inlined_kernel_has_its_own_row(here):
    summary = here.tare("cache", *GEOMETRY, here.build("cache/inlined.cpp")).stderr
    rows = here.named("cache")
    assert (rows["grid::clear()"]["Dw"], rows["grid::sum(unsigned long)"]["Dr"]) == (8192, 4096 + 2048)
    assert rows["main"]["Ir"] < 100
    assert "tare's own CPU" in summary


def test_cg_annotate_reads_the_export(here):
    need("cg_annotate")
    simulate(here, "--branch-sim", here.build("cache/working_set.c"))
    here.tare("export", "--to", "cachegrind", "-o", "out")
    assert (here.path / "out").read_text().splitlines()[-1].split()[1:] == [str(n) for n in totals(here).values()]
    annotated = here.run("cg_annotate", "--auto=yes", "out").stdout
    assert "working_set.c:go_round" in annotated and "the hot line" in annotated


def test_the_export_needs_a_simulation(here):
    here.tare("record", "-q", "true")
    assert "tare cache" in here.tare("export", "--to", "cachegrind", status=2).stderr


@pytest.mark.parametrize("arguments, status, message", [
    (["--D1=49152,8,64", "true"], 125, "must be a power of two, not 96"),
    (["--LL=8M,16,48", "true"], 125, "line size must be a power of two"),
    (["-j", "1000", "true"], 125, "at most 64"),
    ([], 125, "name a program"),
    (["./missing"], 127, "missing"),
    (["/etc/passwd"], 126, "Permission denied"),
])
def test_bad_input_is_refused_before_anything_runs(here, arguments, status, message):
    assert message in here.tare("cache", *arguments, status=status).stderr
    assert not (here.path / "profile.tare").exists()


@pytest.mark.parametrize("ending, status", [
    ("return", 3), ("crash", -signal.SIGSEGV), ("abort", -signal.SIGABRT), ("kill", -signal.SIGKILL)])
def test_counts_survive_any_ending(here, ending, status):
    simulate(here, here.build("cache/endings.c"), ending, status=status)
    assert here.named("cache")["work"]["Ir"] == 200001
    summary = here.view("summary")[0]
    assert (summary["exit_status"], summary["complete"]) == (status if status > 0 else 128 - status, True)


@pytest.mark.parametrize("ending, status, function, start", [
    ("invalid", -signal.SIGILL, "invalid_opcode", "06 c3"), ("far", 3, "far_return", "48 cb)")])
def test_an_untranslatable_instruction_is_named(here, ending, status, function, start):
    message = simulate(here, here.build("cache/endings.c"), ending, status=status).stderr
    assert "instruction at 0x" in message and f"(bytes {start}" in message and f"in {function} (endings+" in message
    assert here.named("cache")["work"]["Ir"] == 200001


def test_killed_children_give_their_buffers_back(here):
    simulate(here, here.build("cache/endings.c", "-static"), "kill-children", status=3)
    assert here.named("cache")["work"]["Ir"] == 200001 + 2100 * 21
    assert here.view("summary")[0]["processes"] == 2101


@pytest.mark.parametrize("mode", ["--data=no", "--data"])
def test_a_process_that_outlives_the_program_is_reported_and_runs_on(here, mode):
    script = f"{here.build('cache/endings.c')} wait & until grep -q endings /proc/$!/comm; do :; done"
    process = here.start(TARE, "cache", "-q", mode, *GEOMETRY, "sh", "-c", script)
    assert process.wait(timeout=60) == 0
    (here.path / "go").touch()
    out, err = process.communicate(timeout=60)
    assert out == "done\n" and "1 of the program's processes outlived it" in err


def test_the_program_outlives_a_killed_tare(here):
    process = here.start(TARE, "cache", here.build("cache/endings.c"), "wait")
    wait_until((here.path / "profile.tare").exists)
    wait_until(lambda: here.named("cache").get("work", {"Ir": 0})["Ir"] > 200000)
    process.kill()
    (here.path / "go").touch()
    assert process.communicate(timeout=60)[0] == "done\n"
    assert here.named("cache")["work"]["Ir"] > 200000 and not here.view("summary")[0]["complete"]


def test_a_terminal_shows_progress(here):
    program = here.build("cache/endings.c")
    with Terminal() as terminal:
        process = here.start(TARE, "cache", *GEOMETRY, program, "wait", stderr=terminal.device, env={"TERM": "xterm"})
        try:
            wait_until(lambda: "of trace simulated" in terminal.text())
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
