"""How much is indexed."""

from typing import NamedTuple

from cindex.model.roles import REFERENCE
from cindex.store.database import Store


class IndexStatus(NamedTuple):
    units: int
    """Sources that the build lists. `clean`, `with_errors` and `missing` count among these."""
    clean: int
    with_errors: int
    missing: int
    inferred: int
    symbols: int
    references: int
    pending: int
    parsed_last_run: int


def read_status(store: Store) -> IndexStatus:
    units, parsed, with_errors, missing = store.row(
        """SELECT count(*), count(parse), total(parse IN (SELECT parse FROM errors)),
                  total(is_missing)
           FROM units WHERE NOT is_device AND NOT is_inferred"""
    )
    (inferred,) = store.row("SELECT count(*) FROM units WHERE is_inferred AND NOT is_device")
    # Counting takes a while, so a build does it once, at its end.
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
        pending=store.pending_units,
        parsed_last_run=store.get("parsed_last_run") or 0,
    )


def count_facts(store: Store) -> tuple[int, int]:
    """The symbols and the references, each counted once however many views hold it."""
    query = f"""SELECT count(*) FROM (SELECT DISTINCT line, col, symbol FROM views
                CROSS JOIN occurrences ON view = views.id WHERE file = ? AND role & {REFERENCE})"""
    files = store.column("SELECT DISTINCT file FROM views")  # Many small sets beat a large one.
    references = sum(store.row(query, file)[0] for file in files)
    return store.row("SELECT count(*) FROM symbols")[0], references
