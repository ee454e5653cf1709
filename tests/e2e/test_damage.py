"""Damaged input gives a result or an error, never a crash or a hang. DAMAGE_SEEDS=N tries more cases."""
import json
import os
import random
import re
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from harness import ROOT, Workspace

each_seed = pytest.mark.parametrize("seed", range(int(os.environ.get("DAMAGE_SEEDS", 4))))

EDGES = [0, 1, 0x7f, 0xff, 0xffff, 2**31 - 1, 2**31, 2**32 - 1, 2**40, 2**63 - 1, 2**63, 2**64 - 1]
ODD_VALUES = [None, 0, 1, 2, -1, 999, 2**31, 2**63 - 1, -2**63, 0.5, 1e-320, 1e308, -1e308, float("inf"),
              "", "text", "%s%n", "a\0b", "x" * 5000, b"", b"\xff\xfe\x00", b"\x80" * 999]
PATTERN_PIECES = ["*", "**", "?", "[", "]", "[!", "[a-", "[[:alpha:]]", "[[:", "\\", ":", "::", "@", "@blas", "(", ")",
                  "<", " ", "\t", "\r", "#", "%s%n", "'", "é", "\udcff", "main", "libc.so*", "*a" * 200, "x" * 9000]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("originals"))
    space.build("awkward/exceptions_rethrow.cpp").rename(space.path / "program")
    shutil.copy(ROOT / "tests/profiles/format-1.tare", space.path / "profile.tare")
    return space.path


def survives(here, *arguments, statuses=(0, 2)):
    result = here.tare(*arguments, status=None, timeout=60)
    assert result.returncode in statuses, f"{arguments}: status {result.returncode}\n{result.stderr}"
    assert result.returncode < 2 or "tare: " in result.stderr, f"{arguments} failed without saying why"
    return result


