"""Where and why threads wait. Without a budget the looks do not yield to a busy machine."""
import re
import sys

import pytest

from harness import PROGRAMS, TARE
from made_up import made_up
from sampling_support import NO_PROBES

RECORD = (TARE, "record", "--budget", "none")


def longest(rows):
    """A function can also be seen for a moment in a page fault, or in a lock of its runtime's."""
    return max(rows, key=lambda row: row["wait_s"])


def record_causes(here, *arguments, flags=(), wrapper=()):
    result = here.run(*wrapper, *RECORD, "--", here.build("waits/causes.c", *flags), *arguments)
    return {name: float(value) for name, value in map(str.split, result.stdout.splitlines())}, result.stderr


@pytest.mark.parametrize("way", ["plain", "frame pointers", "no perf"])
def test_each_wait_has_its_stack_kind_and_object(here, way):
    true, _ = record_causes(here, flags=["-fno-omit-frame-pointer"] if way == "frame pointers" else [],
                            wrapper=[here.build("sampling/without_perf.c")] if way == "no perf" else [])
    peer = f"127.0.0.1:{true.pop('port'):.0f}"
    true["sleep_with_room"] = true.pop("sleep_on_litter")
    causes = {"look_up": ("lock", "table_lock"), "await_answer": ("condition", r"cache\+0x1.."),
              "read_pipe": ("io", r"pipe \(fd \d+\)"), "read_socket": ("io", peer), "poll_socket": ("io", peer),
              "epoll_socket": ("io", peer), "lock_file": ("lock", f"{here.path}/ledger.db"), "back_off": ("sleep", ""),
              "sleep_with_room": ("sleep", ""), "reap": ("child", "causes")}
    rows = here.view("waits")
    stacks = here.tare("export", "--to", "folded", "--weight", "waiting").stdout
    for name, (kind, pattern) in causes.items():
        row = longest(row for row in rows if row["name"] == name)
        assert row["kind"] == kind and re.fullmatch(pattern, row["object"] or ""), row
        assert not row["idle"] and row["file"].endswith("causes.c")
        assert 0.7 * row["wait_low_s"] <= true[name] <= 1.3 * row["wait_high_s"], row
        callers = "sleep_on_litter;" if name == "sleep_with_room" else ""
        paths = re.findall(rf"^(.*);{name};", re.sub(r";[^;]* \[inlined\]", "", stacks), re.M)
        assert paths and all(f"{path};".endswith(f";main;request;{callers}") for path in paths), paths


def test_an_idle_pool_does_not_bury_the_thread_that_matters(here):
    _, overview = record_causes(here, 300)
    pool = [row for row in here.view("waits") if row["name"] == "await_job" and row["kind"] == "condition"]
    assert pool and all(row["idle"] and row["object"] == "queue_filled" and row["threads"] == 300 for row in pool)
    assert "queue_filled" not in overview and re.search(r"wait_s +kind.*\n(.+\n)*.* request < main", overview)
    assert re.search(r"threads' time: .*io \d+%.*; besides, .* idle", overview, re.S)
    states = {row["state"]: row for row in here.view("elapsed")}
    assert states["idle"]["seconds"] > 100 * states["io"]["seconds"] > 0
    assert sum(row["share_pct"] or 0 for row in states.values()) == pytest.approx(100)


def test_python_waits_for_the_gil_and_for_its_own_locks(here):
    here.run(*RECORD, "--", sys.executable, PROGRAMS / "waits/contenders.py")
    rows = here.view("waits")
    gil = [row for row in rows if row["object"] == "the GIL" and row["name"] == "compute"]
    assert gil and gil[0]["kind"] == "lock" and sum(row["wait_s"] for row in gil) > 0.15
    own = [row for row in rows if row["object"] != "the GIL"]  # Any thread may wait for that too, on waking.
    assert longest(row for row in own if row["name"] == "post_entry")["kind"] == "lock"
    assert longest(row for row in own if "await_job" in (row["callers"] or ""))["kind"] == "condition"


def test_the_workers_of_a_python_pool_are_idle(here):
    script = ("import concurrent.futures as futures, time\nwith futures.ThreadPoolExecutor(6) as pool:\n"
              " list(pool.map(time.sleep, [0.02] * 6))\n time.sleep(0.4)")
    here.run(*RECORD, "--", sys.executable, "-c", script)
    row = longest(here.view("waits"))
    assert (row["name"], row["kind"], row["idle"]) == ("_worker", "condition", True)


def test_the_keepers_of_python_s_processes_are_idle(here):
    script = ("import multiprocessing, time\ndef feed():\n time.sleep(0.3)\n yield 0.3\n"
              "with multiprocessing.Pool(1) as pool: list(pool.imap(time.sleep, feed()))")
    here.run(*RECORD, "--", sys.executable, "-c", script)
    rows = [row for row in here.view("waits") if "Pool._handle_" in (row["callers"] or "")]
    assert {(row["kind"], row["idle"]) for row in rows if row["kind"] in ("io", "sleep")} == {
        ("io", True), ("sleep", False)}


