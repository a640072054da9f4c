"""The translation units that the index holds, and which of them wait to be parsed."""

import json
from collections.abc import Container, Mapping
from typing import NamedTuple

from cindex.store.database import ParseID, Store

_KEY_COLUMNS = "path, configuration, ordinal, is_device"
_HAS_KEY = f"({_KEY_COLUMNS}) = (?, ?, ?, ?)"


class UnitKey(NamedTuple):
    path: str
    configuration: str
    ordinal: int
    """Numbers the commands of one source in a configuration, from 0."""
    is_device: bool
    """True for the second parse of a CUDA source, as device code."""


class UnitState(NamedTuple):
    is_inferred: bool  # The build does not list the source.
    is_missing: bool  # The source is absent or empty.
    commands_digest: str


class StoredUnit(NamedTuple):
    key: UnitKey
    state: UnitState
    choice: int
    """0 if the unit was parsed with its own command, N if errors led to its Nth alternative."""
    parse: ParseID | None
    is_pending: bool
    has_errors: bool


def all_units(store: Store) -> list[StoredUnit]:
    return _select(store, f"ORDER BY {_KEY_COLUMNS}")


def units_of_source(store: Store, path: str) -> list[StoredUnit]:
    """The units of a source, except those that parse it as CUDA device code."""
    return _select(store, "WHERE path = ? AND NOT is_device", store.encode_path(path))


def pending_units(store: Store, configurations: Container[str]) -> set[UnitKey]:
    pending = (unit.key for unit in _select(store, "WHERE is_pending"))
    return {key for key in pending if key.configuration in configurations}


def failed_or_retried_units(store: Store) -> dict[UnitKey, StoredUnit]:
    """The units that have errors, or that were parsed with an alternative command."""
    units = _select(store, "WHERE choice OR parse IN (SELECT parse FROM errors)")
    return {unit.key: unit for unit in units}


def pch_of_unit(store: Store, key: UnitKey) -> ParseID | None:
    """The parse that built the precompiled header with which the unit was last parsed."""
    query = f"SELECT parent FROM units JOIN parses ON parse = id WHERE {_HAS_KEY}"
    parent: ParseID | None = store.fetch_value(query, *_encode(store, key))
    return parent


def roots_by_parse(store: Store) -> dict[ParseID, list[str]]:
    """`ParseResult.roots` for the parse of each unit."""
    rows = store.execute("SELECT parse, roots FROM units JOIN parses ON parse = parses.id")
    return {parse: list(map(store.workspace.absolute, json.loads(roots))) for parse, roots in rows}


def replace_units(
    store: Store, configuration: str, is_device: bool, wanted: Mapping[UnitKey, UnitState]
) -> None:
    """Replace a configuration's host or device units. New and changed units become pending."""
    stored = _select(store, "WHERE configuration = ? AND is_device = ?", configuration, is_device)
    known = {unit.key: unit.state for unit in stored}
    for key, state in wanted.items():
        if known.get(key) != state:
            store.mark_changed()
            store.execute(  # ?5 is `is_inferred`, ?6 is `is_missing` and ?7 is `commands_digest`.
                f"""INSERT INTO units
                        ({_KEY_COLUMNS}, is_inferred, is_missing, commands_digest, is_pending)
                    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NOT ?6)
                    ON CONFLICT ({_KEY_COLUMNS}) DO UPDATE SET
                        is_pending = NOT ?6 AND (is_pending OR is_missing OR commands_digest != ?7),
                        parse = CASE WHEN NOT ?6 THEN parse END,
                        choice = CASE WHEN commands_digest = ?7 THEN choice ELSE 0 END,
                        is_inferred = ?5, is_missing = ?6, commands_digest = ?7""",
                *_encode(store, key),
                *state,
            )
    for key in known.keys() - wanted.keys():
        store.mark_changed()
        store.execute(f"DELETE FROM units WHERE {_HAS_KEY}", *_encode(store, key))


def remove_needless_inferred_units(store: Store) -> None:
    """Removes the inferred units of the sources that another configuration lists."""
    condition = "is_inferred AND path IN (SELECT path FROM units WHERE NOT is_inferred)"
    if store.fetch_value(f"SELECT 1 FROM units WHERE {condition}"):
        store.mark_changed()
        store.execute(f"DELETE FROM units WHERE {condition}")


def set_parse(store: Store, key: UnitKey, parse: ParseID, choice: int, is_pending: bool) -> None:
    store.execute(
        f"UPDATE units SET parse = ?, choice = ?, is_pending = ? WHERE {_HAS_KEY}",
        *(parse, choice, is_pending, *_encode(store, key)),
    )


def all_configurations(store: Store) -> list[str]:
    return store.fetch_column("SELECT DISTINCT configuration FROM units ORDER BY configuration")


def remove_configuration(store: Store, configuration: str) -> None:
    store.mark_changed()
    store.execute("DELETE FROM units WHERE configuration = ?", configuration)


def _encode(store: Store, key: UnitKey) -> tuple[object, ...]:
    return store.encode_path(key.path), key.configuration, key.ordinal, key.is_device


def _select(store: Store, clause: str, *values: object) -> list[StoredUnit]:
    rows = store.execute(
        f"""SELECT {_KEY_COLUMNS}, is_inferred, is_missing, commands_digest, choice, parse,
                   is_pending, parse NOT NULL AND parse IN (SELECT parse FROM errors)
            FROM units {clause}""",
        *values,
    )
    return [
        StoredUnit(UnitKey(store.decode_path(path), *row[:3]), UnitState(*row[3:6]), *row[6:])
        for path, *row in rows
    ]
