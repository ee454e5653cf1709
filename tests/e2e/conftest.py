import os
import re

import pytest

from harness import ROOT, TARE, Workspace

ALLOWED_SKIPS = [line for line in (ROOT / ".ci/allowed-skips").read_text().splitlines() if not line.startswith("#")]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call):
    """In CI a skip is a failure, unless its reason is on the list."""
    if call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception) and os.environ.get("TARE_CI"):
        reason = call.excinfo.value.msg
        if not any(re.search(pattern, reason) for pattern in ALLOWED_SKIPS):
            failure = AssertionError(f"skipped: {reason}, which is not in .ci/allowed-skips")
            call.excinfo = pytest.ExceptionInfo.from_exc_info((AssertionError, failure, call.excinfo.tb))


def pytest_runtest_logreport(report):
    """A test that often needs the second try that setup.cfg allows has a cause to be found."""
    if report.outcome == "rerun":
        with open(TARE.parents[1] / "second-tries.log", "a") as log:
            print(report.nodeid, report.longrepr.reprcrash, file=log)


@pytest.fixture
def here(tmp_path):
    """An empty folder to build and profile programs in."""
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.check_laws()
