"""A process cannot tell that tare has come and gone."""
import subprocess
import time


def test_sleeping_calls_end_as_they_would_have(here):
    process = here.start(here.build("probes/sleepers.c"), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    time.sleep(1)  # A timeout that starts again is late by at least this.
    for _ in range(2):
        assert "not probed" not in here.tare("record", "-q", "-p", process.pid, "--duration", "50ms").stderr
    rows = [line.split(",") for line in process.communicate(timeout=60)[0].splitlines()]
    assert process.returncode == 0 and len(rows) == 8
    for name, is_right, seconds in rows:
        assert is_right == "1", name
        assert not name.startswith("timed") or 1.99 < float(seconds) < 2.9, name
