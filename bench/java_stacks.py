#!/usr/bin/env python3
"""java_stacks.py [ROUNDS]: what Java's stacks cost and how many are whole, beside async-profiler.

ASYNC_PROFILER names its libasyncProfiler.so, which is in Maven's tools.profiler:async-profiler.
"""
import os
import re
import statistics
import sys
from typing import Callable

from common import PROGRAMS, SCRATCH, TARE, print_table, run

COPIES = 10  # of one source file, for javac
# The frames by which async-profiler tells that it could not unwind.
FAILED = re.compile(r"(^|;)\[?(unknown(_not)?_Java|not_walkable|unknown_state|GC_active|deoptimization|safepoint"
                    r"|break_)")


def whole_share(folded: str, is_broken: Callable[[str], object]) -> float:
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines()]
    sampled = [(stack, int(weight)) for stack, weight in stacks if stack not in ("[kernel]", "[not sampled]")]
    return sum(weight for stack, weight in sampled if not is_broken(stack)) / sum(weight for _, weight in sampled)


def measure(launcher: str, prefix: str, arguments: list[str], library: str, rounds: int) -> list[str]:
    agent = f"{prefix}-agentpath:{library}=start,event=cpu,collapsed,file=peer.folded"
    ratios: list[list[float]] = [[], []]
    shares: list[list[float]] = [[], []]
    for _ in range(rounds):
        ours = run(TARE, "record", "-q", launcher, *arguments).seconds
        alone = run(launcher, *arguments).seconds
        theirs = run(launcher, agent, *arguments).seconds
        ratios[0].append(ours / alone - 1)
        ratios[1].append(theirs / alone - 1)
        shares[0].append(whole_share(run(TARE, "export", "--to", "folded").out, re.compile(r"\[truncated]").match))
        shares[1].append(whole_share((SCRATCH / "peer.folded").read_text(), FAILED.search))
    return [cell for ratio, share in zip(ratios, shares)
            for cell in (f"{statistics.median(ratio):+.1%}", f"{statistics.mean(share):.1%}")]


def main() -> None:
    library = os.environ.get("ASYNC_PROFILER") or sys.exit(__doc__)
    rounds = int(sys.argv[1]) if sys.argv[1:] else 9
    source = PROGRAMS / "Catalogue.java"
    run("javac", "-d", ".", source)
    copies = [f"Copy{number}.java" for number in range(COPIES)]
    for name in copies:
        (SCRATCH / name).write_text(source.read_text().replace("Catalogue", name.removesuffix(".java")))
    print_table(["Program", "tare: added", "whole stacks", "async-profiler: added", "whole stacks"],
                [["Maps, streams and garbage", *measure("java", "", ["Catalogue", "15"], library, rounds)],
                 [f"`javac`, {COPIES} files", *measure("javac", "-J", ["-d", "out", *copies], library, rounds)]])


if __name__ == "__main__":
    main()
