"""Fixtures for all tests."""

import pytest
from indexing import Indexer
from support import Project


@pytest.fixture(autouse=True, scope="session")
def private_home_for_shared_fixtures(tmp_path_factory):
    """Fixtures with a wider scope than one test are set up before `private_home`."""
    with pytest.MonkeyPatch.context() as patch:
        use_temporary_home(tmp_path_factory, patch)
        yield


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the real user's caches and settings."""
    use_temporary_home(tmp_path_factory, monkeypatch)


def use_temporary_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(variable, str(home / variable.lower()))


@pytest.fixture
def project(tmp_path):
    """An empty checkout."""
    project = Project(tmp_path.resolve() / "project")
    yield project
    project.close()


@pytest.fixture
def indexer(project):
    """Indexes the checkout in the test's own process."""
    return Indexer(project)
