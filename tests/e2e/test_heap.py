"""`tare record --heap`, and the resident sizes that every profile has."""
import gzip
import json
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, TARE, wait_until

MIB = 1 << 20
EXACT = ["--heap", "--budget", "none", "-F", "0", "-x", "*"]
ALLOCATORS = {"glibc": [], "static": ["-static"], "jemalloc": ["-Wl,--no-as-needed -l:libjemalloc.so.2"],
              "tcmalloc": ["-Wl,--no-as-needed -l:libtcmalloc_minimal.so.4"],
              "mimalloc": ["-Wl,--no-as-needed -l:libmimalloc.so.2"], "static jemalloc": ["-static -ljemalloc -lm"]}
# Allocations, bytes allocated, and bytes never freed.
WAYS = {"by_malloc": (100, 100_000, 100_000), "by_calloc": (10, 30_000, 30_000), "by_alignment": (4, 10_048, 10_048),
        "by_large_malloc": (1, 40 * MIB, 40 * MIB), "by_realloc": (13, 8 * MIB - 1024, 4 * MIB),
        "by_mmap": (2, 15 * MIB, 8 * MIB), "produce": (1000, 500_000, 50_000), "in_coroutine": (1, 777, 777),
        "at_the_bottom": (1, 888, 888), "briefly": (500, 50_000, 0), "for_a_while": (1, 20 * MIB, 0)}


def figures(row):
    return row["allocations"], row["allocated_bytes"], row["unfreed_bytes"]


def folded(here, weight):
    lines = here.tare("export", "--to", "folded", "--weight", weight).stdout.splitlines()
    return {stack: int(value) for stack, value in (line.rsplit(" ", 1) for line in lines)}


def is_near(row, column, truth):
    """Within twice its interval, which chance all but never fails."""
    value = row[column]
    return value - 2 * (value - row[f"{column}_low"]) <= truth <= value + 2 * (row[f"{column}_high"] - value)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_without_a_budget_every_block_is_counted_once(here, allocator):
    here.tare("record", "-q", *EXACT, here.build("heap/scenes.c", *ALLOCATORS[allocator]), "all")
    rows = here.named("heap")
    assert {name: figures(rows[name]) for name in WAYS} == WAYS
    assert all(row["peak_bytes_exact"] for row in rows.values())
    assert sum(row["allocated_bytes"] for name, row in rows.items() if name not in WAYS) < MIB
    assert rows["for_a_while"]["peak_bytes"] == 20 * MIB and rows["briefly"]["peak_bytes"] == 0
    assert (rows["for_a_while"]["malloc_peak_bytes"], rows["by_mmap"]["malloc_peak_bytes"]) == (20 * MIB, 0)
    assert rows["for_a_while"]["short_lived"] == 0 and rows["for_a_while"]["mean_lifetime_s"] >= 0.019
    assert rows["briefly"]["short_lived"] > 400
    (deep,) = (stack for stack in folded(here, "unfreed") if "at_the_bottom" in stack)
    assert deep.startswith("_start;") and deep.count("descend") == 101


@pytest.mark.parametrize("allocator", ["glibc", "static", "jemalloc", "tcmalloc"])
def test_operators_count_once_and_may_throw(here, allocator):
    program = here.build("heap/operators.cpp", *ALLOCATORS[allocator])
    assert here.tare("record", "-q", *EXACT, program).stdout.count("caught") == 3
    rows = here.named("heap")
    assert figures(rows["with_new"]) == (3, 1264, 1264) and figures(rows["with_delete"]) == (2, 520, 0)
    assert figures(rows["with_vector"]) == (12, 24 + 8188, 24 + 4096)


