"""Builds programs that publish software-defined events."""
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, TARE

SOURCES = PROGRAMS / "sde"
LIBRARY_SOURCE = ROOT / "src" / "target" / "sde"
LIB = TARE.parents[1] / "lib"
HEADERS = [f"-I{LIBRARY_SOURCE}/include"]
OURS = [*HEADERS, f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-lsde"]

needs_papi = pytest.mark.skipif(not Path("/usr/include/sde_lib.h").exists(), reason="libpapi-dev is not installed")


def compile_c(here, name, *flags, out=None):
    program = here.path / (out or name)
    here.run("gcc", "-O1", "-g", "-pthread", "-D_GNU_SOURCE", SOURCES / f"{name}.c", "-o", program, *flags)
    return program


def events(here, library):
    """The rows of the counters view for one library, by event."""
    prefix = f"sde:::{library}::"
    return {name[len(prefix):]: row for name, row in here.named("counters").items() if name.startswith(prefix)}


def values(here, library):
    return {name: row["value"] for name, row in events(here, library).items()}
