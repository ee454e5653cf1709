"""Pages and exports are made to be shared."""
import gzip
import json
import os

import pytest
from harness import TARE
from made_up import made_up

SECRET = "hunter2hunter2"
EXPORTS = ["pprof", "callgrind", "cachegrind", "chrome", "folded"]
HIDDEN = "\u202e\u2066\u200f\u061c\u2028\x1b\x9b"


def contents(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode(errors="replace")


def shared_files(here, *options):
    commands = {form: ["export", "p.tare", "--to", form] for form in EXPORTS}
    commands.update(page=["view", "p.tare"], changes=["view", "p.tare", "p.tare"])
    for name, command in commands.items():
        here.tare(*command, "-o", name, *options)
    return {name: contents(here.path / name) for name in commands}


def test_secrets_are_masked_unless_asked_for(here):
    made_up(here, "p.tare", "solver", "devices", "cache", "validity")
    with here.edit("p.tare") as database:
        database.executescript(f"""
            UPDATE run SET command = './solver --password={SECRET} kept';
            UPDATE process SET command = 'psql postgres://me:{SECRET}@host';
            UPDATE verdict SET technique = 'API_TOKEN={SECRET} ' || technique;
            UPDATE trial SET technique = 'API_TOKEN={SECRET} ' || technique;
            INSERT INTO notice VALUES (1, 'tool --token {SECRET} failed')""")
    before = (here.path / "p.tare").read_bytes()
    files = shared_files(here)
    assert [name for name, text in files.items() if SECRET in text] == []
    assert all("--password=*** kept" in files[name] for name in ("pprof", "callgrind", "cachegrind", "page"))
    assert [name for name, text in shared_files(here, "--show-secrets").items() if SECRET not in text] == ["folded"]
    assert (here.path / "p.tare").read_bytes() == before


def test_secrets_of_a_folder_are_masked(here):
    (here.path / "job").mkdir()
    here.tare("record", "-o", "job/a.tare", "true", "--token", SECRET)
    page = here.tare("view", "job", "-o", "-").stdout
    assert "--token ***" in page and SECRET not in page


@pytest.mark.parametrize("file, folder, expected",
                         [(0o644, 0o755, 0o644), (0o640, 0o755, 0o600), (0o644, 0o700, 0o600)])
def test_source_text_is_no_more_readable_than_the_source(here, file, folder, expected):
    source = here.path / "mine/app.c"
    source.parent.mkdir()
    source.write_text("int main(void) { for (volatile int closely_held = 0; closely_held < 1000; closely_held++); }\n")
    source.chmod(file)
    source.parent.chmod(folder)
    here.run("gcc", "-g", source, "-o", "app")
    here.run("sh", "-ec", 'umask 022; touch page; $0 cache -o p ./app; $0 view p -o page; $0 view p -o - > piped;'
                          '$0 merge p -o merged', TARE)
    for name in "p", "page", "piped", "merged":
        assert "closely_held" in contents(here.path / name)
        assert (name, os.stat(here.path / name).st_mode & 0o777) == (name, expected)


def test_characters_that_hide_or_reorder_text_are_spelt_out(here):
    for name, parts in ("p.tare", []), ("slower.tare", ["slower"]):
        made_up(here, name, "solver", "devices", "cache", "validity", *parts)
        with here.edit(name) as database:
            for table, column in [("function", "name"), ("module", "name"), ("module", "path"), ("run", "command"),
                                  ("process", "command"), ("thread", "name"), ("source_file", "path"),
                                  ("device_work", "name"), ("counter", "name"), ("counter", "unit")]:
                database.execute(f"UPDATE {table} SET {column} = {column} || ?", [HIDDEN])
            database.execute("INSERT INTO notice VALUES (1, ?)", [HIDDEN])
    texts = shared_files(here)
    texts["chrome"] = json.dumps(json.loads(texts["chrome"]), ensure_ascii=False)  # as its readers show it
    commands = [["report", "p.tare"], ["report", HIDDEN],
                ["diff", "p.tare", "slower.tare", "--view", "functions", "--fail-above", "1%"]]
    for form in "text", "csv", "json":
        commands += [["report", "p.tare", "--view", view, "--format", form] for view in ("functions", "counters")]
        commands += [["diff", "p.tare", "slower.tare", "--view", "functions", "--format", form]]
    for command in commands:
        done = here.tare(*command, status=None)
        texts[" ".join(command)] = done.stdout + done.stderr
    for name, text in texts.items():
        unsafe = HIDDEN.replace("\x1b", "") if name == "pprof" else HIDDEN  # It may be a length there.
        assert "\\u202e" in text and not set(unsafe) & set(text), name
