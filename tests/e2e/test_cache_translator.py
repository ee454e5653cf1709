"""Programs behave under the translator as they do without it."""
import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, TARE, annotations

TRACED = "tare: 1 of the programs that it ran could not be simulated: a debugger or tracer was following them\n"


def assert_unchanged(here, *command, env=None, option="--LL=8M,16,64", notice=""):
    """Runs a command both ways, and gives the simulated functions."""
    native = here.run(*command, env=env)
    translated = here.tare("cache", "-q", "--no-source", option, "--", *command, env=env)
    if "fsgsbase" not in Path("/proc/cpuinfo").read_text():  # Uses of gs are then left to the processor.
        translated.stderr = re.sub(r"tare: cannot translate .*\(bytes 65 .*\n", "", translated.stderr)
    assert (translated.stdout, translated.stderr) == (native.stdout, native.stderr + notice)
    assert here.view("summary")[0]["lost_records"] == 0
    return here.view("cache")


@pytest.mark.parametrize("name", sorted(path.name for path in (PROGRAMS / "awkward").iterdir()))
def test_awkward_program(here, name):
    rows = assert_unchanged(here, here.build(f"awkward/{name}"), notice=TRACED * (name == "ptrace_own_child.c"))
    for function, calls in map(str.split, annotations(PROGRAMS / "awkward" / name, "calls")):
        assert sum(row["Ir"] for row in rows if row["name"] == function) >= int(calls), function


@pytest.mark.parametrize("name", ["signal_corners.c", "code_corners.c", "filtered_calls.c"])
def test_corners(here, name):
    assert_unchanged(here, here.build(f"cache/{name}"))


@pytest.mark.parametrize("option", ["--LL=8M,16,64", "--cache-sim=no"])
def test_kernel_services(here, option):
    assert_unchanged(here, here.build("cache/kernel_corners.c"), env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"},
                     option=option)


def test_random_code_that_is_rewritten(here):
    program = here.build("cache/rewritten.c")
    for seed in 1, 2, 3:
        assert sum(row["Ir"] for row in assert_unchanged(here, program, seed) if row["module"] == "[jit]") > 50000


