"""tare import, on logs written here in TornadoVM's formats."""
import gzip
import json

import pytest

from devices import RECORD, column, needs_opencl, notices

GPU = "Some GPU"


def task(method, kernel_ns, **keys):
    return {"BACKEND": "OPENCL", "METHOD": method, "DEVICE_ID": "0:0", "DEVICE": GPU,
            "TOTAL_COPY_IN_SIZE_BYTES": "24", "TASK_KERNEL_TIME": str(kernel_ns), **keys}


def execution(first=False):
    builds = {"TASK_COMPILE_GRAAL_TIME": "5000000", "TASK_COMPILE_DRIVER_TIME": "2000000"} if first else {}
    return json.dumps({"g": {
        **({"TOTAL_BYTE_CODE_GENERATION": "1000000"} if first else {}),
        "TOTAL_TASK_GRAPH_TIME": "900000", "TOTAL_KERNEL_TIME": "3000", "COPY_IN_TIME": "500", "COPY_OUT_TIME": "70",
        "TOTAL_COPY_IN_SIZE_BYTES": "4096", "TOTAL_COPY_OUT_SIZE_BYTES": "16", "ALLOCATION_BYTES": "8192",
        "TOTAL_DISPATCH_KERNEL_TIME": "40", "A_FORKS_OWN_KEY": "?",
        "g.one": task("Demo.add", 1000, POWER_USAGE_mW="50000", **builds),
        "g.two": task("Demo.churn", 2000, POWER_USAGE_mW="n/a")}}, indent=4) + "\n"


LOG = execution(first=True) + 'the program says {"x": {"y": 1}} and "z": {\n' + execution()
ON = f"on  OpenCL -- {GPU} "
BYTECODES = f"""Interpreter instance running bytecodes for:  OpenCL -- {GPU} Running in thread:  main
bc: \033[31m ALLOC \033[0m a.b.FloatArray@1f {ON}, size=4096, batchSize=0
bc:  ALLOC a.b.IntArray@2e {ON}, size=1048576, batchSize=0
bc:  TRANSFER_HOST_TO_DEVICE_ONCE  [Object Hash Code=0x1f] a.b.FloatArray@1f {ON}, size=4096, batchSize=0, offset=0
bc:  TRANSFER_HOST_TO_DEVICE_ALWAYS  [0x2e] a.b.IntArray@2e {ON}, size=1048576, batchSize=0, offset=0 [event list=-1]
bc:  LAUNCH  task g.one - add {ON}, numThreadBatch=0, offset=0 [event list=0]
bc:  LAUNCH  task - g.two[churn] {ON}, numThreadBatch=0, offset=0 [event list=1]
bc:  TRANSFER_DEVICE_TO_HOST_ALWAYS_BLOCKING  [0x1f] a.b.FloatArray@1f {ON}, size=16, sizeBatch=0, offset=0
bc:  DEALLOC [0x1f] a.b.FloatArray@1f [Status:  Persisted ] {ON}
bc:  DEALLOC [0x2e] a.b.IntArray@2e [Status:  Freed ] {ON}
bc:  END
"""


def load(here, *logs, status=0, output="profile.tare"):
    for number, log in enumerate(logs):
        (here.path / f"log{number}").write_bytes(log if isinstance(log, bytes) else log.encode())
    return here.tare("import", "-q", "-o", output, *(f"log{number}" for number in range(len(logs))), status=status)


def kernels(here):
    return {row["name"]: (row["launches"], row["device_s"] and round(row["device_s"] * 1e9))
            for row in here.view("kernels")}


TWICE = {"g.one": (2, 2000), "g.two": (2, 4000)}


def test_a_profiler_log_fills_the_views(here):
    assert load(here, LOG).stderr == ""
    assert kernels(here) == TWICE
    assert column(here, "transfers", "direction", "bytes") == {"to_device": 8192, "from_device": 32}
    assert column(here, "builds", "stage", "seconds") == {"graal": 0.005, "driver": 0.002, "bytecode": 0.001}
    [graph] = here.view("task-graphs")
    assert (graph["executions"], graph["allocated_bytes"], graph["dispatch_s"]) == (2, 8192, 80e-9)
    assert column(here, "tasks", "name", "power_w") == {"g.one": 50, "g.two": None}
    assert here.named("kernels")["g.one"]["energy_j"] == pytest.approx(50 * 2e-6)


