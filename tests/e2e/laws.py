"""The laws of docs/profile.md, which every profile that a test records must obey."""
import sqlite3
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

CLOCKS_DIFFER_S = 0.002
FIGURES = [("calls", "calls_low", "calls_high"), *((f"{time}_s", f"{time}_low_s", f"{time}_high_s")
                                                   for time in ("total", "self", "mean"))]
SUMS = {"probe_stat": "calls_low", "sample_function": "total_us", "argument_value": "calls", "blas_call": "calls"}


def function_faults(row, life_s):
    for figure, low, high in ([row[column] for column in columns] for columns in FIGURES):
        if figure is not None and not (low is not None and high is not None and low <= figure <= high):
            yield f"{figure} is not within {low} and {high}"
    if row["calls_exact"] and not row["calls_low"] == row["calls"] == row["calls_high"]:
        yield "an exact count has an interval"
    if (row["total_exact"] or row["mean_exact"]) and not (row["calls_exact"] and row["timed_calls"] <= row["calls"]):
        yield "an exact time has no exact count"
    for column in "probe_total_s", "probe_self_s", "max_s", "total_low_s":
        if (row[column] or 0) > 1.01 * life_s + CLOCKS_DIFFER_S:
            yield f"{column} is more than the {life_s} s that all threads lived"
    if row["total_from"] == row["self_from"] and (row["self_s"] or 0) > (row["total_s"] or 0) + 1e-9:
        yield "its self time is more than its total"


def thread_faults(database):
    """A pooled row stands for threads that lived at any time."""
    return [f"{name}: {total_s} s in a thread that lived {life_s} s" for name, total_s, life_s in database.execute(
        f"""SELECT function.name, total(total_s) AS total_s,
                   iif(tid, coalesce(thread.end_s, wall_s) - thread.start_s, wall_s * thread.members) AS life_s
            FROM probe_stat JOIN function ON function.id = function JOIN thread ON thread.id = thread
            JOIN process ON process.id = process JOIN run ON run.id = run
            WHERE tid GROUP BY thread, function HAVING total(total_s) > 1.01 * life_s + 25 * {CLOCKS_DIFFER_S}""")]


def sample_faults(database):
    (by_function, by_stack), = database.execute(
        "SELECT (SELECT total(self_us) FROM sample_function), (SELECT total(self_us) FROM sample_stack)")
    return [] if by_function == by_stack else [f"self times add up to {by_function} us, stacks to {by_stack}"]


def nesting_faults(database, tables):
    """Of the functions whose stacks show one caller. Inlined copies are added up elsewhere."""
    stacks = {stack: rest for stack, *rest in database.execute("SELECT id, parent, function FROM stack")}
    within_us = Counter(dict(database.execute("SELECT stack, sum(self_us) FROM sample_stack GROUP BY stack")))
    callers, called_us = defaultdict(set), Counter()
    for stack, (parent, function) in sorted(stacks.items(), reverse=True):
        within_us[parent] += within_us[stack]
        called_us[function] += within_us[stack]
        callers[function].add(parent and stacks[parent][1])
    total_us = dict(database.execute("SELECT function, sum(total_us) FROM sample_function GROUP BY function"))
    copies = dict(database.execute("SELECT function, origin FROM inlined_copy")) if "inlined_copy" in tables else {}
    for callee, (caller, *others) in callers.items():
        if not others and caller in total_us and caller not in copies:
            if min(called_us[callee], total_us.get(callee, 0)) > total_us[caller]:
                yield f"function {callee} takes longer than its only caller, {caller}"


def tables_with_rows(database):
    return {name for name, in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
            if database.execute(f'SELECT 1 FROM "{name}"').fetchone()}


def sums_by_name(database):
    query = "SELECT CAST(name AS BLOB), sum({}) FROM {} JOIN function ON id = function GROUP BY 1"
    return Counter({(table, name): amount for table in tables_with_rows(database) & SUMS.keys()
                    for name, amount in database.execute(query.format(SUMS[table], table)) if amount})


def cpu_time_faults(database):
    """Samples may find too much by chance, or where a host takes the core away. They never leave time unsaid."""
    return [f"self times add up to {seen_s} s of {cpu_s} s on the CPU" for seen_s, cpu_s, each_s in database.execute(
        """SELECT overhead_s + (SELECT total(self_us) / 1e6 FROM sample_function WHERE sample_function.run = run.id),
                  cpu_s, sampled_s / samples
           FROM sample_run JOIN run ON run.id = run WHERE complete AND samples""")
            if not 0.98 * cpu_s - 2 * each_s - CLOCKS_DIFFER_S <= seen_s <= 1.5 * cpu_s + 10 * each_s]


