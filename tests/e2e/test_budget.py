"""What the budget gives up, and what it must not. Its size by the clock is a benchmark's matter."""
import os
import re

import pytest

from harness import KERNEL, TARE
from made_up import made_up

LATE = "calls were counted late or not at all"


def record_hot(here, tolerance, *mode):
    """The true counts, and the rows. On a loaded machine a short run has too few windows; a bias stays in all."""
    for seconds in 3, 8, 20, 40:
        counts = here.tare("record", "-F", "0", here.build("probes/hot.c"), seconds, *mode).stdout.split()
        rows = here.named("functions")
        if rows["tiny"]["calls"] == pytest.approx(int(counts[0]), rel=tolerance):
            break
    return *map(int, counts), rows


def test_a_hot_function_is_estimated_and_a_rare_one_stays_exact(here):
    tiny, now, rows = record_hot(here, 0.15)
    assert rows["now"]["calls_exact"] and rows["now"]["calls"] == now
    assert not rows["tiny"]["calls_exact"]
    assert rows["tiny"]["calls_low"] < rows["tiny"]["calls"] < rows["tiny"]["calls_high"]
    assert rows["tiny"]["calls"] == pytest.approx(tiny, rel=0.15)
    assert ("tiny", "windowed") in {(row["name"], row["level"]) for row in here.view("levels")}
    summary = here.view("summary")[0]
    assert sum(row["added_s"] for row in here.view("overhead")) == pytest.approx(summary["added_s"])
    assert 0 < summary["overhead_low_pct"] <= summary["overhead_pct"] < summary["overhead_high_pct"]
    assert 0 < summary["startup_s"] < summary["added_s"]


@pytest.mark.parametrize("mode", [[], ["turns"]])
def test_counts_are_estimated_where_no_probe_can_stay_in(here, mode):
    """Steady work gets windows with one probe alone. Work that changes must not pass for the cost of probes."""
    program = here.build("probes/hot_alone.c")
    for seconds in 3, 8, 20, 40:  # as in record_hot
        run = here.tare("record", "-F", "0", program, seconds, *mode, env={"TARE_LOG": "probes"})
        row, calls = here.named("functions")["shift"], int(run.stdout)
        is_measured = bool(mode) or "a pilot's speed" in run.stderr
        is_covered = row["calls"] is not None and row["calls_low"] < calls < row["calls_high"]
        if is_measured and is_covered:
            break
    assert is_measured and is_covered
    assert calls / 2 < row["calls"] < 3 * calls


def test_waiting_for_a_busy_tare_is_booked_once_and_is_no_lock_of_the_program(here):
    pin = ("taskset", "-c", min(os.sched_getaffinity(0)))
    runs = [here.start(*pin, TARE, "record", "-q", "-o", f"{i}.tare", "true") for i in range(24)]
    for i, run in enumerate(runs):
        run.communicate(timeout=120)
        summary = here.view("summary", f"{i}.tare")[0]
        assert summary["startup_s"] <= summary["wall_s"]
        assert not any("tare-agent" in row["name"] or row["kind"] == "sleep" for row in here.view("waits", f"{i}.tare"))


@pytest.mark.parametrize("added_s, high_s, percent", [(5, 6, 100), (9, 10.5, None), (9.9, 9.9, None), (10.4, 11, None)])
def test_no_share_is_given_of_a_time_alone_that_the_ledger_cannot_tell(here, added_s, high_s, percent):
    profile = made_up(here, "a.tare", "solver", sql=f"""
        UPDATE run SET wall_s = 10, startup_s = 0, added_s = {added_s};
        INSERT OR REPLACE INTO added_interval (run, low_s, high_s) SELECT id, 4, {high_s} FROM run;""")
    summary = here.view("summary", profile)[0]
    assert (summary["overhead_pct"], summary["added_s"]) == (percent, min(added_s, 10))
    assert ("overhead perhaps most" in here.tare("report", profile).stdout) == (percent is None)


def test_a_rank_whose_share_is_unknown_is_not_hidden_by_the_others(here):
    ranks = [made_up(here, f"{i}.tare", "solver", sql=f"UPDATE run SET wall_s = 10, startup_s = 0, added_s = {added};")
             for i, added in enumerate([0.3, 9.9])]
    here.tare("merge", "-o", "profile.tare", *ranks)
    assert here.view("summary")[0]["overhead_pct"] is None


def test_calls_between_windows_are_kept_when_threads_are_short(here):
    tiny, _, rows = record_hot(here, 0.3, "threads")
    assert rows["tiny"]["calls"] == pytest.approx(tiny, rel=0.3)
    assert rows["one_round"]["calls_exact"] and rows["one_round"]["calls"] == tiny // 100000


def test_a_cap_replaces_the_budget(here):
    here.tare("record", "-F", "0", "--max-cost", "500ms", "--count-only", here.build("probes/ticker.c"), 5)
    summary, tick = here.view("summary")[0], here.named("functions")["tick"]
    assert (summary["budget_pct"], summary["max_cost_s"]) == (None, 0.5)
    assert (tick["calls"], tick["total_s"]) == (5, None)


def test_sleepers_do_not_notice_the_switching(here):
    program = here.build("probes/busy_beside_sleepers.c")
    assert here.tare("record", "-F", "0", program).stdout.split() == ["0", "1048576", "1048576"]
    assert ("tiny", "windowed") in {(row["name"], row["level"]) for row in here.view("levels")}


