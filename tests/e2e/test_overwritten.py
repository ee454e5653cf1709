"""Programs, libraries, debug files and sources that change while tare has them open."""
import pytest
from harness import PROGRAMS

SMALL, LARGE = 300_000, 5_000_000


def plugin(here, name, padding, source=PROGRAMS / "survival/plugin.c"):
    here.run("gcc", "-O2", "-g", "-shared", "-fPIC", f"-DNAME={name}", f"-DPADDING={padding}", source,
             "-o", f"{name}.so")


@pytest.mark.parametrize("command", ["record", "cache"])
@pytest.mark.parametrize("padding", [SMALL, LARGE])
def test_a_plugin_is_overwritten_and_then_emptied(here, command, padding):
    plugin(here, "first", padding)
    plugin(here, "second", 1)
    options = ["-f", "live.so:*"] if command == "record" else []
    here.tare(command, *options, "--", here.build("survival/host.c"), "cp first.so live.so", "+first",
              "cp second.so live.so", "+second", ": > live.so")
    assert here.view("summary")[0]["complete"]
    if command == "record":
        functions = here.named("functions")
        assert (functions["first"]["calls"], functions["second"]["calls"]) == (50, 50)


@pytest.mark.parametrize("padding, has_lines", [(SMALL, True), (LARGE, False)])
def test_lines_never_come_from_the_file_that_took_its_place(here, padding, has_lines):
    (here.path / "other.c").write_text((PROGRAMS / "survival/plugin.c").read_text())
    plugin(here, "first", padding)
    plugin(here, "other", padding, "other.c")
    here.tare("record", "-f", "first", "--", here.build("survival/host.c"), "cp first.so live.so", "+first",
              "cp other.so live.so")
    assert here.named("functions")["first"]["self_s"] > 0
    files = {row["file"].rpartition("/")[2] for row in here.view("lines")}
    assert "other.c" not in files and ("plugin.c" in files) == has_lines


def test_a_debug_file_is_emptied(here):
    plugin(here, "first", 1)
    (here.path / "ballast").write_bytes(bytes(LARGE))
    here.run("sh", "-ec", "objcopy --only-keep-debug first.so symbols; objcopy --add-section .x=ballast symbols;"
                          "objcopy --strip-all --add-gnu-debuglink=symbols first.so live.so")
    here.tare("record", "-f", "first", "--", here.build("survival/host.c"), "+first", ": > symbols")
    assert here.named("functions")["first"]["calls"] == 50


@pytest.mark.parametrize("edit, is_kept", [("true", True), ("sed -i 1d mine.c", False)])
def test_source_that_was_edited_during_the_run_is_not_kept(here, edit, is_kept):
    (here.path / "mine.c").write_text((PROGRAMS / "survival/plugin.c").read_text())
    plugin(here, "live", 1, "mine.c")
    here.tare("record", "--source", "-f", "live", "--", here.build("survival/host.c"), "+live", edit)
    assert (b"0x9e3779b97f4a7c15UL" in (here.path / "profile.tare").read_bytes()) == is_kept