@pytest.mark.parametrize("module, command", [
    ("python", ["/usr/bin/python3", "-S", "-c", "import threading as t; t.Thread(None, print, args=[7**99]).start()"]),
    ("perl", ["perl", "-e", "$SIG{USR1} = sub { print 'got' }; kill USR1, $$; print `echo child`"]),
    ("liblzma", ["xz", "-T2", "-0", "--block-size=40000", "-c", "/bin/ls"]),
    ("libjvm", ["java", "-version"]),
])
def test_real_program(here, module, command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    assert sum(row["Ir"] for row in assert_unchanged(here, *command) if module in row["module"]) > 100000


def test_openblas_on_two_threads(here):
    if "/" not in here.run("gcc", "-print-file-name=libopenblas.so").stdout:
        pytest.skip("OpenBLAS is not installed")
    rows = assert_unchanged(here, here.build("cache/dgemm.c"), env={"OPENBLAS_NUM_THREADS": "2"})
    assert sum(row["Ir"] for row in rows if "dgemm_kernel" in row["name"]) > 200 ** 3 / 16


def test_scripts_pipelines_and_the_environment(here):
    script = here.path / "script"
    script.write_text('#!/bin/sh -e\necho "$0 $1"; cat /proc/$$/comm; tr "\\0" " " < /proc/$$/cmdline; env | sort\n')
    script.chmod(0o755)
    rows = assert_unchanged(here, script, "two words", env={"LD_LIBRARY_PATH": "/nowhere", "GLIBC_TUNABLES": "a=1"})
    assert {"cat", "tr", "env", "sort"} <= {row["module"] for row in rows}
    assert here.view("summary")[0]["processes"] == 5


@pytest.mark.parametrize("flag", ["-v", "-d", "-Sv"])
def test_a_limit_on_memory_is_the_program_s_own(here, flag):
    show = "ulimit -Sv; ulimit -Hv; ulimit -Sd; ulimit -Hd"
    script = f"ulimit {flag} 100000; {show}; sh -c '{show}; ulimit -S {flag} 200000; {show}' 2>&1; seq 3 | tac"
    assert {"seq", "tac"} <= {row["module"] for row in assert_unchanged(here, "sh", "-c", script)}


@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_a_program_that_reaches_its_limit_runs_on(here, flag):
    result = here.tare("cache", "-q", "--", "sh", "-c", f"ulimit {flag} 102400; {here.build('cache/confined.c')} fill")
    assert 90 <= int(result.stdout) <= 116
    assert "1 of the programs that it ran could not be simulated: their limit on memory" in result.stderr


def test_a_low_limit_from_outside_leaves_the_program_alone(here):
    script = "prlimit --pid $$ --data=500000000; sh -c 'ulimit -Sd; ulimit -Hd'"
    result = here.tare("cache", "-q", "--", "sh", "-c", script)
    assert result.stdout == here.run("sh", "-c", script).stdout and "ulimit -d" in result.stderr


@pytest.mark.parametrize("mode", ["deny", "deny-once"])
def test_exec_where_writable_code_is_forbidden(here, mode):
    script = f"ulimit -v 100000; {here.build('cache/confined.c')} {mode} sh -c 'ulimit -Sv; ulimit -Hv; seq 2'"
    native = here.run("sh", "-c", script, status=None)
    if native.returncode == 77:
        pytest.skip("the kernel lacks PR_SET_MDWE, or its flag")
    result = here.tare("cache", "-q", "--", "sh", "-c", script)
    assert result.stdout == native.stdout == "100000\n100000\n1\n2\n"
    assert ("PR_SET_MDWE" in result.stderr) == (mode == "deny")
    assert ("seq" in {row["module"] for row in here.view("cache")}) == (mode == "deny-once")


@pytest.mark.parametrize("how", ["asks", "is-seized"])
def test_a_debugger_finds_the_program_that_it_started(here, how):
    program = here.build("cache/debugger.c")
    result = here.tare("cache", "-q", "--", program, how)
    assert result.stdout == here.run(program, how).stdout == "stopped in target(42)\n"
    assert result.stderr == TRACED


def test_the_list_of_mappings_has_each_library_once(here):
    assert_unchanged(here, "sh", "-c", "grep -E 'lib(c|Zydis)[.-]|ld-linux' /proc/self/maps | cut -d ' ' -f 2,3 | sort")


def test_exec_with_rdtsc_disabled(here):
    program = here.build("cache/confined.c", "-static")
    assert any("puts" in row["name"] for row in assert_unchanged(here, program, "no-counter", program, "counter"))


def test_exec_under_a_filter_that_would_kill_a_dynamic_loader(here):
    program = here.build("cache/confined.c", "-static")
    result = here.tare("cache", "-q", "--", program, "no-open", program, "counter")
    assert result.stdout == "yes\n" and "seccomp filter" in result.stderr


def test_32_bit_code_and_unreadable_code(here):
    program = here.build("cache/modes.c")
    native = here.run(program, status=None)  # Some kernels have no 32-bit segment.
    assert "cannot translate" in here.tare("cache", "-q", program, status=native.returncode).stderr
    assert [row["Ir"] for row in assert_unchanged(here, program, "hidden") if row["module"] == "[jit]"] == [2002]


@pytest.mark.parametrize("flag", ["-Sv", "-Sd", "-Sf"])
def test_a_soft_limit_on_tare_is_the_program_s_alone(here, flag):
    result = here.run("sh", "-c", f"ulimit {flag} 100000; exec {TARE} cache -q -- sh -c 'ulimit {flag}; seq 1'")
    assert result.stdout == "100000\n1\n" and "seq" in {row["module"] for row in here.view("cache")}
    assert here.view("summary")[0]["lost_records"] == 0


def test_more_programs_at_once_than_a_hard_limit_lets_tare_follow(here):
    (here.path / "nest").write_text('if [ "$1" = 0 ]; then echo deepest; else sh nest $(($1 - 1)); fi; true')
    result = here.run("sh", "-c", f"ulimit -v 1500000; exec {TARE} cache -q -j 1 -- sh nest 12")
    assert result.stdout == "deepest\n" and "limit on memory" in result.stderr
