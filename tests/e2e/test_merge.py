"""tare merge, on profiles that have made-up rows in every table of the schema."""
import collections
import contextlib
import random
import sqlite3

import pytest


def connect(path):
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))


def tables(database):
    return [name for name, in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]


def columns(database, table):
    """Each column's name, type, whether it is required, and the table that it refers to."""
    targets = {row[3]: row[2] for row in database.execute(f'PRAGMA foreign_key_list("{table}")')}
    return [(name, kind, bool(required or key), targets.get(name))
            for _, name, kind, required, _, key in database.execute(f'PRAGMA table_info("{table}")')]


def holds_names(database, table):
    targets = {target for *_, target in columns(database, table)} - {None, table}
    return table != "run" and all(holds_names(database, target) for target in targets)


def fill(database, table, chance, ids):
    """Adds rows, after those that they refer to. Names come from a small stock, so that profiles share some."""
    if table in ids:
        return ids[table]
    ids[table] = []
    shape, shared = columns(database, table), holds_names(database, table)
    keyed = {member[2] for index in database.execute(f'PRAGMA index_list("{table}")').fetchall()
             for member in database.execute(f'PRAGMA index_info("{index[1]}")')}
    keyed = keyed or {name for name, *_ in shape} - {"id"}
    keys = set()
    for number in sorted(chance.sample(range(1, 30), 6)):
        row = []
        for name, kind, required, target in shape:
            pick = 0 if shared and name not in keyed else chance.randrange(2 if shared else 1000)
            if name == "id":
                row.append(number)
            elif target and shared and name not in keyed:  # What a name refers to follows from its key.
                row.append(next(value for value, (*_, other) in zip(row, shape) if other == target))
            elif target:
                row.append(chance.choice(fill(database, target, chance, ids) + [None] * (not required)))
            else:
                row.append({"TEXT": f"text\0{pick}", "BLOB": bytes([0, pick % 256]), "REAL": pick / 7}.get(kind, pick))
        # tare never writes a name twice, but UNIQUE would let two with a NULL in their key through.
        key = tuple(value for value, (name, *_) in zip(row, shape) if name in keyed)
        if shared and key in keys:
            continue
        keys.add(key)
        if database.execute(f'INSERT OR IGNORE INTO "{table}" VALUES ({", ".join("?" * len(row))})', row).rowcount:
            ids[table].append(number)
    return ids[table]


def make_up(here, name, seed):
    here.tare("record", "-q", "-o", name, "true")
    here.edit(name).close()
    with connect(here.path / name) as database:
        database.execute("BEGIN")
        for table in tables(database):
            database.execute(f'DELETE FROM "{table}"')
        chance, ids = random.Random(seed), {}
        for table in tables(database):
            assert fill(database, table, chance, ids)
        database.execute("COMMIT")
    return name


def meaning(path):
    """Every row, with each id replaced by what it stands for; and the tables of names."""
    with connect(path) as database:
        shapes = {table: columns(database, table) for table in tables(database)}

        def resolve(table, row):
            return tuple(resolve(target, database.execute(f'SELECT * FROM "{target}" WHERE id = ?', [value]).fetchone())
                         if target and value is not None else value
                         for (name, _, _, target), value in zip(shapes[table], row) if name != "id")

        return {table: collections.Counter(resolve(table, row) for row in database.execute(f'SELECT * FROM "{table}"'))
                for table in shapes}, {table for table in shapes if holds_names(database, table)}


def dump(path):
    with connect(path) as database:
        return {table: database.execute(f'SELECT * FROM "{table}"').fetchall() for table in tables(database)}


def test_every_row_keeps_its_meaning_and_names_are_shared(here):
    inputs = [make_up(here, f"{seed}.tare", seed) for seed in range(3)]
    here.tare("merge", *inputs, inputs[0], "-o", "all.tare")
    parts = [meaning(here.path / name)[0] for name in [*inputs, inputs[0]]]
    merged, names = meaning(here.path / "all.tare")
    for table, rows in merged.items():
        expected = sum((part[table] for part in parts), collections.Counter())
        assert rows == (collections.Counter(set(expected)) if table in names else expected), table


def test_it_is_associative(here):
    a, b, c = (make_up(here, f"{seed}.tare", seed) for seed in range(3))
    for *inputs, output in (a, b, "ab"), ("ab", c, "left"), (b, c, "bc"), (a, "bc", "right"), (a, b, c, "flat"):
        here.tare("merge", *inputs, "-o", output)
    assert dump(here.path / "left") == dump(here.path / "right") == dump(here.path / "flat")


def test_views_add_up_and_the_result_may_replace_an_input(here):
    here.tare("record", "-q", "true")
    once = here.view("summary")[0]
    here.tare("merge", "profile.tare", "profile.tare", "profile.tare", "-o", "profile.tare")
    thrice = here.view("summary")[0]
    assert (thrice["processes"], thrice["wall_s"]) == (3, once["wall_s"])
    assert thrice["cpu_s"] == pytest.approx(3 * once["cpu_s"])
    assert here.view("summary", "profile.tare.old") == [once]


def test_a_description_is_kept_whichever_profile_has_it(here):
    for name, description in ("a", None), ("b", "said once"):
        here.tare("record", "-q", "-o", name, "true")
        with here.edit(name) as database:
            database.execute("INSERT INTO counter (name, description) VALUES ('odd', ?)", [description])
    here.tare("merge", "a", "b", "a", "-o", "all")
    assert [row[3] for row in dump(here.path / "all")["counter"] if row[1] == "odd"] == ["said once"]


def test_profiles_of_older_and_newer_versions(here):
    here.tare("record", "-q", "true")
    with connect(here.path / "profile.tare") as database:
        database.executescript("DROP TABLE IF EXISTS verdict; CREATE TABLE novelty (run)")
    assert "left out table novelty" in here.tare("merge", "profile.tare", "-o", "all").stderr
    assert here.view("validity", "all") == []


@pytest.mark.parametrize("damage, cause", [(lambda whole: b"text", "not a tare profile"),
                                           (lambda whole: whole[:3000], "truncated"),
                                           (lambda whole: whole[:2048] + b"\xff" * (len(whole) - 2048), "damaged")])
def test_a_bad_input_is_named_and_nothing_is_lost(here, damage, cause):
    here.tare("record", "-q", "true")
    whole = (here.path / "profile.tare").read_bytes()
    (here.path / "bad").write_bytes(damage(whole))
    error = here.tare("merge", "profile.tare", "bad", "-o", "profile.tare", status=2).stderr
    assert "bad is" in error and cause in error
    assert sorted(path.name for path in here.path.iterdir()) == ["bad", "profile.tare"]
    assert (here.path / "profile.tare").read_bytes() == whole


def test_bad_usage(here):
    here.tare("record", "-q", "true")
    (here.path / "empty").mkdir()
    assert "-o all.tare" in here.tare("merge", "profile.tare", status=2).stderr
    assert "no profile in it" in here.tare("merge", "empty", "-o", "all", status=2).stderr
    assert "write nowhere/all" in here.tare("merge", "profile.tare", "-o", "nowhere/all", status=2).stderr
    assert "No space left" in here.tare("merge", "profile.tare", "-o", "/dev/full", status=2).stderr
