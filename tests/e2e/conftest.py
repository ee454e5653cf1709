import os
import re

import pytest

from harness import ROOT, Workspace

ALLOWED_SKIPS = [line for line in (ROOT / ".ci/allowed-skips").read_text().splitlines() if not line.startswith("#")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, unless its reason is on the list."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("TARE_CI"):
        reason = report.longrepr[2]
        if not any(re.search(pattern, reason) for pattern in ALLOWED_SKIPS):
            report.outcome, report.longrepr = "failed", f"{reason}, which is not in .ci/allowed-skips"


@pytest.fixture
def here(tmp_path):
    """An empty folder to build and profile programs in."""
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.check_laws()
