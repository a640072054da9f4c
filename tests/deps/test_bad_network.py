import socket
import subprocess

import pytest
from deps.world import git, link, result, states
from support import CINDEX

from cindex.deps.cache.store import DependencyCache
from cindex.deps.model import Dependency


def download(world, url, pin="", **options):
    dependency = Dependency("download", "file", url, pin, is_git=False)
    return world.fetch(**options).fetcher.fetch([dependency])[0]


def start_fetch(root):
    return subprocess.Popen([*CINDEX, "deps", "fetch"], cwd=root, stderr=subprocess.PIPE, text=True)


def test_a_silent_host_is_waited_for_once_and_the_others_still_serve(world, serve):
    for name in "abc":
        world.submodule(name)
    archive, _ = world.archive("d")
    world.lists(f"file(DOWNLOAD {archive} d)")
    silent = serve("silent")
    silent.faults[""] = ["silence"] * 99
    supply = world.configure(mirror=[silent.url], network_timeout=2)
    assert "missing" not in states(supply).values()
    assert len(silent.requests) == 1


def test_a_host_that_refuses_is_asked_once(world):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in "abc":
            link(world.root, name, f"http://127.0.0.1:{closed.getsockname()[1]}/{name}", "1" * 40)
        problems = [each.problems[-1] for each in world.fetch().results]
    assert sum("not tried" in problem for problem in problems) == 2


def test_transfers_run_side_by_side(world):
    """The first is held until the second has been asked for."""
    fetcher = world.fetch().fetcher
    first, second = (Dependency("download", n, world.archive(n)[0], "", False) for n in "ab")
    world.server.faults["a.tar"] = ["pause"]
    held = fetcher.start(first)
    world.server.is_stalling.wait()
    assert fetcher.fetch([second])[0].state == "cached" and not held.done()
    world.server.go_on.set()
    assert held.result()[0].state == "cached"


@pytest.mark.parametrize("fault", ["drop", "busy", "half", "stall"])
def test_a_download_survives(world, fault):
    url, digest = world.archive("a")
    world.server.faults["a.tar"] = [fault]
    assert download(world, url, f"sha256={digest}", network_timeout=1).version == digest
    assert bool(world.server.ranges) == (fault in ("half", "stall"))


@pytest.mark.parametrize("fault", ["drop", "busy", "half", "stall", "wrong bytes"])
def test_a_clone_survives(world, fault):
    world.submodule("a")
    # git asks for the refs twice, and then for the pack.
    world.server.faults["/a/git-upload-pack"] = [None, None, fault]
    assert states(world.fetch(network_timeout=2)) == {"ext/a": "in place"}
    assert world.server.faults["/a/git-upload-pack"] == []
    git(world.root / "ext/a", "fsck")


def test_half_a_file_never_passes_for_a_whole_one_even_without_a_hash(world):
    (world.server.root / "a.h").write_text("x" * 100)
    world.server.faults["a.h"] = ["half"] * 99
    assert download(world, f"{world.server.url}/a.h").state == "missing"
    assert len(world.server.requests) == 3


def test_wrong_bytes_from_a_mirror_lead_on_to_upstream(world, serve, capsys):
    url, digest = world.archive("a")
    liar = serve("upstream")
    liar.faults[""] = ["wrong bytes"] * 99
    assert download(world, url, f"sha256={digest}", mirror=[liar.url]).origin == url
    assert "Not using" in capsys.readouterr().err


def test_an_archive_without_a_hash_must_at_least_be_whole(world):
    url, _ = world.archive("a")
    world.server.faults["a.tar"] = ["wrong bytes"]
    assert download(world, url).state == "missing"
    (world.server.root / "a.tar.gz").write_text("<html>Please log in</html>")
    assert download(world, url).problems == (f"{url}: it is not an archive",)


def test_the_proxy_is_used(world, serve, monkeypatch):
    world.submodule("a")
    url, _ = world.archive("b")
    monkeypatch.setenv("http_proxy", serve("upstream").url)
    assert download(world, url).state == "cached"
    assert (world.root / "ext/a/a.h").exists()
    assert world.server.requests == []


def test_no_password_is_asked_for(world, tmp_path, monkeypatch):
    world.submodule("a")
    world.server.login = "me:secret"
    asker = tmp_path / "ask"
    asker.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    asker.chmod(0o755)
    monkeypatch.setenv("GIT_ASKPASS", str(asker))
    monkeypatch.setenv("SSH_ASKPASS", str(asker))
    assert result(world.fetch(), "ext/a").state == "missing"
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize(
    ("path", "faults"), [("/a/git-upload-pack", [None, None, "pause"]), ("b.tar", ["pause"])]
)
def test_a_kill_in_mid_fetch_leaves_the_cache_sound(world, path, faults):
    pin = world.submodule("a")
    url, digest = world.archive("b")
    world.lists(f"file(DOWNLOAD {url} b.tgz)")
    world.server.faults[path] = [*faults]
    with start_fetch(world.root) as killed:
        assert world.server.is_stalling.wait(120)
        killed.kill()
    assert DependencyCache().file(url) is None
    world.server.go_on.set()
    world.project.run("deps", "fetch")
    assert DependencyCache().file(url).sha256 == digest
    git(DependencyCache().commit(pin).directory, "fsck")
    assert [each for each in (DependencyCache().root / "scratch").iterdir() if each.is_dir()] == []


def test_two_builds_at_once_download_each_thing_once(world, tmp_path):
    world.submodule("a")
    url, _ = world.archive("b")
    world.lists(f"file(DOWNLOAD {url} b.tgz)")
    git(tmp_path, "clone", "-q", world.root, "second")
    (tmp_path / "second/CMakeLists.txt").write_text((world.root / "CMakeLists.txt").read_text())
    world.server.faults["b.tar"] = ["pause"]
    with start_fetch(world.root) as first, start_fetch(tmp_path / "second") as second:
        for build in (first, second):
            assert any("Configuring" in line for line in build.stderr)
        assert world.server.is_stalling.wait(120)
        world.server.go_on.set()
        assert (first.wait(), second.wait()) == (0, 0)
    assert (tmp_path / "second/ext/a/a.h").read_text() == "one"
    assert world.server.requests.count("/b.tar.gz") == 1
    assert world.server.requests.count("/a/git-upload-pack") == 3
