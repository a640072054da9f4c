import re
import shutil
import subprocess

import pytest
from deps.world import commit, git, link, result, sha256, states, write_archive

from cindex.deps.cache.store import DependencyCache
from cindex.deps.model import Dependency


def obtain(world, url, pin, is_git=True, name="dep", **options):
    place = () if is_git else (str(world.root / "got"),)
    dependency = Dependency("ExternalProject", name, url, pin, is_git, place)
    return world.fetch(**options).fetcher.fetch([dependency])[0]


def test_each_source_is_used_when_those_before_it_fail(world, serve):
    url, pin = world.upstream("a")
    given, known = serve("given"), serve("known")
    copies = [world.mirror / "renamed", given.root / "a", world.root / "my-fork", known.root / "b"]
    for copy in copies:
        world.clone("a", copy)
        git(copy, "remote", "remove", "origin")
    options = {"mirror": [world.mirror, given.url], "known": {url: [f"{known.url}/b"]}}
    origins = [copies[0], f"{given.url}/a", copies[2], f"{known.url}/b"]
    for copy, origin in zip(copies, origins, strict=True):
        assert obtain(world, url, pin, **options).origin == str(origin)
        assert obtain(world, url, pin, **options).origin == f"cache, from {origin}"
        assert world.server.requests == []
        shutil.rmtree(copy)
        world.forget()
    assert obtain(world, url, pin, **options).origin == url


def test_a_clone_without_the_commit_is_not_used_whatever_its_name(world):
    url, pin = world.upstream("a")
    commit(world.mirror / "a", {"a.h": "another"}, tag="v1")
    assert obtain(world, url, pin, mirror=[world.mirror], offline=True).state == "missing"


def test_a_tag_is_taken_by_remote_then_by_directory_name_and_from_no_other_clone(world):
    url, pin = world.upstream("a")
    options = {"mirror": [world.mirror], "offline": True}
    commit(world.mirror / "a-like", tag="v1")
    assert obtain(world, url, "v1", **options).state == "missing"
    namesake = commit(world.mirror / "a", tag="v1")
    by_name = obtain(world, url, "v1", **options)
    assert (by_name.version, by_name.origin) == (namesake, f"{world.mirror}/a (by its name)")
    world.forget()
    git(world.clone("a", world.mirror / "z"), "remote", "set-url", "origin", f"{url}.git/")
    assert obtain(world, url, "v1", **options).version == pin


def test_clones_that_disagree_about_a_tag_are_not_used(world, capsys):
    url, pin = world.upstream("a")
    world.clone("a", world.mirror / "first")
    git(world.clone("a", world.mirror / "second"), "tag", "-f", "v1", "HEAD")
    assert obtain(world, url, "v1", mirror=[world.mirror], offline=True).state == "missing"
    assert "v1 of dep is ambiguous" in capsys.readouterr().err
    assert obtain(world, url, "v1", mirror=[world.mirror]).version == pin


def test_a_branch_is_upstreams_and_not_the_users_own(world):
    url, _ = world.upstream("a")
    commit(world.clone("a", world.root / "a"), {"a.h": "mine"})
    newest = git(world.server.root / "a", "rev-parse", "HEAD")
    assert obtain(world, url, "main", offline=True).version == newest


def test_a_branch_of_a_repository_on_this_machine_is_followed(world):
    for text in ("first", "second"):
        newest = commit(world.server.root / "a", {"a.h": text})
        assert obtain(world, str(world.server.root / "a"), "main", offline=True).version == newest


def test_the_users_git_settings_apply(world, tmp_path):
    url, pin = world.upstream("a")
    git(
        tmp_path,
        "config",
        "--global",
        f"url.{world.server.root}/.insteadOf",
        f"{world.server.url}/",
    )
    assert obtain(world, url, "v1", offline=True).version == pin
    assert world.server.requests == []


def test_a_server_of_plain_files_serves_git_too(world):
    _, pin = world.upstream("a")
    git(world.clone("a", world.server.root / "plain.git", "--bare"), "update-server-info")
    world.server.speaks_git = False
    assert obtain(world, f"{world.server.url}/plain.git", pin).version == pin


def test_a_file_is_known_by_its_hash_and_a_wrong_one_is_passed_over_aloud(world, capsys):
    url, digest = world.archive("a")
    write_archive(world.mirror / "a.tar.gz", {"other": b"version"})
    options = {"is_git": False, "mirror": [world.mirror], "offline": True}
    assert obtain(world, url, f"sha256={digest}", **options).state == "missing"
    assert f"not {digest}" in capsys.readouterr().err
    shutil.copy(world.server.root / "a.tar.gz", world.mirror / "a-1.0 (1).tar.gz")
    assert obtain(world, url, f"sha256={digest}", **options).version == digest


def test_files_without_a_hash_that_share_a_name_are_not_used(world, capsys):
    url, _ = world.archive("a")
    for directory in ("x", "y"):
        write_archive(world.mirror / directory / "a.tar.gz", {directory: b""})
    assert obtain(world, url, "", False, mirror=[world.mirror], offline=True).state == "missing"
    assert "is ambiguous" in capsys.readouterr().err


