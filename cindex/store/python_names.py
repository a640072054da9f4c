"""Looks up the names that Python files bind and use."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from cindex.model.python_facts import PYTHON, PythonKind, PythonUse
from cindex.model.symbols import SourceRange, SymbolID
from cindex.store.database import Store


class StoredName(NamedTuple):
    """A `PythonName` with its file."""

    path: str
    name: str
    kind: PythonKind
    target: str
    line: int
    column: int
    symbol: SymbolID | None
    range: SourceRange


class StoredUses(NamedTuple):
    """The uses of one name in one file."""

    path: str
    name: str
    packed_positions: str

    def positions(self) -> Iterator[PythonUse]:
        numbers = json.loads(self.packed_positions)
        return (PythonUse(*numbers[n : n + 4]) for n in range(0, len(numbers), 4))


def bindings_of_name(store: Store, name: str) -> list[StoredName]:
    return _names(store, "name_key = ? AND name = ?", name.rpartition(".")[2], name)


def names_with_key(store: Store, key: str) -> list[StoredName]:
    return _names(store, "name_key = ?", key)


def keys_resembling(store: Store, key: str) -> list[str]:
    """The keys with the same first letter and about the same length."""
    query = """SELECT DISTINCT name_key FROM python_names
               WHERE name_key BETWEEN ?1 AND ?1 || char(0x10FFFF)
               AND abs(length(name_key) - ?2) < 3"""
    return store.fetch_column(query, key[:1], len(key))


def names_with_id(store: Store, symbol: SymbolID) -> list[StoredName]:
    return _names(store, "symbol = ?", symbol)


def names_in_file(store: Store, path: str) -> list[StoredName]:
    return _names(store, "path = ?", store.encode_path(path))


def has_modules_below(store: Store, directory: str) -> bool:
    start = store.encode_path(directory) + b"/"
    query = f"SELECT 1 FROM linked_files WHERE path > ? AND path < ? AND language = '{PYTHON}'"
    return bool(store.fetch_value(query, start, start + b"\xff"))


def keys_of_aliases(store: Store, key: str) -> list[str]:
    """The keys of the names that an import or an assignment gives to a name with this key."""
    return store.fetch_column(
        "SELECT DISTINCT name_key FROM python_names WHERE renamed_key = ?", key
    )


def uses_with_key(store: Store, key: str) -> list[StoredUses]:
    return _uses(store, "name_key = ?", key)


def uses_in_file(store: Store, path: str) -> list[StoredUses]:
    return _uses(store, "path = ?", store.encode_path(path))


def _names(store: Store, condition: str, *values: object) -> list[StoredName]:
    rows = store.execute(
        f"""SELECT path, name, kind, target, line, col, symbol,
                   start_line, start_col, end_line, end_col
            FROM python_names JOIN linked_files ON id = file WHERE {condition}
            ORDER BY path, line, col""",
        *values,
    )
    return [
        StoredName._make((store.decode_path(row[0]), *row[1:7], SourceRange._make(row[7:])))
        for row in rows
    ]


def _uses(store: Store, condition: str, value: object) -> list[StoredUses]:
    query = f"""SELECT path, name, positions FROM python_uses
                JOIN linked_files ON id = file WHERE {condition}"""
    return [
        StoredUses(store.decode_path(path), *rest) for path, *rest in store.execute(query, value)
    ]
