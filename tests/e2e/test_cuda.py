"""CUDA and NVML against stand-ins, and NVTX for real. scripts/check-gpu tries a real GPU."""
import shutil
from pathlib import Path

import pytest

from devices import CUDA_INCLUDE, RECORD, column, needs, notices, query
from harness import PROGRAMS, TARE, Workspace

needs_cupti = needs("libtare-cuda.so", CUDA_INCLUDE / "cupti.h")
GCC = ("gcc", "-O1", "-g", "-pthread", "-isystem", CUDA_INCLUDE)


@pytest.fixture(scope="module")
def standins(tmp_path_factory):
    folder = Workspace(tmp_path_factory.mktemp("cuda"))
    # Its name hides its frames, as the real one's are hidden.
    folder.run(*GCC, "-shared", "-fPIC", PROGRAMS / "devices/standin_cuda.c", "-o", "libcupti.so.13")
    folder.run(*GCC, "-shared", "-fPIC", PROGRAMS / "devices/standin_nvml.c", "-o", "libnvidia-ml.so.1")
    folder.run(*GCC, PROGRAMS / "devices/cuda.c", "-o", "cuda", "-L.", "-l:libcupti.so.13")
    for name, flag in ("cases", "-Wl,-z,now"), ("lazy", "-Wl,-z,lazy"), ("quiet", "-DNEVER_SUBSCRIBES"):
        folder.run(*GCC, flag, PROGRAMS / "devices/cuda_cases.c", "-o", name, "-L.", "-l:libcupti.so.13")
    (folder.path / "libcuda.so.1").symlink_to("libcupti.so.13")
    return folder.path


def record(here, standins, **variables):
    result = here.tare(*RECORD, standins / "cuda", env={"LD_LIBRARY_PATH": str(standins), **variables})
    assert result.stdout == "done\n"


@needs_cupti
def test_kernels_graphs_copies_and_their_calls(here, standins):
    record(here, standins)
    kernels = here.view("kernels")
    assert {row["name"]: (row["launches"], round(row["device_s"] * 1e6), row["device"]) for row in kernels} == {
        name: (launches, launches * blocks, "Stand-in GPU") for name, launches, blocks in
        [("scale<float>", 400, 4), ("shift", 400, 2), ("node_a", 50, 2), ("node_b", 50, 3), ("slow", 1, 600000)]}
    assert column(here, "transfers", "direction", "bytes") == {"to_device": (6 << 20) + 512, "from_device": 1000}
    [buffer] = here.view("buffers")
    assert (buffer["bytes"], buffer["uploads"], buffer["downloads"]) == (2 << 20, 7, 1) and buffer["freed_s"]
    assert {row["caller"] for row in here.view("device-callers") if row["name"] == "scale<float>"} == {"iterate"}
    assert query(here, "SELECT DISTINCT call, global_size, local_size, call_s < start_s AS caused FROM device_event "
                       "JOIN device_work ON id = work WHERE name = 'node_b'") == [
        {"call": "cuGraphLaunch", "global_size": "96", "local_size": "32", "caused": 1}]
    assert len(here.view("devices")) == 1 and not notices(here)


@needs_cupti
def test_advice_holds_although_records_come_late_and_out_of_order(here, standins):
    record(here, standins, STANDIN_BUSY="1")
    calls = [row["time"] for row in query(here, "SELECT coalesce(call_s, start_s) AS time FROM device_event JOIN "
                                                "device_work ON id = work WHERE kind IN ('kernel', 'wait') "
                                                "ORDER BY device_event.rowid")]
    assert len(calls) == 903 and calls == sorted(calls)
    advice = {row["kind"]: row for row in here.view("advice")}
    assert (advice["repeated-upload"]["occurrences"], advice["repeated-build"]["subject"]) == (5, "shift")
    assert "were unchanged" in advice["repeated-upload"]["message"]
    assert not any("node_a" in row["subject"] for row in advice.values())


@needs_cupti
@pytest.mark.parametrize("variables", [{}, {"STANDIN_OLD": "1", "STANDIN_LATE": "1"}])
def test_gpu_energy_is_shared_out_as_an_estimate(here, standins, variables):
    record(here, standins, STANDIN_READINGS="readings", **variables)
    assert here.named("counters")["power:::gpu-3"]["value"] > 0
    slow = here.named("kernels")["slow"]
    assert slow["energy_j"] == pytest.approx(200 * 0.6, rel=0.5) and not slow["energy_j_exact"]
    assert slow["device"] == "Stand-in GPU"
    assert query(here, "SELECT count(*) > 0 AS any_points FROM counter_series") == [{"any_points": 1}]


@needs_cupti
@pytest.mark.parametrize("variables, reason", [
    ({"STANDIN_TAKEN": "1"}, "another profiler"),
    ({"STANDIN_VERSION": "16"}, "older than CUDA 11.6"),
    ({"STANDIN_VERSION": "140000"}, "does not know"),
    ({"TARE_CUPTI": "/nonexistent"}, "libcupti was not found"),
])
def test_the_program_runs_on_without_cupti(here, standins, variables, reason):
    record(here, standins, **variables)
    assert not here.view("kernels") and reason in notices(here)


