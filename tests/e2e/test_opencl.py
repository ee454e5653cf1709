"""The OpenCL layer, on PoCL."""
import subprocess
import sys
from pathlib import Path

import pytest

from devices import RECORD, column, needs, needs_opencl, notices, query
from harness import PROGRAMS, Workspace

pytestmark = needs_opencl
LOADER = Path("/usr/lib/x86_64-linux-gnu/libOpenCL.so.1")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("opencl")).build("devices/opencl.c")


def launches(here):
    return column(here, "kernels", "name", "launches")


def test_a_default_recording_has_kernels_builds_buffers_and_callers(here, program):
    assert here.tare("record", program, "basics").stdout == "120\n"
    kernels = here.named("kernels")
    assert launches(here) == {"add": 40, "churn": 1}
    assert kernels["add"]["device_exact"] and 0 < kernels["add"]["min_s"] < kernels["churn"]["device_s"]
    assert [(row["name"], row["stage"]) for row in here.view("builds")] == [("add flip churn", "build")]
    buffer, unused = here.view("buffers")
    assert (buffer["bytes"], buffer["upload_bytes"], buffer["download_bytes"]) == (4 << 20, 4 << 20, 256)
    assert buffer["freed_s"] is None and buffer["allocated_s"] < unused["allocated_s"] < unused["freed_s"]
    callers = [row for row in here.view("device-callers") if row["name"] == "add"]
    assert {row["caller"]: row["count"] for row in callers} == {"often": 30, "seldom": 10}
    assert all(";main;" in row["stack"] for row in callers)


def test_device_times_are_on_the_hosts_clock(here, program):
    here.tare(*RECORD, program, "basics")
    events = query(here, "SELECT * FROM device_event JOIN device_work ON id = work WHERE queue ORDER BY call_s")
    assert len(events) == 43 and (events[1]["global_size"], events[1]["local_size"]) == ("64", "16")
    # The offset between the clocks is known to within the length of a call, and NTP may move it by 0.1%.
    error = max(event["return_s"] - event["call_s"] for event in events if event["kind"] == "kernel") + 1e-6
    error += 0.001 * (events[-1]["return_s"] - events[0]["call_s"])
    assert all(event["call_s"] - 1e-6 <= event["start_s"] <= event["end_s"] <= events[-1]["return_s"] + error
               for event in events)


def test_every_kind_of_transfer_has_its_direction_and_bytes(here, program):
    here.tare(*RECORD, program, "transfers")
    bits = {"to_device": (4, 5, 10, 11, 13, 16), "from_device": (6, 9, 12, 14), "on_device": (7, 8)}
    assert {row["direction"]: (row["count"], row["bytes"]) for row in here.view("transfers")} == {
        direction: (len(sizes), sum(1 << size for size in sizes)) for direction, sizes in bits.items()}


def test_the_program_cannot_tell(here, program):
    assert here.tare(*RECORD, program, "introspection").stdout == here.run(program, "introspection").stdout
    assert column(here, "kernels", "name", "timed_launches") == {"add": 4}


def test_totals_stay_exact_behind_a_blocked_launch_and_a_thinned_timeline(here, program):
    here.tare(*RECORD, program, "gated")
    assert column(here, "kernels", "name", "timed_launches") == {"add": 70000, "flip": 70000, "churn": 1}
    [kept] = query(here, "SELECT count(*) AS events, (SELECT sum(kernel_s) FROM device_activity) AS busy_s "
                         "FROM device_event")
    assert 30000 < kept["events"] < 100000
    kernels = here.named("kernels")
    assert kept["busy_s"] == pytest.approx(kernels["add"]["device_s"] + kernels["flip"]["device_s"])


def test_threads_and_processes_add_up(here, program):
    here.tare(*RECORD, "sh", "-c", '"$0" threads & "$0" forks; wait', program)
    assert column(here, "kernels", "name", "timed_launches") == {"add": 2030, "flip": 2000}
    assert query(here, "SELECT count(DISTINCT queue) AS n FROM device_event") == [{"n": 5}]


def test_a_killed_program_loses_nothing(here, program):
    here.tare(*RECORD, program, "killed", status=-9)
    assert column(here, "kernels", "name", "timed_launches") == {"add": 30}


@pytest.mark.parametrize("scenario, kind, evidence", [
    ("repeats", "repeated-upload", "again 59 times"),
    ("bounces", "round-trip", "back in 40 times"),
    ("rebuilds", "repeated-build", "again 2 times"),
])
def test_bad_habits_get_advice(here, program, scenario, kind, evidence):
    here.run(program, scenario)  # Compiling would dwarf the rest.
    here.tare(*RECORD, program, scenario)
    advice = {row["kind"]: row for row in here.view("advice")}[kind]
    assert evidence in advice["message"] and 0 < advice["saving_s"] < here.view("summary")[0]["wall_s"]
    assert kind == "repeated-build" or "were unchanged" in advice["message"]


@pytest.mark.parametrize("scenario", ["tidy", "sparse"])
def test_needed_uploads_get_no_advice(here, program, scenario):
    here.tare(*RECORD, program, scenario)
    # On a loaded machine, the device does stand idle after each blocking upload.
    assert {row["kind"] for row in here.view("advice")} <= {"idle-after-wait"}


@pytest.fixture
def layerless(here):
    """A folder with a loader that ignores layers."""
    (here.path / "lib").mkdir()
    (here.path / "lib" / LOADER.name).write_bytes(LOADER.read_bytes().replace(b"OPENCL_LAYERS", b"NOTHING_AT_AL"))
    return here.path / "lib"


