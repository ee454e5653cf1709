"""What probes and the agent do inside a program that is unusual about its code, registers, signals or limits."""
import re
import shutil
import sys

import pytest

from harness import TARE


def test_code_that_moves_to_other_pages_keeps_its_names_and_counts(here):
    here.tare("record", "-F", 997, here.build("probes/moved_code.c"), "copy")
    rows = here.named("functions")
    assert (rows["grind"]["calls"], rows["grind"]["calls_exact"]) == (200, True)
    assert rows["grind"]["self_samples"] > 0 and not [row for row in rows.values() if row["module"] == "[jit]"]


def test_folded_functions_share_a_row_that_names_them_all(here):
    (here.path / "app.c").write_text("""
        __attribute__((noipa)) long area(long w, long h) { return (w * h << 3) ^ 77; }
        __attribute__((noipa)) long price(long n, long p) { return (n * p << 3) ^ 77; }
        __attribute__((noipa)) long solve(long x) { return x * 1000003; }
        __attribute__((weak, alias("solve"))) long solve_it(long x);
        int main(void) { area(1, 2); price(3, 4); price(5, 6); solve(7); }""")
    here.run("gcc", "-O2", "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all", "app.c")
    here.tare("record", "-F", "0", "-f", "price", "-f", "solve", "./a.out")
    assert {name: row["calls"] for name, row in here.named("functions").items()} == {"area | price": 3, "solve": 1}


def test_probes_in_children_that_are_not_followed_are_not_taken_for_generated_code(here):
    here.tare("record", here.build("probes/busy_children.c"))
    assert not [row for row in here.view("functions") if row["module"] == "[jit]"]


@pytest.mark.parametrize("level", [[], ["--count-only"]])
def test_a_signal_handler_finds_its_way_from_inside_a_probe(here, level):
    program = here.build("probes/looks_at_interrupted.c")
    assert here.tare("record", "-F", "0", "--budget", "none", *level, program).stdout == "0 0 0 0 0 0\n"


def test_code_pages_that_are_given_back_keep_their_probes(here):
    here.tare("record", "-F", "0", here.build("probes/moved_code.c"), "drop")
    row = here.named("functions")["grind"]
    assert (row["calls"], row["calls_exact"]) == (200, True)


def test_code_that_is_mapped_anew_has_only_a_lower_bound(here):
    here.tare("record", "-F", "0", here.build("probes/moved_code.c"), "file")
    row = here.named("functions")["grind"]
    assert (row["calls"], row["calls_low"], row["not_probed"]) == (None, 100, "the program changes its code")


def test_libraries_and_threads_are_followed_under_musl(here):
    (here.path / "work.c").write_text("long work(long x) { return 3 * x + 100000; }")
    (here.path / "app.c").write_text("""
        #include <pthread.h>
        long work(long);
        void *run(void *unused) { for (int i = 0; i < 1000; i++) work(i); return 0; }
        int main(void) { pthread_t t; pthread_create(&t, 0, run, 0); run(0); pthread_join(t, 0); }""")
    here.run("musl-gcc", "-O2", "-shared", "-fPIC", "work.c", "-o", "libwork.so")
    here.run("musl-gcc", "-O2", "app.c", "./libwork.so")
    here.tare("record", "-F", "0", "-f", "work", "./a.out")
    assert [row["calls"] for row in here.view("functions-by-thread")] == [1000, 1000]


def test_mlockall_locks_what_it_would_without_tare(here):
    program = here.build("probes/locks_memory.c")
    native, profiled = (list(map(int, result.stdout.split()))
                        for result in (here.run(program), here.tare("record", "-F", "0", program)))
    assert profiled == pytest.approx(native, abs=16)  # kB: the stack's size varies
    assert here.named("functions")["report"]["calls"] == 2


@pytest.mark.parametrize("limit", ["-s 64", "-d 16000"])
def test_tare_works_within_the_programs_limits(here, limit):
    here.run("sh", "-c", f"ulimit {limit}; {TARE} record {here.build('probes/ticker.c')} 20")
    assert here.named("functions")["tick"]["calls"] == 20


