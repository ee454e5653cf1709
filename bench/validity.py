#!/usr/bin/env python3
"""Which counters survive tare, perf and uftrace, on three real programs: the experiment of Lehr, Iwainsky and
Bischof, with the counters that this machine has.

usage: validity.py [--max-time TIME] [PROGRAM...]
"""
import argparse
import random
import shlex
import subprocess
import sys
from typing import Any

from common import SCRATCH, TARE, print_table, view

RECORD = f"{shlex.quote(str(TARE))} record -q -o recorded.tare"
TOOLS = {
    "tare, sampling": f"{RECORD} -x '*'",
    "tare, default": RECORD,
    "tare, no budget": f"{RECORD} -F 0 --budget none",
    "perf record -g": "perf record -q -g -N -B --no-bpf-event",
    "uftrace -P.": "uftrace record --force -P.",
}
LUA = """local function tree(d) return d > 0 and {tree(d - 1), tree(d - 1)} or {} end
tree(15); local t = {} for i = 1, 20000 do t[i] = tostring(i):rep(2) end table.sort(t)"""
SQL = """CREATE TABLE t AS SELECT value * 7919 % 100003 AS k, hex(value) AS s FROM generate_series(1, 40000);
CREATE INDEX i ON t (k); SELECT count(*) FROM t a JOIN t b ON a.k = b.k + 1"""
PROGRAMS = {
    "lua": ["lua5.4", "-e", LUA],
    "sqlite": ["sqlite3", ":memory:", SQL],
    "xz": ["xz", "-6", "-T1", "-c", "words.txt"],
}


def write_words() -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    (SCRATCH / "words.txt").write_text(" ".join(chance.choices(words, k=35000)))


def cell(row: dict[str, Any]) -> str:
    if row["ratio"] is None:
        return str(row["verdict"])
    ratio = f"{row['ratio']:.2f}" if row["ratio"] < 10 else f"{row['ratio']:.0f}"
    return {"valid": ratio, "perturbed": f"**{ratio}**"}.get(row["verdict"], f"{ratio}?")


def baseline(row: dict[str, Any]) -> str:
    scale, unit = {"s": (1e3, " ms"), "ns": (1e-6, " ms"), "bytes": (2**-20, " MiB")}.get(row["unit"], (1, ""))
    return f"{(row['baseline'] or 0) * scale:,.0f}{unit}"


def check(program: str, max_time: str) -> list[list[str]]:
    tools = [word for tool in TOOLS.values() for word in ("--with", tool)]
    command = [str(TARE), "check", "--max-time", max_time, *tools, "--", *PROGRAMS[program]]
    if subprocess.run(command, cwd=SCRATCH, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode > 1:
        sys.exit(f"the check of {program} failed")
    by_counter: dict[str, list[dict[str, Any]]] = {}
    for row in view("validity"):
        by_counter.setdefault(row["counter"], []).append(row)
    return [[f"{program} ({rows[0]['runs']} runs)" if number == 0 else "", counter, baseline(rows[0]), *map(cell, rows)]
            for number, (counter, rows) in enumerate(by_counter.items())]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--max-time", default="2min", help="for each program")
    parser.add_argument("programs", nargs="*", default=list(PROGRAMS), help=", ".join(PROGRAMS))
    options = parser.parse_args()
    write_words()
    rows = [row for program in options.programs for row in check(program, options.max_time)]
    print_table(["Program", "Counter", "Baseline", *TOOLS], rows)
    print("Ratios to the baseline. Plain: valid. **Bold**: perturbed. With ?: inconclusive.")


if __name__ == "__main__":
    main()
