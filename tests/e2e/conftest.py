import pytest

from harness import Workspace


@pytest.fixture
def here(tmp_path):
    """An empty folder to build and profile programs in."""
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.check_laws()
