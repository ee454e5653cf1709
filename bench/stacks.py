#!/usr/bin/env python3
"""stacks.py [ROUNDS [NAME...]]: what Python's stacks cost, and how many are whole, beside `py-spy record --native`."""
import re
import sys
from statistics import median

from common import PROGRAMS, SCRATCH, TARE, print_table, run, view

WORK = {"words": "JSON and regular expressions", "arrays": "NumPy", "threads": "Two threads in zlib"}
ROOT = re.compile(r"<module>|_bootstrap_inner")
BROKEN = re.compile(r"\[truncated]|\[Python]")


def seconds(out: str) -> float:
    return float(re.findall(r"seconds (\S+)", out)[0])


def whole_share(folded: str) -> float:
    """Of the sampled weight: the stacks that reach a thread's first Python function, unbroken."""
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines() if not line.startswith("[not sampled]")]
    whole = sum(int(weight) for stack, weight in stacks if ROOT.search(stack) and not BROKEN.search(stack))
    return whole / sum(int(weight) for _, weight in stacks)


def with_tare(command: list[object]) -> tuple[float, float, float]:
    took = seconds(run(TARE, "record", "--", *command).out)
    return took, view("sampling")[0]["samples"] / took, whole_share(run(TARE, "export", "--to", "folded").out)


def with_py_spy(command: list[object]) -> tuple[float, float, float]:
    """It ends with an error if its child is gone before it has waited for it, so its status is left aside."""
    py_spy = ["py-spy", "record", "--native", "-f", "raw", "-o", "peer", "--"]
    out = run("sh", "-c", '"$@"; true', "sh", *py_spy, *command).out
    samples, errors = map(int, re.findall(r"Samples: (\d+) Errors: (\d+)", out)[0])
    whole = whole_share((SCRATCH / "peer").read_text()) * samples / (samples + errors)
    return seconds(out), samples / seconds(out), whole


def row(name: str, rounds: int) -> list[str]:
    command: list[object] = [sys.executable, PROGRAMS / "python_work.py", name]
    runs = [(seconds(run(*command).out), with_tare(command), with_py_spy(command)) for _ in range(rounds)]
    cells = [WORK[name], f"{median(alone for alone, _, _ in runs):.2f} s"]
    for tool in [[(alone, ours) for alone, ours, _ in runs], [(alone, peer) for alone, _, peer in runs]]:
        cells += [f"{median(took / alone - 1 for alone, (took, _, _) in tool):.1%}",
                  f"{median(rate for _, (_, rate, _) in tool):.0f}",
                  f"{median(whole for _, (_, _, whole) in tool):.1%}"]
    return cells


print_table(["Program", "Alone", "tare adds", "Samples a second", "Whole", "py-spy adds", "Samples a second", "Whole"],
            [row(name, int(sys.argv[1]) if sys.argv[1:] else 9) for name in sys.argv[2:] or WORK])
