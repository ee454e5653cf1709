"""The files that tare view writes. What they show is tested in tests/web/."""
import pytest

from harness import PROGRAMS, ROOT, wait_until
from made_up import made_up
from page_support import pieces_of
from sampling_support import NO_PROBES, require

NO_DISPLAY = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}


def test_the_page_goes_beside_the_profile_and_is_opened(here):
    made_up(here, "run.tare", "solver")
    browser = here.path / "browser"
    browser.write_text('#!/bin/sh\necho "$@" > opening && mv opening opened\n')
    browser.chmod(0o755)
    assert "wrote run.html" in here.tare("view", "run.tare", env={"BROWSER": str(browser)}).stderr
    wait_until((here.path / "opened").exists)
    assert (here.path / "opened").read_text() == f"{(here.path / 'run.html').resolve()}\n"
    again = here.tare("view", "run.tare", env=NO_DISPLAY).stderr
    assert "wrote run.html" in again and "no display" in again


def test_nothing_of_the_users_is_replaced(here):
    made_up(here, "index.tare", "solver")
    (here.path / "index.html").write_text("mine")
    said = here.tare("view", "index.tare", env={**NO_DISPLAY, "TMPDIR": str(here.path)}).stderr
    [page] = here.path.glob("tare-*.html")
    assert str(page) in said and (here.path / "index.html").read_text() == "mine"
    assert "is the profile" in here.tare("view", "index.tare", "-o", "index.tare", status=2).stderr
    assert here.view("summary", "index.tare")[0]["wall_s"] == 10.2


def test_a_profile_cannot_pull_in_a_local_file(here):
    secret = here.path / "secret.c"
    secret.write_text("the password\n")
    made_up(here, "p.tare", "solver", "cache", sql=f"UPDATE source_file SET path = '{secret}' WHERE id = 2")
    page = here.tare("view", "p.tare", "-o", "-").stdout
    assert str(secret) in page and "sweep()" in page and "the password" not in page


def test_hostile_names_leave_valid_text_and_no_markup(here):
    here.tare("view", made_up(here, "p.tare", "solver", "devices", "cache", "hostile"), "-o", "page.html")
    page = (here.path / "page.html").read_text(encoding="utf-8", errors="strict")
    assert "onerror" in page and "<img" not in page and "<!--" not in page and "\x1b" not in page


def test_bad_input_names_its_cause(here):
    made_up(here, "p.tare", "solver")
    assert "profile.tare" in here.tare("view", status=2).stderr
    assert "two to compare" in here.tare("view", "p.tare", "p.tare", "p.tare", status=2).stderr
    assert "missing/page.html" in here.tare("view", "p.tare", "-o", "missing/page.html", status=2).stderr


def test_the_parts_of_a_view_add_up_to_it(here):
    made_up(here, "p.tare", "solver", "waits", "heap", "devices", "cache", "arrays", "ranks", "mpi", sql="""
        INSERT INTO mpi_overlap VALUES (1, 2);
        INSERT INTO cache_call (run, callee, calls, Ir) VALUES (1, 4, 2, 30), (2, 4, 1, 5);
        INSERT INTO counter_function VALUES (1, 1, 4, 10, 20, 1), (2, 1, 4, 1, 2, 1)""")
    pieces = pieces_of(here, "p.tare")
    for block in (ROOT / "src/profile/views").glob("_split_*.sql"):
        parts, whole = pieces[block.stem[1:]], pieces["view/" + block.stem.removeprefix("_split_").replace("_", "-")]
        columns = list(parts[0])
        figures = [name for name in columns[columns.index("owner") + 1:] if name in whole[0] and "_exact" not in name]
        for name in figures:
            assert sum(row[name] or 0 for row in parts) == pytest.approx(sum(row[name] or 0 for row in whole)), block
        if not figures:
            assert sum(row["seconds"] for row in parts) == pytest.approx(2 * sum(row["lost_s"] for row in whole))


def test_each_thread_has_its_own_lines(here):
    require("sampling")
    here.tare("record", "-q", *NO_PROBES, "-F", 1000, here.build("sampling/two_lines.c"))
    pieces = pieces_of(here, "profile.tare")
    source = (PROGRAMS / "sampling/two_lines.c").read_text().splitlines()
    is_first = {row["thread"]: row["tid"] == row["pid"] for row in pieces["timeline_threads"]}
    marked = {(source[row["line"] - 1].partition("// ")[2], is_first[row["owner"]])
              for row in pieces["split_lines"] if row["name"] == "work" and "// " in source[row["line"] - 1]}
    assert marked == {("first", True), ("second", False)}
    assert sum(row["self_s"] for row in pieces["split_lines"]) == pytest.approx(
        sum(row["self_s"] for row in pieces["view/lines"]), rel=1e-4)
