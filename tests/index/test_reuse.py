"""A build that starts from the index of an earlier branch, or of another worktree."""

import sqlite3
from contextlib import closing

import psutil
import pytest
from indexing import Indexer, header, source
from support import Project, wait_until

from cindex.indexer.cxx import EXTRACTOR_VERSION
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.invalidation import invalidate_for_files, invalidate_for_tools
from cindex.indexer.parsing import MAX_EDITED_SOURCES
from cindex.indexer.units import allowed_commands
from cindex.store.database import Store
from cindex.store.files import find_file
from cindex.store.parses import unusable_parses

UNITS = MAX_EDITED_SOURCES + 4
SOURCES = "".join(
    source(f"u{n}.cc", "stable.h", "#include <api.h>", f"int u{n}() {{ return api(); }}")
    for n in range(UNITS)
)


def api(name):
    return f"//- late/api.h\n#pragma once\nint api();\nint {name}();\n"


def indexer_of(project):
    indexer = Indexer(project)
    indexer.flags = ("-I@ROOT@/early", "-I@ROOT@/late")
    return indexer


def switch_to_new_branch(indexer, name):
    indexer.project.git("switch", "--create", name)
    indexer.write(api(f"on_{name}")).project.commit()


def kept_indexes(indexer):
    return list(indexer.project.root.glob(".cindex/branches/*"))


def assert_equals_cold_build(indexer):
    dump, status = indexer.dump(), indexer.indexed.status
    Store.discard(indexer.context.workspace)
    cold = indexer.build(no_reuse=True)
    assert cold.parsed_last_run == cold.units
    assert (dump, status._replace(parsed_last_run=0)) == (
        indexer.dump(),
        cold._replace(parsed_last_run=0),
    )


@pytest.fixture
def main(project):
    """An indexed checkout on the branch `main`."""
    indexer = indexer_of(project)
    indexer.write(SOURCES + api("on_main") + header("stable.h", "int stable();"))
    project.write("//- .gitignore\n.cindex\n").commit().git("branch", "--move", "main")
    assert indexer.build().parsed_last_run == UNITS
    return indexer


@pytest.fixture
def worktree(main, tmp_path):
    main.project.git("worktree", "add", "--detach", tmp_path / "other worktree")
    project = Project(tmp_path.resolve() / "other worktree")
    yield indexer_of(project)
    project.close()


@pytest.mark.parametrize(
    ("edited", "exact"),
    [("u0.cc", False), ("stable.h", False), ("late/api.h", False), ("u0.cc", True)],
)
def test_the_estimate_names_the_parses_that_a_build_invalidates(main, edited, exact):
    path, pool = main.project.root / edited, main.context.pool
    path.write_text(path.read_text() + "int edited;\n")
    with Store.writing(main.context.workspace) as store:
        changed = [find_file(store, str(path)).id]
        estimate = unusable_parses(store, changed, EXTRACTOR_VERSION, exact)
        invalidate_for_tools(store, pool, exact)
        invalidate_for_files(store, SearchPaths(pool), allowed_commands(main.entries()))
        assert estimate == set(store.fetch_column("SELECT id FROM parses WHERE is_stale")) != set()


def test_switching_back_parses_only_what_differs_from_the_last_visit(main):
    switch_to_new_branch(main, "topic")
    assert main.build().parsed_last_run == UNITS
    main.project.git("switch", "main")
    main.write("//- u0.cc\nint edited;\n")
    assert main.build().parsed_last_run == 1
    assert main.names("declaration") & {"on_main", "on_topic"} == {"on_main"}
    main.project.git("switch", "topic")
    assert main.build().parsed_last_run == 1
    assert len(kept_indexes(main)) == 1
    assert_equals_cold_build(main)


def test_the_pchs_that_both_branches_can_use_survive_a_switch_back(main):
    others = (source(f"v{n}.cc", "stable.h", f"int v{n};") for n in range(3))
    main.write("".join(others) + header("late/api.h", "int api();")).project.commit()
    Store.discard(main.context.workspace)
    main.build()
    switch_to_new_branch(main, "topic")
    main.build()
    main.project.git("switch", "main")
    assert main.build().parsed_last_run == 0
    main.write(source("u0.cc", "stable.h", "int edited;")).build()
    assert "u0.cc" in main.shared_units()


def test_a_branch_is_kept_when_its_successor_first_changes_much(main):
    main.project.git("switch", "--create", "topic")
    assert main.write("//- u0.cc\nint edited;\n").build().parsed_last_run == 1
    assert not kept_indexes(main)
    main.write(api("on_topic")).project.commit()
    main.build()
    main.project.git("switch", "main")
    assert main.build().parsed_last_run == 1


def test_a_build_that_was_interrupted_on_the_other_branch_costs_nothing(main, monkeypatch):
    switch_to_new_branch(main, "topic")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("cindex.indexer.update.parse_pending", lambda *_: 1 / 0)
        main.build()
    main.project.git("switch", "main")
    assert main.build().parsed_last_run == 0


