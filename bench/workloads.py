"""Real programs with made-up inputs: single-threaded, the same on every run, and about a second each at scale 100."""
import random
import shutil
from pathlib import Path
from typing import Callable

from common import PROGRAMS, SCRATCH, build, run

Command = list[str]


def write(name: str, text: str) -> Path:
    path = SCRATCH / name
    path.write_text(text)
    return path


def server_log(lines: int) -> str:
    """The path of a web server's log, in which a few visitors and pages make up most of the lines."""
    dice = random.Random(1)
    visitors = [".".join(str(dice.randrange(256)) for _ in range(4)) for _ in range(5000)]
    pages = [f"/{dice.choice(['shop', 'blog', 'api/v2', 'static'])}/{dice.getrandbits(40):x}" for _ in range(5000)]

    def popular(items: list[str]) -> str:
        return items[int(len(items) * dice.random() ** 3)]

    return str(write("access.log", "".join(
        f'{popular(visitors)} {1700000000 + line // 7} "GET {popular(pages)}" {dice.choice([200, 200, 304, 404])} '
        f"{int(dice.lognormvariate(8, 2))}\n" for line in range(lines))))


def compressor(lines: int, *command: str) -> Callable[[float], Command]:
    return lambda size: [*command, "-c", server_log(round(lines * size))]


def sqlite(size: float) -> Command:
    script = write("shop.sql", f".parameter set @orders {round(120_000 * size)}\n.read {PROGRAMS / 'shop.sql'}\n")
    return ["sqlite3", "-batch", "-init", str(script), ":memory:", ".quit"]


def lua(size: float) -> Command:
    return ["lua5.4", str(PROGRAMS / "routes.lua"), str(max(1, round(7 * size)))]


def cc1(size: float) -> Command:
    """The compiler proper, on scanners such as a parser generator writes."""
    dice = random.Random(1)
    source = []
    for scanner in range(max(1, round(20 * size))):
        source.append(f"long scan{scanner}(const unsigned char *at, long *tokens) {{ long length = 0;")
        for state in range(12):
            source.append(f"state{state}: switch (*at++) {{ case 0: return length;")
            source += (f"case {letter}: tokens[{dice.randrange(8)}] += length * {dice.randrange(99)}; length++; "
                       f"goto state{dice.randrange(12)};" for letter in dice.sample(range(32, 127), 3))
            source.append("}")
        source.append("return -1; }")
    compiler = run("gcc", "-print-prog-name=cc1").out.strip()
    return [compiler, "-quiet", "-O2", str(write("scanners.c", "\n".join(source))), "-o", "/dev/null"]


def stencil(size: float) -> Command:
    return [str(build("stencil")), str(max(1, round(70 * size)))]


def two_sqlites(repeats: int) -> Command:
    """For overheads below the machine's drift: probe libprobed.so, and compare it with its twin."""
    for name in "libprobed.so", "libplain.so":
        shutil.copy("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0", SCRATCH / name)
    return [str(build("two_sqlites")), "./libprobed.so", "./libplain.so", str(repeats)]


WORKLOADS: dict[str, Callable[[float], Command]] = {
    "xz": compressor(20_000, "xz", "-T1"),
    "bzip2": compressor(120_000, "bzip2"),
    "gzip": compressor(300_000, "gzip", "-n"),
    "zstd": compressor(150_000, "zstd", "-9", "--single-thread", "--no-asyncio", "-q"),
    "sqlite": sqlite,
    "lua": lua,
    "cc1": cc1,
    "stencil": stencil,
}


def prepare(name: str, scale: int = 100) -> Command:
    """Writes the input, in place of any earlier one. The running time follows `scale`."""
    return WORKLOADS[name](scale / 100)
