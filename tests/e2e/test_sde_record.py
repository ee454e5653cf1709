"""tare record on programs that publish software-defined events."""
import os
import shutil
import signal
import subprocess

import pytest

from harness import STORM, TARE, Workspace, wait_until
from sde_support import HEADERS, LIB, OURS, compile_c, events, needs_papi, values

PLAIN = {"steps": 1003, "total": 2006, "level": 2.5, "answer": 42, "both": 3009, "keys": 10, "sizes:CNT": 1003,
         "sizes:MIN": 0, "sizes:Q1": 250, "sizes:MED": 501, "sizes:Q3": 752, "sizes:MAX": 1002}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return compile_c(Workspace(tmp_path_factory.mktemp("scenes")), "scenes", *OURS)


def record(here, *command, options=(), **more):
    return here.tare("record", "-F", "0", *options, "--", *command, **more)


def recorded_values(here, name):
    return [(row["position"], row["value"]) for row in here.view("sde-values") if row["name"] == name]


def test_every_kind_of_event_is_recorded(here, scenes):
    record(here, scenes, "plain")
    rows = events(here, "s")
    assert {name: row["value"] for name, row in rows.items()} == PLAIN
    assert all(row["value_exact"] for row in rows.values())
    assert rows["level"]["description"] == "How high it stands"
    assert recorded_values(here, "sde:::s::sizes") == [(i, i) for i in range(1003)]
    assert [(row["number"], row["count"]) for row in here.view("sde-sets")] == \
        [(digit, 101 if digit < 3 else 100) for digit in range(10)]
    assert any(row["source"] == "sde" for row in here.view("overhead"))


@needs_papi
@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie"], ["-Wl,--disable-new-dtags,-rpath,$ORIGIN/private"]],
                         ids=["system", "not-pie", "rpath"])
def test_papis_libsde_is_replaced(here, flags):
    (here.path / "private").mkdir()
    shutil.copy(here.run("gcc", "-print-file-name=libsde.so.1").stdout.strip(), here.path / "private")
    record(here, compile_c(here, "scenes", "-lsde", *flags), "plain")
    assert values(here, "s") == PLAIN
    assert here.named("sde-recorders")["sde:::s::sizes"]["type_exact"]


def test_the_upstream_soname_is_replaced_in_a_child(here):
    (here.path / "stub.c").write_text("".join(
        f"void papi_sde_{name}(void) {{ __builtin_trap(); }}\n" for name in
        "init shutdown create_counter inc_counter reset_counter register_counter register_counter_cb record "
        "describe_counter add_counter_to_group create_recorder reset_recorder create_counting_set "
        "counting_set_insert compare_long_long".split()))
    here.run("gcc", "-shared", "-fPIC", "stub.c", "-o", "libsde.so", "-Wl,-soname,libsde.so")
    program = compile_c(here, "scenes", *HEADERS, "-L.", "-lsde")
    record(here, "sh", "-c", f"{program} plain; true", env={"LD_LIBRARY_PATH": str(here.path)})
    assert values(here, "s") == PLAIN


@needs_papi
def test_a_libsde_out_of_reach_is_pointed_out(here):
    assert "own copy of libsde" in record(here, compile_c(here, "scenes", "-l:libsde.a"), "plain").stderr
    shutil.copy(here.run("gcc", "-print-file-name=libsde.so.1").stdout.strip(), here.path)
    compile_c(here, "scenes", "-lsde", "-Wl,--disable-new-dtags,-rpath,$ORIGIN")
    record(here, "sh", "-c", "./scenes plain", options=["-x", "*", "-e", "sde:::*"])
    assert values(here, "s") == PLAIN


@needs_papi
def test_the_agent_replaces_a_libsde_that_nothing_foretold(here):
    shutil.copy(here.run("gcc", "-print-file-name=libsde.so.1").stdout.strip(), here.path)
    compile_c(here, "scenes", "-lsde", "-Wl,--disable-new-dtags,-rpath,$ORIGIN")
    result = record(here, "sh", "-c", 'echo "$LD_LIBRARY_PATH"; ./sce*s plain', env={"LD_LIBRARY_PATH": "/none"})
    assert result.stdout == "/none\n" and values(here, "s") == PLAIN
    compile_c(here, "plugin", "-shared", "-fPIC", "-lsde")
    compile_c(here, "plugin_host", "-ldl", out="host")
    record(here, "sh", "-c", "./host ./plug?n")
    assert values(here, "plugin")["runs"] == 6


