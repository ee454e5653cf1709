"""libsde as its users get it: under libpapi, from Fortran, installed, and in the example."""
import shutil

import pytest

from harness import ROOT, TARE
from sde_support import HEADERS, LIB, LIBRARY_SOURCE, OURS, SOURCES, compile_c, needs_papi, values

READER_OUTPUT = "counter 40, median 51, overflows 9\nthe variable overflowed\n"


def exports(here, library):
    return set(here.run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split())


def test_it_needs_only_libc(here):
    needed = [line for line in here.run("readelf", "-d", LIB / "libsde.so.1").stdout.splitlines() if "NEEDED" in line]
    assert needed and all(any(part in line for part in ("libc.", "ld-linux", "libdl", "libpthread")) for line in needed)


@needs_papi
def test_it_exports_all_that_papis_does(here):
    theirs = exports(here, here.run("gcc", "-print-file-name=libsde.so.1").stdout.strip())
    assert len(theirs) > 30 and theirs <= exports(here, LIB / "libsde.so.1")


@needs_papi
@pytest.mark.parametrize("flags", [["-lpapi", *OURS], [*OURS, "-l:libpapi.a", "-lpfm"],
                                   [*HEADERS, LIB / "libsde.a", "-l:libpapi.a", "-lpfm"]],
                         ids=["shared", "static-libpapi", "both-static"])
def test_libpapi_reads_and_overflows_through_it(here, flags):
    assert here.run(compile_c(here, "papi_reader", *flags)).stdout == READER_OUTPUT


def test_an_unloaded_librarys_events_are_refused(here):
    plugin = compile_c(here, "plugin", "-shared", "-fPIC", *OURS)
    lines = here.run(compile_c(here, "plugin_host", "-ldl"), plugin).stdout.splitlines()
    assert lines == ["3 6 9 ", "refused refused refused "] * 2


def test_threads_under_threadsanitizer(here):
    (here.path / "empty.c").write_text("int main(void) { return 0; }")
    # Older ThreadSanitizers cannot cope with the randomised addresses of newer kernels.
    plain = ["setarch", "-R"] if here.run("setarch", "-R", "true", status=None).returncode == 0 else []
    if (here.run("gcc", "-fsanitize=thread", "empty.c", status=None).returncode or
            here.run(*plain, "./a.out", status=None).returncode):
        pytest.skip("ThreadSanitizer does not run here")
    here.run("gcc", "-fsanitize=thread", "-g1", "-D_GNU_SOURCE", f"-I{ROOT}/src", *HEADERS,
             *LIBRARY_SOURCE.glob("*.c"), ROOT / "tests/sde/test_threads.c", "-lcmocka")
    assert "ThreadSanitizer" not in here.run(*plain, "./a.out").stderr
    # Recording adds the code that publishes.
    assert "ThreadSanitizer" not in here.tare("record", "-F", "0", "-x", "*", "--", *plain, "./a.out").stderr
    assert values(here, "t")["c"] > 0


@pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")
def test_the_fortran_module(here):
    here.run("gfortran", "-std=f2008", "-Wall", "-Werror", LIBRARY_SOURCE / "papi_sde.F90", SOURCES / "producer.f90",
             *OURS)
    here.run("./a.out")
    here.tare("record", "-F", "0", "./a.out")
    got = values(here, "F")
    assert [got[name] for name in ("level", "triple", "steps", "most", "history:MED")] == [1.5, 12, 10, 12, 1]
    assert here.named("counters")["sde:::F::steps"]["description"] == "Steps taken"
    assert [(row["number"], row["count"]) for row in here.view("sde-sets")] == [(1, 3), (0, 1)]


def test_an_installation_keeps_clear_of_papi_and_can_be_built_against(here):
    prefix = here.path / "prefix"
    here.run("cmake", f"-DCMAKE_INSTALL_PREFIX={prefix}", "-P", TARE.parents[1] / "src/target/sde/cmake_install.cmake")
    assert {path.parent.relative_to(prefix).as_posix() for path in prefix.rglob("*") if path.is_file()} == \
        {"lib/tare/sde", "include/tare", "lib/pkgconfig", "lib/cmake/TareSDE"}
    flags = here.run("pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/tare-sde.pc").stdout.split()
    assert str(prefix) in here.run("ldd", compile_c(here, "scenes", *flags)).stdout

    (here.path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(user C)
        find_package(TareSDE REQUIRED)
        add_library(plugin MODULE {SOURCES}/plugin.c)
        target_link_libraries(plugin TareSDE::sde)""")
    here.run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    here.run("cmake", "--build", "build")
    assert str(prefix) in here.run("ldd", "build/libplugin.so").stdout


def test_the_example_shows_its_convergence(here):
    here.tare("record", "-F", "0", TARE.parents[1] / "examples/cg/heat", "jacobi")
    got = values(here, "CG")
    history = [row["value"] for row in here.view("sde-values")]
    assert got["products"] == got["iterations"] + 1 == len(history) > 10
    assert history[0] == 1 and history[-1] == got["final_residual"] <= 1e-8 < history[-2]