@pytest.mark.parametrize("is_git", [False, True])
@pytest.mark.parametrize("where", ["checkout", "directory", "url"])
def test_a_namesake_serves_only_the_checkout_that_took_it(world, serve, tmp_path, is_git, where):
    server = serve("given")
    directory = {"checkout": world.root, "directory": world.mirror, "url": server.root}[where]
    if is_git:
        (url, real), pin = world.upstream("a"), "v1"
        namesake = commit(directory / "a", tag="v1")
    else:
        (url, real), pin = world.archive("a"), ""
        namesake = write_archive(directory / "a.tar.gz", {"other": b""})
    assert obtain(world, url, pin, is_git, mirror=[world.mirror, server.url]).version == namesake
    again = obtain(world, url, pin, is_git, offline=True)
    assert again.version == namesake and again.origin.startswith("cache")
    world.project.root = tmp_path / "second"
    world.project.root.mkdir()
    assert obtain(world, url, pin, is_git).version == real


def test_a_namesake_that_the_project_has_cloned_stays_with_its_checkout(world, tmp_path):
    url, real = world.upstream("a")
    namesake = commit(world.mirror / "a", tag="v1")
    idle = "CONFIGURE_COMMAND true BUILD_COMMAND true INSTALL_COMMAND true"
    world.lists(f"ExternalProject_Add(a GIT_REPOSITORY {url} GIT_TAG v1 {idle})")
    world.run_steps(world.configure(mirror=[world.mirror]))
    shutil.rmtree(DependencyCache().root)
    assert result(world.fetch(offline=True), "a").version == namesake
    world.project.root = tmp_path / "second"
    world.project.root.mkdir()
    assert obtain(world, url, "v1").version == real


def test_a_file_at_its_urls_path_in_a_mirror_serves_every_checkout(world, tmp_path):
    url = f"{world.server.url}/owner/a.tar.gz"
    digest = write_archive(world.mirror / "owner/a.tar.gz", {})
    obtain(world, url, "", False, mirror=[world.mirror], offline=True)
    world.project.root = tmp_path / "second"
    world.project.root.mkdir()
    assert obtain(world, url, "", False, offline=True).version == digest


def test_an_escaped_slash_in_a_url_leads_out_of_no_directory(world, tmp_path):
    write_archive(tmp_path / "a.tar.gz", {})
    url = f"{world.server.url}/%2F{str(tmp_path)[1:]}/a.tar.gz"
    assert obtain(world, url, "", False, offline=True).state == "missing"


@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: bytes(len(old))])
def test_a_damaged_file_in_the_cache_is_fetched_again(world, damage):
    url, digest = world.archive("a")
    obtain(world, url, f"sha256={digest}", is_git=False)
    (world.root / "got").unlink()
    cached = DependencyCache().file(f"sha256={digest}").path
    cached.write_bytes(damage(cached.read_bytes()))
    obtain(world, url, f"sha256={digest}", is_git=False)
    assert (world.root / "got").read_bytes() == (world.server.root / "a.tar.gz").read_bytes()


def test_a_damaged_file_that_cannot_be_had_again_is_missing(world):
    url, digest = world.archive("a")
    world.lists(f"file(DOWNLOAD {url} got EXPECTED_HASH SHA256={digest})")
    world.configure()
    (world.build / "got").unlink()
    cached = DependencyCache().file(f"sha256={digest}").path
    cached.write_bytes(bytes(cached.stat().st_size))
    assert states(world.configure(offline=True)) == {"got": "missing"}


def test_projects_that_share_an_archive_all_get_it(world):
    (source := world.server.root / "big").write_bytes(bytes(1 << 22))
    url, pin, place = source.as_uri(), f"sha256={sha256(source)}", world.root / "got"
    projects = [Dependency("ExternalProject", n, url, pin, False, (str(place),)) for n in "abcdef"]
    for _ in range(5):
        assert {each.state for each in world.fetch().fetcher.fetch(projects)} == {"cached"}
        assert f"sha256={sha256(place)}" == pin
        place.unlink()


def test_the_commands_of_the_report_make_a_mirror_that_works(world, tmp_path, capsys):
    _, inner = world.upstream("inner")
    outer, _ = world.upstream("outer")
    link(world.root, "ext/outer", outer, link(world.server.root / "outer", "in", "../inner", inner))
    url, _ = world.upstream("b")
    archive, _ = world.archive("c")
    world.lists(f"""
        ExternalProject_Add(b GIT_REPOSITORY {url} GIT_TAG v1)
        file(DOWNLOAD "{archive}?version=1&x=y" c.tgz)""")
    world.configure(offline=True).report_missing()
    report = capsys.readouterr().err
    assert report.count("warning:") == 1 and "Missing 3 dependencies" in report
    script = "\n".join(re.findall(r"^  ((?:git|curl|\(cd) .*)", report, re.MULTILINE))
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, capture_output=True)
    supply = world.fetch(offline=True, mirror=[tmp_path / "cindex-mirror"])
    assert "missing" not in states(supply).values()
    assert result(supply, "ext/outer/in").version == inner