@needs_papi
@pytest.mark.parametrize("options", [[], ["-x", "*"]], ids=["unfollowed", "no-agent"])
def test_a_program_that_a_script_names_is_recorded_without_an_agent(here, options):
    (here.path / "job").mkdir()
    compile_c(here, "scenes", "-lsde", out="job/solver")
    (here.path / "job/inner.sh").write_text('timeout 100 "$(dirname "$0")/solver" plain')
    (here.path / "outer.sh").write_text(f"{STORM}\nsh job/inner.sh")
    record(here, "sh", "outer.sh", options=options)
    assert values(here, "s") == PLAIN


def test_our_static_archive_is_recorded(here):
    record(here, compile_c(here, "scenes", *HEADERS, "-static", LIB / "libsde.a"), "plain")
    assert values(here, "s") == PLAIN


def test_a_program_without_libsde_sees_no_change(here):
    program = compile_c(here, "environment")
    alone = set(here.run(program).stdout.splitlines())
    assert set(record(here, program).stdout.splitlines()) == alone
    added = set(record(here, "sh", "-c", f"{program}; true").stdout.splitlines()) - alone
    assert not [line for line in added if line.startswith(("LD_", "ASAN_", "mapped"))]


def library(here, name, code, *flags):
    (here.path / "library.c").write_text(code)
    (here.path / name).parent.mkdir(exist_ok=True)
    here.run("gcc", "-shared", "-fPIC", "library.c", "-o", name, *flags)


def test_the_loader_is_run_only_for_a_program_that_links_libsde(here, scenes):
    strace = ["strace", "-f", "-o", "calls", "-e", "trace=execve"]
    if not shutil.which("strace") or here.run(*strace, "true", status=None).returncode:
        pytest.skip("strace does not work here")

    def runs_loader(*command):
        here.run(*strace, TARE, "record", "-F", "0", "-x", "*", "--", *command)
        return 'execve("/lib64/ld-linux' in (here.path / "calls").read_text()

    library(here, "lib/libinner.so", "int inner;")
    library(here, "lib/libouter.so", "int outer;", "-Wl,--no-as-needed", "-Llib", "-linner")
    plain = compile_c(here, "environment", "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN/lib", "-Llib",
                      "-louter", "-lstdc++")
    assert not runs_loader(plain) and not runs_loader("sh", "-c", "true")
    assert runs_loader(scenes, "plain")
    here.run(*strace[:-1], "trace=openat", TARE, "record", "-F", "0", "-x", "*", "--", "sh", "-c", f": {plain}")
    opened = (here.path / "calls").read_text()
    assert "libinner" in opened and "libgcc_s" not in opened, "the distribution's libraries were read"


def test_a_library_that_can_load_others_is_reason_enough(here):
    library(here, "lib/libhost.so", "#include <dlfcn.h>\nvoid *host(char *name) { return dlopen(name, RTLD_NOW); }")
    program = compile_c(here, "environment", "-Wl,--no-as-needed,-rpath,$ORIGIN/lib", "-Llib", "-lhost")
    assert "TARE_SDE=" in record(here, program).stdout


