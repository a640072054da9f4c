"""Stores the facts of a file that clang does not parse. Queries do not import this module."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import orjson

from cindex.model.facts import python_symbol_id
from cindex.model.links import Link
from cindex.model.python_facts import DEFINITION_KINDS, PythonName, PythonUse
from cindex.store.database import Store
from cindex.store.linked_files import LinkedFile, remove_linked_file
from cindex.store.links import add_links


class LinkedFacts(NamedTuple):
    file: LinkedFile
    links: Collection[Link] = ()
    names: Sequence[PythonName] = ()
    uses: Mapping[str, Sequence[PythonUse]] = {}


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