@pytest.mark.parametrize("form", [
    LOG.replace("\n", "\r\n").encode("utf-16"),
    LOG.encode("utf-16-be"),
    LOG.replace('"\n', '",\n'),
    LOG.replace('"1000",', '"1000",  // a comment with "quotes" and a }'),
    LOG.replace("\n", "\n[1,0]<stdout>: "),
    LOG.replace("\n", " "),
    LOG.replace('"1000"', "1000"),
    LOG.replace(GPU, 'The "fast" one'),
    LOG.replace("says", "says \0\xff").encode("latin-1"),
    LOG.replace("TOTAL_TASK_GRAPH", "TOTAL_TASK_SCHEDULE").replace("TOTAL_COPY", "TASK_COPY"),
], ids=["UTF-16", "no BOM", "commas", "comment", "prefix", "one line", "numbers", "quotes", "binary", "old keys"])
def test_other_forms_give_the_same(here, form):
    assert load(here, form).stderr == ""
    assert kernels(here) == TWICE
    [graph] = here.view("task-graphs")
    assert (graph["executions"], graph["copy_in_bytes"]) == (2, 8192)


def test_escapes_of_a_rewritten_log(here):
    load(here, json.dumps({"g": {"g.t": task("A.b", 1, DEVICE="µ 🙂")}}))
    assert here.view("kernels")[0]["device"] == "µ 🙂"


def test_a_record_cut_anywhere_is_left_out_with_a_warning(here):
    last = execution()
    for length in range(2, len(last) - 8, 71):
        for after in "", execution():
            result = load(here, LOG + last[:length] + after)
            assert kernels(here)["g.two"][0] == 2 + bool(after), length
            assert "is cut off" in result.stderr or (after and length < 70), length
    assert "line" in notices(here)


def test_a_missing_beginning_and_a_bad_number_are_left_out(here):
    assert "is cut off" in load(here, execution()[200:] + LOG).stderr and kernels(here) == TWICE
    assert "not a whole number" in load(here, LOG + execution().replace('"2000"', '"2,000"')).stderr
    assert kernels(here) == TWICE


def test_a_bytecode_log_gives_launches_traffic_and_lifetimes(here):
    assert load(here, BYTECODES * 5).stderr == ""
    assert kernels(here) == {"g.one": (5, None), "g.two": (5, None)}
    assert {row["direction"]: (row["count"], row["bytes"]) for row in here.view("transfers")} == {
        "to_device": (6, 4096 + (5 << 20)), "from_device": (5, 80)}
    lives = sorted((row["name"], row["allocated_step"], row["freed_step"]) for row in here.view("buffers"))
    assert lives == [("FloatArray@1f", 1, None)] + [("IntArray@2e", step + 2, step + 9) for step in range(0, 50, 10)]
    [advice] = here.view("advice")
    assert (advice["kind"], advice["subject"], advice["saving_s"]) == ("repeated-upload", "IntArray@2e", None)
    assert "not compared" in advice["message"]


def test_a_cut_bytecode_is_left_out(here):
    assert "cut off" in load(here, BYTECODES + BYTECODES[:BYTECODES.index("g.two") + 3]).stderr
    assert kernels(here) == {"g.one": (2, None), "g.two": (1, None)}


def test_both_logs_of_a_run_count_it_once(here):
    load(here, LOG, BYTECODES * 2)
    assert kernels(here) == TWICE and here.view("task-graphs")[0]["executions"] == 2


def test_short_tasks_and_recompilation_get_advice(here):
    recompiled = execution(first=True).replace("TOTAL_BYTE_CODE_GENERATION", "ANOTHER_KEY")
    load(here, execution(first=True) + execution() * 20 + recompiled + execution(first=True))
    assert column(here, "advice", "kind", "saving_s") == pytest.approx({"repeated-build": 0.007, "fuse-kernels": 0.002})


@pytest.mark.parametrize("contents, cause", [
    ("", "is empty"), ('{"a": {"METHOD": "GET"}}', "holds no TornadoVM"), (gzip.compress(LOG.encode()), "gzip"),
    (execution()[:300], "line 2 is cut off"), ("TASK_KERNEL_TIME,5\n", "not in the profiler's form"),
], ids=["empty", "other JSON", "gzip", "no whole record", "CSV"])
def test_other_files_are_refused_with_the_cause(here, contents, cause):
    assert cause in load(here, LOG, contents, status=2).stderr
    assert not (here.path / "profile.tare").exists()


def test_a_log_is_neither_replaced_nor_read_twice(here):
    assert "would replace" in load(here, LOG, status=2, output="log0").stderr
    assert "named twice" in here.tare("import", "log0", "./log0", status=2).stderr


@needs_opencl
def test_merged_with_a_recording_tasks_join_their_kernels(here):
    here.tare(*RECORD, "-o", "recorded.tare", here.build("devices/opencl.c"), "basics")
    load(here, LOG + json.dumps({"other": {"other.t": task("Demo.elsewhere", 7)}}), output="imported.tare")
    here.tare("merge", "recorded.tare", "imported.tare", "-o", "profile.tare")
    assert {row["name"]: (row["launches"], row["tasks"]) for row in here.view("kernels")} == {
        "add": (40, "g.one"), "churn": (1, "g.two"), "other.t": (1, "other.t")}
    assert here.view("transfers") == here.view("transfers", "recorded.tare")
    assert {row["stage"] for row in here.view("builds")} == {"build", "graal", "bytecode"}
