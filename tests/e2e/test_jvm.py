"""The JVMTI agent, and the case study."""
import pytest

from devices import RECORD, TRANSFORMER, column, needs, needs_opencl, notices
from harness import PROGRAMS, STORM, Workspace

pytestmark = needs("libtare-jvm.so", "java", "javac")


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = Workspace(tmp_path_factory.mktemp("classes"))
    folder.run("javac", "-d", ".", PROGRAMS / "devices/Garbage.java")
    return folder.path


def test_pauses_and_compiled_methods_without_a_word_from_the_jvm(here, classes):
    command = ("java", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::churn",
               "-cp", classes, "Garbage")
    plain, recorded = here.run(*command), here.tare("record", "-q", "--jit", "-x", "*", *command)
    assert recorded.stdout == plain.stdout
    assert [line for line in recorded.stderr.splitlines() if not line.startswith("tare:")] == plain.stderr.splitlines()
    assert column(here, "pauses", "name", "count") == {"garbage collection": 3}
    assert here.named("jit")["Garbage.churn"]["code_bytes"] > 0
    assert here.named("functions")["Garbage.churn"]["self_s"] > 0
    assert [row["name"] for row in here.view("functions")].count("Garbage.churn") == 1


def test_a_jvm_that_a_script_starts_gets_the_agent(here, classes):
    script = ("sh", "-c", f"java -XX:+UseSerialGC -cp {classes} Garbage; true")
    result = here.tare("record", "-q", "-F", 0, "-f", "main", *script)
    assert column(here, "pauses", "name", "count") == {"garbage collection": 3}
    assert here.view("jit") == []
    assert "JVM" not in notices(here) and "libtare" not in result.stderr
    here.tare("record", "-q", "-F", 0, "-f", "main", "env", "-uTARE_DEVICES", "java", "-version")
    assert "were not recorded: TARE_DEVICES was removed" in notices(here)


def test_a_jvm_gets_the_agent_after_many_short_commands(here, classes):
    here.tare("record", "-q", "sh", "-c", f"{STORM}; java -XX:+UseSerialGC -cp {classes} Garbage; true")
    assert column(here, "pauses", "name", "count") == {"garbage collection": 3}


@needs_opencl
@needs("libtare-jvm.so", "/usr/share/java/lwjgl.jar", "/usr/lib/jni/liblwjgl.so")
def test_the_case_study_fuses_19_launches_to_13_with_equal_results(here):
    tokens, layers, checksums = 20, 4, set()
    for version, launches, kernel in ("plain", 19, "rope"), ("fused", 13, "rope_and_store"):
        # A script starts this JVM and nothing is probed, so the agent joins it at its first OpenCL call.
        result = here.tare(*RECORD, TRANSFORMER, version, tokens, env={"CLASSES": str(here.path)})
        checksums.add(result.stdout.splitlines()[0])
        assert sum(row["launches"] for row in here.view("kernels")) == launches * layers * tokens
        [stack] = [row["stack"] for row in here.view("device-callers") if row["name"] == kernel]
        assert stack.startswith("Transformer.main;Transformer.generate;Transformer.step;Transformer.attend;Gpu.launch;")
    assert len(checksums) == 1 and "NaN" not in checksums.pop()
