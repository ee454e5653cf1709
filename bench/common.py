"""What the benchmarks share: the built tare, a scratch folder, and Markdown tables."""
import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Mapping, Optional, Sequence

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "bench" / "programs"
TARE = Path(os.environ.get("TARE", ROOT / "build" / "bin" / "tare")).resolve()
SCRATCH = Path(tempfile.mkdtemp(prefix="tare-bench-"))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)


@dataclass
class Run:
    out: str
    seconds: float
    peak_bytes: int  # of the largest process


def run(*command: object, env: Optional[Mapping[str, str]] = None) -> Run:
    """Runs a command in the scratch folder, and ends the benchmark if it fails."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        began = time.monotonic()
        process = subprocess.Popen([str(word) for word in command], cwd=SCRATCH, env={**os.environ, **(env or {})},
                                   stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(f"{command[0]} failed: {err.read().decode(errors='replace')}")
        return Run(out.read().decode(errors="replace"), seconds, usage.ru_maxrss * 1024)


def build(name: str, *flags: str) -> Path:
    run("gcc", "-O2", "-g", "-pthread", PROGRAMS / f"{name}.c", "-o", name, *flags)
    return SCRATCH / name


def view(name: str, profile: object = "profile.tare") -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(run(TARE, "report", profile, "--view", name, "--format", "json").out)
    return rows


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