def run_case(here, standins, program, case, *prefix, **variables):
    return here.run(*prefix, standins / program, case, status=None,
                    env={"LD_LIBRARY_PATH": str(standins), "STANDIN_BUSY": "1", **variables})


def record_case(here, standins, program, case):
    return run_case(here, standins, program, case, TARE, *RECORD)


@needs_cupti
@pytest.mark.parametrize("program, case, launches, reason", [
    ("cases", "profiles", {"first": 3}, "began to use CUPTI itself"),
    ("lazy", "profiles", {"first": 3}, "began to use CUPTI itself"),
    ("cases", "profiles-by-dlsym", {"first": 3}, "began to use CUPTI itself"),
    ("cases", "profiles-first", {}, "another profiler"),
    ("quiet", "profiles-first", {}, "may be using CUPTI itself"),
])
def test_a_program_that_wants_cupti_gets_it(here, standins, program, case, launches, reason):
    alone = run_case(here, standins, program, case).stdout
    assert "0 others, 0 off" in alone and record_case(here, standins, program, case).stdout == alone
    assert column(here, "kernels", "name", "launches") == launches and reason in notices(here)


@needs_cupti
def test_records_that_cupti_holds_at_the_end_are_kept_or_counted_as_lost(here, standins):
    for ending in "_exit", "quick_exit":
        assert record_case(here, standins, "lazy", ending).returncode == 0
        assert column(here, "kernels", "name", "launches") == {"first": 3} and not notices(here)
    record_case(here, standins, "cases", "killed")
    assert "totals are too low" in notices(here) and here.view("summary")[0]["lost_records"]


@needs_cupti
def test_batches_migrations_and_graphs_that_the_device_launches(here, standins):
    if "define CUPTI_API_VERSION 13" not in "".join(map(Path.read_text, CUDA_INCLUDE.glob("cupti_version.h"))):
        pytest.skip("needs the headers of CUDA 13")
    record_case(here, standins, "cases", "newer")
    assert {row["direction"]: (row["count"], row["bytes"], row["device_exact"]) for row in here.view("transfers")} == {
        "on_device": (8, 800, True), "to_device": (1, 8192, True), "from_device": (1, 4096, True)}
    assert column(here, "kernels", "name", "launches") == {
        "first": 3, "node_a": 1, "node_b": 1, "(graph)": 1, "(graph launched by the device)": 1}


@needs_cupti
def test_a_cupti_newer_than_the_driver_is_passed_over(here, standins):
    # This driver is the stand-in under another name, so the search finds copies that the program has not loaded.
    for folder in "driver", "toolkit/lib64":
        (here.path / folder).mkdir(parents=True)
    shutil.copy(standins / "libcupti.so.13", here.path / "driver/libcuda.so.1")
    shutil.copy(standins / "libcupti.so.13", here.path / "toolkit/lib64")
    here.run(*GCC, PROGRAMS / "devices/cuda.c", "-o", "cuda", "-Ldriver", "-l:libcuda.so.1")
    for driver, is_refused in ("12080", True), ("13000", False):
        here.tare(*RECORD, "./cuda", env={"LD_LIBRARY_PATH": "driver", "CUDA_HOME": "toolkit",
                                          "STANDIN_VERSION": "130001", "STANDIN_DRIVER": driver})
        assert ("newer than the driver" in notices(here)) == is_refused


@needs("libtare-cuda.so", CUDA_INCLUDE / "nvtx3")
def test_nvtx_ranges_become_regions(here):
    here.run(*GCC, PROGRAMS / "devices/nvtx.c", "-o", "nvtx")
    assert here.tare(*RECORD, "./nvtx", env={"TARE_POWERCAP": "none"}).stdout == here.run("./nvtx").stdout
    regions = here.named("regions")
    assert column(here, "regions", "name", "count") == {"outer": 1, "inner µ": 3, "solver:step": 2, "across threads": 1}
    assert regions["outer"]["total_s"] >= regions["inner µ"]["total_s"] >= 0.06
    assert regions["outer"]["energy_j"] is None


@needs("libtare-cuda.so", CUDA_INCLUDE / "nvrtc.h")
def test_the_time_of_nvrtc_is_a_build(here):
    # The real one takes seconds to probe.
    here.run(*GCC, PROGRAMS / "devices/standin_nvrtc.c", "-o", "compile")
    for options, count in (["-x", "*"], None), (["-F", 0, "-f", "nvrtcCompileProgram"], 1):
        here.tare("record", *options, "./compile")
        [build] = here.view("builds")
        assert (build["name"], build["count"], build["seconds_exact"]) == ("(NVRTC)", count, bool(count))