def test_the_agent_takes_nothing_of_a_limit_on_data(here):
    here.tare("record", "--budget", "none", "sh", "-c", f"ulimit -d 600; {here.build('probes/ticker.c')} 20")
    assert here.named("functions")["tick"]["calls"] == 20


def test_probes_work_where_memory_may_not_become_executable(here):
    deny = "import ctypes, os, sys; ctypes.CDLL(None).prctl(65, 1, 0, 0, 0); os.execv(sys.argv[1], sys.argv[1:])"
    here.run(sys.executable, "-c", deny, TARE, "record", here.build("probes/ticker.c"), 20)
    assert here.named("functions")["tick"]["calls"] == 20


def test_gprof_gets_its_own_counts(here):
    program = here.build("probes/ticker.c", "-pg")
    here.tare("record", program, 20)
    assert re.search(r"\b20\s.*\btick$", here.run("gprof", "-b", "-p", program).stdout, re.M)
    assert here.named("functions")["tick"]["calls"] == 20


@pytest.mark.parametrize("flags", [[], ["--budget", "none", "--heap"]])
@pytest.mark.parametrize("how", ["plain", "filtered"])
def test_a_program_that_answers_its_own_system_calls_sees_no_others(here, how, flags):
    program = here.build("probes/dispatching.c")
    if here.run(program, status=None).returncode == 77:
        pytest.skip("the kernel lacks Syscall User Dispatch")
    result = here.tare("record", *flags, program, how)
    assert result.stdout == "0\n"
    assert "answers its own system calls" in result.stderr


@pytest.mark.parametrize("flags", [[], ["-f", "work"]])
def test_a_library_that_is_not_probed_may_set_gs(here, flags):
    (here.path / "own.c").write_text("""
        #include <immintrin.h>
        #include <sys/auxv.h>
        __asm__(".text; .fill 1000000, 1, 0xcc");
        void set_gs(void *base) { if (getauxval(AT_HWCAP2) & 2) _writegsbase_u64((long)base); }""")
    (here.path / "app.c").write_text("""
        void set_gs(void *base);
        char memory[1 << 24];
        __attribute__((noipa)) long work(long x) { return 3 * x + 100000; }
        int main(void) { set_gs(memory); work(1); for (int i = 0; i < 1 << 24; i++) if (memory[i]) return 1; }""")
    here.run("gcc", "-O2", "-mfsgsbase", "-shared", "-fPIC", "own.c", "-o", "libown.so")
    here.run("gcc", "-O2", "app.c", "./libown.so")
    assert "gs register" in here.tare("record", *flags, "./a.out").stderr


def test_modules_past_the_limit_are_named_and_unloaded_ones_make_room(here):
    (here.path / "work.c").write_text("int work(int x) { return 3 * x + 100000; }")
    (here.path / "app.c").write_text("""
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void)
        {
            for (int i = 0; i < 2100; i++) {
                char name[32];
                sprintf(name, "./%d.so", i);
                void *library = dlopen(name, RTLD_NOW);
                ((int (*)(int))dlsym(library, "work"))(i);
                if (i < 40)
                    dlclose(library);
            }
        }""")
    here.run("gcc", "-O2", "-shared", "-fPIC", "work.c", "-o", "work.so")
    here.run("gcc", "-O2", "app.c")
    for i in range(2100):
        shutil.copy(here.path / "work.so", here.path / f"{i}.so")
    assert "2099.so is not probed" in here.tare("record", "-F", "0", "-f", "work", "./a.out").stderr
    rows = here.view("functions")
    assert len(rows) == 2100 and all(row["calls"] == 1 or row["not_probed"] for row in rows)
    assert sum(row["calls"] == 1 for row in rows) > 2080


def test_a_limit_on_address_space_that_the_program_sets_is_all_its_own(here):
    program = here.build("probes/limits_address_space.c")
    assert here.tare("record", program).stdout == here.run(program).stdout == "6 12582912 14680064 1\n12288\n14336\n"
