"""An index as a file that moves between checkouts.

It is gzip over JSON Lines: a header, then `[table, rows]`, then `["end", []]`. Nothing in it is
trusted: rows only go into our own schema, and no command in it is ever given to clang.
"""

import gzip
import json
import os
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import orjson

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement, cache_directory
from cindex.context import Context
from cindex.store.database import CorruptIndex, Store, create_tables

_FORMAT, _VERSION = "cindex-index", 1
_ROWS_A_LINE = 2000
_LONGEST_LINE = 2**27
_MOST_BYTES = 2**35
_EXPORTED = {  # In an order in which rows refer only to earlier ones.
    "meta": "SELECT * FROM meta WHERE key = 'libclang'",
    **{
        table: f"SELECT * FROM {table}"
        for table in ("symbols", "commands", "views", "occurrences", "details", "relations")
    },
    "files": "SELECT id, path, digest, NULL FROM files",
    "includes": "SELECT * FROM includes",
    "parses": """SELECT id, parent, command, roots, is_prefix, is_exact, is_stale, NULL, NULL
                 FROM parses""",
    **{table: f"SELECT * FROM {table}" for table in ("parse_views", "errors", "units", "lookups")},
}
_NONSENSE = (
    "SELECT 1 FROM pragma_foreign_key_check",
    "SELECT 1 FROM occurrences WHERE view NOT IN (SELECT id FROM views)",
    "SELECT 1 FROM files WHERE digest GLOB '*[^0-9a-f]*' OR length(digest) != 16",
    "SELECT 1 FROM parses WHERE parent >= id OR precompiled NOT NULL",
    "SELECT 1 FROM parses WHERE json_type(roots) != 'array'",
    "SELECT 1 FROM parses, json_each(roots) AS each WHERE each.type != 'text'",
    "SELECT 1 FROM commands, json_each(words) AS each WHERE each.type != 'text'",
    "SELECT 1 FROM views, json_each(macro_lines) AS each WHERE each.type != 'integer'",
    "SELECT 1 FROM occurrences WHERE min(line, col) < 1 OR max(line, col) > 1e9",
    "SELECT 1 FROM includes WHERE length(spelling) < 1",
    "SELECT 1 FROM meta WHERE key != 'libclang'",
)


def export_index(context: Context, file: Path) -> None:
    places = _places(context)

    def portable(text: str) -> str:
        for name, directory in places.items():
            text = text.replace(f"{directory}/", f"{name}/")
        return text

    with (
        Store.reading(context.workspace) as store,
        atomic_replacement(file) as temporary,
        gzip.open(temporary, "wb", compresslevel=3) as output,
    ):
        output.write(orjson.dumps({"format": _FORMAT, "version": _VERSION}) + b"\n")
        for table, query in _EXPORTED.items():
            cursor, paths = store.rows(query), _path_columns(store.connection, table)
            while rows := cursor.fetchmany(_ROWS_A_LINE):
                # Latin-1 carries any bytes.
                rows = _converted(rows, paths, lambda v: _as_text(portable(os.fsdecode(v))))
                output.write(orjson.dumps([table, rows]) + b"\n")
        output.write(b'["end",[]]\n')


@contextmanager
def staged_import(context: Context, file: Path) -> Iterator[Callable[[], None]]:
    """Read and check all of an export. Yields the function that makes it the checkout's index."""
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(sqlite3.connect(f"{directory}/import.sqlite")) as staged,
    ):
        staged.execute("PRAGMA journal_mode = OFF")
        create_tables(staged)
        try:
            _load(staged, _lines(file), _places(context))
            _check(staged)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise _refusal(file, f"is cut short, damaged or not an export ({error})") from error
        except (ValueError, TypeError, LookupError, OverflowError, sqlite3.Error) as error:
            raise _refusal(file, f"is not a sound export ({error})") from error
        staged.execute("INSERT INTO meta VALUES ('is_imported', 1)")
        staged.commit()
        yield lambda: _install(context, staged)


def _install(context: Context, staged: sqlite3.Connection) -> None:
    try:
        with Store.writing(context.workspace) as store:
            staged.backup(store.connection)
    except CorruptIndex:
        Store.discard(context.workspace)
        with Store.writing(context.workspace) as store:
            staged.backup(store.connection)


def _lines(file: Path) -> Iterator[Any]:
    with gzip.open(file) as lines:
        header = json.loads(lines.readline(1000))
        if not isinstance(header, dict) or header.get("format") != _FORMAT:
            raise _refusal(file, "is not an export of cindex")
        if header["version"] > _VERSION:
            raise CindexError(f"{file} was exported by a newer cindex.", "Upgrade cindex.")
        while line := lines.readline(_LONGEST_LINE):
            if lines.tell() > _MOST_BYTES:
                raise _refusal(file, f"unpacks to more than {_MOST_BYTES >> 30} GB")
            yield orjson.loads(line)


def _load(staged: sqlite3.Connection, lines: Iterator[Any], places: dict[str, str]) -> None:
    def local(value: str) -> bytes:
        text = os.fsdecode(value.encode("latin-1"))
        for name, directory in places.items():
            text = text.replace(f"{name}/", f"{directory}/")
        if "\0" in text:
            raise ValueError("a path holds a NUL")
        return os.fsencode(text)

    table = None
    for table, rows in lines:
        if table != "end":
            width = len(staged.execute(_EXPORTED[table]).description)
            rows = _converted(rows, _path_columns(staged, table), local)
            staged.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})", rows)
    if table != "end":
        raise EOFError("its end is missing")
    staged.execute("UPDATE parses SET roots = CAST(roots AS TEXT)")
    staged.execute("UPDATE commands SET words = CAST(words AS TEXT)")


def _check(staged: sqlite3.Connection) -> None:
    mistyped = []
    for table in _EXPORTED:
        columns = staged.execute("SELECT name, type FROM pragma_table_info(?)", [table])
        tests = (f"typeof({n}) NOT IN ('null', '{kind.lower()}')" for n, kind in columns if kind)
        mistyped.append(f"SELECT 1 FROM {table} WHERE {' OR '.join(tests)}")
    if any(staged.execute(query).fetchone() for query in (*mistyped, *_NONSENSE)):
        raise ValueError("it holds rows that make no sense")


def _places(context: Context) -> dict[str, str]:
    """Directories of cindex's own, which lie elsewhere for each user."""
    return {
        "${clang}": os.path.realpath(context.pool.libclang.resource_directory),
        "${cache}": os.path.realpath(cache_directory()),
    }


def _path_columns(connection: sqlite3.Connection, table: str) -> list[int]:
    query = """SELECT cid FROM pragma_table_info(?)
               WHERE type = 'BLOB' OR name IN ('roots', 'words')"""
    return [number for (number,) in connection.execute(query, [table])]


def _converted(rows: list[Any], columns: list[int], convert: Callable[[Any], object]) -> list[Any]:
    if not columns:
        return rows
    return [
        [
            convert(v) if n in columns and isinstance(v, str | bytes) else v
            for n, v in enumerate(row)
        ]
        for row in rows
    ]


def _as_text(path: str) -> str:
    return os.fsencode(path).decode("latin-1")


def _refusal(file: Path, cause: str) -> CindexError:
    return CindexError(
        f"{file} {cause}. Nothing was changed.", "Make it again with `cindex export`."
    )
