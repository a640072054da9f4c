"""Counts what the index holds."""

from typing import NamedTuple

from cindex.model.symbols import REFERENCE
from cindex.store.database import Store


class IndexStatus(NamedTuple):
    units: int = 0
    """The translation units that the build lists, including `clean`, `with_errors`, `missing`."""
    clean: int = 0
    with_errors: int = 0
    missing: int = 0  # The source is absent or empty.
    inferred: int = 0
    """The sources that the build does not list, which borrow the flags of a similar source."""
    symbols: int = 0
    references: int = 0
    pending: int = 0
    parsed_last_run: int = 0


def read_status(store: Store) -> IndexStatus:
    units, parsed, with_errors, missing = store.execute(
        """SELECT count(*), count(parse), total(parse IN (SELECT parse FROM errors)),
                  total(is_missing)
           FROM units WHERE NOT is_device AND NOT is_inferred"""
    ).fetchone()
    inferred = store.fetch_value("SELECT count(*) FROM units WHERE is_inferred AND NOT is_device")
    # Counting symbols and references is slow, so a build does it once and stores the numbers.
    symbols, references = store.get("symbols"), store.get("references")
    if symbols is None or references is None:
        symbols, references = count_facts(store)
    return IndexStatus(
        units=units,
        clean=parsed - int(with_errors),
        with_errors=int(with_errors),
        missing=int(missing),
        inferred=inferred,
        symbols=symbols,
        references=references,
        pending=count_pending(store),
        parsed_last_run=store.get("parsed_last_run") or 0,
    )


def count_pending(store: Store) -> int:
    """The number of units left to parse. From an import until the next build, that is all units."""
    query = "SELECT count(*) FROM units WHERE is_pending OR ?"
    return int(store.fetch_value(query, bool(store.get("is_imported"))))


def count_facts(store: Store) -> tuple[int, int]:
    """The numbers of symbols and of references. A position in a header counts only once."""
    # One DISTINCT for each file is faster than one over the whole table.
    query = f"""SELECT count(*) FROM (SELECT DISTINCT line, col, symbol FROM variants
                CROSS JOIN occurrences ON variant = variants.id
                WHERE file = ? AND role & {REFERENCE})"""
    files = store.fetch_column("SELECT DISTINCT file FROM variants")
    references = sum(store.fetch_value(query, file) for file in files)
    return store.fetch_value("SELECT count(*) FROM symbols"), references
