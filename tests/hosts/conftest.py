"""Fixtures for remote hosts. Each host is a bubblewrap sandbox that the test starts itself."""

import os
import shlex

import pytest
from hosts.fake_docker import FakeDockerEngine
from hosts.sandbox import Sandbox, Sshd
from support import Project, need, write_script

from cindex.base.report import Reporter
from cindex.hosts.selection import host_for
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings


@pytest.fixture
def project(tmp_path):
    """A checkout whose path would break any careless quoting."""
    project = Project(tmp_path.resolve() / "my 'own' $HOME" / "check out")
    yield project
    project.close()


@pytest.fixture(autouse=True)
def bin_directory(tmp_path, monkeypatch):
    """A directory at the front of PATH. Also isolates every test from real container engines."""
    directory = tmp_path / "bin"
    directory.mkdir()
    monkeypatch.setenv("PATH", f"{directory}:{os.environ['PATH']}")
    monkeypatch.setenv("DOCKER_HOST", "unix:///dev/null/none")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    for name in ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "CONTAINER_HOST", "CONTAINER_CONNECTION"):
        monkeypatch.delenv(name, raising=False)
    storage = tmp_path / "storage.conf"
    storage.write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{tmp_path}/images"\n'
        f'rootless_storage_path = "{tmp_path}/images"\nrunroot = "{tmp_path}/run"\n'
    )
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(storage))
    return directory


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path / "remote")


@pytest.fixture
def engine(sandbox, monkeypatch):
    need("docker")
    engine = FakeDockerEngine(sandbox)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{engine.server_address}")
    yield engine
    engine.stop()


@pytest.fixture
def start_sshd(sandbox, bin_directory, tmp_path):
    """Starts a server. `ssh` then reads only a test configuration, which names it `devbox`."""
    servers, ssh = [], need("ssh")
    need("rsync")

    def start(*mounts):
        servers.append(Sshd(sandbox, tmp_path / f"ssh{len(servers)}", mounts))
        write_script(
            bin_directory / "ssh", f'exec {ssh} -F {shlex.quote(str(servers[-1].config))} "$@"'
        )
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def connect(project):
    """Creates a host from settings, and stops it after the test."""
    hosts = []

    def make(root=project.root, **settings):
        hosts.append(host_for(Workspace(root), Settings(**settings), Reporter()))
        return hosts[-1]

    yield make
    for host in hosts:
        host.stop()