def test_a_loader_without_layers_is_kept_and_its_calls_are_recorded(here, program, layerless):
    here.run("gcc", "-shared", "-fPIC", PROGRAMS / "devices/layerless.c", "-o", "drivers.so")
    variables = {"LD_LIBRARY_PATH": str(layerless)}
    script = f'echo "$LD_LIBRARY_PATH"; LD_PRELOAD=./drivers.so {program} "$0"'
    assert here.tare(*RECORD, "sh", "-c", script, "basics", env=variables).stdout == f"{layerless}\n120\n"
    assert launches(here) == {"add": 40, "churn": 1} and here.named("kernels")["add"]["device_exact"]
    for case in "introspection", "transfers":
        command = ("sh", "-c", script, case)
        assert here.tare(*RECORD, *command, env=variables).stdout == here.run(*command, env=variables).stdout


def test_the_list_of_drivers_is_set_only_where_it_is_needed_or_set_already(here, layerless):
    (here.path / "show.c").write_text(
        '#include <stdlib.h>\nint main(void) { system("echo ${OCL_ICD_FILENAMES-unset}"); }')
    here.run("gcc", "show.c", "-o", "plain")
    here.run("gcc", "show.c", "-Wl,-rpath,$ORIGIN/lib", "-o", "bundled")

    def drivers(program, **variables):
        listed = here.tare(*RECORD, program, env={"LD_LIBRARY_PATH": "", **variables}).stdout.strip()
        return [Path(path).name for path in listed.split(":")]

    assert drivers("./plain", LD_LIBRARY_PATH=str(LOADER.parent)) == ["unset"]
    ours, = drivers("./bundled")
    assert "tare" in ours and drivers("./plain", OCL_ICD_FILENAMES="") == [ours]
    assert drivers("./plain", OCL_ICD_FILENAMES="own.so") == ["own.so", ours]


@pytest.mark.parametrize("change, reason", [
    ("LD_LIBRARY_PATH=lib", "ignores layers; install"),
    ("-uOPENCL_LAYERS", "OPENCL_LAYERS was removed"),
    ("-uTARE_DEVICES", "TARE_DEVICES was removed"),
])
def test_an_unrecorded_device_is_explained(here, program, layerless, change, reason):
    # With a probe there is an agent, so tare sees the program's exit however short its run.
    here.tare("record", "-F", 0, "-f", "main", "env", change, program, "basics")
    assert not launches(here) and reason in notices(here)


def test_a_late_switch_to_a_loader_without_layers_is_explained(here, program, layerless):
    loader = layerless / LOADER.name
    loader.write_bytes(loader.read_bytes().replace(b"OCL_ICD_PLATFORM_SORT", b"OCL_ICD_FILENAMES\0\0\0\0"))
    here.tare("record", "-F", 0, "-f", "main", "env", "LD_LIBRARY_PATH=lib", program, "basics",
              env={"LD_LIBRARY_PATH": str(LOADER.parent)})
    assert not launches(here) and "start tare with OCL_ICD_FILENAMES set" in notices(here)


def test_attaching_says_why_it_records_no_devices(here, program):
    running = here.start(program, "lingers", stdin=subprocess.PIPE)
    assert running.stdout.readline() == "ready\n"
    here.tare(*RECORD, "-p", running.pid, "--duration", "0.1s")
    running.communicate()
    assert "OpenCL was used, but nothing of it was recorded: a running program cannot" in notices(here)


def test_kernels_in_a_command_buffer_are_counted(here, program):
    if here.tare(*RECORD, program, "replays", status=None).returncode == 77:
        pytest.skip("the driver has no command buffers")
    assert launches(here) == {"add": 10, "flip": 5} and "counted but not timed" in notices(here)
    assert column(here, "kernels", "name", "device_s") == {"add": None, "flip": None}


def test_a_program_without_devices_loads_nothing(here):
    maps = here.tare(*RECORD, "cat", "/proc/self/maps").stdout
    assert "libtare-" not in maps and "tare-devices" not in maps and not notices(here)


@needs("libtare-opencl.so", "/usr/lib/python3/dist-packages/pyopencl")
def test_pyopencl(here):
    script = """if True:
        import numpy, pyopencl as cl
        queue = cl.CommandQueue(cl.create_some_context(False))
        values = numpy.ones(1000, numpy.int32)
        buffer = cl.Buffer(queue.context, 0, values.nbytes)
        cl.enqueue_copy(queue, buffer, values)
        source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"
        twice = cl.Program(queue.context, source).build().twice
        for _ in range(5):
            twice(queue, values.shape, None, buffer)
        cl.enqueue_copy(queue, values, buffer)
        print(values.sum())"""
    assert here.tare(*RECORD, "/usr/bin/python3", "-c", script, env={"PYOPENCL_NO_CACHE": "1"}).stdout == "32000\n"
    assert launches(here) == {"twice": 5}
    assert column(here, "transfers", "direction", "bytes") == {"to_device": 4000, "from_device": 4000}


def test_a_driver_that_comes_after_the_first_patrols_is_noticed(here):
    (here.path / "driver.c").write_text("int drive(void) { return 1; }")
    here.run("gcc", "-shared", "-fPIC", "driver.c", "-o", "libze_intel_gpu.so")
    late = "import ctypes, time; time.sleep(0.5); ctypes.CDLL('./libze_intel_gpu.so')"
    here.tare("record", "-F", 0, "-f", "Py_BytesMain", sys.executable, "-c", late)
    assert "Level Zero was used" in notices(here)
