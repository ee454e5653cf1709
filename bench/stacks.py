#!/usr/bin/env python3
"""stacks.py [ROUNDS [NAME...]]: what Python's stacks cost, and how many are whole, beside `py-spy record --native`."""
import re
import sys
from statistics import median

from common import PROGRAMS, SCRATCH, TARE, print_table, run, view

WORK = {"words": "JSON and regular expressions", "arrays": "NumPy", "threads": "Two threads in zlib"}
# Of a thread: its first Python function, or else its first native one.
ROOT = re.compile(r"<module>|_bootstrap_inner|^(_start|clone3?);")
BROKEN = re.compile(r"\[truncated]|\[Python]|\[unknown]")


def seconds(out: str) -> float:
    return float(re.findall(r"seconds (\S+)", out)[0])


def whole_share(folded: str) -> float:
    """Of the sampled weight: the stacks that reach their thread's root, unbroken."""
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines() if not re.match(r"\[(not sampled|kernel)]", line)]
    whole = sum(int(weight) for stack, weight in stacks if ROOT.search(stack) and not BROKEN.search(stack))
    return whole / sum(int(weight) for _, weight in stacks)


def with_tare(command: list[object]) -> list[float]:
    took = seconds(run(TARE, "record", "--", *command).out)
    export = (TARE, "export", "--to", "folded")
    return [took, view("sampling")[0]["samples"] / took, whole_share(run(*export).out),
            whole_share(run(*export, "--from", "0.1s").out)]


def with_py_spy(command: list[object]) -> list[float]:
    """It ends with an error if its child is gone before it has waited for it, so its status is left aside."""
    py_spy = ["py-spy", "record", "--native", "-f", "raw", "-o", "peer", "--"]
    out = run("sh", "-c", '"$@"; true', "sh", *py_spy, *command).out
    samples, errors = map(int, re.findall(r"Samples: (\d+) Errors: (\d+)", out)[0])
    whole = whole_share((SCRATCH / "peer").read_text()) * samples / (samples + errors)
    return [seconds(out), samples / seconds(out), whole]


def row(name: str, rounds: int) -> list[str]:
    command: list[object] = [sys.executable, PROGRAMS / "python_work.py", name]
    alone, *tools = zip(*((seconds(run(*command).out), with_tare(command), with_py_spy(command))
                          for _ in range(rounds)))
    cells = [WORK[name], f"{median(alone):.2f} s"]
    for runs in tools:
        took, rates, *shares = zip(*runs)
        cells += [f"{median(slowed / plain - 1 for slowed, plain in zip(took, alone)):.1%}", f"{median(rates):.0f}",
                  *(f"{median(share):.1%}" for share in shares)]
    return cells


print_table(["Program", "Alone", "tare adds", "Samples a second", "Whole", "After 0.1 s",
             "py-spy adds", "Samples a second", "Whole"],
            [row(name, int(sys.argv[1]) if sys.argv[1:] else 9) for name in sys.argv[2:] or WORK])
