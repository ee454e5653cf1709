"""Every later tare must open a profile of format 1 whole.

format-1.tare is frozen: never rewrite it. It is a merge of real runs of record, cache, check and import, with rows in
every table. format-1.json gives, by view, the row count and some cells of one row.
"""
import json
import sqlite3
from contextlib import closing

import pytest

from harness import ROOT

PROFILE = ROOT / "tests/profiles/format-1.tare"
VIEWS = json.loads(PROFILE.with_suffix(".json").read_text())


def row_counts(profile):
    with closing(sqlite3.connect(f"{profile.as_uri()}?immutable=1", uri=True)) as database:
        tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        return {table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table, in tables}


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_shows_what_it_did(here, view):
    rows, cells = here.view(view, PROFILE), VIEWS[view]["cells"]
    assert len(rows) == VIEWS[view]["rows"]
    assert pytest.approx(cells) in [{column: row[column] for column in cells} for row in rows]


def test_a_merge_keeps_every_row(here):
    here.tare("merge", PROFILE, "-o", "merged.tare")
    frozen = row_counts(PROFILE)
    assert all(frozen.values())
    assert frozen.items() <= row_counts(here.path / "merged.tare").items()


def test_the_page_and_every_export_can_be_made(here):
    here.tare("view", PROFILE, "-o", "page.html")
    assert (here.path / "page.html").stat().st_size
    for name in "cachegrind", "callgrind", "chrome", "folded", "pprof":
        assert here.tare("export", PROFILE, "--to", name).stdout
