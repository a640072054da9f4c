import pytest
from indexing import Indexer
from support import Project


@pytest.fixture(autouse=True, scope="session")
def private_home_for_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        move_home(tmp_path_factory, patch)
        yield


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the real user's caches and settings."""
    move_home(tmp_path_factory, monkeypatch)


def move_home(tmp_path_factory, monkeypatch):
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
    return Indexer(project)