def test_an_unrelated_libsde_behind_another_library_is_left_in_place(here):
    library(here, "lib/libsde.so", "int open_map(void) { return 7; }")
    library(here, "lib/libmaps.so", "int open_map(void); int maps(void) { return open_map(); }", "-Llib", "-lsde",
            "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
    (here.path / "main.c").write_text(
        "#include <stdlib.h>\nint maps(void); int main(int n, char **v) { return n > 1 ? system(v[1]) : maps(); }")
    here.run("gcc", "main.c", "-o", "main", "-Llib", "-lmaps", "-Wl,-rpath,$ORIGIN/lib")
    record(here, "./main", status=7)


def test_an_unrelated_libsde_is_left_in_place(here):
    (here.path / "maps.c").write_text("int open_map(void) { return 7; }")
    (here.path / "main.c").write_text("int open_map(void); int main(void) { return open_map(); }")
    here.run("gcc", "-shared", "-fPIC", "maps.c", "-o", "libsde.so")
    here.run("gcc", "main.c", "-o", "main", "-L.", "-lsde")
    record(here, "sh", "-c", "./main", env={"LD_LIBRARY_PATH": str(here.path)}, status=7)


def test_patterns_narrow_the_events_and_spare_other_callbacks(here, scenes):
    assert record(here, scenes, "chatty").stdout == "called\n"
    result = record(here, scenes, "chatty", options=["-e", "sde:::s::l*,sde:::s::both,sde:::s::sizes:MED,sde:::t::*"])
    assert result.stdout == ""
    assert set(values(here, "s")) == {"level", "both", "sizes:CNT", "sizes:MED"}
    assert "no event matched sde:::t::*" in result.stderr and "no event matched sde:::s" not in result.stderr
    assert "sde:::LIBRARY::EVENT" in record(here, scenes, options=["-e", "sde:::steps"], status=125).stderr


def test_a_long_recorder_is_thinned_but_its_quartiles_are_exact(here, scenes):
    record(here, scenes, "many")
    row = here.named("sde-recorders")["sde:::s::sizes"]
    assert [row[column] for column in ("count", "min", "q1", "median", "q3", "max", "median_exact")] == \
        [100001, 0, 25000, 50000, 75000, 100000, True]
    assert recorded_values(here, "sde:::s::sizes") == [(i, i) for i in range(0, 100001, 8)]


def test_merged_quartiles_are_those_of_all_values(here, scenes):
    record(here, scenes, "plain", options=["-o", "long.tare"])
    record(here, scenes, "resets", options=["-o", "short.tare"])
    here.tare("merge", "long.tare", "short.tare", "-o", "profile.tare")
    pooled, rows = sorted([*range(1003), 7, 8, 9]), events(here, "s")
    assert [(rows[f"sizes:{name}"]["value"], rows[f"sizes:{name}"]["value_exact"]) for name in ("Q1", "MED", "Q3")] == \
        [(pooled[len(pooled) * quarters // 4], True) for quarters in (1, 2, 3)]


def test_threads_and_children_count_once_each(here, scenes):
    record(here, scenes, "forks")
    assert values(here, "s") == {
        "steps": 8400, "total": 800, "level": 2.5, "answer": 42, "both": 9200, "keys": 10, "sizes:CNT": 400,
        "sizes:MIN": 0, "sizes:Q1": 100, "sizes:MED": 200, "sizes:Q3": 300, "sizes:MAX": 399}
    assert [row["count"] for row in here.view("sde-sets")] == [40] * 10


def test_more_processes_than_rows_lose_no_increment(here, scenes):
    record(here, scenes, "crowd")
    assert values(here, "s")["steps"] == 600


def test_counts_from_before_an_exec_are_kept(here, scenes):
    record(here, scenes, "executes")
    assert values(here, "s")["steps"] == 1010


def test_a_library_may_shut_down_and_start_again(here, scenes):
    record(here, scenes, "restarts")
    got = values(here, "s")
    assert [got[name] for name in ("steps", "total", "both", "level", "sizes:CNT", "sizes:MED", "answer")] == \
        [30, 60, 90, 2, 30, 15, 42]


def test_the_producers_resets_are_followed(here, scenes):
    record(here, scenes, "resets")
    assert values(here, "s")["steps"] == 3
    assert recorded_values(here, "sde:::s::sizes") == [(0, 7), (1, 8), (2, 9)]


def test_counters_and_recorders_survive_sigkill(here, scenes):
    result = record(here, scenes, "killed", status=None)
    assert result.returncode in (-9, 137)
    rows = events(here, "s")
    assert [rows[name]["value"] for name in ("steps", "sizes:CNT", "sizes:MED", "answer")] == [1003, 1003, 501, None]
    assert "safe point" in rows["answer"]["not_measured"]
    assert not rows["total"]["value_exact"]


def series(here, name):
    return [row["value"] for row in here.view("counter-series") if row["name"] == name]


def test_variables_have_a_series_and_survive_sigkill(here, scenes):
    tare = here.start(TARE, "record", "-F", "0", "--", scenes, "paced", stdin=subprocess.PIPE)
    try:
        for expected in (200, 400):
            tare.stdin.write("go\n")
            tare.stdin.flush()
            wait_until((here.path / "profile.tare").exists)
            wait_until(lambda: expected in series(here, "sde:::s::total"))
        os.kill(here.view("processes")[0]["pid"], signal.SIGKILL)
        tare.wait(timeout=60)
    finally:
        tare.kill()
        tare.communicate()
    points = series(here, "sde:::s::total")
    assert points == sorted(points) and {200, 400} <= set(points)
    assert values(here, "s")["total"] == 400


def test_the_program_outlives_tare(here, scenes):
    tare = here.start(TARE, "record", "-F", "0", "--", scenes, "paced", stdin=subprocess.PIPE)
    assert tare.stdout.readline() == "ready\n"
    tare.kill()
    assert tare.communicate("go\ngo\n", timeout=60)[0] == "ready\nready\n"


def test_events_that_cannot_be_read_do_not_harm_the_program(here, scenes):
    assert record(here, scenes, "hazards").stdout == "handler 1\n"
    rows = events(here, "s")
    for name, reason in {"null": "not valid", "nan": "NaN", "crashes": "crashed", "hangs": "did not return",
                         "local": "stack"}.items():
        assert rows[name]["value"] is None and reason in rows[name]["not_measured"]
    assert not rows["unmapped"]["value_exact"]
    assert rows["after"]["value"] == 42


def test_the_heap_is_read_before_exit_handlers_and_static_data_after(here, scenes):
    record(here, scenes, "destructors")
    got = values(here, "s")
    assert [got[name] for name in ("heap", "through", "total", "steps")] == [7, 7, 99, 1]


def test_values_of_unknown_type_are_inferred_or_shown_as_bytes(here, scenes):
    record(here, scenes, "untyped")
    rows = here.named("sde-recorders")
    assert [rows["sde:::s::reals"][column] for column in ("type", "type_exact", "median")] == ["double", False, 0.75]
    assert [rows["sde:::s::triples"][column] for column in ("type", "median")] == ["bytes", None]
    assert here.named("sde-values")["sde:::s::triples"]["hex"] == "616263"
    member = here.view("sde-sets")[0]
    assert [member[column] for column in ("text", "number", "type_id", "hex")] == ["hello", None, 3, "68656c6c6f000102"]


def test_a_plugins_events_are_read_before_it_is_unloaded(here):
    plugin = compile_c(here, "plugin", "-shared", "-fPIC", *OURS)
    record(here, compile_c(here, "plugin_host", "-ldl"), plugin)
    rows = events(here, "plugin")
    assert [(rows[name]["value"], rows[name]["value_exact"]) for name in ("runs", "twice", "values:MED")] == \
        [(6, True), (6, True), (9, True)]


@needs_papi
def test_a_papi_reader_in_the_process_is_not_disturbed(here):
    program = compile_c(here, "papi_reader", "-lpapi", "-lsde")
    assert record(here, program).stdout == here.run(program).stdout
    assert values(here, "p")["counter"] == 100


@pytest.mark.parametrize("seed", range(4))
def test_a_program_that_damages_the_shared_memory_cannot_harm_tare(here, scenes, seed):
    record(here, scenes, "scribbles", seed)
    assert here.view("summary")[0]["complete"]
    for view in ("counters", "sde-recorders", "sde-sets"):
        here.view(view)


def changes(here):
    return {(row["name"], row["counter"].split("::")[-1]): (row["total"], row["total_exact"])
            for row in here.view("counters-by-function") if row["counter"].startswith("sde:::")}


def test_the_change_inside_each_timed_function(here, scenes):
    record(here, scenes, "nested", options=["--budget", "none", "-f", "outer", "-f", "work", "-f", "descend",
                                            "-e", "sde:::s::*"])
    got = changes(here)
    assert all(exact for _, exact in got.values())
    for event, (outer, work, descend) in {"steps": (70, 50, 20), "total": (100, 100, 0), "level": (10, 0, 10),
                                          "seen": (100, 100, 0), "both": (170, 150, 20),
                                          "sizes:CNT": (50, 50, 0)}.items():
        assert [got[function, event][0] for function in ("outer", "work", "descend")] == [outer, work, descend]


def test_a_function_that_registers_its_events_is_charged_for_them(here, scenes):
    record(here, scenes, "plain", options=["--budget", "none", "-f", "main", "-e", "sde:::s::steps"])
    assert changes(here) == {("main", "steps"): (1003, True)}


def test_each_thread_is_charged_its_own_increments(here, scenes):
    record(here, scenes, "forks", options=["--budget", "none", "-f", "count", "-e", "sde:::s::steps"])
    assert changes(here) == {("count", "steps"): (8000, True)}


def test_variables_are_read_just_before_an_exec(here, scenes):
    record(here, scenes, "executes")
    total = events(here, "s")["total"]
    assert (total["value"], total["value_exact"]) == (2016, True)


def test_a_call_that_forks_is_charged_once(here, scenes):
    record(here, scenes, "splits", options=["--budget", "none", "-f", "split", "-e", "sde:::s::steps"])
    assert changes(here)["split", "steps"][0] == 11
    assert values(here, "s")["steps"] == 12


def test_a_total_is_marked_if_a_child_may_have_added_to_it_unseen(here, scenes):
    record(here, scenes, "splits", options=["-x", "*"])
    total = events(here, "s")["total"]
    assert total["value"] in (22, 24) and not total["value_exact"]
