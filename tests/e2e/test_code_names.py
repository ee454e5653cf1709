"""Code gets its own name and lines, or none: never a neighbour's."""
import json
import os
import re
import shutil

import pytest
from harness import PROGRAMS, TARE

NAMES = PROGRAMS / "names"
MAIN = "unsigned long work(unsigned long, long); int main(void) { return !work(1, 50000000); }\n"


def busiest(rows, column):
    return max(rows, key=lambda row: row[column] or 0)


def test_assembly_without_types_or_sizes(here):
    program = here.build("names/untyped.S")
    here.tare("cache", program)
    millions = {row["name"]: row["Ir"] // 3_000_000 for row in here.view("cache") if row["Ir"] > 10**6}
    assert {name: millions.pop(name) for name in ("exported", "private", "unsized")} == {
        "exported": 20, "private": 30, "unsized": 40}
    assert sorted(millions.values()) == [10, 50] and all(name.startswith("untyped+0x") for name in millions)
    here.tare("record", "--budget", "none", program)  # It fails if its table is taken for code, and patched.
    sampled = {row["name"] for row in here.view("functions") if (row["self_samples"] or 0) > 2
               and row["module"] != "[kernel]"}
    assert {"private", "unsized"} <= sampled <= {"exported", "private", "unsized", *millions}


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5 -gz", "-g -fuse-ld=gold"])
def test_discarded_code_has_no_lines(here, flags):
    unused = "".join(f"cell[{i % 64}] += cell[{i * 7 % 64}];\n" for i in range(600))
    (here.path / "app.c").write_text((NAMES / "library.c").read_text() + MAIN.replace("50000000", "1000")
                                     + f"volatile long cell[64]; void unused(void) {{\n{unused}}}\n")

    def lines(*more):
        here.run("gcc", "-O2", "-ffunction-sections", *flags.split(), *more, "app.c", "-o", "app")
        here.tare("cache", "./app")
        return {(row["name"], row["line"]): row["Ir"] for row in here.view("cache-lines")
                if (row["file"] or "").endswith("app.c")}

    whole = lines()
    assert max(whole.values()) >= 3000 and lines("-Wl,--gc-sections") == whole


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_debug_information_gives_inlined_calls(here, compiler, version):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    (here.path / "main.c").write_text(MAIN)
    source = (NAMES / "library.c").read_text()
    (here.path / "library.c").write_text(source.replace("noipa", "noinline") if compiler == "clang" else source)
    here.run(compiler, "-O2", version, "-gsplit-dwarf", "-c", "library.c", "main.c")
    here.run(compiler, "library.o", "main.o", "-o", "app")
    here.tare("record", "-F", 997, "./app")
    assert busiest(here.view("lines"), "samples")["inlined"] == "mix (library.c:11)"


@pytest.mark.parametrize("flags", ["-gdwarf-4 -fdebug-prefix-map", "-gdwarf-5 -ffile-prefix-map"])
def test_split_debug_information_is_found_beside_the_program(here, flags):
    built = here.path / "built"
    built.mkdir()
    (built / "app.c").write_text((NAMES / "library.c").read_text() + MAIN.replace("50000000", "100000"))
    here.run("sh", "-c", f'cd built && gcc -O2 -gsplit-dwarf {flags}="$PWD"=. app.c -o app')
    built.rename(here.path / "moved")
    here.tare("cache", "moved/app")
    assert here.named("cache")["mix"]["Ir"] >= 100000


@pytest.mark.parametrize("compiler, source", [("gcc", "regions.c"), ("g++", "regions.c"), ("clang", "regions.c"),
                                              ("clang++", "regions.c"), ("gfortran", "regions.f90")])
def test_a_parallel_region_belongs_to_its_inlined_function(here, compiler, source):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    here.run(compiler, "-O2", "-g", "-fopenmp", NAMES / source, "-o", "app")
    assert not re.search(r"(heavy|light)(l|\.\d)?$", here.run("nm", "app").stdout, re.M)
    here.tare("record", "--budget", "none", "./app", env={"OMP_NUM_THREADS": "1"})
    rows = [row for row in here.view("functions") if row["module"] == "app" and row["self_s"]]
    total = sum(row["self_s"] for row in rows)
    shares = {re.sub(r"\(.*|\.\d+$", "", row["name"]): row["self_s"] / total for row in rows}
    assert (shares["heavy"], shares["light"]) == (pytest.approx(0.75, abs=0.12), pytest.approx(0.25, abs=0.12))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_cache_charges_a_parallel_region_to_its_function(here, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    region = '_Pragma("omp parallel") for (int i = 0; i < %d; i++) cell = i;'
    (here.path / "app.c").write_text(f"""volatile int cell;
        static inline __attribute__((always_inline)) void inlined(void) {{ {region % 30000} }}
        __attribute__((noinline)) void called(void) {{ {region % 10000} {region % 10000} }}
        int main(void) {{ inlined(); called(); }}""")
    here.run(compiler, "-O2", "-g", "-fopenmp", "app.c", "-o", "app")
    here.tare("cache", "./app", env={"OMP_NUM_THREADS": "1"})
    rows = [row for row in here.view("cache") if row["module"] == "app"
            and re.search("inlined|called|omp_", row["name"])]
    assert sorted((row["name"], row["Dw"] // 1000) for row in rows) == [("called", 20), ("inlined", 30)]


@pytest.mark.parametrize("damage", ["truncate(path, 0)", 'system("cp other.so large.so")'])
def test_cache_names_a_large_library_that_is_overwritten(here, damage):
    (here.path / "padding.c").write_text("const char padding[3 << 20] = { 1 };")
    for name, more in ("large.so", []), ("other.so", ["-Dgrind=other"]):
        here.run("gcc", "-O2", "-g", "-shared", "-fPIC", *more, NAMES / "library.c", "padding.c", "-o", name)
    (here.path / "app.c").write_text(f"""#include <stdlib.h>
        #include <unistd.h>
        unsigned long work(unsigned long, long);
        int main(void) {{ const char *path = "large.so"; work(1, 100000); _exit({damage}); }}""")
    here.run("gcc", "-Wl,-z,now", "app.c", "./large.so", "-o", "app")
    here.tare("cache", "./app")
    assert busiest([row for row in here.view("cache") if row["module"] == "large.so"], "Ir")["name"] in ("grind", "mix")


@pytest.mark.parametrize("way", ["deleted", "deleted first", "replaced", "memfd"])
def test_a_library_without_a_file_keeps_its_names_and_lines(here, way):
    here.run("gcc", "-O2", "-g", "-shared", "-fPIC", NAMES / "library.c", "-o", "live.so")
    here.run("gcc", "-O2", "-g", "-shared", "-fPIC", "-Dgrind=other", NAMES / "library.c", "-o", "other.so")
    # An administrator could open it through /proc/PID/map_files.
    plain = ["setpriv", "--bounding-set", "-sys_admin,-checkpoint_restore"] * (os.geteuid() == 0)
    here.run(*plain, TARE, "record", "--budget", "none", here.build("names/vanishing.c"), way)
    function = busiest(here.view("functions"), "self_s")
    assert (function["name"], function["calls"]) == ("grind", 50) and function["module"].endswith("live.so")
    assert busiest(here.view("lines"), "samples")["line"] in (4, 5)


def test_local_names_come_from_gnu_debugdata(here):
    (here.path / "main.c").write_text(MAIN)
    here.run("gcc", "-O2", NAMES / "library.c", "main.c", "-o", "app")
    here.run("sh", "-ec", "objcopy --only-keep-debug app names; xz names; strip app;"
                          "objcopy --add-section .gnu_debugdata=names.xz app")
    assert "stripped" not in here.tare("record", "-F", 997, "./app").stderr
    function = busiest(here.view("functions"), "self_s")
    assert (function["name"], function["calls"]) == ("grind", 1)


@pytest.mark.parametrize("command, view, column", [("record", "functions", "calls"), ("cache", "cache", "Dw")])
def test_a_diff_keeps_static_namesakes_apart(here, command, view, column):
    files = {"a": "a.c", "b": "b.c", "c": "more/b.c"}
    (here.path / "more").mkdir()
    for name, path in files.items():
        (here.path / path).write_text("static volatile int cell; static __attribute__((noipa)) void step(void) "
                                      f"{{ cell = 1; }} void {name}(int n) {{ while (n--) step(); }}\n")
    for profile, calls in ("before", "a(100); b(200); c(300);"), ("after", "a(300); b(200); c(100);"):
        (here.path / "main.c").write_text(f"void a(int), b(int), c(int); int main(void) {{ {calls} }}\n")
        here.run("gcc", "-O2", "main.c", *files.values(), "-o", "app")
        here.tare(command, "-o", "run", "./app")
        here.tare("merge", "run", "-o", profile)
    rows = json.loads(here.tare("diff", "before", "after", "--view", view, "--column", column, "-f", "step",
                                "--format", "json").stdout)
    assert {row["defined_in"]: (row["before"], row["after"]) for row in rows} == {
        "a.c": (100, 300), "b.c": (200, 200), "b.c #2": (300, 100)}
