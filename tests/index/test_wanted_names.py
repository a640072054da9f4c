"""A query that runs during a build makes the build parse the name's sources first."""

import os

import pytest
from indexing import header, source

import cindex
from cindex.indexer import likely_sources, scheduler
from cindex.indexer.cxx.pch.cache import PchCache
from cindex.indexer.cxx.pch.strategy import PchStrategy
from cindex.indexer.recorder import ResultRecorder
from cindex.workspace.checkout import Workspace
from cindex.workspace.wanted_names import MAX_NAMES, WantedNames

USES = """
//- calls.cc
void g() { Run(); if (Run()) { return Run(); } p->Run(); }  // void Run() {}
//- declares.cc
class Run; extern int Run; using a::Run; void Run(); void RunAll() {} void DryRun() {}
"""


def likely(project, name):
    sources = list(map(str, project.root.glob("*.cc")))
    found = likely_sources.LikelySources(project.root).find(name, sources)
    return list(map(os.path.basename, found))


@pytest.mark.parametrize(
    "definition",
    [
        "void Run() {}",
        "std::vector<int>\nRun(int a,  // (first;\n    T b = {}) const {}",
        "template <> auto A<int>::Run<2>() -> int {}",
        "Run::Run() : a(1) {}",
        "class EXPORT Run final : public B {};",
        "enum class Run { a };",
        "#define Run(a) a",
        "using Run = int;",
        "static const char *Run[] = {};",
    ],
)
def test_a_definition_is_preferred_to_uses_and_declarations(project, definition):
    assert likely(project.write(f"{USES}//- defines.cc\n{definition}\n"), "Run") == ["defines.cc"]


def test_the_scope_chooses_between_definitions(project):
    project.write("""
        //- a.cc
        void A::Run() { B b; }
        //- b.cc
        void B::Run() { A a; }
        //- c.cc
        struct C : A { void Run() { B b; } };
    """)
    assert [likely(project, f"::{each}::Run") for each in "ABC"] == [["a.cc"], ["b.cc"], ["c.cc"]]


def test_a_name_in_a_header_needs_a_source_that_includes_it(project):
    project.write("""
        //- lib/inner.h
        inline void Run() {}
        //- lib/outer.h
        #include "../lib/inner.h"
        //- a.cc
        #include "other/outer.h"
        //- b.cc
        #include <lib/outer.h>
    """)
    assert likely(project, "Run") == ["b.cc"]


def test_without_a_definition_a_few_sources_that_mention_the_name_are_chosen(project):
    project.write("".join(f"//- s{n}.cc\nDEFINE(Run);\n" for n in range(9)))
    assert len(likely(project, "Run")) == likely_sources.MAX_SOURCES
    assert [likely(project, each) for each in ("Walk", "", "(*[\\", "../\0\ud800")] == [[]] * 4


@pytest.fixture
def many(indexer):
    """More sources than get priority for being recent, and `old.cc`, which would be parsed last."""
    others = "".join(source(f"s{n}.cc", "a.h", f"int s{n};") for n in range(20))
    old = "".join(source(f"{n}.cc", "b.h", f"void {n}() {{}}") for n in ("old", "older", "oldest"))
    indexer.write(header("a.h", "int a();") + header("b.h", "int b();") + others + old)
    for path in indexer.project.root.glob("old*.cc"):
        os.utime(path, (0, 0))
    indexer.context = indexer.project.context(jobs=1)
    return indexer


def test_the_source_of_a_wanted_name_is_parsed_and_committed_next(many, monkeypatch):
    answers, complete = [], scheduler.Scheduler.complete

    def complete_and_ask(*arguments, **keywords):
        complete(*arguments, **keywords)
        found = cindex.open(many.project.root).definitions("older")
        answers.append((len(found), " ".join(found.notes)))

    monkeypatch.setattr(scheduler.Scheduler, "complete", complete_and_ask)
    monkeypatch.setattr(ResultRecorder, "commit_if_due", lambda _: None)
    many.build()
    assert [count for count, _ in answers[:2]] == [0, 1]
    assert "pending sources that seem to define older" in answers[0][1]
    assert "Run `cindex build`" not in answers[0][1]
    assert "older.cc" in many.shared_units()
    assert not (many.context.workspace.state / "wanted-names.json").exists()
    many.assert_equals_exact()


def test_a_wanted_source_does_not_wait_for_its_pch(many, monkeypatch):
    answers, schedule = [], PchStrategy.schedule

    def ask_before_planning(*arguments):
        assert not cindex.open(many.project.root).definitions("older")
        schedule(*arguments)

    def ask_at_a_pch(*arguments, add=PchCache.add):
        answers.append(len(cindex.open(many.project.root).definitions("older")))
        add(*arguments)

    monkeypatch.setattr(PchStrategy, "schedule", ask_before_planning)
    monkeypatch.setattr(PchCache, "add", ask_at_a_pch)
    many.build()
    assert answers[0] == 1
    assert "older.cc" in many.shared_units()
    assert many.rows("SELECT * FROM parses WHERE is_stale") == []
    monkeypatch.undo()
    many.assert_equals_exact()


def test_nothing_is_searched_or_left_unless_a_query_meets_a_build(many, monkeypatch):
    monkeypatch.setattr(likely_sources.LikelySources, "find", None)
    many.build()
    assert cindex.open(many.project.root).definitions("older").notes == []
    assert not (many.context.workspace.state / "wanted-names.json").exists()


@pytest.fixture
def wanted(project):
    workspace = Workspace(project.root)
    workspace.make_state_directory()
    with (names := WantedNames(workspace)).listening():
        yield names


def test_an_id_stands_for_its_name(indexer):
    indexer.write("//- a.cc\nnamespace n { void f(int); }\n").build()
    index, wanted = cindex.open(indexer.project.root), WantedNames(indexer.context.workspace)
    id = index.declarations("f")[0].id
    with wanted.listening():
        for text in (id, "a.cc:9", "operator+", "A<int>::g(int)"):
            index.definitions(text)
        assert wanted.take_new() == ["n::f", "A::g"]


def test_each_name_is_taken_once_and_only_the_last_ones_are_kept(wanted):
    names = [f"f{n}" for n in range(MAX_NAMES + 1)]
    assert all(map(wanted.add, names))
    assert wanted.take_new() == names[1:]
    assert wanted.add(names[-1]) and wanted.add("g") and not wanted.add("g" * 1000)
    assert [wanted.take_new(), wanted.take_new()] == [["g"], []]


@pytest.mark.parametrize(
    "content", ["", "[]", '{"version": 1, "names": [1]}', '{"version": 2, "names": ["f"]}']
)
def test_a_damaged_or_newer_file_is_ignored(project, wanted, content):
    (project.root / ".cindex/wanted-names.json").write_text(content)
    assert wanted.take_new() == []


def test_a_query_that_cannot_write_leaves_no_name(wanted, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr("cindex.base.state_files.write_if_changed", refuse)
    assert not wanted.add("f")