def scribble(chance, data, regions, times):
    """Overwrites fields in some of the (start, size) regions with noise, or with values at the edge of a range."""
    data = bytearray(data)
    for start, size in chance.choices([region for region in regions if region[1] >= 8], k=times):
        width = chance.choice([1, 2, 4, 8])
        at = start + chance.randrange(size // width) * width
        value = chance.choice([chance.choice(EDGES), chance.getrandbits(64), chance.getrandbits(12)])
        data[at:at + width] = value.to_bytes(8, "little")[:width]
    return data


def elf_regions(data):
    """The three header tables, weighted since they steer the rest, and every section in the file."""
    segments_at, sections_at, segments, sections = struct.unpack_from("<32xQQ8xH2xH", data)
    headers = [struct.unpack_from("<4xI16xQQ", data, sections_at + 64 * i) for i in range(sections)]
    nobits = 8
    return [(16, 48)] + [(segments_at, 56 * segments), (sections_at, 64 * sections)] * 8 + \
        [(start, size) for kind, start, size in headers if kind != nobits]


@each_seed
def test_damaged_elf(here, originals, seed):
    chance, whole = random.Random(seed), (originals / "program").read_bytes()
    program = here.path / "program"
    program.touch(0o755)
    for times in 1, 3, 10, 30, 100:
        program.write_bytes(scribble(chance, whole, elf_regions(whole), times))
        survives(here, "list", "functions", program)
    program.write_bytes(whole[:chance.randrange(4096)])
    survives(here, "list", "functions", program, statuses=[2])


@each_seed
def test_program_with_damaged_debug_information(here, seed):
    program = here.build("awkward/tail_calls.c")
    expected = here.run(program).stdout
    sections = re.findall(r"\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", here.run("readelf", "-SW", program).stdout)
    regions = [(int(start, 16), int(size, 16)) for start, size in sections]
    program.write_bytes(scribble(random.Random(seed), program.read_bytes(), regions, 3**(seed % 4 + 1)))
    assert here.tare("cache", "-q", "-j", "0", program).stdout == expected
    assert here.named("cache")["main"]["Ir"] > 0


def test_a_name_that_doubles_with_each_few_letters_stays_mangled(here):
    """Each parameter is a template of the one before it, twice."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z1f1A1BIS_S_E" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in digits[1:])
    shown = {name: name, "_Z1f1A1BIS_S_E": "f(A, B<A, A>)", "_RNvC4rock4roll": "rock::roll",
             "_ZN4rock3old17h0123456789abcdefE": "rock::old"}
    (here.path / "names.c").write_text("".join(f"void {symbol}(void) {{}}" for symbol in shown) + "int main() {}")
    here.run("gcc", "names.c", "-o", "names")
    rows = json.loads(survives(here, "list", "functions", "--format", "json", "./names").stdout)
    assert set(shown.values()) <= {row["name"] for row in rows}


def read_every_way(here, original):
    formats = re.findall(r"^  (\w+)  ", here.tare("export", "--help").stdout, re.M)
    assert "pprof" in formats
    for name in formats:
        survives(here, "export", "--to", name, "-o", "exported")
    survives(here, "report")
    survives(here, "view", "-o", "page.html")
    survives(here, "diff", original, "profile.tare")
    survives(here, "merge", original, "profile.tare", "-o", "merged.tare")


@each_seed
def test_profile_with_damaged_bytes(here, originals, seed):
    whole = (originals / "profile.tare").read_bytes()
    # A page has its header and cell pointers at the start, and its rows at the end.
    page = int.from_bytes(whole[16:18], "big")
    regions = [region for at in range(page, len(whole), page) for region in [(at, 24), (at + page - 128, 128)]]
    (here.path / "profile.tare").write_bytes(scribble(random.Random(seed), whole, regions, 3**(seed % 4 + 1)))
    read_every_way(here, originals / "profile.tare")


@each_seed
def test_profile_with_wrong_values(here, originals, seed):
    chance = random.Random(seed)
    shutil.copy(originals / "profile.tare", here.path)
    with closing(sqlite3.connect(here.path / "profile.tare")) as database, database:
        tables = [name for name, in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        # A copy of a table has none of its constraints, as a file from elsewhere may not.
        for table in tables:
            database.executescript(f"CREATE TABLE copy AS SELECT * FROM {table}; DROP TABLE {table};"
                                   f"ALTER TABLE copy RENAME TO {table}")
        columns = [(table, row[1]) for table in tables for row in database.execute(f"PRAGMA table_info({table})")]
        for table, column in chance.choices(columns, k=10 * 2**(seed % 4)):
            database.execute(f'UPDATE {table} SET "{column}" = ? WHERE rowid % ? = 0',
                             (chance.choice(ODD_VALUES), chance.randint(1, 3)))
    read_every_way(here, originals / "profile.tare")


@each_seed
def test_truncated_profile_is_named_as_such(here, originals, seed):
    whole = (originals / "profile.tare").read_bytes()
    size = random.Random(seed).randrange(1, len(whole) >> 4 * (seed % 4))
    (here.path / "profile.tare").write_bytes(whole[:size])
    assert "profile.tare is truncated" in survives(here, "report", statuses=[2]).stderr


@each_seed
def test_odd_patterns(here, originals, seed):
    chance = random.Random(seed)
    patterns = ["".join(chance.choices(PATTERN_PIECES, k=chance.randint(0, 6))) for _ in range(40)]
    (here.path / "patterns").write_bytes(os.fsencode("\n".join(patterns)))
    survives(here, "list", "functions", "--functions-from", "patterns", originals / "program")
    for pattern in patterns[:3]:
        survives(here, "list", "functions", "-f", pattern, "-x", chance.choice(patterns), originals / "program")
        survives(here, "report", originals / "profile.tare", "--view", "functions", "--function", pattern)


@pytest.mark.parametrize("command, limit", [("import huge", "8.00 GiB"),
                                            ("list functions --functions-from huge ls", "64.0 MiB")])
def test_a_file_past_its_limit_is_refused(here, command, limit):
    with open(here.path / "huge", "wb") as sparse:
        sparse.truncate(9 << 30)
    assert f"huge is larger than the limit of {limit}" in here.tare(*command.split(), status=2).stderr


@pytest.mark.parametrize("piece", ['"g": { "COPY_IN_TIME": "1", // "h": { ', '"k": "1", // "h": {\n', '"g": {'])
def test_a_log_of_endless_beginnings_is_not_read_again_for_each(here, piece):
    """That would take many minutes."""
    (here.path / "log").write_text('{"g": {"TOTAL_TASK_GRAPH_TIME": "9000"}}\n' + piece * 200000)
    here.tare("import", "-q", "log")
    assert here.named("task-graphs")["g"]["executions"] == 1


@pytest.mark.parametrize("depth, status", [(4096, 0), (4097, 2)])
def test_a_stack_past_the_limit_is_refused(here, originals, depth, status):
    shutil.copy(originals / "profile.tare", here.path)
    with closing(sqlite3.connect(here.path / "profile.tare")) as database, database:
        database.executemany("INSERT INTO stack VALUES (1000000 + ?1, 1000000 + nullif(?1, 0) - 1, 1)",
                             [(level,) for level in range(depth)])
    assert ("deeper than the limit of 4096 frames" in here.tare("report", status=status).stderr) == bool(status)
