"""--args counts calls by a parameter's value, and -f @blas by shape."""
import signal
import subprocess

import pytest
from harness import PROGRAMS, TARE

VALUES = PROGRAMS / "arguments/values.c"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


def record(here, program, *requests, **options):
    return here.tare("record", *(word for request in requests for word in ("--args", request)), program, **options)


def values(here, name, argument):
    return {row["value"]: row["calls"] for row in here.view("arguments")
            if row["name"].startswith(name) and row["argument"] == argument}


@pytest.mark.parametrize("compiler", ["gcc -O2", "gcc -O0", "clang -O2"])
def test_values_of_every_kind(here, compiler):
    here.run(*compiler.split(), "-g", "-pthread", VALUES, "-o", "app")
    run = record(here, "./app", "refine:level", "refine:tolerance", "refine:arg3", "look:name", "look:count",
                 "seventh:f", "seventh:g", "each:value")
    assert run.stdout == here.run("./app").stdout
    assert values(here, "refine", "level") == {-4: 4000, 9: 2001}
    assert values(here, "refine", "tolerance") == {0.1: 3001, 1e-9: 3000}
    assert values(here, "refine", "arg3") == {0.3: 6001}
    assert values(here, "look", "name") == {"alpha": 2, 55 * "x" + "...": 1, "[unreadable]": 3}
    assert values(here, "look", "count") == {-7: 3, "[unreadable]": 3}
    assert (values(here, "seventh", "f"), values(here, "seventh", "g")) == ({200: 1}, {-70: 1})
    assert values(here, "each", "value") == {"[others]": 3000, **dict.fromkeys(range(1000), 2)}
    here.tare("merge", "profile.tare", "-o", "merged.tare")
    assert here.view("arguments", "merged.tare") == here.view("arguments")


def test_parameters_without_debug_information_go_by_number(here):
    here.run("gcc", "-O2", "-pthread", VALUES, "-o", "app")
    record(here, "./app", "refine:arg1/int", "look:arg1/string", "seventh:arg2")
    assert values(here, "refine", "arg1") == {-4: 4000, 9: 2001}
    assert values(here, "look", "arg1")["alpha"] == 2 and values(here, "seventh", "arg2") == {1: 1}
    assert "arg1, arg2" in record(here, "./app", "refine:level", status=125).stderr


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_fortran_and_cpp_pass_by_reference(here, level):
    (here.path / "step.f90").write_text("subroutine step(x, n)\nreal(8) x\ninteger n\nx = x * n\nend\n")
    (here.path / "main.cpp").write_text("""extern "C" void step_(double *, int *);
        namespace grid {
            struct Mesh { double x = 2; [[gnu::noipa]] void refine(const int &n) { int m = n; step_(&x, &m); } };
        }
        int main() { grid::Mesh mesh; mesh.refine(3), mesh.refine(3), mesh.refine(5); }""")
    here.run("gfortran", level, "-g", "step.f90", "main.cpp", "-o", "app")
    record(here, "./app", "step:n", "step:x", "grid::Mesh::refine:n")
    assert values(here, "step", "n") == values(here, "grid::Mesh::refine", "n") == {3: 2, 5: 1}
    assert values(here, "step", "x") == {2: 1, 6: 1, 18: 1}


def test_mistakes_are_named(here):
    program = here.build("arguments/values.c")
    refused = record(here, program, "refine:depth", status=125)
    assert "tolerance (arg1), level (arg2), ratio (arg3)" in refused.stderr and not refused.stdout
    assert "FUNCTION:PARAMETER" in record(here, program, "grid::refine", status=125).stderr
    assert "no function is called refin" in record(here, program, "refin:level").stderr


