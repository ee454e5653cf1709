#!/usr/bin/env python3
"""CPU time and memory for each kind of input, at a large usual size and at ten times that.

usage: limits.py [WORD...]    only the inputs whose names hold one of the words
"""
import json
import random
import resource
import shutil
import sqlite3
import sys
from contextlib import closing
from typing import Callable

from common import ROOT, SCRATCH, TARE, build, print_table, run

Command = list[object]


def write(name: str, text: str) -> str:
    (SCRATCH / name).write_text(text)
    return name


def profiler_log(records: int) -> Command:
    def record(graph: str) -> str:
        task = {"METHOD": "Demo.add", "DEVICE": "GPU", "TASK_KERNEL_TIME": "1000"}
        return json.dumps({graph: {"TOTAL_TASK_GRAPH_TIME": "9000", f"{graph}.add": task}})
    return ["import", "-q", write("log", "\n".join(record(f"g{number // 10}") for number in range(records)))]


def broken_log(records: int) -> Command:
    whole = '{"g": {"TOTAL_TASK_GRAPH_TIME": "9000"}}\n'
    return ["import", "-q", write("log", whole + '"g": { "COPY_IN_TIME": "1", // "h": { ' * records)]


def bytecode_log(executions: int) -> Command:
    block = ("Interpreter instance running bytecodes for: GPU Running in thread: main\n"
             "bc: TRANSFER_HOST_TO_DEVICE_ALWAYS [0x{0:x}] FloatArray@{0:x} on GPU, size=4096, offset=0\n"
             "bc: LAUNCH task g{0}.t - add on GPU, numThreadBatch=0\nbc: END\n")
    return ["import", "-q", write("log", "".join(block.format(number // 10) for number in range(executions)))]


def program_with(functions: int) -> str:
    """Each function is called once."""
    names = [f"_Z10step{number:06}Pi" for number in range(functions)]
    bodies = "".join(map(".type {0}, @function; {0}: lea 99999(%rdi), %rax; ret; .size {0}, 8\n".format, names))
    calls = "".join(f"call {name}\n" for name in names)
    source = f".globl main; main: {calls} xor %eax, %eax; ret\n{bodies}"
    run("gcc", "-Wl,-z,noexecstack", write("program.s", source), "-o", "program")
    return "./program"


def functions(count: int) -> Command:
    return ["record", "-q", program_with(count)]


def patterns(count: int) -> Command:
    listed = write("list", "".join(f"step{number:06}(int*)\n" for number in range(count)))
    return ["list", "functions", "--functions-from", listed, program_with(count)]


def perf_map(lines: int) -> Command:
    starts = random.Random(1).sample(range(lines), lines)
    write("map", "".join(f"{64 * start:x} 30 method{start}\n" for start in starts))
    script = 'cp map /tmp/perf-$$.map; echo /tmp/perf-$$.map >>maps; exec "$0"'
    return ["record", "-q", "-x", "*", "sh", "-c", script, build("generated_loop")]


def profile_with(stacks: int) -> str:
    """A random tree of sampled stacks, 30 deep, over a tenth as many functions."""
    shutil.copy(ROOT / "tests/profiles/format-1.tare", SCRATCH / "big.tare")
    chance, first = random.Random(1), 10**6
    with closing(sqlite3.connect(SCRATCH / "big.tare")) as database, database:
        [thread] = database.execute("SELECT min(thread) FROM sample_stack").fetchone()
        database.executemany("INSERT INTO function VALUES (?1, 1, ?1, 'step' || ?1)",
                             [(first + number,) for number in range(stacks // 10)])
        width = stacks // 30
        database.executemany("INSERT INTO stack VALUES (?, ?, ?)", [
            (first + number, None if number < width else first + number - number % width - chance.randint(1, width),
             first + number % width * 3 + chance.randrange(3)) for number in range(stacks)])
        database.execute("INSERT INTO sample_stack SELECT ?, id, 1, 1000, 0 FROM stack WHERE id >= ?", (thread, first))
    return "big.tare"


def reading(*words: str) -> Callable[[int], Command]:
    return lambda stacks: [profile_with(stacks) if word == "PROFILE" else word for word in words]


INPUTS: list[tuple[str, int, Callable[[int], Command]]] = [
    ("profiler records", 20000, profiler_log),
    ("cut-off records on one line", 20000, broken_log),
    ("bytecode blocks", 20000, bytecode_log),
    ("functions, recorded", 5000, functions),
    ("patterns and functions", 5000, patterns),
    ("perf map lines, shuffled", 50000, perf_map),
    ("stacks, call tree", 5000, reading("report", "PROFILE", "--view", "call-tree")),
    ("stacks, callers", 5000, reading("report", "PROFILE", "--view", "callers")),
    ("stacks, page", 5000, reading("view", "PROFILE", "-o", "page.html")),
    ("stacks, pprof", 5000, reading("export", "PROFILE", "--to", "pprof", "-o", "out")),
    ("stacks, callgrind", 5000, reading("export", "PROFILE", "--to", "callgrind", "-o", "out")),
    ("stacks, merge", 5000, reading("merge", "-q", "PROFILE", "-o", "out")),
]


def cost(command: Command) -> tuple[float, float]:
    """Seconds of CPU and MiB. GNU time starts tare, since a child of Python would inherit its peak."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("time", "-f", "%M", "-o", "peak", TARE, *command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), int((SCRATCH / "peak").read_text()) / 1024


def row(name: str, size: int, make: Callable[[int], Command]) -> list[str]:
    (small_s, small_mib), (large_s, large_mib) = cost(make(size)), cost(make(10 * size))
    return [f"{size:,} {name}", f"{small_s:.2f} s", f"{large_s:.2f} s", f"{small_mib:.0f} MiB", f"{large_mib:.0f} MiB"]


if __name__ == "__main__":
    write("maps", "")
    print_table(["Input", "CPU time", "At ten times", "Peak memory", "At ten times"],
                [row(*case) for case in INPUTS if any(word in case[0] for word in sys.argv[1:] or [""])])
    run("xargs", "-a", "maps", "rm", "-f")
