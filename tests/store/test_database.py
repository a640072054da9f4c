"""Errors, corruption and snapshots of the SQLite index."""

import ast
import re
import sqlite3
from pathlib import Path

import pytest

import cindex
from cindex.api import open_snapshot
from cindex.base.errors import CindexError
from cindex.store.database import CorruptIndex, Store
from cindex.store.symbols import relation_targets, symbols_named


def interrupt(store):
    store.connection.set_progress_handler(lambda: True, 1)
    store.execute("SELECT * FROM symbols").fetchall()


def violate_a_constraint(store):
    store.execute("INSERT INTO symbols SELECT * FROM symbols")


def exceed_a_limit(store):
    store.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1000)
    store.execute("SELECT ?", "x" * 2000)


@pytest.mark.parametrize("opened", [Store.reading, Store.writing])
@pytest.mark.parametrize("fail", [interrupt, violate_a_constraint, exceed_a_limit])
def test_an_error_that_is_no_corruption_keeps_the_index(indexer, opened, fail):
    indexer.write("//- a.cc\nint a;\n").build()
    with pytest.raises(CindexError) as raised, opened(indexer.context.workspace) as store:
        fail(store)
    assert not isinstance(raised.value, CorruptIndex)
    assert indexer.build().parsed_last_run == 0


def test_corruption_that_only_a_query_meets_is_repaired_by_the_next_build(indexer):
    indexer.write("//- a.cc\nint a;\n").build()
    with Store.writing(indexer.context.workspace) as store:
        store.execute("UPDATE symbols SET kind = CAST(x'ff' AS TEXT)")
        store.commit()
    assert "is damaged" in indexer.project.run("def", "a", status=2).stderr
    assert indexer.build().parsed_last_run == 1


def test_an_occurrence_without_its_symbol_is_skipped(indexer):
    indexer.write("//- a.cc\nint a, b;\n").build()
    with Store.writing(indexer.context.workspace) as store:
        store.execute("DELETE FROM symbols WHERE name = 'a'")
        store.commit()
    assert [each["name"] for each in indexer.project.json("outline", "a.cc")] == ["b"]


def test_relation_targets_are_the_direct_bases(indexer):
    indexer.write("//- a.cc\nstruct A {};\nstruct B : A {};\nstruct C : B {};\n").build()
    with Store.reading(indexer.context.workspace) as store:
        [b], [c] = symbols_named(store, "B"), symbols_named(store, "C")
        assert relation_targets(store, "base", c.id) == [b.id]
        assert relation_targets(store, "override", c.id) == []


def test_a_snapshot_does_not_change_during_a_build(indexer):
    indexer.write("//- a.cc\nint before;\n").build()
    with open_snapshot(indexer.context.workspace) as index:
        indexer.write("//- a.cc\nint after;\n").build()
        assert [each.name for each in index.outline("a.cc")] == ["before"]


def test_all_sql_is_in_the_store():
    package = Path(cindex.__file__).parent
    sql = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE|PRAGMA) ")
    directories = {
        path.relative_to(package).parts[0]
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and sql.search(str(node.value))
    }
    assert directories == {"store"}