def test_timing_leaves_return_addresses_and_flags_alone(here):
    assert here.tare("record", "-F", "0", "--budget", "none", here.build("probes/returns.c"), 5).stdout == "1 1\n"
    rows = here.named("functions")
    assert [rows[name]["timed_calls"] for name in ("returns_into_program", "set_carry", "often")] == [1, 1, 5]
    assert rows["nap_by_tail_call"]["timed_calls"] == 4 and rows["nap_by_tail_call"]["total_s"] >= 0.031


def test_a_return_point_that_others_keep_passing_is_given_up(here):
    program = here.build("probes/returns.c")
    result = here.tare("record", "-F", "0", "-f", "nap_by_tail_call", program, 300_000_000, env={"TARE_LOG": "probes"})
    assert result.stderr.count("giving up the return point") == 1
    assert here.named("functions")["nap_by_tail_call"]["calls"] == 4


def test_a_storm_of_forks_goes_by_and_a_long_child_is_adopted(here):
    result = here.tare("record", "-F", "0", here.build("probes/storm.c"), 1500, 2, env={"TARE_LOG": "follow"})
    assert result.stderr.count(LATE) == 1 and "--budget none" in result.stderr and "leaving process" in result.stderr
    step = here.named("functions")["step"]
    assert not step["calls_exact"] and 0 < step["calls_low"] <= int(result.stdout)
    assert len(here.view("processes")) < 500


@pytest.mark.parametrize("words", [(), ("change",)])
def test_the_agent_leaves_no_copy_of_code_for_each_fork_to_pay_for(here, words):
    result = here.tare("record", "-F", "0", here.build("probes/own_code.c"), *words, env={"TARE_LOG": "follow"})
    assert re.search(r"leaving process \d+: done", result.stderr)
    can_renew = KERNEL >= (5, 13)
    assert (int(result.stdout) == 0) == (can_renew and not words)


def test_tare_is_told_once_of_what_a_program_does_again_and_again(here):
    result = here.tare("record", "-F", "0", here.build("probes/again.c"), env={"TARE_LOG": "follow"})
    assert result.stdout == "100\n"
    assert (result.stderr.count("request 'closing'"), result.stderr.count("request 'no clock'")) == (1, 1)


def test_a_named_function_is_counted_through_a_storm(here):
    result = here.tare("record", "-F", "0", "-f", "on_fault", here.build("probes/storm.c"), 200, 0)
    row = here.named("functions")["on_fault"]
    assert LATE not in result.stderr and row["calls_exact"] and row["calls"] == 202


def test_a_large_program_is_probed_late_and_says_so(here):
    functions = "".join(f"int f{i}(int x) {{ return x * {i + 2} + 1; }}\n" for i in range(2000))
    (here.path / "bulk.c").write_text(functions + '__asm__(".text; .type bulk, @function; bulk: '
                                      '.fill 4 << 20, 1, 0x90; ret; .size bulk, . - bulk");\n')
    program = here.build("probes/hot.c", "bulk.c")
    result = here.tare("record", "-F", "0", "--budget", "30%", program, 3)
    now = here.named("functions")["now"]
    assert f"{LATE} in hot" in result.stderr
    assert not now["calls_exact"] and 0 < now["calls_low"] < int(result.stdout.split()[1])
    result = here.tare("record", "-F", "0", "-f", "now", program, 0.1)
    now = here.named("functions")["now"]
    assert now["calls_exact"] and now["calls"] == int(result.stdout.split()[1])


def test_late_probes_go_only_where_the_samples_lead(here):
    cold = "".join(f".type cold{i}, @function; cold{i}: .fill 900, 1, 0x90; ret; .size cold{i}, 901\n"
                   for i in range(5000))
    (here.path / "cold.s").write_text(f'.text\n{cold}.section .note.GNU-stack, ""\n')
    here.tare("record", "--budget", "30%", here.build("probes/hot.c", "cold.s"), 1)
    names = {row["name"] for row in here.view("levels")}
    assert "tiny" in names and not [name for name in names if name.startswith("cold")]


def test_libraries_that_went_by_are_never_called_exact(here):
    (here.path / "plugin.c").write_text("int plugin_work(int x) { return 3 * x + 12345; }")
    (here.path / "host.c").write_text("""#include <dlfcn.h>
        int main(void) {
            for (int i = 0; i < 1000; i++) {
                void *plugin = dlopen("./plugin.so", RTLD_NOW);
                ((int (*)(int))dlsym(plugin, "plugin_work"))(i);
                dlclose(plugin);
            }
        }""")
    here.run("sh", "-c", "gcc -O2 -shared -fPIC plugin.c -o plugin.so && gcc -O2 host.c -o host")
    assert LATE in here.tare("record", "-F", "0", "./host").stderr
    rows = here.named("functions")
    assert rows["main"]["calls_exact"] and not rows.get("plugin_work", {}).get("calls_exact")
    assert not here.named("functions-by-thread").get("plugin_work", {}).get("calls_exact")
    here.tare("record", "-F", "0", "-f", "plugin_work", "./host")
    row = here.named("functions")["plugin_work"]
    assert row["calls_exact"] and row["calls"] == 1000


def test_sampling_ends_when_the_cap_is_spent(here):
    result = here.tare("record", "--max-cost", "1ms", "-x", "*", here.build("probes/hot.c"), 0.5)
    assert "--max-cost was spent" in result.stderr
    assert sum(row["samples"] for row in here.view("sampling")) < 20
