"""Figures and their intervals, against programs that count and time themselves."""
import pytest

from call_trees import generate
from made_up import made_up

SEEDS, FUNCTIONS, SECONDS = range(12), 12, 0.4


def record_tree(here, seed, *flags):
    source, callers = generate(seed, FUNCTIONS, SECONDS)
    (here.path / "tree.cpp").write_text(source)
    here.run("g++", "-O2", "-pthread", "tree.cpp", "-o", "tree")
    lines = here.tare("record", "-f", "tree:f[0-9]*", *flags, "./tree").stdout.splitlines()
    return {name: (int(calls), float(seconds)) for name, calls, seconds in map(str.split, lines)}, callers


def covers_time(row, true_s, idle_s):
    """The program's own clock counts time off the CPU, and what tare added; samples do not."""
    return row["total_low_s"] <= true_s <= row["total_high_s"] + (idle_s if row["total_from"] == "samples" else 0)


def test_intervals_cover_the_truth_and_callees_fit_in_their_callers(here):
    counts, times, widths, misfits = [], [], [], 0
    for seed in SEEDS:
        truth, callers = record_tree(here, seed)
        rows = here.named("functions")
        idle_s = sum((row["ready_s"] or 0) + (row["blocked_s"] or 0) + row["overhead_s"]
                     for row in here.view("threads"))
        for name, (calls, seconds) in truth.items():
            row = rows[name]
            assert not row["calls_exact"] or row["calls"] == calls
            counts.append(row["calls_low"] <= calls <= (row["calls_high"] or calls))
            if row["total_s"] is None:  # Load has left too few samples to bound it, which counts as a miss.
                assert not row["total_samples"] and sum(other["self_samples"] or 0 for other in rows.values()) < 20
                times.append(False)
                continue
            times.append(covers_time(row, seconds, idle_s))
            widths.append((row["total_high_s"] - row["total_low_s"]) / seconds)
        for callee, caller in ((rows[callee], rows[caller]) for callee, caller in callers.items()):
            assert callee["cpu_total_s"] <= caller["cpu_total_s"] + 0.02 * SECONDS
            if None not in (caller["total_s"], callee["total_s"]):
                misfits += not covers_time({**caller, "total_low_s": 0}, callee["total_low_s"], idle_s)
    assert sum(counts) >= 0.9 * len(counts) and sum(times) >= 0.9 * len(times)
    assert misfits <= 2  # Both ends are 95% bounds.
    assert sorted(widths)[len(widths) // 10] < 1


def test_a_merge_is_the_sum_of_its_parts(here):
    parts = []
    for name in "a.tare", "b.tare":
        record_tree(here, 1, "-o", name, "--budget", "none")
        parts.append(here.named("functions", name))
    here.tare("merge", "a.tare", "b.tare", "-o", "both.tare")
    merged = here.named("functions", "both.tare")
    for name in (f"f{number}" for number in range(FUNCTIONS)):
        for column in "calls", "timed_calls", "probe_total_s", "cpu_total_s", "self_samples":
            assert merged[name][column] == pytest.approx(sum(part[name][column] for part in parts))


def test_recursive_calls_are_not_taken_to_be_like_outermost_ones(here):
    """A thread that timed only some calls of a recursion knows their self time, but no total."""
    made_up(here, "p.tare", "solver", sql="""
        INSERT INTO thread (id, process, tid, name, start_s, end_s) VALUES (2, 1, 101, 'worker', 0, 10);
        INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low, calls_high, timed_calls, time_exact,
                                self_s, mean_s) VALUES (2, 4, 8000, 1, 8000, 8000, 500, 0, 1, 0.001)""")
    relax = here.named("functions", "p.tare")["relax"]
    assert (relax["probe_total_s"], relax["probe_self_s"], relax["total_from"]) == (None, 5, "samples")


def test_a_row_without_calls_gives_a_time_no_more_room(here):
    """Scaled to the worker's calls, the time is 24 s of two lives of 10. Each chosen function has a row of zeros."""
    made_up(here, "p.tare", "solver", sql="""
        UPDATE probe_stat SET calls = 1000, calls_low = 1000, calls_high = 1000, total_s = 8 WHERE function = 4;
        INSERT INTO thread (id, process, tid, name, start_s, end_s) VALUES (2, 1, 101, 'worker', 0, 10);
        INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low, calls_high, timed_calls, time_exact)
        VALUES (2, 4, 2000, 1, 2000, 2000, 0, 0), (1, 4, 0, 1, 0, 0, 0, 1)""")
    relax = here.named("functions", "p.tare")["relax"]
    assert relax["probe_total_s"] is None and "lives" in relax["withheld"]


def test_a_call_too_short_for_the_clock_has_no_mean(here):
    program = here.build("probes/hot.c")
    here.tare("record", "-f", "hot:*", program, 0.5)
    wall_s = here.view("summary")[0]["wall_s"]
    hottest = max(here.view("functions"), key=lambda row: row["calls_low"] or 0)
    assert hottest["calls_low"] > 1e6 and not hottest["mean_exact"]
    assert not hottest["median_exact"] and not hottest["p99_exact"]
    assert hottest["calls_low"] * (hottest["mean_s"] or 0) <= wall_s
    assert hottest["calls_low"] * (hottest["median_s"] or 0) <= wall_s
