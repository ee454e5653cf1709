"""The source tree keeps to its own description."""
import graphlib
import re
import shutil
import sys
from pathlib import PurePath

import pytest

from harness import ROOT

SOURCE = ROOT / "src"


def layers():
    """From the table in docs/architecture.md: the folders that each may use."""
    rows = re.findall(r"^\| `(\w+)/` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    return {folder: {folder, *re.findall(r"`([\w/.]+)`", allowed)} for folder, allowed in rows}


def test_includes_follow_the_direction_of_the_design():
    allowed = layers()
    assert set(allowed) == {path.name for path in SOURCE.iterdir() if path.is_dir()}
    order = list(allowed)
    assert all(order.index(used.split("/")[0]) <= order.index(folder) for folder in order for used in allowed[folder])
    for path in SOURCE.rglob("*.[chS]"):
        folder = path.relative_to(SOURCE).parts[0]
        for header in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.M):
            is_generated = not (SOURCE / header).exists()
            assert is_generated or {header, header.split("/")[0]} & allowed[folder], f"{path} includes {header}"


def test_no_part_of_the_session_knows_a_source():
    sources = {path.parent.name for path in SOURCE.glob("collect/*/source.c")}
    assert {"probes", "samples", "devices"} < sources
    for path in (SOURCE / "collect").rglob("*.[ch]"):
        used = set(re.findall(r'^#include "collect/(\w+)/', path.read_text(), re.M))
        assert not used & sources - {path.parent.name}, path


def includes(pattern):
    """Pairs of a file and a header that it includes, as paths within src/."""
    return [(PurePath(path.relative_to(SOURCE)), PurePath(header)) for path in SOURCE.glob(pattern)
            for header in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.M)]


@pytest.mark.parametrize("pattern, part", [
    ("**/*.[chS]", lambda path: path.with_suffix("")),
    ("collect/**/*.[ch]", lambda path: path.parent),
    ("*/*/**/*.[chS]", lambda path: path.parent),
], ids=["modules", "folders in collect", "subfolders"])
def test_no_includes_form_a_cycle(pattern, part):
    graph = graphlib.TopologicalSorter()
    pairs = includes(pattern)
    assert pairs
    for path, header in pairs:
        if part(path) != part(header):
            graph.add(part(path), part(header))
    graph.prepare()  # Its error names the cycle.


def test_the_design_lists_every_module_of_the_log():
    logged = {topic for path in SOURCE.rglob("*.c") for topic in re.findall(r'\bLOG\("(\w+)"', path.read_text())}
    listed = re.search(r"Its modules are (.*?)\.", (ROOT / "docs/architecture.md").read_text(), re.S)[1]
    assert set(re.findall(r"`(\w+)`", listed)) == logged


def test_the_design_names_only_files_that_exist():
    for page in "architecture.md", "probes.md":
        for path in re.findall(r"`(\w+/[a-z_0-9/.]+)`", (ROOT / "docs" / page).read_text()):
            is_built = path.startswith("build/")
            assert is_built or any((root / path).exists() for root in (ROOT, SOURCE, SOURCE / "collect")), path


def test_the_policies_touch_no_clock_and_no_process():
    for path in (SOURCE / "govern").iterdir():
        headers = set(re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.M))
        assert not [name for name in headers if re.search("clock|ticks|time|unistd|stdio|sys/|file", name)], path


def test_every_thread_of_tare_leaves_signals_to_the_main_one():
    starters = {str(path.relative_to(SOURCE)) for path in SOURCE.rglob("*.[ch]")
                if re.search(r"\bpthread_create\(", path.read_text())}
    assert {path for path in starters if not path.startswith("target/")} == {"base/thread.h"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_manual_has_no_broken_link():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {path}#{anchor}"


def test_the_benchmark_script_rewrites_tables_and_nothing_else(here):
    for folder in "scripts", "docs", "bench":
        (here.path / folder).mkdir()
    script, page = shutil.copy(ROOT / "scripts/benchmarks", here.path / "scripts"), here.path / "docs/benchmarks.md"
    (here.path / "bench/two.py").write_text(r"import sys; print(f'| {sys.argv[1]} |\n\nwords\n\n| second |')")
    (here.path / "bench/bad.py").write_text("print('| half |'); exit(1)")
    text = "`bench/two.py 7` on {0}:\n\n| {1} |\n\nWhy.\n\n`bench/two.py 7` on {0}:\n\n| {2} |\n\n" \
           "`bench/bad.py` on an abacus:\n\n| old |\n"
    page.write_text(text.format("an abacus", "old", "old"))
    assert "keeps the old" in here.run(sys.executable, script, status=1).stderr
    assert page.read_text() == text.format(re.search(r"\d+ cores of .*(?=:)", page.read_text())[0], 7, "second")
    assert "two bad" in here.run(sys.executable, script, "three", status=1).stderr
