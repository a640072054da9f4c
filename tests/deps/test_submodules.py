"""Submodules are checked out at their pins without losing the user's changes."""

import shutil

from deps.scenario import commit, git, link, result_of, states

from cindex.deps.cache.store import DependencyCache


def test_nested_submodules_look_as_if_git_had_checked_them_out(scenario):
    _, inner = scenario.add_repository("inner")
    url, _ = scenario.add_repository("outer")
    outer = link(scenario.server.root / "outer", "deep/inner", "../inner", inner)
    link(scenario.root, "ext/outer", url, outer)
    manager = scenario.fetch()
    assert states(manager) == {"ext/outer": "in place", "ext/outer/deep/inner": "in place"}
    shutil.rmtree(DependencyCache().root)
    nested = scenario.root / "ext/outer/deep/inner"
    assert (nested / "inner.h").read_text() == "one"
    assert (nested / ".git").is_file()
    assert git(nested, "describe") == "v1"
    assert git(nested, "remote", "get-url", "origin") == f"{scenario.server.url}/inner"
    assert git(scenario.root, "status", "--porcelain", "ext") == ""
    assert "\n-" not in "\n" + git(scenario.root, "submodule", "status", "--recursive")
    git(nested, "fetch", "--unshallow", "--tags")
    git(nested, "fsck")


def test_a_second_checkout_is_served_from_the_cache(scenario, tmp_path):
    scenario.add_submodule("a")
    scenario.fetch()
    git(tmp_path, "clone", "-q", scenario.root, "second")
    scenario.server.requests.clear()
    scenario.project.root = tmp_path / "second"
    assert result_of(scenario.fetch(), "ext/a").origin.startswith("cache, from http://")
    assert (tmp_path / "second/ext/a/a.h").read_text() == "one"
    assert scenario.server.requests == []


def test_a_directory_of_a_repository_gets_its_own_submodules_only(scenario):
    scenario.add_submodule("a")
    link(scenario.root, "other", *scenario.add_repository("b"))
    scenario.project.root = scenario.root / "ext"
    assert states(scenario.fetch()) == {"a": "in place"}


def test_a_submodule_follows_its_pin_and_keeps_edits_to_other_files(scenario):
    url, first = scenario.add_repository("a", notes="theirs")
    link(scenario.root, "ext/a", url, first)
    before = scenario.fetch().key_for_configure
    (scenario.root / "ext/a/notes").write_text("mine")
    link(scenario.root, "ext/a", url, git(scenario.server.root / "a", "rev-parse", "HEAD"))
    assert scenario.fetch().key_for_configure != before
    assert (scenario.root / "ext/a/a.h").read_text() == "two"
    assert (scenario.root / "ext/a/notes").read_text() == "mine"


def test_a_submodule_left_at_an_earlier_pin_is_updated(scenario):
    scenario.add_submodule("a")
    git(scenario.root, "submodule", "update", "--init")
    link(scenario.root, "ext/a", "", git(scenario.server.root / "a", "rev-parse", "HEAD"))
    assert states(scenario.fetch(offline=True)) == {"ext/a": "in place"}
    assert (scenario.root / "ext/a/a.h").read_text() == "two"


def test_an_edit_that_the_new_pin_would_overwrite_stays(scenario, capsys):
    scenario.add_submodule("a")
    scenario.fetch()
    (scenario.root / "ext/a/a.h").write_text("mine")
    link(scenario.root, "ext/a", "", git(scenario.server.root / "a", "rev-parse", "HEAD"))
    assert states(scenario.fetch()) == {"ext/a": "differs"}
    assert (scenario.root / "ext/a/a.h").read_text() == "mine"
    assert "not at the pinned" in capsys.readouterr().err


def test_the_users_own_commit_stays_even_when_the_project_updates_submodules(scenario, capsys):
    scenario.add_submodule("a")
    scenario.fetch()
    mine = commit(scenario.root / "ext/a", {"a.h": "mine"})
    scenario.write_cmakelists(
        "execute_process(COMMAND git submodule update --init --recursive"
        ' WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}" COMMAND_ERROR_IS_FATAL ANY)'
    )
    link(scenario.root, "ext/lost", f"{scenario.server.url}/lost", "1" * 40)
    assert states(scenario.configure()) == {"ext/a": "differs", "ext/lost": "missing"}
    assert git(scenario.root / "ext/a", "rev-parse", "HEAD") == mine
    assert f"ext/a: it is at {mine[:12]}" in capsys.readouterr().err


