"""The slowest calls of the functions that -f names, and all their calls over time."""
from test_waits import RECORD


def check_outliers(here, result):
    sleeping_s, computing_s, _ = map(float, result.stdout.split())
    rows = here.view("slow-calls")
    found = []
    for callee, state, true_s in ("flush_log", "sleep", sleeping_s), ("rebuild_index", "running", computing_s):
        row = next(row for row in rows if f"{callee} [{state}]" in (row["spent_in"] or ""))
        assert row["low_s"] <= true_s * 1.01 and row["high_s"] >= min(0.1, true_s * 0.99), row
        assert row["name"] == "serve" and row["stack"].endswith(";main;serve_range;serve") and row["tid"] == row["pid"]
        found.append(row)
    assert found[0]["start_s"] + found[0]["low_s"] < found[1]["start_s"] + found[1]["seconds"]
    return rows, found


def test_the_slowest_calls_are_kept_and_explained(here):
    result = here.run(*RECORD, "-f", "serve", "--", here.build("waits/outliers.c"), 30000, 3000)
    rows, found = check_outliers(here, result)
    assert len(rows) == 20 and all(row["seconds_exact"] and "main;serve_range" in row["stack"] for row in rows)
    intervals = here.view("latency")
    assert sum(row["calls"] for row in intervals) == 30000
    end_s = found[0]["start_s"] + found[0]["seconds"]
    assert max(row["max_s"] for row in intervals if abs(row["end_s"] - end_s) < 1) >= 0.15


def test_a_slow_call_is_found_among_a_million_that_are_not_timed(here):
    result = here.run(*RECORD, "--count-only", "-f", "serve", "--", here.build("waits/outliers.c"), 1000000, 1000)
    _, found = check_outliers(here, result)
    assert not any(row["seconds_exact"] for row in found) and "others over" in found[0]["judged"]
