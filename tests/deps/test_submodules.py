import shutil

from deps.world import commit, git, link, result, states

from cindex.deps.cache.store import DependencyCache


def test_nested_submodules_arrive_as_git_would_leave_them(world):
    _, inner = world.upstream("inner")
    url, _ = world.upstream("outer")
    outer = link(world.server.root / "outer", "deep/inner", "../inner", inner)
    link(world.root, "ext/outer", url, outer)
    supply = world.fetch()
    assert states(supply) == {"ext/outer": "in place", "ext/outer/deep/inner": "in place"}
    shutil.rmtree(DependencyCache().root)
    nested = world.root / "ext/outer/deep/inner"
    assert (nested / "inner.h").read_text() == "one"
    assert (nested / ".git").is_file()
    assert git(nested, "describe") == "v1"
    assert git(nested, "remote", "get-url", "origin") == f"{world.server.url}/inner"
    assert git(world.root, "status", "--porcelain", "ext") == ""
    assert "\n-" not in "\n" + git(world.root, "submodule", "status", "--recursive")
    git(nested, "fetch", "--unshallow", "--tags")
    git(nested, "fsck")


def test_a_second_checkout_is_served_from_the_cache(world, tmp_path):
    world.submodule("a")
    world.fetch()
    git(tmp_path, "clone", "-q", world.root, "second")
    world.server.requests.clear()
    world.project.root = tmp_path / "second"
    assert result(world.fetch(), "ext/a").origin.startswith("cache, from http://")
    assert (tmp_path / "second/ext/a/a.h").read_text() == "one"
    assert world.server.requests == []


def test_a_directory_of_a_repository_gets_its_own_submodules_only(world):
    world.submodule("a")
    link(world.root, "other", *world.upstream("b"))
    world.project.root = world.root / "ext"
    assert states(world.fetch()) == {"a": "in place"}


def test_a_submodule_follows_its_pin_and_keeps_edits_to_other_files(world):
    url, first = world.upstream("a", notes="theirs")
    link(world.root, "ext/a", url, first)
    before = world.fetch().configure_key
    (world.root / "ext/a/notes").write_text("mine")
    link(world.root, "ext/a", url, git(world.server.root / "a", "rev-parse", "HEAD"))
    assert world.fetch().configure_key != before
    assert (world.root / "ext/a/a.h").read_text() == "two"
    assert (world.root / "ext/a/notes").read_text() == "mine"


def test_one_that_git_left_at_an_earlier_pin_is_moved(world):
    world.submodule("a")
    git(world.root, "submodule", "update", "--init")
    link(world.root, "ext/a", "", git(world.server.root / "a", "rev-parse", "HEAD"))
    assert states(world.fetch(offline=True)) == {"ext/a": "in place"}
    assert (world.root / "ext/a/a.h").read_text() == "two"


def test_an_edit_that_the_new_pin_would_overwrite_stays(world, capsys):
    world.submodule("a")
    world.fetch()
    (world.root / "ext/a/a.h").write_text("mine")
    link(world.root, "ext/a", "", git(world.server.root / "a", "rev-parse", "HEAD"))
    assert states(world.fetch()) == {"ext/a": "differs"}
    assert (world.root / "ext/a/a.h").read_text() == "mine"
    assert "not at the pinned" in capsys.readouterr().err


def test_the_users_own_commit_stays_even_when_the_project_updates_submodules(world, capsys):
    world.submodule("a")
    world.fetch()
    mine = commit(world.root / "ext/a", {"a.h": "mine"})
    world.lists(
        "execute_process(COMMAND git submodule update --init --recursive"
        ' WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}" COMMAND_ERROR_IS_FATAL ANY)'
    )
    link(world.root, "ext/lost", f"{world.server.url}/lost", "1" * 40)
    assert states(world.configure()) == {"ext/a": "differs", "ext/lost": "missing"}
    assert git(world.root / "ext/a", "rev-parse", "HEAD") == mine
    assert f"ext/a: it is at {mine[:12]}" in capsys.readouterr().err


def test_files_copied_there_are_used_with_a_warning(world, capsys):
    world.submodule("a")
    (world.root / "ext/a/a.h").write_text("copied")
    assert states(world.fetch()) == {"ext/a": "differs"}
    assert (world.root / "ext/a/a.h").read_text() == "copied"
    assert "cannot be checked" in capsys.readouterr().err


def test_an_update_that_broke_off_before_its_checkout_is_finished(world):
    world.submodule("a")
    world.clone("a", world.root / "ext/a", "--no-checkout")
    assert states(world.fetch(offline=True)) == {"ext/a": "in place"}
    assert (world.root / "ext/a/a.h").read_text() == "one"


def test_after_deinit_the_old_repository_serves_and_is_kept(world):
    world.submodule("a")
    git(world.root, "submodule", "update", "--init")
    git(world.root / "ext/a", "branch", "mine")
    git(world.root, "submodule", "deinit", "--all")
    assert states(world.fetch(offline=True)) == {"ext/a": "in place"}
    assert git(world.root / ".git/modules/ext/a", "branch", "--list", "mine") == "mine"


def test_those_that_nobody_wants_are_not_asked_for(world):
    world.submodule("a")
    link(world.root, "ext/b", *world.upstream("b"), more="update = none")
    assert set(states(world.fetch(unneeded=["ext/a"])).values()) == {"not needed"}
    assert world.server.requests == []


def test_a_release_without_git_uses_what_it_has_and_guesses_nothing(world):
    world.submodule("a")
    world.submodule("b")
    (world.root / "ext/a/a.h").write_text("shipped")
    shutil.rmtree(world.root / ".git")
    assert states(world.fetch()) == {"ext/a": "in place", "ext/b": "missing"}


def test_a_gitmodules_that_git_cannot_read_is_pointed_out(world, capsys):
    world.submodule("a")
    with (world.root / ".gitmodules").open("a") as file:
        file.write("<<<<<<< HEAD\n")
    assert states(world.fetch()) == {}
    assert "in file .gitmodules" in capsys.readouterr().err


def test_nothing_is_written_through_a_link(world, tmp_path):
    world.submodule("a")
    shutil.move(world.root / "ext", tmp_path / "outside")
    (world.root / "ext").symlink_to(tmp_path / "outside")
    assert states(world.fetch()) == {"ext/a": "missing"}
    assert list((tmp_path / "outside/a").iterdir()) == []


def test_a_clone_that_lacks_a_big_file_is_the_last_resort(world, capsys):
    url, pin = world.upstream("a", picture="x" * 5000)
    link(world.root, "ext/a", url, pin)
    git(world.server.root / "a", "config", "uploadpack.allowFilter", "true")
    world.clone("a", world.mirror / "a", "--bare", "--filter=blob:limit=1k")
    assert states(world.fetch(mirror=[world.mirror], offline=True)) == {"ext/a": "in place"}
    assert (world.root / "ext/a/a.h").read_text() == "one"
    assert "without picture" in capsys.readouterr().err
    assert world.server.requests == []
    shutil.rmtree(world.root / "ext/a")
    world.fetch(mirror=[world.mirror])
    assert (world.root / "ext/a/picture").exists()


def test_patches_are_told_from_the_users_edits(world):
    world.submodule("a")
    supply, directory = world.fetch(), world.root / "ext/a"
    for _ in range(2):
        with supply.patching(directory) as allowed:
            assert allowed
            (directory / "a.h").write_text("patched")
    (directory / "a.h").write_text("patched, and then edited")
    with supply.patching(directory) as allowed:
        assert not allowed