@pytest.mark.parametrize("allocator", ["glibc", "mimalloc"])
def test_samples_find_who_holds_leaks_and_churns(here, allocator):
    here.tare("record", "-q", "--heap", here.build("heap/scenes.c", *ALLOCATORS[allocator]), "phases")
    rows = here.named("heap")
    assert rows["spike"]["peak_bytes"] == 64 * MIB and rows["spike"]["peak_bytes_exact"]
    assert is_near(rows["hold"], "peak_bytes", 20_000 * 1024) and not rows["hold"]["peak_bytes_exact"]
    assert is_near(rows["leak"], "unfreed_bytes", 10_000 * 1024) and rows["leak"]["peak_bytes"] == 0
    assert is_near(rows["churn"], "allocations", 2_000_000) and rows["churn"]["unfreed_bytes"] == 0
    assert rows["churn"]["samples"] < 20_000
    (process,) = here.view("memory")
    assert is_near(process, "peak_heap_bytes", 64 * MIB + 20_000 * 1024)
    assert max(step["heap_bytes"] or 0 for step in here.view("memory-series")) > 64 * MIB
    assert sum(row["added_s"] for row in here.view("overhead") if row["source"] == "heap") > 0

    assert sum(folded(here, "peak").values()) == pytest.approx(process["peak_heap_bytes"], abs=10)
    for weight in [], ["--weight", "peak"]:
        here.tare("export", "--to", "pprof", "-o", "heap.pb.gz", *weight)
        packed = gzip.decompress((here.path / "heap.pb.gz").read_bytes())
        assert all(name in packed for name in (b"alloc_objects", b"alloc_space", b"inuse_objects", b"inuse_space"))


def test_blocks_lie_where_they_would(here):
    program = here.build("heap/scenes.c")
    assert here.tare("record", "-q", "--heap", program, "addresses").stdout == here.run(program, "addresses").stdout


def test_an_allocator_can_be_probed_as_well(here):
    program = here.build("heap/scenes.c")
    calls = []
    for flags in [], ["--heap"]:
        here.tare("record", "-q", "--budget", "none", "-f", "libc.so*:calloc", *flags, program, "all")
        calls.append(here.named("functions")["calloc"])
    assert calls[0]["calls"] == calls[1]["calls"] >= 11 and calls[1]["timed_calls"] >= 10
    assert figures(here.named("heap")["by_calloc"]) == WAYS["by_calloc"]


