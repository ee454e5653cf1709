"""Runs tare as a user would, in a scratch folder."""
import json
import os
import re
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import laws

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
TARE = Path(os.environ.get("TARE", ROOT / "build" / "bin" / "tare")).resolve()
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
# Shell code that starts more processes than the default budget follows.
STORM = "for i in $(seq 400); do /bin/true; done"


def annotations(source, key):
    """The values of a test program's `// key: value` lines."""
    return re.findall(rf"^(?://|!) {key}: (.*)$", source.read_text(), re.M)


def wait_until(condition):
    """Polls. The limit is there to end a failing test, so it is far above what a loaded machine needs."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Workspace:
    def __init__(self, path):
        self.path = path
        self.recordings = {}  # by profile: the process that writes it
        self.edited = set()

    def start(self, *command, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        words = [str(word) for word in command]
        process = subprocess.Popen(words, cwd=self.path, env={**os.environ, **(env or {})},
                                   start_new_session=True, text=True, errors="replace", **options)
        if str(TARE) in words and "record" in words:
            self.recordings[self.path / (words[words.index("-o") + 1] if "-o" in words else "profile.tare")] = process
        return process

    def check_laws(self):
        """Of the profiles that have been recorded since the last call, and are still there."""
        ended = {profile: process for profile, process in self.recordings.items() if process.returncode is not None}
        self.recordings = {profile: self.recordings[profile] for profile in self.recordings.keys() - ended}
        for profile in set(ended) - self.edited:
            if profile.is_file() and profile.read_bytes().startswith(b"SQLite") or any(profile.glob("*.tare")):
                broken = laws.faults(self, profile, "--delay" in ended[profile].args)
                assert not broken, "\n".join(broken)

    def run(self, *command, status=0, timeout=120, **options):
        """The finished command. It must end with `status`, unless that is None."""
        process = self.start(*command, **options)
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        assert status is None or process.returncode == status, f"status {process.returncode}: {err}"
        self.check_laws()
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def tare(self, *arguments, **options):
        return self.run(TARE, *arguments, **options)

    def build(self, name, *flags):
        """Builds tests/programs/NAME by its `// build:` lines, or else as optimised C."""
        source = PROGRAMS / name
        program = self.path / source.stem
        for line in annotations(source, "build") or ["gcc -O2 -g -pthread {src} -o {out}"]:
            self.run("sh", "-c", " ".join([line.replace("{src}", str(source)).replace("{out}", str(program)), *flags]))
        return program

    def edit(self, profile):
        """A connection to the profile, which gets the tables that it lacked."""
        self.edited |= {self.path / profile, (self.path / profile).parent}
        database = sqlite3.connect(self.path / profile)
        for part in (ROOT / "src/profile/schema").iterdir():
            database.executescript(part.read_text().replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS"))
        return database

    def view(self, name, profile="profile.tare"):
        return json.loads(self.tare("report", profile, "--view", name, "--format", "json").stdout)

    def named(self, name, profile="profile.tare"):
        return {row["name"]: row for row in self.view(name, profile)}
