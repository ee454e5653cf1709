"""The installed tree, the Debian package and the tarball, each made from the build under test."""
import os
import pty
import re
import select
import time
from pathlib import Path

import pytest

from harness import TARE, Workspace

BUILD = TARE.parents[1]


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    """A folder with an installation of each kind in it, none of them where it was made."""
    space = Workspace(tmp_path_factory.mktemp("trees"))
    space.run("cmake", "--install", BUILD, "--prefix", space.path / "first")
    (space.path / "first").rename(space.path / "moved prefix")
    space.run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB;TGZ", "-B", space.path, timeout=300)
    space.run("dpkg-deb", "-x", *space.path.glob("tare_*_amd64.deb"), "deb")
    (space.path / "tarball").mkdir()
    space.run("tar", "-xf", *space.path.glob("tare-*.tar.gz"), "-C", "tarball", "--strip-components=1")
    return space.path


@pytest.fixture
def prefix(trees):
    return trees / "moved prefix"


@pytest.mark.parametrize("tree", ["moved prefix", "deb/usr", "tarball"])
def test_each_kind_is_whole_and_works(here, trees, tree):
    (here.path / "ticker.c").write_text("__attribute__((noipa)) void tick(void) { __asm__(\"nop;nop;nop;nop;nop\"); }\n"
                                        "int main(void) { for (int i = 0; i < 100; i++) tick(); }\n")
    here.run("gcc", "-O2", "-g", "ticker.c", "-o", "ticker")
    here.run(trees / tree / "bin/tare", "record", "--", "./ticker")
    assert here.named("functions")["tick"]["calls"] == 100
    here.run(trees / tree / "bin/tare", "cache", "--", "./ticker")
    assert here.named("cache")["tick"]["Ir"] == 600
    for name in ["share/man/man1/tare.1", "share/bash-completion/completions/tare", "share/zsh/site-functions/_tare",
                 "lib/pkgconfig/tare-sde.pc", "lib/cmake/TareSDE/TareSDEConfig.cmake", "share/doc/tare/copyright"]:
        assert (trees / tree / name).is_file()
    assert not [*(trees / tree).glob("lib/libsde*"), *(trees / tree).glob("include/sde*")], "these names are PAPI's"
    assert (trees / tree / "lib/tare/bundled").exists() == (tree == "tarball")


def test_the_package_names_its_dependencies(here, trees):
    depends = here.run("dpkg-deb", "-f", *trees.glob("*.deb"), "Depends").stdout
    assert {"libc6", "libdw1", "libelf1", "libsqlite3-0", "libzydis4.0", "zlib1g"} <= set(re.split("[ ,\n]", depends))
    assert "libsde" not in depends, "that is PAPI's library"
    assert (trees / "deb/usr/share/zsh/vendor-completions/_tare").is_file()


@pytest.mark.parametrize("program", ["bin/tare", "lib/tare/tare-translator"])
def test_the_tarball_needs_only_glibc(here, trees, program):
    found = dict(re.findall(r"(\S+) => (\S+)", here.run("ldd", trees / "tarball" / program).stdout))
    outside = {name for name, path in found.items() if trees / "tarball" not in Path(path).resolve().parents}
    assert "libc.so.6" in outside and outside <= {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"}


@pytest.mark.skipif(os.confstr("CS_GNU_LIBC_VERSION") != "glibc 2.36", reason="the promise is for builds on Debian 12")
def test_the_tarball_needs_no_glibc_newer_than_2_28(here, trees):
    files = [path for path in (trees / "tarball").rglob("*") if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"]
    assert {"tare", "tare-translator", "libsde.so.1"} <= {path.name for path in files}
    for path in files:
        symbols = re.findall(r"(\w+)@GLIBC_2\.(\d+)", here.run("readelf", "--dyn-syms", "-W", path).stdout)
        assert not [name for name, minor in symbols if int(minor) > 28], f"{path.name}: see packaging/old-glibc/"


def test_the_manual_has_every_command_and_flag(here, prefix):
    def page(name):
        shown = here.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / f"share/man/man1/{name}.1")
        assert shown.stderr == ""
        return shown.stdout

    commands = re.findall(r"^  (\w+)", here.tare("--help").stdout, re.M)
    assert "record" in commands
    for command in commands:
        assert f"tare-{command}(1)" in page("tare")
        assert set(re.findall(r"--\w[\w-]*", here.tare(command, "--help").stdout)) <= \
            set(re.findall(r"--\w[\w-]*", page(f"tare-{command}")))


COMPLETIONS = [("rec", "record"), ("record --count", "--count-only"), ("report --view imb", "imbalance"),
               ("diff --format j", "json"), ("export --to pp", "pprof"), ("list ev", "events"),
               ("record -q -- sha256s", "sha256sum")]


@pytest.mark.parametrize("typed, offered", COMPLETIONS + [("diff --format = j", "json"), ("record -- ls --q", "")])
def test_bash_completes(here, prefix, typed, offered):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tare "$1" "${@: -1}" "${@: -2:1}";'
              'printf "%s\\n" "${COMPREPLY[@]}" | sort -u')
    result = here.run("bash", "-c", script, prefix / "share/bash-completion/completions/tare", TARE, *typed.split())
    assert (result.stdout.strip(), result.stderr) == (offered, "")


def test_zsh_completes(here, prefix):
    """Types at a real zsh, whose Enter key is made to write the line to a file instead of running it."""
    (here.path / ".zshrc").write_text(f"""
        fpath=('{prefix}/share/zsh/site-functions' $fpath); autoload -U compinit; compinit -u -D
        keep() {{ print -r -- $BUFFER >>lines; BUFFER= }}; zle -N keep; bindkey '^J' keep; PS1=ready""")
    terminal, its_end = pty.openpty()
    shell = here.start("zsh", "-d", "-i", stdin=its_end, stdout=its_end, stderr=its_end,
                       env={"ZDOTDIR": str(here.path), "TERM": "xterm", "PATH": f"{TARE.parent}:{os.environ['PATH']}"})
    lines, shown, deadline = here.path / "lines", bytearray(), time.monotonic() + 60

    def wait_until(condition):
        while not condition():
            assert time.monotonic() < deadline, shown
            if select.select([terminal], [], [], 0.05)[0]:
                shown.extend(os.read(terminal, 4096))

    try:
        wait_until(lambda: b"ready" in shown)
        os.write(terminal, "".join(f"tare {typed}\t\n" for typed, _ in COMPLETIONS).encode())
        wait_until(lambda: lines.exists() and lines.read_text().count("\n") == len(COMPLETIONS))
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(its_end)
    assert [line.split()[-1] for line in lines.read_text().splitlines()] == [offered for _, offered in COMPLETIONS]
