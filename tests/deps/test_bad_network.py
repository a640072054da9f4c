"""Fetching survives slow, silent and faulty servers, and killed or concurrent builds."""

import fcntl
import socket
import subprocess

import pytest
from deps.scenario import git, link, result_of, states
from support import CINDEX

from cindex.deps.cache.store import DependencyCache
from cindex.deps.model import Dependency


def download(scenario, url, pin="", **options):
    dependency = Dependency("download", "file", url, pin, is_git=False)
    return scenario.fetch(**options).fetcher.fetch([dependency])[0]


def start_fetch(root):
    return subprocess.Popen([*CINDEX, "deps", "fetch"], cwd=root, stderr=subprocess.PIPE, text=True)


def test_a_silent_mirror_times_out_once_and_upstream_is_used(scenario, serve):
    for name in "abc":
        scenario.add_submodule(name)
    archive, _ = scenario.add_archive("d")
    scenario.write_cmakelists(f"file(DOWNLOAD {archive} d)")
    silent = serve("silent")
    silent.faults[""] = ["silence"] * 99
    manager = scenario.configure(mirror=[silent.url], network_timeout=2)
    assert "missing" not in states(manager).values()
    assert len(silent.requests) == 1


def test_a_host_that_refuses_connections_is_tried_once(scenario):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for name in "abc":
            link(scenario.root, name, f"http://127.0.0.1:{port}/{name}", "1" * 40)
        problems = [each.problems[-1] for each in scenario.fetch().results]
    assert sum("not tried" in problem for problem in problems) == 2


def test_transfers_run_in_parallel(scenario):
    """The server pauses the first transfer until the second has finished."""
    fetcher = scenario.fetch().fetcher
    first, second = (Dependency("download", n, scenario.add_archive(n)[0], "", False) for n in "ab")
    scenario.server.faults["a.tar"] = ["pause"]
    held = fetcher.start(first)
    scenario.server.is_stalling.wait()
    assert fetcher.fetch([second])[0].state == "cached" and not held.done()
    scenario.server.resume.set()
    assert held.result()[0].state == "cached"


@pytest.mark.parametrize("fault", ["drop", "busy", "half", "stall"])
def test_a_download_is_retried_after_a_transient_fault(scenario, fault):
    url, digest = scenario.add_archive("a")
    scenario.server.faults["a.tar"] = [fault]
    assert download(scenario, url, f"sha256={digest}", network_timeout=1).version == digest
    assert bool(scenario.server.ranges) == (fault in ("half", "stall"))


@pytest.mark.parametrize("fault", ["drop", "busy", "half", "stall", "wrong bytes"])
def test_a_git_fetch_is_retried_after_a_transient_fault(scenario, fault):
    scenario.add_submodule("a")
    # git asks for the refs twice, and then for the pack.
    scenario.server.faults["/a/git-upload-pack"] = [None, None, fault]
    assert states(scenario.fetch(network_timeout=2)) == {"ext/a": "in place"}
    assert scenario.server.faults["/a/git-upload-pack"] == []
    git(scenario.root / "ext/a", "fsck")


def test_a_truncated_download_is_rejected_even_without_a_hash(scenario):
    (scenario.server.root / "a.h").write_text("x" * 100)
    scenario.server.faults["a.h"] = ["half"] * 99
    assert download(scenario, f"{scenario.server.url}/a.h").state == "missing"
    assert len(scenario.server.requests) == 3


def test_a_corrupt_file_from_a_mirror_falls_back_to_upstream(scenario, serve, capsys):
    url, digest = scenario.add_archive("a")
    corrupting_mirror = serve("upstream")
    corrupting_mirror.faults[""] = ["wrong bytes"] * 99
    assert download(scenario, url, f"sha256={digest}", mirror=[corrupting_mirror.url]).origin == url
    assert "Not using" in capsys.readouterr().err


def test_an_archive_without_a_hash_must_be_a_valid_archive(scenario):
    url, _ = scenario.add_archive("a")
    scenario.server.faults["a.tar"] = ["wrong bytes"]
    assert download(scenario, url).state == "missing"
    (scenario.server.root / "a.tar.gz").write_text("<html>Please log in</html>")
    assert download(scenario, url).problems == (f"{url}: it is not an archive",)


def test_the_proxy_is_used(scenario, serve, monkeypatch):
    scenario.add_submodule("a")
    url, _ = scenario.add_archive("b")
    monkeypatch.setenv("http_proxy", serve("upstream").url)
    assert download(scenario, url).state == "cached"
    assert (scenario.root / "ext/a/a.h").exists()
    assert scenario.server.requests == []


def test_git_never_prompts_for_a_password(scenario, tmp_path, monkeypatch):
    scenario.add_submodule("a")
    scenario.server.login = "me:secret"
    askpass = tmp_path / "ask"
    askpass.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    askpass.chmod(0o755)
    monkeypatch.setenv("GIT_ASKPASS", str(askpass))
    monkeypatch.setenv("SSH_ASKPASS", str(askpass))
    assert result_of(scenario.fetch(), "ext/a").state == "missing"
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize(
    ("path", "faults"), [("/a/git-upload-pack", [None, None, "pause"]), ("b.tar", ["pause"])]
)
def test_a_killed_fetch_leaves_the_cache_consistent(scenario, path, faults):
    pin = scenario.add_submodule("a")
    url, digest = scenario.add_archive("b")
    scenario.write_cmakelists(f"file(DOWNLOAD {url} b.tgz)")
    scenario.server.faults[path] = [*faults]
    with start_fetch(scenario.root) as killed:
        assert scenario.server.is_stalling.wait(120)
        killed.kill()
    assert DependencyCache().find_file(url) is None
    scenario.server.resume.set()
    scenario.project.run("deps", "fetch")
    assert DependencyCache().find_file(url).sha256 == digest
    git(DependencyCache().find_commit(pin).directory, "fsck")
    assert [each for each in (DependencyCache().root / "scratch").iterdir() if each.is_dir()] == []


def test_the_cache_lock_works_on_nfs(monkeypatch):
    """NFS implements flock with lockf, whose exclusive lock needs a writable descriptor."""
    monkeypatch.setattr(fcntl, "flock", fcntl.lockf)
    with DependencyCache().locked_scratch("key") as scratch:
        assert scratch.is_dir()


def test_concurrent_builds_download_each_dependency_once(scenario, tmp_path):
    scenario.add_submodule("a")
    url, _ = scenario.add_archive("b")
    scenario.write_cmakelists(f"file(DOWNLOAD {url} b.tgz)")
    git(tmp_path, "clone", "-q", scenario.root, "second")
    (tmp_path / "second/CMakeLists.txt").write_text((scenario.root / "CMakeLists.txt").read_text())
    scenario.server.faults["b.tar"] = ["pause"]
    with start_fetch(scenario.root) as first, start_fetch(tmp_path / "second") as second:
        for build in (first, second):
            assert any("Configuring" in line for line in build.stderr)
        assert scenario.server.is_stalling.wait(120)
        scenario.server.resume.set()
        assert (first.wait(), second.wait()) == (0, 0)
    assert (tmp_path / "second/ext/a/a.h").read_text() == "one"
    assert scenario.server.requests.count("/b.tar.gz") == 1
    assert scenario.server.requests.count("/a/git-upload-pack") == 3
