"""Profiles with known figures, from the SQL in tests/profiles/."""
import subprocess

from harness import ROOT


def made_up(here, name, *parts, sql=""):
    subprocess.run([ROOT / "tests/profiles/make", here.path / name, *parts], input=sql, text=True, check=True)
    return name
