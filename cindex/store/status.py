"""Counts what the index holds."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from cindex.model.symbols import REFERENCE
from cindex.store.database import Store


class ConfigurationStatus(NamedTuple):
    """The counts of `IndexStatus` for one configuration."""

    name: str
    units: int
    clean: int
    with_errors: int
    missing: int
    inferred: int
    inferred_with_errors: int
    pending: int


class IndexStatus(NamedTuple):
    units: int = 0
    """The sources that the build lists, including `clean`, `with_errors` and `missing`."""
    clean: int = 0
    with_errors: int = 0
    missing: int = 0  # The source is absent or empty.
    inferred: int = 0
    """The sources that the build does not list, which borrow the flags of a similar source."""
    symbols: int = 0
    references: int = 0
    pending: int = 0
    parsed_last_run: int = 0
    inferred_with_errors: int = 0
    configs: tuple[ConfigurationStatus, ...] = ()
    """A source counts once for each configuration that has it."""


def read_status(store: Store) -> IndexStatus:
    # A source with several commands is clean if any of them is.
    rows = store.execute(
        """SELECT configuration, sum(NOT is_inferred), sum(NOT is_inferred AND has_errors IS 0),
                  sum(NOT is_inferred AND has_errors IS 1), sum(NOT is_inferred AND is_missing),
                  sum(is_inferred), sum(is_inferred AND has_errors IS 1)
           FROM (SELECT configuration, is_inferred, is_missing,
                        min(iif(parse NOT NULL, parse IN (SELECT parse FROM errors), NULL))
                            AS has_errors
                 FROM units WHERE NOT is_device GROUP BY configuration, path)
           GROUP BY configuration ORDER BY configuration"""
    ).fetchall()
    configs = tuple(ConfigurationStatus._make((*row, count_pending(store, row[0]))) for row in rows)
    totals = {
        count: sum(getattr(each, count) for each in configs)
        for count in ConfigurationStatus._fields[1:]
    }
    # Counting symbols and references is slow, so a build does it once and stores the numbers.
    symbols, references = store.get("symbols"), store.get("references")
    if symbols is None or references is None:
        symbols, references = _count_symbols(store), sum(_count_references(store, {}).values())
    return IndexStatus(
        **totals,
        symbols=symbols,
        references=references,
        parsed_last_run=store.get("parsed_last_run") or 0,
        configs=configs,
    )


def count_pending(store: Store, configuration: str | None = None) -> int:
    """The number of units left to parse. From an import until the next build, that is all units."""
    query = """SELECT count(*) FROM units
               WHERE (is_pending OR ?1) AND configuration = coalesce(?2, configuration)"""
    return int(store.fetch_value(query, bool(store.get("is_imported")), configuration))


def store_counts(store: Store) -> None:
    """Stores the numbers for `read_status`. Only files with other variants are counted again."""
    by_file = _count_references(store, json.loads(store.get("references_by_file") or "{}"))
    store.put("references_by_file", json.dumps(by_file))
    store.put("references", sum(by_file.values()))
    store.put("symbols", _count_symbols(store))


def _count_symbols(store: Store) -> int:
    return int(store.fetch_value("SELECT count(*) FROM symbols"))


def _count_references(store: Store, known: Mapping[str, int]) -> dict[str, int]:
    """The number in each file, where a position counts once however many variants have it.

    A key has the number of a file's variants and their highest ID. IDs only grow, so the key
    changes whenever the set of variants does.
    """
    keys = "SELECT file, count(*) || ' ' || max(id) FROM variants GROUP BY file"
    query = f"""SELECT count(*) FROM (SELECT DISTINCT line, col, symbol FROM variants
                CROSS JOIN occurrences ON variant = variants.id
                WHERE file = ? AND role & {REFERENCE})"""
    return {
        key: known[key] if key in known else store.fetch_value(query, file)
        for file, key in store.execute(keys).fetchall()
    }
