"""Stacks have the frames that unwind tables and symbols alone do not give."""
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import PROGRAMS
from sampling_support import NO_PROBES

INLINED = PROGRAMS / "stacks/inlined.c"
# Any other releases can be named, as in GO='/opt/go1.18/bin/go /opt/go1.26/bin/go'.
GO = os.environ.get("GO", "go").split()


def folded(here, profile="profile.tare"):
    lines = here.tare("export", profile, "--to", "folded").stdout.splitlines()
    return Counter({line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines})


def share(stacks, path):
    return sum(weight for stack, weight in stacks.items() if f";{path};" in f";{stack};") / stacks.total()


@pytest.mark.parametrize("flags", ["", "-DLARGE -gz"])
def test_inlined_calls_are_marked_frames(here, flags):
    here.tare("record", "--budget", "none", "-F", "997", "-f", "mix", here.build("stacks/inlined.c", flags))
    stacks = folded(here)
    assert share(stacks, "main;first_phase [inlined];mix [inlined]") == pytest.approx(0.6, abs=0.15)
    assert share(stacks, "main;first_phase [inlined];called;mix [inlined]") == pytest.approx(0.15, abs=0.1)
    assert share(stacks, "main;second_phase [inlined];mix [inlined]") == pytest.approx(0.25, abs=0.12)

    rows = here.view("functions")
    (mix,), (phase,), (main,) = ([row for row in rows if name in row["name"] and row["module"] == "inlined"]
                                 for name in ("mix", "first_phase", "main"))
    assert mix["calls"] == 5 and mix["inlined_s"] > 0.9 * main["cpu_total_s"] > 10 * mix["total_s"]
    assert phase["calls"] is phase["self_s"] is None and phase["inlined_s"] > main["cpu_total_s"] / 2
    assert main["self_s"] > 0.7 * main["cpu_total_s"]
    callers = {row["caller"]: row for row in here.view("callers") if row["function"] == "mix"}
    assert callers["first_phase"]["inlined_s"] == callers["first_phase"]["total_s"]
    assert sum(row["share_pct"] for row in callers.values()) == pytest.approx(100)

    here.tare("merge", "profile.tare", "-o", "merged.tare")
    assert folded(here, "merged.tare") == stacks
    assert "[inlined]" not in here.tare("export", "--to", "callgrind").stdout


def busiest_line(here):
    row = here.view("lines")[0]
    return Path(row["file"]).name, row["line"]


@pytest.mark.parametrize("compiler, version, packager", [
    ("gcc", "-gdwarf-4", "dwp"), ("clang", "-gdwarf-4", "llvm-dwp"), ("clang", "-gdwarf-5", "llvm-dwp")])
def test_a_package_of_split_debug_information_gives_inlined_calls(here, compiler, version, packager):
    (here.path / "other.c").write_text("static int twice(int x) { return 2 * x; } int f(int x) { return twice(x); }")
    here.run(compiler, "-O2", version, "-gsplit-dwarf", "-c", "other.c", INLINED)
    here.run(compiler, "other.o", "inlined.o", "-o", "app")
    here.run(packager, "other.dwo", "inlined.dwo", "-o", "app.dwp")
    here.run("rm", "other.dwo", "inlined.dwo")
    here.tare("record", "./app")
    assert share(folded(here), "main;first_phase [inlined];mix [inlined]") > 0.4


@pytest.mark.parametrize("go", GO)
@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_stripped_go(here, go, mode):
    here.run(go, "build", "-ldflags=-s -w", f"-buildmode={mode}", "-o", "app", PROGRAMS / "stacks/callers.go",
             env={"GOTOOLCHAIN": "local"})
    here.tare("record", "-f", "main.leaf", "-F", "997", "./app")
    stacks = folded(here)
    assert share(stacks, "runtime.main;main.main;main.dear [inlined];main.leaf;main.mix [inlined]") > 0.55
    assert share(stacks, "main.cheap;main.leaf;main.mix [inlined]") > 0.1 > share(stacks, "[truncated]")
    assert busiest_line(here) in [("callers.go", 5), ("callers.go", 6)]
    assert here.named("functions")["main.leaf"]["calls"] == 2


def test_a_jitdump_file_gives_names_and_lines(here):
    here.tare("record", here.build("stacks/jitdump.c"))
    assert share(folded(here), "main;count-down") > 0.9
    assert busiest_line(here) == ("count.lisp", 42)


