"""What a profile's file holds, and what tare makes of the names in it."""
import json
import sqlite3
from contextlib import closing


def count(here, table):
    return json.loads(here.tare("report", "--sql", f"SELECT count(*) AS n FROM {table}", "--format", "json").stdout)


def test_unused_tables_take_no_room_and_read_as_empty(here):
    here.tare("record", "-x", "*", "-F", "0", "true")
    with closing(sqlite3.connect(here.path / "profile.tare")) as database:
        tables = {name for name, in database.execute("SELECT name FROM sqlite_schema")}
    assert "run" in tables and not tables & {"cache_line", "verdict", "sample_stack"}
    assert count(here, "cache_line") == count(here, "VERDICT") == count(here, "view_call_tree") == [{"n": 0}]
    assert "no such table: novelty" in here.tare("report", "--sql", "SELECT * FROM novelty", status=2).stderr


def test_a_file_cannot_stand_in_for_a_view_or_a_table(here):
    here.tare("record", "-x", "*", "-F", "0", "true")
    with closing(sqlite3.connect(here.path / "profile.tare")) as database:
        database.executescript("""CREATE VIEW verdict AS SELECT 1; CREATE TABLE View_Lines AS SELECT 1;
                                  CREATE TABLE _calls AS SELECT 1""")
    assert count(here, "verdict") == count(here, "view_lines") == count(here, "_calls") == [{"n": 0}]
