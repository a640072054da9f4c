import os
import sysconfig

import pytest
from deps.scenario import Scenario
from deps.server import Server
from support import need


@pytest.fixture(autouse=True)
def isolated_settings(tmp_path, monkeypatch):
    """Hides the real user's settings and proxies from git and pip."""
    need("git")
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("GIT_", "PIP_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(name):
        (tmp_path / name).mkdir(exist_ok=True)
        servers.append(Server(tmp_path / name))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def scenario(project, serve, tmp_path):
    return Scenario(project, serve("upstream"), tmp_path)


@pytest.fixture(params=["system cmake", "pip cmake"])
def with_each_cmake(request, scenario):
    """Runs a test with two CMake releases, whose FetchContent modules differ widely."""
    scripts = sysconfig.get_path("scripts")
    others = os.pathsep.join(each for each in os.get_exec_path() if each != scripts)
    path = others if request.param == "system cmake" else scripts
    scenario.cmake = need("cmake", path=path)