def test_files_copied_into_a_submodule_are_used_with_a_warning(scenario, capsys):
    scenario.add_submodule("a")
    (scenario.root / "ext/a/a.h").write_text("copied")
    assert states(scenario.fetch()) == {"ext/a": "differs"}
    assert (scenario.root / "ext/a/a.h").read_text() == "copied"
    assert "cannot be checked" in capsys.readouterr().err


def test_an_interrupted_submodule_update_is_completed(scenario):
    scenario.add_submodule("a")
    scenario.clone("a", scenario.root / "ext/a", "--no-checkout")
    assert states(scenario.fetch(offline=True)) == {"ext/a": "in place"}
    assert (scenario.root / "ext/a/a.h").read_text() == "one"


def test_after_deinit_the_old_repository_is_used_and_kept(scenario):
    scenario.add_submodule("a")
    git(scenario.root, "submodule", "update", "--init")
    git(scenario.root / "ext/a", "branch", "mine")
    git(scenario.root, "submodule", "deinit", "--all")
    assert states(scenario.fetch(offline=True)) == {"ext/a": "in place"}
    assert git(scenario.root / ".git/modules/ext/a", "branch", "--list", "mine") == "mine"


def test_unneeded_submodules_are_not_fetched(scenario):
    scenario.add_submodule("a")
    link(scenario.root, "ext/b", *scenario.add_repository("b"), extra_config="update = none")
    assert set(states(scenario.fetch(unneeded=["ext/a"])).values()) == {"not needed"}
    assert scenario.server.requests == []


def test_a_release_without_git_uses_what_it_has_and_guesses_nothing(scenario):
    scenario.add_submodule("a")
    scenario.add_submodule("b")
    (scenario.root / "ext/a/a.h").write_text("shipped")
    shutil.rmtree(scenario.root / ".git")
    assert states(scenario.fetch()) == {"ext/a": "in place", "ext/b": "missing"}


def test_an_unreadable_gitmodules_gets_a_warning(scenario, capsys):
    scenario.add_submodule("a")
    with (scenario.root / ".gitmodules").open("a") as file:
        file.write("<<<<<<< HEAD\n")
    assert states(scenario.fetch()) == {}
    assert "in file .gitmodules" in capsys.readouterr().err


def test_nothing_is_written_through_a_symbolic_link(scenario, tmp_path):
    scenario.add_submodule("a")
    shutil.move(scenario.root / "ext", tmp_path / "outside")
    (scenario.root / "ext").symlink_to(tmp_path / "outside")
    assert states(scenario.fetch()) == {"ext/a": "missing"}
    assert list((tmp_path / "outside/a").iterdir()) == []


def test_a_partial_clone_is_the_last_resort(scenario, capsys):
    url, pin = scenario.add_repository("a", picture="x" * 5000)
    link(scenario.root, "ext/a", url, pin)
    git(scenario.server.root / "a", "config", "uploadpack.allowFilter", "true")
    scenario.clone("a", scenario.mirror / "a", "--bare", "--filter=blob:limit=1k")
    assert states(scenario.fetch(mirror=[scenario.mirror], offline=True)) == {"ext/a": "in place"}
    assert (scenario.root / "ext/a/a.h").read_text() == "one"
    assert "without picture" in capsys.readouterr().err
    assert scenario.server.requests == []
    shutil.rmtree(scenario.root / "ext/a")
    scenario.fetch(mirror=[scenario.mirror])
    assert (scenario.root / "ext/a/picture").exists()


def test_patches_are_distinguished_from_the_users_edits(scenario):
    scenario.add_submodule("a")
    manager, directory = scenario.fetch(), scenario.root / "ext/a"
    for _ in range(2):
        with manager.guard_user_edits(directory) as allowed:
            assert allowed
            (directory / "a.h").write_text("patched")
    (directory / "a.h").write_text("patched, and then edited")
    with manager.guard_user_edits(directory) as allowed:
        assert not allowed
