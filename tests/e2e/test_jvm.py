"""The JVMTI agent, and the case study."""
from pathlib import Path

from devices import RECORD, TRANSFORMER, column, needs, needs_opencl
from harness import PROGRAMS

pytestmark = needs("libtare-jvm.so", "java", "javac")


def test_pauses_and_compiled_methods_without_a_word_from_the_jvm(here):
    here.run("javac", "-d", ".", PROGRAMS / "devices/Garbage.java")
    command = ("java", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::churn",
               "Garbage")
    plain, recorded = here.run(*command), here.tare("record", "-q", "-x", "*", *command)
    assert recorded.stdout == plain.stdout
    assert [line for line in recorded.stderr.splitlines() if not line.startswith("tare:")] == plain.stderr.splitlines()
    assert column(here, "pauses", "name", "count") == {"garbage collection": 3}
    assert here.named("jit")["Garbage.churn"]["code_bytes"] > 0
    assert here.named("functions")["Garbage.churn"]["self_s"] > 0
    assert not Path(f"/tmp/perf-{here.view('processes')[0]['pid']}.map").exists()


@needs_opencl
@needs("libtare-jvm.so", "/usr/share/java/lwjgl.jar", "/usr/lib/jni/liblwjgl.so")
def test_the_case_study_fuses_19_launches_to_13_with_equal_results(here):
    tokens, layers, checksums = 20, 4, set()
    for version, launches, kernel in ("plain", 19, "rope"), ("fused", 13, "rope_and_store"):
        # A script starts this JVM, so the agent joins it at its first OpenCL call.
        result = here.tare(*RECORD, TRANSFORMER, version, tokens, env={"CLASSES": str(here.path)})
        checksums.add(result.stdout.splitlines()[0])
        assert sum(row["launches"] for row in here.view("kernels")) == launches * layers * tokens
        [stack] = [row["stack"] for row in here.view("device-callers") if row["name"] == kernel]
        assert stack.startswith("Transformer.main;Transformer.generate;Transformer.step;Transformer.attend;Gpu.launch;")
    assert len(checksums) == 1 and "NaN" not in checksums.pop()
