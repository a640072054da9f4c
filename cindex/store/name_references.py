"""Reads the references that have no symbol in the index: those known by name, and locals."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from cindex.model.symbols import REFERENCE, Occurrence, SymbolID
from cindex.store.database import FileID, Store, VariantID


class NameReference(NamedTuple):
    name: str
    place: str
    """`macro`, `condition` or `attribute`, as schema.sql describes."""
    occurrence: Occurrence
    """Its symbol is 0."""


class Local(NamedTuple):
    variant: VariantID
    positions: list[tuple[int, int]]
    """The line and column of the declaration, and then of each use."""


def references_named(store: Store, names: Iterable[str]) -> list[NameReference]:
    return _select(store, "name IN (SELECT value FROM json_each(?))", json.dumps(list(names)))


def name_references_on_line(store: Store, file: FileID, line: int) -> list[NameReference]:
    return _select(store, "file = ? AND line = ?", file, line)


def name_references_in(store: Store, container: SymbolID, roles: int) -> list[NameReference]:
    declaring = f"SELECT variant FROM occurrences WHERE symbol = ?1 AND role < {REFERENCE}"
    condition = f"variant IN ({declaring}) AND container = ?1 AND role & ?2"
    return _select(store, condition, container, roles)


def locals_in_file(store: Store, file: FileID) -> list[Local]:
    query = "SELECT variant, positions FROM variants JOIN locals ON variant = id WHERE file = ?"
    return [
        Local(variant, list(zip(numbers[::2], numbers[1::2], strict=False)))
        for variant, text in store.execute(query, file)
        for numbers in json.loads(text)
    ]


def _select(store: Store, condition: str, *values: object) -> list[NameReference]:
    rows = store.execute(
        f"""SELECT name, place, path, line, col, 0, role, container, variant, NULL
            FROM name_references JOIN variants ON variants.id = variant
            JOIN files ON files.id = file WHERE {condition}""",
        *values,
    )
    return [
        NameReference(name, place, Occurrence(store.decode_path(path), *rest))
        for name, place, path, *rest in rows
    ]
