"""The order in which sources are tried, and what counts as a match in each."""

import re
import shutil
import subprocess

import pytest
from deps.scenario import commit, git, link, result_of, sha256, states, write_archive

from cindex.deps.cache.store import DependencyCache
from cindex.deps.model import Dependency


def fetch_one(scenario, url, pin, is_git=True, name="dep", **options):
    place = () if is_git else (str(scenario.root / "got"),)
    dependency = Dependency("ExternalProject", name, url, pin, is_git, place)
    return scenario.fetch(**options).fetcher.fetch([dependency])[0]


def test_each_source_is_used_when_those_before_it_fail(scenario, serve):
    url, pin = scenario.add_repository("a")
    given, known = serve("given"), serve("known")
    copies = [
        scenario.mirror / "renamed",
        given.root / "a",
        scenario.root / "my-fork",
        known.root / "b",
    ]
    for copy in copies:
        scenario.clone("a", copy)
        git(copy, "remote", "remove", "origin")
    options = {"mirror": [scenario.mirror, given.url], "known": {url: [f"{known.url}/b"]}}
    origins = [copies[0], f"{given.url}/a", copies[2], f"{known.url}/b"]
    for copy, origin in zip(copies, origins, strict=True):
        assert fetch_one(scenario, url, pin, **options).origin == str(origin)
        assert fetch_one(scenario, url, pin, **options).origin == f"cache, from {origin}"
        assert scenario.server.requests == []
        shutil.rmtree(copy)
        scenario.reset_machine()
    assert fetch_one(scenario, url, pin, **options).origin == url


def test_a_clone_without_the_commit_is_not_used_whatever_its_name(scenario):
    url, pin = scenario.add_repository("a")
    commit(scenario.mirror / "a", {"a.h": "another"}, tag="v1")
    assert fetch_one(scenario, url, pin, mirror=[scenario.mirror], offline=True).state == "missing"


def test_a_tag_matches_only_by_remote_url_or_else_by_directory_name(scenario):
    url, pin = scenario.add_repository("a")
    options = {"mirror": [scenario.mirror], "offline": True}
    commit(scenario.mirror / "a-like", tag="v1")
    assert fetch_one(scenario, url, "v1", **options).state == "missing"
    same_name = commit(scenario.mirror / "a", tag="v1")
    by_name = fetch_one(scenario, url, "v1", **options)
    assert (by_name.version, by_name.origin) == (same_name, f"{scenario.mirror}/a (by its name)")
    scenario.reset_machine()
    git(scenario.clone("a", scenario.mirror / "z"), "remote", "set-url", "origin", f"{url}.git/")
    assert fetch_one(scenario, url, "v1", **options).version == pin


def test_clones_that_disagree_about_a_tag_are_not_used(scenario, capsys):
    url, pin = scenario.add_repository("a")
    scenario.clone("a", scenario.mirror / "first")
    git(scenario.clone("a", scenario.mirror / "second"), "tag", "-f", "v1", "HEAD")
    assert fetch_one(scenario, url, "v1", mirror=[scenario.mirror], offline=True).state == "missing"
    assert "v1 of dep is ambiguous" in capsys.readouterr().err
    assert fetch_one(scenario, url, "v1", mirror=[scenario.mirror]).version == pin


def test_a_remote_branch_wins_over_the_users_local_branch(scenario):
    url, _ = scenario.add_repository("a")
    commit(scenario.clone("a", scenario.root / "a"), {"a.h": "mine"})
    newest = git(scenario.server.root / "a", "rev-parse", "HEAD")
    assert fetch_one(scenario, url, "main", offline=True).version == newest


def test_a_branch_of_a_repository_on_this_machine_is_followed(scenario):
    for text in ("first", "second"):
        newest = commit(scenario.server.root / "a", {"a.h": text})
        result = fetch_one(scenario, str(scenario.server.root / "a"), "main", offline=True)
        assert result.version == newest


def test_the_users_git_settings_apply(scenario, tmp_path):
    url, pin = scenario.add_repository("a")
    key = f"url.{scenario.server.root}/.insteadOf"
    git(tmp_path, "config", "--global", key, f"{scenario.server.url}/")
    assert fetch_one(scenario, url, "v1", offline=True).version == pin
    assert scenario.server.requests == []


def test_a_server_with_only_the_dumb_http_protocol_works(scenario):
    _, pin = scenario.add_repository("a")
    git(scenario.clone("a", scenario.server.root / "plain.git", "--bare"), "update-server-info")
    scenario.server.has_smart_protocol = False
    assert fetch_one(scenario, f"{scenario.server.url}/plain.git", pin).version == pin


def test_a_file_is_matched_by_hash_and_a_mismatch_gets_a_warning(scenario, capsys):
    url, digest = scenario.add_archive("a")
    write_archive(scenario.mirror / "a.tar.gz", {"other": b"version"})
    options = {"is_git": False, "mirror": [scenario.mirror], "offline": True}
    assert fetch_one(scenario, url, f"sha256={digest}", **options).state == "missing"
    assert f"not {digest}" in capsys.readouterr().err
    shutil.copy(scenario.server.root / "a.tar.gz", scenario.mirror / "a-1.0 (1).tar.gz")
    assert fetch_one(scenario, url, f"sha256={digest}", **options).version == digest


def test_files_without_a_hash_that_share_a_name_are_not_used(scenario, capsys):
    url, _ = scenario.add_archive("a")
    for directory in ("x", "y"):
        write_archive(scenario.mirror / directory / "a.tar.gz", {directory: b""})
    result = fetch_one(scenario, url, "", is_git=False, mirror=[scenario.mirror], offline=True)
    assert result.state == "missing"
    assert "is ambiguous" in capsys.readouterr().err