def test_edits_keep_no_index_and_switches_keep_two(main):
    main.write(api("edited")).build()
    assert not kept_indexes(main)
    for name in ("first", "second", "third"):
        switch_to_new_branch(main, name)
        main.build()
    assert len(kept_indexes(main)) == 2
    main.project.git("switch", "first")
    assert main.build().parsed_last_run == 0


def test_no_reuse_neither_keeps_nor_reads_an_index(main, worktree):
    assert worktree.build(no_reuse=True).parsed_last_run == UNITS
    switch_to_new_branch(main, "topic")
    main.build(no_reuse=True)
    assert not kept_indexes(main)


def test_a_new_worktree_starts_from_the_index_of_another(main, worktree):
    before = main.dump()
    assert worktree.write("//- u0.cc\nint edited;\n").build().parsed_last_run == 1
    assert main.dump() == before
    assert_equals_cold_build(worktree)


def test_a_header_that_only_the_new_worktree_has_is_found(worktree):
    worktree.write("//- early/api.h\nint api();\nint shadowing();\n").build()
    assert "shadowing" in worktree.names("declaration")
    assert_equals_cold_build(worktree)


@pytest.mark.parametrize("difference", ["flags", "exact", "format", "damage", "committed"])
def test_an_index_that_does_not_fit_is_passed_over(main, worktree, difference, capsys):
    index = main.context.workspace.index
    if difference == "flags":
        worktree.flags += ("-DOTHER",)
    elif difference == "format":
        with closing(sqlite3.connect(index)) as connection:
            connection.execute("PRAGMA user_version = 99")
    elif difference == "damage":
        index.write_bytes(index.read_bytes()[:8192])
    elif difference == "committed":
        main.project.git("add", "--force", index)
    assert worktree.build(exact=difference == "exact").parsed_last_run == UNITS
    assert "Reusing" not in capsys.readouterr().err


def test_an_index_that_found_a_file_which_this_worktree_lacks_is_passed_over(
    main, worktree, capsys
):
    tests_for_file = '//- u0.cc\n#if __has_include("local.h")\n#endif\n'
    main.write(f"{tests_for_file}//- local.h\n").build()
    assert worktree.write(tests_for_file).build().parsed_last_run == UNITS
    assert "Reusing" not in capsys.readouterr().err


def test_a_copy_that_fails_is_only_a_warning(main, capsys):
    (main.project.root / ".cindex/branches").touch()
    switch_to_new_branch(main, "topic")
    assert main.build().clean == UNITS
    assert "could not be copied" in capsys.readouterr().err


def test_a_link_in_place_of_the_kept_indexes_is_not_followed(main, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (main.project.root / ".cindex/branches").symlink_to(outside)
    switch_to_new_branch(main, "topic")
    main.build()
    assert kept_indexes(main) and not any(outside.iterdir())


@pytest.fixture
def built(project):
    """A Make project on the branch `main`, with a branch `topic` in which a header differs."""
    makefile = "//- Makefile\nall:\n\tg++ -Ilate -c $(wildcard *.cc)\n"
    project.write(SOURCES + api("on_main") + makefile + "//- stable.h\n")
    project.commit().git("branch", "--move", "main")
    project.git("switch", "--create", "topic")
    project.write(api("on_topic")).commit().git("switch", "main")
    project.run("build")
    return project


def test_configurations_are_neither_lost_nor_gained(built, tmp_path):
    built.git("switch", "topic")
    built.run("build")
    built.run("build", "--config", "extra", "-DCXXFLAGS=-DEXTRA")
    built.git("switch", "main")
    assert "Reusing" not in built.run("build", "--config", "default").stderr
    assert built.json("def", "u1")[0]["configs"] == ["default", "extra"]
    built.git("worktree", "add", "--detach", tmp_path / "other")
    other = Project(tmp_path.resolve() / "other")
    said = other.run("build").stderr
    assert f"Reusing the index of {built.root}, which saves parsing about {UNITS} units" in said
    assert [each["name"] for each in other.json("status")["configs"]] == ["default"]
    assert other.places("decl", "on_main") == ["late/api.h:3"]
    other.run("build", "--config", "extra", "-DCXXFLAGS=-DEXTRA")
    assert other.json("status")["pending"] == 0


def test_the_watcher_reuses_an_index_when_a_switch_changes_one_header(built):
    def follow_switch(branch):
        watcher.suspend()  # It might otherwise look between git's writing the files and HEAD.
        built.git("switch", branch)
        watcher.resume()
        wait_until(lambda: built.json("decl", f"on_{branch}"))
        return built.json("status", "--wait")

    built.run("watch", "--daemon")
    try:
        watcher = psutil.Process(built.json("status", "--wait")["watcher"])
        assert follow_switch("topic")["parsed_last_run"] > 0
        assert follow_switch("main")["parsed_last_run"] == 0
    finally:
        built.run("watch", "--stop")