def test_each_process_has_its_own_heap(here):
    here.tare("record", "-q", "--heap", here.build("heap/scenes.c"), "family")
    rows = here.named("heap")
    assert {name: (rows[name]["peak_bytes"] // MIB, rows[name]["unfreed_bytes"] // MIB)
            for name in ("in_parent", "in_child", "after_exec")} == {
        "in_parent": (20, 20), "in_child": (30, 30), "after_exec": (0, 17)}


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; exit $?', "sh"]])
def test_the_summary_says_what_a_killed_program_held(here, wrapper):
    result = here.tare("record", "--heap", *wrapper, here.build("heap/scenes.c"), "killed",
                       status=137 if wrapper else -signal.SIGKILL)
    for text in result.stderr, here.tare("report").stdout:
        assert "in its heap: by_large_malloc held 40.0 MiB, hold held ~" in " ".join(text.split())
    summary = here.view("summary")[0]
    assert summary["complete"] and 83 * MIB < summary["peak_rss_bytes"] < 100 * MIB


def test_fortran_and_numpy_arrays_have_their_lines(here):
    here.tare("record", "-q", "--heap", here.build("heap/arrays.f90"))
    top = here.view("heap-lines")[0]
    assert (top["location"], top["peak_bytes"]) == ("arrays.f90:4", 8 * 1500 * 1500)
    here.tare("record", "-q", "--heap", "/usr/bin/python3", PROGRAMS / "heap/arrays.py")
    lines = {row["location"]: (row["name"], row["peak_bytes"] // 10**6) for row in here.view("heap-lines")}
    assert [lines[f"arrays.py:{line}"] for line in (5, 6, 10)] == [("build", 24), ("build", 40), ("scratch", 32)]


@pytest.fixture
def server(here):
    process = here.start(here.build("heap/scenes.c"), "serve", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    yield process
    process.communicate(timeout=60)
    assert process.returncode == 0


def request(server):
    server.stdin.write("\n")
    server.stdin.flush()
    assert server.stdout.readline() == "ready\n"


def attach(here, server, profile, *flags):
    recorder = here.start(TARE, "record", "-q", "--heap", "-o", profile, "-p", server.pid, *flags,
                          env={"TARE_LOG": "follow"})
    said = ""
    # The notice comes first, and on a busy machine a whole request fits between the two.
    while not ("before the recording began are unknown" in said and "counting begins" in said):
        line = recorder.stderr.readline()
        if "ptrace_scope" in line:
            pytest.skip(line)
        assert line and "no heap profile" not in line, said + line
        said += line
    assert f"adopting process {server.pid}: done" in said, "a sleeping server must be watched before it runs"
    return recorder


def test_diff_compares_times_where_only_one_side_has_a_heap_profile(here):
    program = here.build("sampling/long_calls.c")
    here.tare("record", "-o", "plain.tare", program, 0.1)
    here.tare("record", "--heap", "--budget", "none", "-o", "heap.tare", "sh", "-c", f"{program} 0.1")
    assert here.view("heap", "heap.tare")
    for sides in ("plain.tare", "heap.tare"), ("heap.tare", "plain.tare"):
        changes = json.loads(here.tare("diff", *sides, "--format", "json").stdout)
        assert changes and all(row["column"].endswith("_s") for row in changes)


def test_diff_shows_a_servers_growth(here, server):
    for profile, requests in ("before.tare", 1), ("after.tare", 3):
        recorder = attach(here, server, profile)
        for _ in range(requests):
            request(server)
        recorder.send_signal(signal.SIGINT)
        recorder.communicate(timeout=60)
    rows = here.named("heap", "after.tare")
    assert "hold" not in rows and is_near(rows["leak"], "unfreed_bytes", 30_000 * 1024)
    top = json.loads(here.tare("diff", "before.tare", "after.tare", "--view", "heap", "--format", "json").stdout)[0]
    assert (top["name"], top["column"], top["change"]) == ("in_parent", "unfreed_bytes", 40 * MIB)


def test_a_program_that_waits_for_tare_outlives_it(here, server):
    recorder = attach(here, server, "profile.tare", *EXACT)
    recorder.send_signal(signal.SIGSTOP)
    server.stdin.write("\n")
    server.stdin.flush()
    try:
        wait_until(lambda: Path(f"/proc/{server.pid}/syscall").read_text().startswith("202 "))  # futex
    finally:
        recorder.kill()
    recorder.communicate()
    assert server.stdout.readline() == "ready\n"
    request(server)


def test_every_profile_has_resident_sizes(here):
    program = here.build("heap/scenes.c")
    for rank in 0, 1:
        here.tare("record", "-q", "-o", "job", program, "phases" if rank else "executed",
                  env={"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "2"})
    peaks = {row["rank"]: row["peak_rss_bytes"] for row in here.view("memory-by-rank", "job")}
    assert peaks[0] < 8 * MIB and 83 * MIB < peaks[1] < 100 * MIB
    assert here.view("summary", "job")[0]["peak_rss_bytes"] == pytest.approx(peaks[1], rel=0.02)
    (host,) = here.view("memory-by-host", "job")
    assert host["ranks"] == 2 and peaks[1] <= host["together_bytes"] <= sum(peaks.values())
    assert max(step["resident_bytes"] for step in here.view("memory-series", "job")) == peaks[1]
    assert here.view("heap", "job") == []
    assert "--heap" in here.tare("export", "job", "--to", "folded", "--weight", "peak", status=2).stderr


def test_killed_threads_leave_their_buffers_to_others(here):
    assert "gave up" not in here.tare("record", "-q", *EXACT, here.build("heap/killed_writers.c")).stderr
    assert figures(here.named("heap")["afterwards"]) == (1, 4321, 4321)