@pytest.mark.parametrize("is_git", [False, True])
@pytest.mark.parametrize("where", ["checkout", "directory", "url"])
def test_a_match_by_name_is_cached_for_one_checkout_only(scenario, serve, tmp_path, is_git, where):
    server = serve("given")
    directory = {"checkout": scenario.root, "directory": scenario.mirror, "url": server.root}[where]
    if is_git:
        (url, real), pin = scenario.add_repository("a"), "v1"
        same_name = commit(directory / "a", tag="v1")
    else:
        (url, real), pin = scenario.add_archive("a"), ""
        same_name = write_archive(directory / "a.tar.gz", {"other": b""})
    first = fetch_one(scenario, url, pin, is_git, mirror=[scenario.mirror, server.url])
    assert first.version == same_name
    again = fetch_one(scenario, url, pin, is_git, offline=True)
    assert again.version == same_name and again.origin.startswith("cache")
    scenario.project.root = tmp_path / "second"
    scenario.project.root.mkdir()
    assert fetch_one(scenario, url, pin, is_git).version == real


def test_a_match_by_name_that_the_project_has_cloned_is_not_shared(scenario, tmp_path):
    url, real = scenario.add_repository("a")
    same_name = commit(scenario.mirror / "a", tag="v1")
    idle = "CONFIGURE_COMMAND true BUILD_COMMAND true INSTALL_COMMAND true"
    scenario.write_cmakelists(f"ExternalProject_Add(a GIT_REPOSITORY {url} GIT_TAG v1 {idle})")
    scenario.run_steps(scenario.configure(mirror=[scenario.mirror]))
    shutil.rmtree(DependencyCache().root)
    assert result_of(scenario.fetch(offline=True), "a").version == same_name
    scenario.project.root = tmp_path / "second"
    scenario.project.root.mkdir()
    assert fetch_one(scenario, url, "v1").version == real


def test_a_file_at_its_urls_path_in_a_mirror_serves_every_checkout(scenario, tmp_path):
    url = f"{scenario.server.url}/owner/a.tar.gz"
    digest = write_archive(scenario.mirror / "owner/a.tar.gz", {})
    fetch_one(scenario, url, "", is_git=False, mirror=[scenario.mirror], offline=True)
    scenario.project.root = tmp_path / "second"
    scenario.project.root.mkdir()
    assert fetch_one(scenario, url, "", is_git=False, offline=True).version == digest


def test_an_escaped_slash_in_a_url_cannot_leave_the_mirror_directory(scenario, tmp_path):
    write_archive(tmp_path / "a.tar.gz", {})
    url = f"{scenario.server.url}/%2F{str(tmp_path)[1:]}/a.tar.gz"
    assert fetch_one(scenario, url, "", is_git=False, offline=True).state == "missing"


@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: bytes(len(old))])
def test_a_damaged_file_in_the_cache_is_fetched_again(scenario, damage):
    url, digest = scenario.add_archive("a")
    fetch_one(scenario, url, f"sha256={digest}", is_git=False)
    (scenario.root / "got").unlink()
    cached = DependencyCache().find_file(f"sha256={digest}").path
    cached.write_bytes(damage(cached.read_bytes()))
    fetch_one(scenario, url, f"sha256={digest}", is_git=False)
    assert (scenario.root / "got").read_bytes() == (scenario.server.root / "a.tar.gz").read_bytes()


def test_a_damaged_file_that_cannot_be_fetched_again_is_missing(scenario):
    url, digest = scenario.add_archive("a")
    scenario.write_cmakelists(f"file(DOWNLOAD {url} got EXPECTED_HASH SHA256={digest})")
    scenario.configure()
    (scenario.build / "got").unlink()
    cached = DependencyCache().find_file(f"sha256={digest}").path
    cached.write_bytes(bytes(cached.stat().st_size))
    assert states(scenario.configure(offline=True)) == {"got": "missing"}


def test_projects_that_share_an_archive_all_get_it(scenario):
    (source := scenario.server.root / "big").write_bytes(bytes(1 << 22))
    url, pin, place = source.as_uri(), f"sha256={sha256(source)}", scenario.root / "got"
    projects = [Dependency("ExternalProject", n, url, pin, False, (str(place),)) for n in "abcdef"]
    for _ in range(5):
        assert {each.state for each in scenario.fetch().fetcher.fetch(projects)} == {"cached"}
        assert f"sha256={sha256(place)}" == pin
        place.unlink()


def test_the_suggested_commands_create_a_working_mirror(scenario, tmp_path, capsys):
    _, inner = scenario.add_repository("inner")
    outer, _ = scenario.add_repository("outer")
    outer_pin = link(scenario.server.root / "outer", "in", "../inner", inner)
    link(scenario.root, "ext/outer", outer, outer_pin)
    url, _ = scenario.add_repository("b")
    archive, _ = scenario.add_archive("c")
    scenario.write_cmakelists(f"""
        ExternalProject_Add(b GIT_REPOSITORY {url} GIT_TAG v1)
        file(DOWNLOAD "{archive}?version=1&x=y" c.tgz)""")
    scenario.configure(offline=True).report_missing()
    report = capsys.readouterr().err
    assert report.count("warning:") == 1 and "Missing 3 dependencies" in report
    script = "\n".join(re.findall(r"^  ((?:git|curl|\(cd) .*)", report, re.MULTILINE))
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, capture_output=True)
    manager = scenario.fetch(offline=True, mirror=[tmp_path / "cindex-mirror"])
    assert "missing" not in states(manager).values()
    assert result_of(manager, "ext/outer/in").version == inner
