"""The work that a build or the watcher avoids, or starts early, after an edit to one source."""

import os

import pytest
from indexing import Indexer, header, source, typical_sources

from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.indexer import unindexed_code
from cindex.indexer.cxx.parse_task import ParseTask
from cindex.indexer.cxx.pch.strategy import PchStrategy
from cindex.indexer.quick_reindexer import QuickReindexer
from cindex.indexer.units import allowed_commands
from cindex.libclang.pool import WorkerFailure, WorkerPool

SWITCH = header("switch.h", "#ifdef WIDE\nint wide();\n#endif\nint f();")


@pytest.fixture
def built(project, monkeypatch):
    """Three sources share a PCH that does not fit `odd.cc`."""
    monkeypatch.setattr(WorkerPool, "jobs", 2)
    odd = source("odd.cc", "#define WIDE", "switch.h")
    indexer = Indexer(project).write(SWITCH + typical_sources("switch.h") + odd)
    indexer.build()
    assert "odd.cc" not in indexer.shared_units()
    return indexer


@pytest.fixture
def events(built, monkeypatch):
    """The start of each parse, and each choice of PCHs."""
    events, start, schedule = [], WorkerPool.start, PchStrategy.schedule

    def record_start(pool, task, on_result):
        if isinstance(task, ParseTask):
            events.append("with PCH" if task.pch else "alone")
        start(pool, task, on_result)

    def record_schedule(*arguments):
        events.append("choose")
        schedule(*arguments)

    monkeypatch.setattr(WorkerPool, "start", record_start)
    monkeypatch.setattr(PchStrategy, "schedule", record_schedule)
    return events


@pytest.mark.parametrize(
    ("jobs", "first_line", "expected"),
    [
        (2, "", ["with PCH", "choose"]),
        (2, "#define WIDE", ["with PCH", "choose", "alone"]),
        (1, "", ["choose", "with PCH"]),
    ],
)
def test_a_parse_starts_before_its_pch_is_chosen(
    built, events, monkeypatch, jobs, first_line, expected
):
    monkeypatch.setattr(WorkerPool, "jobs", jobs)
    built.write(source("typical0.cc", first_line, "switch.h", "int edited = f();")).build()
    assert events == expected
    built.assert_equals_exact()


def test_a_unit_keeps_its_pch_although_a_slightly_larger_one_fits(indexer):
    def sources(prefix, *lines):
        return "".join(source(f"{prefix}{n}.cc", *lines) for n in range(3))

    headers = header("a.h", "int a();") + header("b.h", "int b(), larger(), than_a();")
    indexer.write(headers + sources("a", "a.h") + sources("b", "b.h")).build()
    query = "SELECT path, parent FROM units JOIN parses ON id = parse ORDER BY path"
    before = indexer.rows(query)
    for name in ("a0.cc", "b0.cc"):
        indexer.write(source(name, "a.h", "b.h")).build()
    assert indexer.rows(query) == before


@pytest.mark.parametrize(
    ("code", "expected"),
    [("int saved = f();", ["with PCH"]), ("int saved = wide();", ["with PCH", "alone"])],
)
def test_a_saved_source_without_a_pch_borrows_one(built, events, code, expected):
    reindexer = QuickReindexer(built.context)
    reindexer.commands = allowed_commands(built.entries())
    built.write(source("odd.cc", "#define WIDE", "switch.h", code))
    reindexer.reindex([str(built.project.root / "odd.cc")])
    assert events == expected
    assert "saved" in built.names()
    assert built.build().parsed_last_run == 1
    built.assert_equals_exact()


@pytest.mark.parametrize("is_watched", [False, True])
def test_a_parse_on_a_pch_that_no_longer_fits_leaves_no_trace(built, is_watched):
    """The early parse, or the watcher's, finds the same references, but no use of the parameter."""
    macros = (
        "#ifdef WIDE\n#define USE_(x) x\n#else\n#define USE_(x)\n#endif\n#define USE(x) USE_(x)"
    )
    built.write(header("switch.h", macros)).build()
    edited = [f"typical{n}.cc" for n in range(2)]
    for name in edited:
        built.write(source(name, "#define WIDE", "switch.h", "static void g(int a) { USE(a); }"))
    if is_watched:
        reindexer = QuickReindexer(built.context)
        reindexer.commands = allowed_commands(built.entries())
        reindexer.reindex([str(built.project.root / name) for name in edited])
    built.build()
    built.context.pool.close()
    built.assert_equals_exact()


def test_a_pch_still_serves_after_its_header_was_touched(built):
    os.utime(built.project.root / "switch.h", (1e9, 1e9))
    built.write(source("typical0.cc", "switch.h", "void edited() { f(); }"))
    assert built.build().parsed_last_run == 1
    assert "typical0.cc" in built.shared_units()


def test_the_next_build_adds_the_instantiations_of_a_saved_source(built):
    def references():
        return [each for each in built.dump() if each["name"].endswith("::go")]

    reindexer = QuickReindexer(built.context)
    reindexer.commands = allowed_commands(built.entries())
    code = "struct A { void go(); };", "template <class T> void run(T t) { t.go(); }"
    built.write(source("typical0.cc", "switch.h", *code, "void saved() { run(A()); f(); }"))
    reindexer.reindex([str(built.project.root / "typical0.cc")])
    assert "saved" in built.names()
    assert len(references()) == 1  # The declaration.
    built.build()
    assert len(references()) > 1
    built.assert_equals_exact()


@pytest.mark.parametrize("workers_fail", [False, True])
def test_workers_scan_unindexed_code(indexer, monkeypatch, workers_fail):
    def fail_all(pool, tasks):
        for _, on_result in tasks:
            on_result(WorkerFailure("crashed"))

    monkeypatch.setattr(unindexed_code, "_FILES_PER_TASK", 1)
    if workers_fail:
        monkeypatch.setattr(WorkerPool, "run_all", fail_all)
    else:
        monkeypatch.delattr(unindexed_code, "_names_in")  # Only in this process.
    indexer.write("//- a.cc\nint a;\n#if 0\nskipped\n#endif\n//- b.h\nunused b;\n").build()
    rows = indexer.rows("SELECT reason, names FROM unindexed_code ORDER BY path")
    assert rows == [("branch", " skipped "), ("file", " b unused ")]


@pytest.mark.parametrize("name", ["größe.h", "not-utf-8-\udcff.h"])
def test_a_cache_file_holds_any_file_name(tmp_path, name):
    write_cache_file(tmp_path / "cache", {name: (name, 2**63)})
    assert read_cache_file(tmp_path / "cache", dict[str, tuple[str, int]]) == {name: (name, 2**63)}
    assert read_cache_file(tmp_path / "cache", list[str]) is None