def test_a_lock_is_known_by_a_name_with_types_in_it(here):
    (here.path / "app.c").write_text("""
        #include <linux/futex.h>
        #include <time.h>
        #include <unistd.h>
        int word; // The name is Rust's <std::sys::Mutex>::lock_contended.
        __attribute__((noipa)) void lock(void) __asm__("_RNvMNtCs1_3std3sysNtB2_5Mutex14lock_contended");
        void lock(void) { syscall(202, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 0, 300000000 }); }
        int main(void) { lock(); return 0; }""")
    here.run("gcc", "-O2", "app.c")
    here.run(*RECORD, "-f", "Mutex::lock_contended", "--", "./a.out")
    row = longest(here.view("waits"))
    assert (row["name"], row["kind"]) == ("main", "lock")
    assert here.named("functions")["<std::sys::Mutex>::lock_contended"]["calls"] == 1


def test_the_stops_that_sample_python_are_not_its_waits(here):
    script = "import time\ndef compute():\n while time.thread_time() < 0.7: sum(range(1000))\ncompute()"
    here.run(*RECORD, "-F", 2000, "--", sys.executable, "-c", script)
    assert here.named("functions")["compute"]["self_s"] > 0
    assert not [row for row in here.view("waits") if row["name"] == "compute" and row["kind"] == "other"]


def assert_kinds(here, kinds, resting_in):
    rows = here.view("waits")
    found = [longest(row for row in rows if row["name"] == name) for name in kinds]
    assert {row["name"]: row["kind"] for row in found if not row["idle"]} == kinds
    resting = [row for row in rows if resting_in in (row["callers"] or "") and row["kind"] == "condition"]
    assert resting and all(row["idle"] for row in resting), resting


def test_java_waits_in_its_own_methods(here):
    here.run("javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", PROGRAMS / "java/Waiters.java")
    here.run(*RECORD, *NO_PROBES, "--", "java", "Waiters")
    assert_kinds(here, {"Waiters.backOff": "sleep", "Waiters.lookUp": "lock", "Waiters.postEntry": "lock",
                        "Waiters.awaitAnswer": "condition", "Waiters.readReply": "io"}, "CompileQueue::get")


def test_go_waits_in_its_own_functions(here):
    here.run("go", "build", "-ldflags=-s -w", "-o", "app", PROGRAMS / "waits/waiters.go", env={"GOTOOLCHAIN": "local"})
    here.run(*RECORD, *NO_PROBES, "--", "./app")
    assert_kinds(here, {"main.lockFile": "lock", "main.reap": "child"}, "runtime.stopm")


def test_a_wait_in_a_library_that_has_just_been_loaded_has_its_stack(here):
    (here.path / "nap.c").write_text("#include <unistd.h>\nint nap(int us) { return usleep(us) + 1; }")
    (here.path / "app.c").write_text('''#include <dlfcn.h>
        #include <unistd.h>
        #define CALL(path, name) ((int (*)(int))dlsym(dlopen(path, RTLD_NOW), name))
        int main(void) {
            usleep(100000);
            CALL("./first.so", "short_nap")(12000);
            return CALL("./second.so", "long_nap")(1500000) != 1;
        }''')
    for library, name in ("first.so", "short_nap"), ("second.so", "long_nap"):
        here.run("gcc", "-O2", "-shared", "-fPIC", f"-Dnap={name}", "nap.c", "-o", library)
    here.run("gcc", "-O2", "app.c", "-o", "app", "-ldl")
    here.run(*RECORD, "--", "./app")
    assert ";long_nap;" in here.tare("export", "--to", "folded", "--weight", "waiting").stdout


def test_a_wait_seen_once_gets_its_inlined_calls_from_a_large_program(here):
    (here.path / "app.c").write_text("""#include <unistd.h>
        __attribute__((used)) static const char ballast[1 << 20] = { 1 };
        static inline __attribute__((always_inline)) int back_off(void) { return usleep(1500000) + 1; }
        int main(void) { return back_off() != 1; }""")
    here.run("gcc", "-O2", "-g", "app.c", "-o", "app")
    here.run(*RECORD, "--", "./app")
    assert ";main;back_off [inlined];" in here.tare("export", "--to", "folded", "--weight", "waiting").stdout


def test_a_lock_on_the_heap_is_named_by_its_allocation(here):
    here.run(*RECORD, "--heap", "--", here.build("waits/allocated_lock.c"))
    assert longest(row for row in here.view("waits") if row["name"] == "look_up")["object"] == "allocated in make_table"


def test_ready_and_throttled_time_are_apart(here):
    made_up(here, "profile.tare", "solver", "waits", sql="UPDATE wait_run SET throttled_s = 0.15")
    assert {row["state"]: row["seconds"] for row in here.view("elapsed")} == pytest.approx(
        {"running": 10, "io": 2, "lock": 1, "ready": 0.05, "throttled": 0.15, "not seen": 1})
