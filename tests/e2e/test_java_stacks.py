"""Java's frames, read from outside, on each JDK that is installed."""
import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, Workspace
from page_support import pieces_of
from sampling_support import NO_PROBES, folded, record_whole, require, under

JDKS = sorted({javac.resolve().parents[1] for javac in Path("/usr/lib/jvm").glob("*/bin/javac")})
FAST = ("-q", *NO_PROBES, "-F", 1000)
pytestmark = pytest.mark.skipif(not JDKS, reason="needs a JDK")
each_jdk = pytest.mark.parametrize("jdk", JDKS, ids=lambda jdk: jdk.name)


@pytest.fixture(scope="module")
def tangle(tmp_path_factory):
    """The arguments that run it."""
    require("sampling")
    folder, include = Workspace(tmp_path_factory.mktemp("tangle")), JDKS[0] / "include"
    folder.run(JDKS[0] / "bin/javac", "-J-XX:TieredStopAtLevel=1", "--release", 11, "-d", ".",
               PROGRAMS / "java/Tangle.java")
    folder.run("gcc", "-O2", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux", PROGRAMS / "java/tangle.c",
               "-o", "libtangle.so")
    return f"-Djava.library.path={folder.path}", "-cp", folder.path, "Tangle"


def stacks(here):
    return {path: seconds for path, seconds in folded(here).items() if path not in ("[kernel]", "[not sampled]")}


def plain(paths):
    """Whether or not the compiler inlined a call."""
    merged = {}
    for path, seconds in paths.items():
        path = path.replace(" [inlined]", "")
        merged[path] = merged.get(path, 0) + seconds
    return merged


def whole_share(paths, frame=""):
    """Of the stacks that hold the text, or that broke before they could."""
    broken = sum(seconds for path, seconds in paths.items() if path.startswith("[truncated]")
                 and (frame in path or path.count(";") < 2))
    whole = sum(seconds for path, seconds in paths.items() if not path.startswith("[truncated]") and frame in path)
    return whole / (whole + broken)


def callers(paths, callee):
    return {caller for path in paths for caller in re.findall(f"([^;]+);{re.escape(callee)}(?:;|$)", path)}


@each_jdk
def test_java_native_code_stubs_and_the_collector_are_named(here, tangle, jdk):
    shutil.copytree(PROGRAMS / "java", here.path / "app/src/main/java")
    record_whole(here, *FAST, "--source", jdk / "bin/java", *tangle, 0.4, "shares", "jni", "stubs", "garbage")
    assert "// hot" in str(pieces_of(here, "profile.tare")["page_sources"])
    assert any("Tangle.spin [inlined]" in path for path in stacks(here))
    paths = plain(stacks(here))
    assert whole_share(paths, "Tangle.") >= 0.95
    dear = under(paths, "Tangle.main;Tangle.shares;Tangle.dear;Tangle.spin")
    assert dear / under(paths, "Tangle.shares", "Tangle.spin") == pytest.approx(0.75, abs=0.1)
    assert under(paths, "Tangle.jni;Tangle.outward;Java_Tangle_outward", "Tangle.inward;Tangle.spin") > 0.05
    assert under(paths, "Tangle.jni;Tangle.outward;Java_Tangle_outward;native_work") > 0.05
    assert under(paths, "Tangle.stubs;java.util.zip.CRC32.update", "updateBytesCRC32") > 0.1
    assert under(paths, "[garbage collector]") > 0.1 and under(paths, "[JIT compiler]") > 0
    source = (PROGRAMS / "java/Tangle.java").read_text().splitlines()
    hottest = next(row for row in here.view("lines") if row["name"] == "Tangle.spin")
    assert hottest["file"] == "Tangle.java" and source[hottest["line"] - 1].endswith("// hot")


@each_jdk
@pytest.mark.parametrize("mix", ["-XX:-Inline", "-XX:CompileCommand=exclude,Tangle$*::next"])
def test_half_built_frames_get_no_false_caller(here, tangle, jdk, mix):
    record_whole(here, *FAST, jdk / "bin/java", mix, *tangle, 0.7, "calls")
    paths = plain(stacks(here))
    assert whole_share(paths, "Tangle.") >= 0.95
    for link, method in ("First", "one"), ("Second", "two"), ("Third", "three"):
        assert callers(paths, f"Tangle${link}.next") - {"[truncated]"} == {"Tangle.calls"}
        assert callers(paths, f"Tangle.{method}") <= {f"Tangle${link}.next", "[truncated]"}
    assert callers(paths, "Tangle.calls") - {"[truncated]"} == {"Tangle.main"}


def test_a_thread_that_has_yielded_reaches_its_carrier(here, tangle):
    record_whole(here, *FAST, JDKS[-1] / "bin/java", *tangle, 0.7, "yielding")
    paths = plain(stacks(here))
    assert whole_share(paths, "Tangle.resume") >= 0.95
    assert callers(paths, "Tangle.resume") <= {"Tangle.serve", "[frames on the heap]", "[truncated]"}
    assert callers(paths, "[frames on the heap]") <= {"jdk.internal.vm.Continuation.run", "[truncated]"}


@each_jdk
@pytest.mark.parametrize("flags, value", [([], "true"), (["-XX:-DebugNonSafepoints"], "false")])
def test_every_instruction_gets_its_line_unless_the_user_says_no(here, jdk, flags, value):
    shown = here.tare("record", *FAST, jdk / "bin/java", "-XX:+UnlockDiagnosticVMOptions", *flags,
                      "-XX:+PrintFlagsFinal", "-version").stdout
    assert re.search(r"DebugNonSafepoints +:?= (\w+)", shown)[1] == value


def test_a_class_is_not_named_after_the_one_that_took_its_memory(here, tangle):
    record_whole(here, *FAST, JDKS[-1] / "bin/java", *tangle, 1.5, "unloading")
    paths = plain(stacks(here))
    crossed = under(paths, "Tangle.tick;Tangle$Tock.applyAsLong") + under(paths, "Tangle.tock;Tangle$Tick.applyAsLong")
    assert under(paths, "Tangle.unloading") > 0 and crossed <= 0.02


def test_the_copy_grows_for_deep_stacks(here, tangle):
    record_whole(here, *FAST, JDKS[0] / "bin/java", "-Xint", *tangle, 1.5, "deep")
    paths = stacks(here)
    assert whole_share(paths, "Tangle.descend") > 0.6
    assert max(path.count("Tangle.descend") for path in paths) == 451


def test_an_attached_jvm_has_names_and_callers(here, tangle):
    jvm = here.start(JDKS[-1] / "bin/java", *tangle, 300, "shares")
    try:
        jvm.stdout.readline()
        record_whole(here, *FAST, "-p", jvm.pid, "--duration", "1.5s")
    finally:
        jvm.kill()
        jvm.communicate()
    paths = plain(stacks(here))
    assert whole_share(paths, "Tangle.") >= 0.95
    assert under(paths, "Tangle.main;Tangle.shares;Tangle.dear") > under(paths, "Tangle.cheap") > 0


def test_a_launcher_other_than_java(here, tangle):
    record_whole(here, *FAST, JDKS[0] / "bin/javac", "-d", ".", PROGRAMS / "java/Tangle.java")
    paths = plain(stacks(here))
    assert whole_share(paths, "com.sun.tools.javac") >= 0.9
    assert under(paths, "com.sun.tools.javac.Main.main", "com.sun.tools.javac.comp.Attr.attribClass") > 0
