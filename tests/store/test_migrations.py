"""An index and an export that cindex 0.1.0 wrote for the project below, in format 1."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from indexing import Indexer

from cindex.indexer import invalidation, recorder
from cindex.store.database import Store
from cindex.store.exports import staged_import

FORMAT_1 = Path(__file__).with_name("format_1")
PROJECT = """
    //- Makefile
    all:
    \tg++ -c cpu/util.cc gpu/util.cc broken.cc
    //- shape.h
    #pragma once
    struct Shape { virtual int area(); };
    struct Box : Shape { int area() override; };
    @BALLAST@
    //- cpu/util.cc
    #include "../shape.h"
    static int helper() { return 1; }
    int Box::area() { return helper(); }
    //- gpu/util.cc
    #include "../shape.h"
    static int helper() { return 2; }
    int on_gpu(Shape& shape) { return helper() + shape.area(); }
    //- broken.cc
    int first = undeclared, second = also_undeclared;
    """
ANSWERS = {
    "def Box::area": "cpu/util.cc:3",
    "decl Box::area": "shape.h:3",
    "refs Shape": "gpu/util.cc:3 shape.h:3",
    "callers Shape::area": "gpu/util.cc:3",
    "callees Box::area": "cpu/util.cc:3",
    "derived Shape": "shape.h:3",
    "derived Shape::area": "cpu/util.cc:3",
    "search ngpu": "gpu/util.cc:3",
    "outline gpu/util.cc": "gpu/util.cc:2 gpu/util.cc:3",
    "includers shape.h": "cpu/util.cc:1 gpu/util.cc:1",
}


def released(name):
    return gzip.decompress((FORMAT_1 / name).read_bytes())


@pytest.fixture
def old(project):
    """A checkout with the index of the released cindex."""
    Indexer(project).write(PROJECT)
    (project.root / ".cindex/prefixes").mkdir(parents=True)
    (project.root / ".cindex/index.sqlite").write_bytes(released("index.sqlite.gz"))
    return project


def schema(project):
    with closing(sqlite3.connect(project.root / ".cindex/index.sqlite")) as index:
        return set(index.execute("SELECT name, sql FROM sqlite_master"))


def assert_answers_as_released(project):
    assert {query: " ".join(project.places(*query.split())) for query in ANSWERS} == ANSWERS
    dump = project.run("dump").stdout.replace(str(project.root), "/project")
    assert dump == released("dump.jsonl.gz").decode()
    assert [project.json("status")[key] for key in ("units", "clean")] == [3, 2]
    assert "'undeclared'" in project.json("check")[0]["cause"]


def assert_equals_fresh_build(project):
    def state():
        return project.run("dump").stdout, project.json("def", "helper"), schema(project)

    migrated = state()
    assert project.places("callers", "gpu/util.cc:2:12") == ["gpu/util.cc:3"]
    project.run("clean")
    project.run("build")
    assert migrated == state()


def test_queries_read_format_1_without_writing(old):
    assert_answers_as_released(old)
    assert (old.root / ".cindex/index.sqlite").read_bytes() == released("index.sqlite.gz")


def test_a_migrated_index_answers_before_anything_is_parsed(old):
    with Store.writing(old.context().workspace):
        pass
    assert "variants" in dict(schema(old)) and not (old.root / ".cindex/prefixes").exists()
    assert_answers_as_released(old)


def test_a_build_continues_from_format_1(old):
    assert "Parsed 3 units" in old.run("build").stderr
    assert "Parsed 0 units" in old.run("build").stderr
    assert_equals_fresh_build(old)


def test_an_export_of_format_1_is_imported(project):
    Indexer(project).write(PROJECT)
    project.run("import", FORMAT_1 / "export.cindex")
    assert_equals_fresh_build(project)


def test_an_export_of_format_1_keeps_its_facts(project):
    indexer = Indexer(project).write(PROJECT)
    with staged_import(indexer.context, FORMAT_1 / "export.cindex") as install:
        install()
    assert_answers_as_released(project)


def test_an_index_of_format_1_is_exported(old, tmp_path):
    old.run("export", tmp_path / "export")
    old.run("clean")
    old.run("import", tmp_path / "export")
    assert_equals_fresh_build(old)


def test_format_2_is_read_and_migrated(old):
    """Format 2 is the current one without implicit variants and some tables."""
    with Store.writing(old.context().workspace) as store:
        store.connection.executescript(
            """DROP TABLE name_references; DROP TABLE locals; DROP TABLE unindexed_code;
               DROP TABLE links; DROP TABLE python_names; DROP TABLE python_uses;
               DROP TABLE linked_files;
               ALTER TABLE variants DROP COLUMN is_implicit; PRAGMA user_version = 2"""
        )
    assert old.places("callers", "Box::area") == ["gpu/util.cc:3"]
    old.run("build")
    assert_equals_fresh_build(old)


def test_a_new_extractor_version_parses_every_unit_once(indexer, monkeypatch):
    indexer.write("//- a.cc\nint a;\n//- b.cc\nint b;\n").build()
    for module in (invalidation, recorder):
        monkeypatch.setattr(module, "EXTRACTOR_VERSION", 1000)
    assert [indexer.build().parsed_last_run for _ in range(2)] == [2, 0]