def test_debuginfod_is_asked_only_if_the_user_says_where(here):
    program = here.build("stacks/inlined.c")
    served = here.path / "server/buildid" / re.search(r"Build ID: (\w+)", here.run("readelf", "-n", program).stdout)[1]
    served.mkdir(parents=True)
    shutil.copy(program, served / "debuginfo")
    here.run("strip", program)
    cache = {"DEBUGINFOD_CACHE_PATH": str(here.path / "cache")}
    here.tare("record", program, env={**cache, "DEBUGINFOD_URLS": ""})
    assert "called" not in here.named("functions") and not (here.path / "cache").exists()
    here.tare("record", program, env={**cache, "DEBUGINFOD_URLS": (here.path / "server").as_uri()})
    assert share(folded(here), "main;called") > 0.05 and busiest_line(here)[0] == "inlined.c"


def test_assembly_that_keeps_rsp_in_another_register_has_its_callers(here):
    here.tare("record", *NO_PROBES, "--budget", "none", "-F", "997", here.build("stacks/blas_kernel.c"))
    stacks = folded(here)
    assert share(stacks, "main;multiply;kernel") > 0.6
    assert share(stacks, "main;multiply;kernel") + share(stacks, "[truncated];kernel") == pytest.approx(
        share(stacks, "kernel"))


def test_stripped_assembly_that_stores_rsp_has_its_callers(here):
    here.tare("record", *NO_PROBES, "--budget", "none", "-F", "997", here.build("stacks/simd_routine.c"))
    assert share(folded(here), "main;encode") > 0.8


def test_the_function_after_a_call_that_never_returns_gives_no_false_caller(here):
    here.tare("record", *NO_PROBES, "--budget", "none", "-F", "997", here.build("stacks/no_return.c"))
    stacks = folded(here)
    assert share(stacks, "main;caller") > 0.8 and share(stacks, "bystander") < 0.05


@pytest.mark.parametrize("size, flags", [(50_000, ()), (500_000, ()), (500_000, ("--sampler", "timer"))])
def test_a_large_local_array_does_not_hide_the_callers(here, size, flags):
    here.tare("record", *NO_PROBES, *flags, here.build("stacks/large_frames.c"), size)
    stacks = folded(here)
    assert share(stacks, "main;with_array;work") > share(stacks, "with_array;work") / 2
    assert share(stacks, "with_array;work") == pytest.approx(0.4, abs=0.1)
    assert share(stacks, "main;without_array;work") == pytest.approx(0.6, abs=0.1)


def test_the_kernel_has_named_frames_where_the_user_may_see_them(here):
    here.tare("record", *NO_PROBES, "--budget", "none", "-F", "997",
              "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=250")
    rows = here.named("functions")
    assert rows["[kernel]"]["total_s"] > here.view("summary")[0]["cpu_s"] / 2
    with open("/proc/kallsyms") as symbols:
        may_see = here.view("sampling")[0]["kernel_sampled"] and any(int(line.split()[0], 16) for line in symbols)
    assert (rows["[kernel]"]["self_s"] < rows["[kernel]"]["total_s"] / 2) == bool(may_see)
    assert any(re.search(r"read;(\w*syscall_cancel\w*;)*\[kernel\];entry_SYSCALL_64.*;do_syscall_64;", stack)
               for stack in folded(here)) == bool(may_see)


@pytest.mark.parametrize("node", os.environ.get("NODE", "node").split())
@pytest.mark.parametrize("is_attached", [False, True])
def test_node_needs_no_flag(here, node, is_attached):
    script = shutil.copy(PROGRAMS / "stacks/callers.js", here.path)
    if is_attached:
        process = here.start(node, script, 120)
        try:
            process.stdout.readline()
            here.tare("record", *NO_PROBES, "-F", 997, "-p", process.pid, "--duration", "2s")
        finally:
            process.kill()
            process.communicate()
    else:
        here.tare("record", "-F", 997, node, script, 0.7)
    stacks = folded(here)
    dear, mapping = (share(stacks, f"forEach;(anonymous callers.js:25);{name}") for name in ("dear", "größe"))
    assert dear > mapping > 0 and dear > 0.15 > share(stacks, "[truncated]") + share(stacks, "[unnamed]")
    # The closures of one caller never turn up under another.
    assert not [stack for stack in stacks if re.search("größe.*;order|sorting.*;leaf|dear.*;(order|from)", stack)]
    assert here.named("functions")["leaf"]["module"] == "callers.js"
    assert not list(Path("/tmp").glob(f"perf-{here.view('processes')[0]['pid']}.map"))
