import os
import sysconfig

import pytest
from deps.server import Server
from deps.world import World
from support import need


@pytest.fixture(autouse=True)
def plain_settings(tmp_path, monkeypatch):
    """Neither git nor pip has the real user's settings, or a proxy."""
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
def world(project, serve, tmp_path):
    return World(project, serve("upstream"), tmp_path)


@pytest.fixture(params=["the system's", "the wheel's"])
def with_each_cmake(request, world):
    """Their FetchContent modules differ much."""
    scripts = sysconfig.get_path("scripts")
    others = os.pathsep.join(each for each in os.get_exec_path() if each != scripts)
    path = others if request.param == "the system's" else scripts
    world.cmake = need("cmake", path=path)
