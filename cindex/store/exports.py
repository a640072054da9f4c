"""Writes the index to a file that another checkout can import, and reads such a file.

An export is gzip-compressed JSON Lines: a header with the format version of the index, then lines
of `[table, rows]`, then `["end", []]`. Nothing in it is trusted. Its rows go only into tables that
cindex created, and no command in it is ever passed to clang.
"""

import gzip
import json
import os
import re
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import orjson

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement, cache_directory
from cindex.context import Context
from cindex.store import migrations
from cindex.store.database import CorruptIndex, Store

_FORMAT_NAME = "cindex-index"
_ROWS_PER_LINE = 2000
_MAX_LINE_BYTES = 2**27
_MAX_BYTES = 2**35
# The tag and the length of SCIP's `metadata` field, and the first tag inside that field.
_SCIP_START = re.compile(rb"\x0a[\x80-\xff]*[\x00-\x7f][\x08\x12\x1a]")
_META_KEYS = "('libclang', 'registration_rules')"
_EXPORT_QUERIES = {
    "meta": f"SELECT * FROM meta WHERE key IN {_META_KEYS}",
    "files": "SELECT id, path, digest, NULL FROM files",  # Timestamps are not portable.
    "linked_files": "SELECT id, path, language, context, digest, NULL, error FROM linked_files",
} | {
    table: f"SELECT * FROM {table}"
    for table in (
        *("symbols", "commands", "variants", "occurrences", "source_ranges", "details"),
        *("relations", "includes", "parses", "parse_variants", "errors", "units", "lookups"),
        *("name_references", "locals", "links", "python_names", "python_uses"),
    )
}
# The columns of all format versions that hold a path as bytes, and those with paths in JSON text.
_PATH_COLUMNS = ("path", "real_path", "leads_to", "spelling")
_JSON_COLUMNS = ("roots", "arguments", "words")
_QUERIES_FOR_INVALID_ROWS = (
    "SELECT 1 FROM pragma_foreign_key_check",
    "SELECT 1 FROM occurrences WHERE variant NOT IN (SELECT id FROM variants)",
    "SELECT 1 FROM occurrences WHERE symbol NOT IN (SELECT id FROM symbols)",
    "SELECT 1 FROM files WHERE digest GLOB '*[^0-9a-f]*' OR length(digest) != 16",
    "SELECT 1 FROM parses WHERE parent >= id OR json_type(roots) != 'array'",
    "SELECT 1 FROM parses, json_each(roots) AS each WHERE each.type != 'text'",
    "SELECT 1 FROM commands WHERE json_type(arguments) != 'array'",
    "SELECT 1 FROM commands, json_each(arguments) AS each WHERE each.type != 'text'",
    "SELECT 1 FROM variants, json_each(macro_lines) AS each WHERE each.type != 'integer'",
    "SELECT 1 FROM occurrences WHERE min(line, col) < 1 OR max(line, col) > 1e9",
    "SELECT 1 FROM name_references WHERE min(line, col) < 1 OR max(line, col) > 1e9",
    "SELECT 1 FROM locals WHERE NOT json_valid(positions) OR positions GLOB '*[^][0-9,]*'",
    "SELECT 1 FROM includes WHERE length(spelling) < 1",
    "SELECT 1 FROM links WHERE min(line, col) < 1 OR (variant IS NULL) = (file IS NULL)",
    "SELECT 1 FROM python_names WHERE min(line, col) < 1",
    """SELECT 1 FROM python_uses
       WHERE file NOT IN (SELECT file FROM python_names WHERE kind = 'module')""",
    """SELECT 1 FROM python_uses WHERE json_array_length(positions) % 4
       OR positions NOT GLOB '[[]*' OR substr(positions, 2) GLOB '*[^]0-9,]*'""",
    f"SELECT 1 FROM meta WHERE key NOT IN {_META_KEYS}",
)


def export_index(context: Context, file: Path) -> None:
    directories = _user_directories(context)

    def encode(value: str | bytes, column: str) -> str:
        text = os.fsdecode(value)
        for variable, directory in directories.items():
            text = text.replace(f"{directory}/", f"{variable}/")
        return os.fsencode(text).decode("latin-1")  # Latin-1 can carry any bytes through JSON.

    with (
        Store.reading(context.workspace) as store,
        atomic_replacement(file) as temporary,
        gzip.open(temporary, "wb", compresslevel=3) as output,
    ):
        header = {"format": _FORMAT_NAME, "version": migrations.FORMAT_VERSION}
        output.write(orjson.dumps(header) + b"\n")
        for table, query in _EXPORT_QUERIES.items():
            cursor, columns = store.execute(query), migrations.column_names(store.connection, table)
            while rows := cursor.fetchmany(_ROWS_PER_LINE):
                output.write(orjson.dumps([table, _convert_paths(rows, columns, encode)]) + b"\n")
        output.write(b'["end",[]]\n')


