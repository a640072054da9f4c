"""Stores the files that clang does not parse, such as Python modules, and their facts."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import orjson

from cindex.model.links import Link
from cindex.model.python_facts import DEFINITION_KINDS, PythonName, PythonUse, python_symbol_id
from cindex.store.database import Store
from cindex.store.links import add_links


class LinkedFile(NamedTuple):
    """The columns of `linked_files` after the ID."""

    path: str
    language: str
    context: str
    digest: str | None = None
    stamp: str | None = None
    error: str = ""


class LinkedFacts(NamedTuple):
    file: LinkedFile
    links: Collection[Link] = ()
    names: Sequence[PythonName] = ()
    uses: Mapping[str, Sequence[PythonUse]] = {}


def all_linked_files(store: Store) -> list[LinkedFile]:
    return _select(store, "ORDER BY path")


def find_linked_file(store: Store, path: str) -> LinkedFile | None:
    return next(iter(_select(store, "WHERE path = ?", store.encode_path(path))), None)


def has_python_files(store: Store) -> bool:
    return bool(store.fetch_value("SELECT 1 FROM python_names"))


def linked_files_with_errors(store: Store) -> list[LinkedFile]:
    return _select(store, "WHERE error != '' ORDER BY path")


def remove_linked_file(store: Store, path: str) -> None:
    store.execute("DELETE FROM linked_files WHERE path = ?", store.encode_path(path))


def set_linked_stamp(store: Store, path: str, stamp: str | None) -> None:
    store.execute(
        "UPDATE linked_files SET stamp = ? WHERE path = ?", stamp, store.encode_path(path)
    )


def replace_linked_file(store: Store, facts: LinkedFacts) -> None:
    path = facts.file.path
    remove_linked_file(store, path)
    id = store.insert(
        "INSERT INTO linked_files VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        *(store.encode_path(path), *facts.file[1:]),
    )
    add_links(store, sorted(facts.links), file=id)
    relative = store.workspace.relative(path)
    names = [(id, *each, *_lookup_columns(each, relative)) for each in facts.names]
    store.execute_many(f"INSERT INTO python_names VALUES (?{', ?' * 12})", names)
    uses = [
        (id, name, _key(name), orjson.dumps([*chain(*positions)]).decode())
        for name, positions in facts.uses.items()
    ]
    store.execute_many("INSERT INTO python_uses VALUES (?, ?, ?, ?)", uses)


def _lookup_columns(name: PythonName, path: str) -> tuple[int | None, str, str | None]:
    symbol = python_symbol_id(name.name, path) if name.kind in DEFINITION_KINDS else None
    is_renamed = name.kind in ("import", "variable") and _key(name.target) != _key(name.name)
    return symbol, _key(name.name), (_key(name.target) or None) if is_renamed else None


def _key(dotted_name: str) -> str:
    return dotted_name.rpartition(".")[2]


def _select(store: Store, clause: str, *values: object) -> list[LinkedFile]:
    query = f"SELECT path, language, context, digest, stamp, error FROM linked_files {clause}"
    return [
        LinkedFile(store.decode_path(path), *rest) for path, *rest in store.execute(query, *values)
    ]