def heap_faults(row):
    for column in "allocations", "allocated_bytes", "peak_bytes", "malloc_peak_bytes", "unfreed_bytes", "short_lived":
        low, figure, high = row[f"{column}_low"], row[column], row[f"{column}_high"]
        if figure is not None and not 0 <= low <= figure <= high:
            yield f"{column} is not within its interval"
        if row[f"{column}_exact"] and low != high:
            yield f"an exact {column} has an interval"
    if max(row["peak_bytes"] or 0, row["unfreed_bytes"] or 0) > row["allocated_bytes"] + 1:
        yield "it holds more than it allocated"
    if row["short_lived"] > row["allocations"]:
        yield "it freed more blocks than it allocated"


def memory_faults(database):
    return [f"process {process} was seen with more than its peak resident size" for process, in database.execute(
        "SELECT DISTINCT process FROM resident_step JOIN resident_peak USING (process) WHERE resident_bytes > bytes")]


def wait_faults(workspace, profile, database):
    for row in workspace.view("waits", profile):
        if not 0 <= row["wait_low_s"] <= row["wait_s"] <= row["wait_high_s"]:
            yield f"a wait is not within its interval: {row}"
    for stack, in database.execute("SELECT stack FROM wait_stack EXCEPT SELECT stack FROM wait_site"):
        yield f"stack {stack} waits, but is no site"
    for tid, wait_s, life_s in database.execute(
            """SELECT tid, total(certain_us + estimated_us) / 1e6,
                      max(coalesce(thread.end_s, wall_s) - thread.start_s, 0) FROM wait_stack
               JOIN thread ON thread.id = thread JOIN process ON process.id = process JOIN run ON run.id = run
               WHERE tid GROUP BY thread"""):
        if wait_s > 1.01 * life_s + 25 * CLOCKS_DIFFER_S:
            yield f"thread {tid} waited for {wait_s} s, and lived {life_s} s"


def slow_call_faults(workspace, profile, wall_s):
    for row in workspace.view("slow-calls", profile):
        if not row["low_s"] <= row["seconds"] <= (row["high_s"] or wall_s) + CLOCKS_DIFFER_S:
            yield f"a slow call is not within its bounds: {row}"
        if not 0 <= row["start_s"] <= wall_s - row["seconds"] + CLOCKS_DIFFER_S:
            yield f"a slow call is not within the run: {row}"
        if sum(row[f"{state}_s"] or 0 for state in ("running", "blocked", "ready")) > 1.001 * row["seconds"]:
            yield f"a slow call's parts are more than the whole: {row}"


def table_faults(workspace, profile, database, wall_s, is_delayed):
    tables = tables_with_rows(database)
    if "probe_stat" in tables:
        yield from thread_faults(database)
    if "sample_stack" in tables:
        yield from sample_faults(database)
        yield from nesting_faults(database, tables)
    if "sample_function" in tables and not is_delayed:
        yield from cpu_time_faults(database)
    if "wait_stack" in tables:
        yield from wait_faults(workspace, profile, database)
    if "slow_call" in tables:
        yield from slow_call_faults(workspace, profile, wall_s)
    if {"resident_step", "resident_peak"} <= tables:
        yield from memory_faults(database)
    for row in workspace.view("heap", profile) if "heap_stack" in tables else []:
        yield from (f"{row['name']}: {fault}: {row}" for fault in heap_faults(row))


def connect(profile):
    return closing(sqlite3.connect(f"{profile.as_uri()}?immutable=1", uri=True))


def faults(workspace, profile, is_delayed=False):
    summary = workspace.view("summary", profile)[0]
    life_s = summary["wall_s"] * max(summary["threads"], 1)
    found = [f"{row['name']}: {fault}: {row}" for row in workspace.view("functions", profile)
             for fault in function_faults(row, life_s)]
    low, high = summary["overhead_low_pct"], summary["overhead_high_pct"]
    if low is not None and not low <= summary["overhead_pct"] <= high:
        found.append("the overhead is not within its interval")
    with tempfile.TemporaryDirectory() as folder:
        whole, twice = profile if profile.is_file() else Path(folder, "whole.tare"), Path(folder, "twice.tare")
        if whole != profile:
            workspace.tare("merge", "-q", profile, "-o", whole)
        Path(folder, "copy.tare").write_bytes(whole.read_bytes())
        workspace.tare("merge", "-q", whole, Path(folder, "copy.tare"), "-o", twice)
        with connect(whole) as database, connect(twice) as doubled:
            if sums_by_name(database) + sums_by_name(database) != sums_by_name(doubled):
                found.append("a merge is not the sum of its parts")
            found += table_faults(workspace, whole, database, summary["wall_s"], is_delayed)
    return found