def test_calls_of_libraries_go_by_shape(here):
    program = here.build("arguments/shapes.c")
    assert here.tare("record", "-f", "@blas", "--budget", "none", program, env=ONE_THREAD).stdout == here.run(
        program, env=ONE_THREAD).stdout
    rows = here.view("blas")
    found = {(row["name"], row["m"], row["n"], row["k"], row["batch"], row["remark"]):
             (row["calls"], row["gflops"] and round(1e9 * row["gflops"] * row["mean_s"]))
             for row in rows if row["caller"] == "application"}
    assert found == {
        ("dgemm_", 3, 4, 5, None, None): (200000, 120),
        ("cblas_dgemm", 200, 300, 100, None, None): (2, 12_000_000),
        ("cblas_ddot", None, 1000, None, None, None): (1, 2000),
        ("cblas_ztrmm", 10, 20, None, None, None): (1, 4 * 10 * 20 * 20),
        ("dgeqrf_", 300, 200, None, None, "workspace query"): (1, None),
        ("dgeqrf_", 300, 200, None, None, None): (1, round(2 * 200 * 200 * (300 - 200 / 3))),
        ("fftw_plan_many_dft", 16, 32, None, 1, None): (1, None),
        ("fftw_plan_guru64_dft_r2c", 64, None, None, 5, None): (1, None),
        ("fftw_execute", 16, 32, None, 1, None): (7, 5 * 512 * 9),
        ("fftw_execute_dft_r2c", 64, None, None, 5, None): (1, 2.5 * 64 * 6 * 5)}
    counted = here.named("functions")["dgemm_"]["calls"]
    assert 200000 < sum(row["calls"] for row in rows if row["name"] == "dgemm_") == counted
    assert [(row["kind"], row["subject"]) for row in here.view("advice")] == [("tiny-calls", "dgemm_")]


def test_a_routine_at_the_top_of_a_coroutine(here):
    assert here.tare("record", "-f", "@lapack", here.build("arguments/fiber.c"), env=ONE_THREAD).stdout == "3 0\n"
    assert here.named("blas")["dgesv_"]["calls"] == 1


def test_an_exception_leaves_a_routine_after_tare_has_left(here):
    process = here.start(here.build("arguments/late_throw.cpp"), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    tare = here.start(TARE, "record", "-f", "@blas", "-p", process.pid)
    assert process.stdout.readline() == "inside\n"
    tare.send_signal(signal.SIGINT)
    assert tare.wait(60) == 0
    assert "not probed" not in here.tare("record", "-f", "@blas", "-p", process.pid, "--duration", "50ms").stderr
    assert process.communicate(timeout=60)[0] == "caught 7\n"


def test_many_shapes_are_grouped(here):
    here.tare("record", "-f", "@blas", "--budget", "none", here.build("arguments/shapes.c"), "many", env=ONE_THREAD)
    rows = [row for row in here.view("blas") if row["name"] == "cblas_dsyrk"]
    assert len(rows) < 1500 and sum(row["calls"] for row in rows) == 8000
    assert sum(1e9 * row["gflops"] * row["total_s"] for row in rows) == pytest.approx(
        sum(n * n * k for n in range(1, 41) for k in range(1, 201)), rel=0.01)


def test_hot_calls_are_thinned_but_rare_and_large_ones_are_not(here):
    here.tare("record", "-f", "@blas", "--args", "hot:level", "--args", "cold:level", here.build("arguments/flood.c"),
              env=ONE_THREAD)
    found = {(row["name"], row["value"]): (row["calls"], row["calls_exact"]) for row in here.view("arguments")}
    found |= {(row["name"], row["n"]): (row["calls"], row["calls_exact"]) for row in here.view("blas")}
    about = {key: (pytest.approx(calls, rel=0.2), False) for key, calls in (
        (("hot", 0), 3e6), (("hot", 1), 1e6), (("ddot_", 2), 3e6), (("ddot_", 8), 1e6), (("cblas_dgemv", 3), 1e6))}
    assert found == {**about, ("cold", 7): (400, True), ("ddot_", 1000000): (4, True)}
