#!/usr/bin/env python3
"""heap.py pairs|programs|holders [BUDGET]: what --heap costs, and whether it finds what heaptrack does."""
import math
import re
import statistics
import sys
from collections import Counter
from typing import Any, Callable

from common import PROGRAMS, ROOT, SCRATCH, TARE, build, print_table, run, view
from workloads import Command, prepare


def compile_own_source() -> Command:
    run("gcc", "-E", "-D_GNU_SOURCE", "-I", ROOT / "src", ROOT / "src/patch/site.c", "-o", "site.i")
    return [run("gcc", "-print-prog-name=cc1").out.strip(), "-quiet", "-O2", "site.i", "-o", "/dev/null"]


ALLOCATORS: dict[str, list[str]] = {
    "glibc": [], "jemalloc": ["-l:libjemalloc.so.2"], "tcmalloc": ["-l:libtcmalloc_minimal.so.4"],
    "mimalloc": ["-l:libmimalloc.so.2"]}
COMMANDS: dict[str, Callable[[], Command]] = {
    "cc1": compile_own_source, "NumPy": lambda: ["/usr/bin/python3", str(PROGRAMS / "clusters.py")],
    "SQLite": lambda: prepare("sqlite"), "Lua": lambda: prepare("lua")}
HEAPTRACK = ["heaptrack", "-o", "peer"]
PEAK = "malloc_peak_bytes"
ROUNDS = 3


def pairs() -> None:
    def cost(*command: object) -> float:
        return min(float(re.findall(r"^ns (.*)", run(*command).out, re.M)[0]) for _ in range(ROUNDS))

    rows = []
    for name, flags in ALLOCATORS.items():
        program = build("allocation_cost", *flags)
        alone = cost(program)
        ours = cost(TARE, "record", "--heap", "-F", "0", "-x", "*", program) - alone
        theirs = cost(*HEAPTRACK, program) - alone
        rows.append([name, f"{alone:.1f} ns", f"+{ours:.1f} ns", f"+{theirs:.0f} ns", f"{theirs / max(ours, 0.1):.0f}"])
    print_table(["`malloc` and `free`", "Alone", "tare", "heaptrack", "Times cheaper"], rows)


def programs() -> None:
    rows = []
    for name, make in COMMANDS.items():
        command, rounds = make(), []
        for _ in range(ROUNDS):
            alone = run(*command).seconds
            run(TARE, "record", "--heap", *command)
            summary = view("summary")[0]
            rounds.append((alone, 100 * (summary["wall_s"] / alone - 1), summary["overhead_pct"],
                           100 * (run(*HEAPTRACK, *command).seconds / alone - 1)))
        alone, *overheads = (float(statistics.median(column)) for column in zip(*rounds))
        rows.append([name, f"{alone:.2f} s", *(f"{overhead:.1f}%" for overhead in overheads)])
    print_table(["Program", "Alone", "`--heap`'s real overhead", "Reported", "heaptrack"], rows)


def owner(names: list[str]) -> str:
    """From the inside out, the first function outside allocators that a stripped program has a name for."""
    stems = (re.split(r"[<(]", name)[0].strip() for name in names if not re.search(r"0x[0-9a-f]+", name))
    return next((stem for stem in stems if not re.fullmatch(r"x?(m|c|re)alloc|_obstack.*|operator new.*", stem)), "")


def peaks(command: Command, budget: str) -> tuple[list[tuple[list[str], int]], list[dict[str, Any]]]:
    """By stack, the largest first: heaptrack's, which knows no mappings, and tare's."""
    run(*HEAPTRACK, *command)
    run("heaptrack_print", *SCRATCH.glob("peer.*"), "-F", "folded", "--flamegraph-cost-type", "peak")
    lines = (line.rsplit("; ", 1) for line in (SCRATCH / "folded").read_text().splitlines())
    run(TARE, "record", "--heap", "--budget", budget, "-x", "*", *command)
    return (sorted(((stack.split(";")[::-1], int(size)) for stack, size in lines), key=lambda pair: -pair[1]),
            sorted(view("heap-stacks"), key=lambda row: -int(row[PEAK])))


def comparison(program: str, holder: str, theirs: int, rows: list[dict[str, Any]]) -> list[str]:
    """The errors of stacks are independent, so they add in squares."""
    ours = sum(row[PEAK] for row in rows)
    below, above = (math.hypot(*(row[f"{PEAK}_{bound}"] - row[PEAK] for row in rows if row[PEAK]))
                    for bound in ("low", "high"))
    return [program, f"`{holder}`", f"{theirs / 1024:,.0f}", f"{ours / 1024:,.0f}",
            f"{(ours - below) / 1024:,.0f} to {(ours + above) / 1024:,.0f}" if above
            else "exact" if ours else "no sample",
            "yes" if ours - below <= theirs <= ours + above else "no"]


def holders(budget: str = "5%") -> None:
    theirs, ours = peaks(COMMANDS["cc1"](), budget)
    sums: Counter[str] = Counter()
    for names, size in theirs:
        sums[owner(names)] += size
    rows = [comparison("cc1", name, size, [row for row in ours if owner(row["stack"].split(" < ")) == name])
            for name, size in sums.most_common(5)]
    # heaptrack has no Python frames, so these stacks are paired by size.
    theirs, ours = peaks(COMMANDS["NumPy"](), budget)
    rows += (comparison("NumPy", row["name"], size, [row]) for (_, size), row in zip(theirs[:5], ours))
    print_table(["Program", "Holder", "heaptrack, KiB", "tare", "Its interval", "Agrees"], rows)


if __name__ == "__main__":
    parts: dict[str, Callable[..., None]] = {"pairs": pairs, "programs": programs, "holders": holders}
    parts[sys.argv[1]](*sys.argv[2:])
