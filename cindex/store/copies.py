"""Copies a whole index: into a file, or over the checkout's own index."""

import sqlite3
from contextlib import closing
from pathlib import Path

from cindex.store.database import Store
from cindex.store.units import all_configurations, remove_configuration


def write_copy(source: Store, file: Path) -> None:
    with closing(sqlite3.connect(file)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        source.connection.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")  # A reader then needs no -wal or -shm file.


def replace_with_copy(store: Store, file: Path, is_from_other_checkout: bool) -> None:
    """Replaces the index, and its uncommitted changes, in one transaction. Modifies `file`."""
    with closing(sqlite3.connect(file)) as connection:
        copy = Store(store.workspace, connection)
        for name in set(all_configurations(copy)) - set(all_configurations(store)):
            remove_configuration(copy, name)
        _keep_existing_pchs(copy, store)
        if is_from_other_checkout:
            copy.put("is_imported", 1)
            for table in ("files", "linked_files"):
                copy.execute(f"UPDATE {table} SET stamp = NULL")
        copy.mark_changed()
        copy.commit()
        store.connection.rollback()
        connection.backup(store.connection)


def _keep_existing_pchs(copy: Store, store: Store) -> None:
    """The copy's rows may name PCH files that have since been compressed or deleted."""
    rows = store.execute("SELECT name, stamp FROM pch_files")
    existing = {Path(name).stem: (name, stamp) for name, stamp in rows}
    for parse, old_name in copy.execute("SELECT parse, name FROM pch_files").fetchall():
        if file := existing.get(Path(old_name).stem):
            copy.execute("UPDATE pch_files SET name = ?, stamp = ? WHERE parse = ?", *file, parse)
        else:
            copy.execute("DELETE FROM pch_files WHERE parse = ?", parse)
