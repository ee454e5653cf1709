"""Recording TornadoVM, through a stand-in that has its fields and makes its OpenCL calls."""
import json
import shutil
from pathlib import Path

import pytest

from devices import RECORD, column, needs, needs_opencl, query
from harness import PROGRAMS, Workspace
from sampling_support import NO_PROBES, folded, record_whole, require, under

pytestmark = [needs_opencl, needs("libtare-jvm.so", "java", "javac")]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    here, source = Workspace(tmp_path_factory.mktemp("tornado")), PROGRAMS / "devices/tornado"
    include = Path(shutil.which("javac")).resolve().parents[1] / "include"
    here.run("javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", *source.glob("*.java"))
    here.run("gcc", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux", source / "tornado.c", "-lOpenCL",
             "-o", "libtornado.so")
    here.tare(*RECORD, "java", "-Djava.library.path=.", "Graphs")
    return here


def test_graphs_and_tasks_have_their_counts_and_bytes(recorded):
    graphs = {name: [row[key] for key in ("executions", "copies_in", "copy_in_bytes", "copies_out", "copy_out_bytes")]
              for name, row in recorded.named("task-graphs").items()}
    assert graphs == {"layer-1": [40, 40, 40 * (4 << 20), 40, 40 * 256], "head": [10, 10, 10 * 512, 10, 10 * 128]}
    tasks = recorded.named("tasks")
    assert {name: (row["launches"], row["copy_in_bytes"]) for name, row in tasks.items()} == {
        "layer-1.first": (40, 40 * 24), "layer-1.second": (40, 40 * 24), "head.only": (20, 20 * 24)}
    [kernel], [build] = recorded.view("kernels"), recorded.view("builds")
    assert sum(row["kernel_s"] for row in tasks.values()) == pytest.approx(kernel["device_s"])
    assert sum(row["compile_s"] for row in tasks.values()) == pytest.approx(build["seconds"])
    assert column(recorded, "transfers", "direction", "count") == {"to_device": 150, "from_device": 50}


def test_each_launch_lies_within_an_execution_of_its_graph(recorded):
    assert query(recorded, """
        WITH event AS (SELECT * FROM device_event JOIN device_work ON id = work)
        SELECT count(*) AS launches FROM event launch JOIN event graph
        ON launch.kind = 'kernel' AND graph.kind = 'region' AND launch.detail LIKE graph.name || '.%'
           AND launch.call_s BETWEEN graph.start_s AND graph.end_s""") == [{"launches": 100}]


def test_stacks_end_where_the_program_calls_the_runtime(recorded):
    assert {row["stack"] for row in recorded.view("device-callers") if row["kind"] == "kernel"} == {
        "Graphs.main;uk.ac.manchester.tornado.api.Plan.execute"}


def test_advice_is_about_what_the_program_can_change(recorded):
    uploads = {row["subject"]: row["remedy"] for row in recorded.view("advice") if row["kind"] == "repeated-upload"}
    assert "DataTransferMode.FIRST_EXECUTION" in uploads["buffer 2 (4.00 MiB), an input of layer-1.first"]
    assert not any(subject.startswith("buffer 1 ") for subject in uploads)


def test_a_log_of_the_same_run_is_not_counted_twice(recorded):
    task = {"METHOD": "Graphs.step_once", "TASK_KERNEL_TIME": "1000", "DEVICE": "CPU"}
    record = {"layer-1": {"TOTAL_TASK_GRAPH_TIME": "5000", "layer-1.first": task, "layer-1.second": task}}
    (recorded.path / "log.json").write_text(40 * json.dumps(record))
    recorded.tare("import", "log.json", "-o", "log.tare")
    recorded.tare("merge", "profile.tare", "log.tare", "-o", "both.tare")
    for view, key in ("task-graphs", "executions"), ("tasks", "launches"), ("kernels", "launches"), ("advice", "kind"):
        alone, both = (sorted(row[key] for row in recorded.view(view, name)) for name in ("profile.tare", "both.tare"))
        assert both == alone


def test_kernels_without_unwind_tables_have_their_callers(here):
    require("sampling")
    record_whole(here, "-q", *NO_PROBES, "-F", 1000, here.build("devices/bare_kernel.c"))
    paths = folded(here)
    assert under(paths, "_start", "main;kernel;builtin") > 0.9 * under(paths, "builtin") > 0