@contextmanager
def staged_import(context: Context, file: Path) -> Iterator[Callable[[], None]]:
    """Read and check a whole export. Yields a function that makes it the checkout's index."""
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(sqlite3.connect(f"{directory}/import.sqlite")) as staged,
    ):
        staged.execute("PRAGMA journal_mode = OFF")
        try:
            _load(staged, file, _user_directories(context))
            _check_rows(staged)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            if _is_scip(file):
                raise CindexError(
                    f"{file} is a SCIP index, which cindex cannot import. Nothing was changed.",
                    "Import a file that `cindex export` wrote without --format scip.",
                ) from error
            raise _refusal(file, f"is cut short, damaged or not an export ({error})") from error
        except (ValueError, TypeError, LookupError, OverflowError, sqlite3.Error) as error:
            raise _refusal(file, f"is not a valid export ({error})") from error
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


def _load(staged: sqlite3.Connection, file: Path, directories: Mapping[str, str]) -> None:
    def decode(value: str, column: str) -> str | bytes:
        text = os.fsdecode(value.encode("latin-1"))
        for variable, directory in directories.items():
            text = text.replace(f"{variable}/", f"{directory}/")
        if "\0" in text:
            raise ValueError("a path contains a NUL")
        return text if column in _JSON_COLUMNS else os.fsencode(text)

    with gzip.open(file) as lines:
        version = _read_version(file, lines.readline(1000))
        columns, table = _create_tables(staged, version), None
        while line := lines.readline(_MAX_LINE_BYTES):
            if lines.tell() > _MAX_BYTES:
                raise _refusal(file, f"unpacks to more than {_MAX_BYTES >> 30} GB")
            table, rows = orjson.loads(line)
            if table != "end":
                statement = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns[table]))})"
                staged.executemany(statement, _convert_paths(rows, columns[table], decode))
    if table != "end":
        raise EOFError("its end is missing")
    if version < migrations.FORMAT_VERSION:
        migrations.migrate(staged, version)


def _is_scip(file: Path) -> bool:
    if not file.is_file():  # A pipe cannot be read again.
        return False
    with file.open("rb") as content:
        return bool(_SCIP_START.match(content.read(16)))


def _read_version(file: Path, first_line: bytes) -> int:
    header = json.loads(first_line)
    if not isinstance(header, dict) or header.get("format") != _FORMAT_NAME:
        raise _refusal(file, "is not an export of cindex")
    if header["version"] > migrations.FORMAT_VERSION:
        raise CindexError(f"{file} was exported by a newer cindex.", "Upgrade cindex.")
    return int(header["version"])


def _create_tables(staged: sqlite3.Connection, version: int) -> dict[str, list[str]]:
    """Creates the tables of a version. Returns the columns of those that an export may fill."""
    if version == migrations.FORMAT_VERSION:
        migrations.create_tables(staged)
        return {table: migrations.column_names(staged, table) for table in _EXPORT_QUERIES}
    tables = migrations.EARLIER_FORMATS[version].columns
    for table, columns in tables.items():
        staged.execute(f"CREATE TABLE {table} ({columns})")
    return {table: migrations.column_names(staged, table) for table in tables}


def _check_rows(staged: sqlite3.Connection) -> None:
    queries = []
    for table in _EXPORT_QUERIES:
        columns = staged.execute("SELECT name, lower(type) FROM pragma_table_info(?)", [table])
        mistyped = (f"typeof({name}) NOT IN ('null', '{type}')" for name, type in columns if type)
        queries.append(f"SELECT 1 FROM {table} WHERE {' OR '.join(mistyped)}")
    if any(staged.execute(query).fetchone() for query in (*queries, *_QUERIES_FOR_INVALID_ROWS)):
        raise ValueError("it contains invalid rows")


def _user_directories(context: Context) -> dict[str, str]:
    """The directories whose paths differ between users, by the variable that an export writes."""
    return {
        "${clang}": os.path.realpath(context.pool.libclang.resource_directory),
        "${cache}": os.path.realpath(cache_directory()),
    }


def _convert_paths(
    rows: list[Any], columns: Sequence[str], convert: Callable[[Any, str], object]
) -> list[Any]:
    if not (with_paths := {*_PATH_COLUMNS, *_JSON_COLUMNS}.intersection(columns)):
        return rows
    converted = [dict(zip(columns, row, strict=True)) for row in rows]
    for row, column in product(converted, with_paths):
        if isinstance(row[column], str | bytes):
            row[column] = convert(row[column], column)
    return [list(row.values()) for row in converted]


def _refusal(file: Path, cause: str) -> CindexError:
    fix = "Make it again with `cindex export`."
    return CindexError(f"{file} {cause}. Nothing was changed.", fix)
