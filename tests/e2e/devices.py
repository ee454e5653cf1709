"""What the tests of devices share."""
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import ROOT, TARE

CUDA_INCLUDE = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
if not (CUDA_INCLUDE / "cuda.h").exists():
    CUDA_INCLUDE = ROOT / ".cache/cuda/include"
# No samples and no probes: these tests are about devices.
RECORD = ("record", "-q", "-F", "0", "-x", "*")
# PoCL takes seconds to compile what it then keeps.
if os.access(TARE.parents[1], os.W_OK):
    os.environ["POCL_CACHE_DIR"] = str(TARE.parents[1] / f"pocl-cache-{os.geteuid()}")
TRANSFORMER = ROOT / "examples" / "transformer" / "run"


def needs(library, *paths):
    """Skips unless tare was built with the library, and the paths and commands exist."""
    missing = [str(path) for path in (TARE.parents[1] / "lib" / "tare" / library, *paths)
               if not (Path(path).exists() or shutil.which(path))]
    return pytest.mark.skipif(bool(missing), reason="needs " + ", ".join(missing))


needs_opencl = needs("libtare-opencl.so", "/etc/OpenCL/vendors/pocl.icd", "/usr/lib/x86_64-linux-gnu/libOpenCL.so")


def query(here, sql):
    return json.loads(here.tare("report", "--sql", sql, "--format", "json").stdout)


def column(here, view, key, value):
    return {row[key]: row[value] for row in here.view(view)}


def notices(here):
    """But for one that says only how busy the machine was."""
    return " ".join(row["message"] for row in here.view("notices") if "on busy cores" not in row["message"])
