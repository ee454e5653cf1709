"""tare cache --data: objects, kinds of miss, sharing and advice."""
import re

import pytest

from harness import PROGRAMS


def simulate(here, *arguments):
    here.tare("cache", "-q", "--no-source", "--data", "--D1=32K,8,64", "--LL=8M,16,64", *arguments)
    return here.named("cache-data")


def advice(here):
    return {(row["kind"], row["subject"]): row for row in here.view("advice")}


@pytest.mark.parametrize("flags", ["", "-static"])
def test_each_kind_of_object_gets_its_own_misses(here, flags):
    (here.path / "table.bin").write_bytes(bytes(64 * 1200))
    rows = simulate(here, here.build("cache/objects.cpp", flags), "table.bin")
    read = {row["name"]: row for row in here.view("cache-data-lines")
            if row["function"] == "read_lines" and row["D1mr"] > 100}
    expected = {"grid::global": 1000, "< one_caller": 2000, "< other_caller": 3000, "cleared (objects.cpp:": 400,
                "reusing": 300, "grown": 5000, "with_new": 600, "mapped": 7000, "aligned": 800,
                "in_vector (objects.cpp:": 900, "table.bin": 1200, "[main stack]": 1300, "[thread stacks]": 1400,
                "before_fork": 1100}
    found = {part: sum(row["D1mr"] for name, row in read.items() if part in name) for part in expected}
    assert found == pytest.approx(expected, abs=3)
    functions = here.view("cache")
    for event in "D1mr", "D1mw", "DLmr", "DLmw":
        assert sum(row[event] for row in here.view("cache-data")) == sum(row[event] for row in functions)
    reads = sum(row["Dr"] for row in here.view("cache-data"))
    assert reads == pytest.approx(sum(row["Dr"] for row in functions), rel=1e-3)
    assert rows["grid::global"]["size_bytes"] == 64000


def test_kinds_of_miss_and_what_to_do_about_them(here):
    rows = simulate(here, here.build("cache/miss_kinds.c"))
    kinds = {name: [rows[name][kind] for kind in ("cold", "capacity", "conflict")]
             for name in ("once", "again", "columns", "bodies")}
    assert kinds["once"] == [65536, 0, 0] and kinds["again"] == kinds["bodies"] == [4096, 99 * 4096, 0]
    assert kinds["columns"] == pytest.approx([2048, 99 * 2048, 100 * 7 * 2048], rel=0.05)
    assert {name: rows[name]["used_pct"] for name in kinds} == pytest.approx(
        {"once": 100, "again": 100, "columns": 12.5, "bodies": 12.5}, rel=0.01)
    for name, true in ("once", 1 << 19), ("again", 100 << 15), ("small", 100 << 14):
        assert rows[name]["refs_low"] <= true <= rows[name]["refs_high"], name
    assert rows["again"]["fits_bytes"] in (512 << 10, 1 << 20)
    pieces = advice(here)
    assert list(pieces)[0] == ("leading-dimension", "columns")
    assert "4096 bytes" in pieces["leading-dimension", "columns"]["message"]
    assert pieces["stride", "bodies"]["occurrences"] == pytest.approx(409600 * 7 / 8, rel=0.01)
    assert ("cache-size", "again") in pieces and not any(subject == "once" for _, subject in pieces)

    padded = simulate(here, here.build("cache/miss_kinds.c", "-DPAD=8"))
    assert rows["columns"]["D1mr"] - padded["columns"]["D1mr"] == pytest.approx(
        pieces["leading-dimension", "columns"]["occurrences"], rel=0.02)
    assert ("leading-dimension", "columns") not in advice(here)


def test_misses_that_no_window_saw_are_not_blamed_on_the_size(here):
    simulate(here, here.build("cache/brief_columns.c"))
    assert ("cache-size", "grid") not in advice(here)
    assert re.search(r"~[\d.]+% .* grid", here.tare("report", "--view", "cache-data").stdout)


def test_the_second_loop_of_a_short_program_is_seen(here):
    grid = simulate(here, here.build("cache/brief_columns.c", "-DROWS=512"))["grid"]
    assert grid["conflict"] == pytest.approx(512 * 512 * 7 / 8, rel=0.05)
    assert grid["used_pct"] == pytest.approx(100 * 2 / 9, rel=0.05)


def test_fortran_arrays(here):
    rows = simulate(here, here.build("cache/module_arrays.f90"))
    assert rows["fields::pressure"]["D1mw"] == pytest.approx(1e6, rel=0.01)
    misses = [row["D1mw"] for name, row in rows.items() if "module_arrays.f90:10" in name]
    assert misses == pytest.approx([125000], rel=0.01)
    assert "8000 bytes" in advice(here)["stride", "fields::pressure"]["message"]


@pytest.mark.parametrize("mode, kind", [("apart", "false"), ("together", "true"), ("padded", None), ("in-turn", None)])
def test_sharing(here, mode, kind):
    simulate(here, here.build("cache/sharing.c"), mode)
    found = [row for row in here.view("sharing") if "make_counts" in row["name"]]
    assert [row["kind"] for row in found] == [kind] * bool(kind)
    assert any(piece == "false-sharing" for piece, _ in advice(here)) == (kind == "false")
    if kind == "false":
        line = 1 + (PROGRAMS / "cache/sharing.c").read_text().split("// the line")[0].count("\n")
        assert [found[0][column] for column in ("offset", "other_offset", "line", "other_line")] == [64, 72, line, line]


def test_the_size_that_would_fit_is_of_what_was_counted(here):
    assert 256 << 10 <= simulate(here, here.build("cache/miss_kinds.c", "-DWARM_UP"))["once"]["fits_bytes"] <= 1 << 20
