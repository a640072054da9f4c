"""Stores the indexed files, and the lookups: other paths that `#include` searches depend on."""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from cindex.base.files import content_digest, file_stamp
from cindex.model.symbols import DEFINITION, REFERENCE, SymbolID
from cindex.store.database import FileID, Store, VariantID
from cindex.workspace.checkout import STATE_DIRECTORY


class StoredFile(NamedTuple):
    id: FileID
    path: str
    digest: str | None
    """The digest of the content that was indexed. None if no content is indexed."""
    stamp: str | None
    """The file's size and timestamps when it was last seen with that content."""

    def differs_from_disk(self) -> bool:
        is_untouched = self.stamp is not None and file_stamp(self.path) == self.stamp
        return bool(self.digest) and not is_untouched and content_digest(self.path) != self.digest


def all_files(store: Store) -> list[StoredFile]:
    return _select(store, "ORDER BY path")


def checkout_files(store: Store, with_linked: bool) -> list[tuple[bytes, str | None, str]]:
    """The relative path, the stamp and the digest of each file that people edit.

    Every query reads these, so they stay as they are stored. `with_linked` adds `linked_files`.
    """
    return store.execute(
        """SELECT path, stamp, digest FROM files WHERE digest NOT NULL
           AND CAST(path AS TEXT) NOT GLOB '/*' AND CAST(path AS TEXT) NOT GLOB ?
           UNION ALL SELECT path, stamp, digest FROM linked_files WHERE ? AND digest NOT NULL""",
        *(f"{STATE_DIRECTORY}/*", with_linked),
    ).fetchall()


def find_file(store: Store, path: str) -> StoredFile | None:
    return next(iter(_select(store, "WHERE path = ?", store.encode_path(path))), None)


def files_ending_with(store: Store, ending: str) -> list[StoredFile]:
    suffix = os.fsencode(ending)
    return _select(store, "WHERE substr(path, ?) = ?", -len(suffix), suffix)


def included_files(store: Store) -> set[FileID]:
    """The files that an `#include` has found."""
    query = "SELECT id FROM files WHERE EXISTS (SELECT 1 FROM includes WHERE target = files.id)"
    return set(store.fetch_column(query))


def declaring_files(store: Store, symbols: list[SymbolID]) -> list[tuple[SymbolID, FileID, bool]]:
    """Each symbol with a file that declares it, and whether that is a definition. Sorted."""
    return store.execute(
        f"""SELECT DISTINCT symbol, file, role & {DEFINITION} != 0 FROM json_each(?)
            CROSS JOIN occurrences ON symbol = value CROSS JOIN variants ON variants.id = variant
            WHERE role < {REFERENCE} AND NOT is_implicit ORDER BY 1, 2, 3""",
        json.dumps(symbols),
    ).fetchall()


def set_stamp(store: Store, file: FileID, stamp: str | None) -> None:
    store.execute("UPDATE files SET stamp = ? WHERE id = ?", stamp, file)


def all_variants(store: Store, with_implicit: bool) -> list[tuple[VariantID, FileID, str]]:
    """Each distinct result of parsing a file, and that result's digest. Sorted by file, digest."""
    query = "SELECT id, file, digest FROM variants WHERE ? OR NOT is_implicit ORDER BY file, digest"
    return store.execute(query, with_implicit).fetchall()


def all_lookups(store: Store) -> list[tuple[str, str | None]]:
    """Each lookup's path, with its real path or with None if it was absent."""
    rows = store.execute("SELECT path, real_path FROM lookups")
    return [(store.decode_path(path), real and store.decode_path(real)) for path, real in rows]


def add_lookups(store: Store, lookups: Iterable[tuple[str, str | None]]) -> None:
    store.execute_many(
        "INSERT OR IGNORE INTO lookups VALUES (?, ?)",
        [(store.encode_path(path), real and store.encode_path(real)) for path, real in lookups],
    )


def remove_lookup(store: Store, path: str) -> None:
    store.execute("DELETE FROM lookups WHERE path = ?", store.encode_path(path))


def _select(store: Store, clause: str, *values: object) -> list[StoredFile]:
    rows = store.execute(f"SELECT id, path, digest, stamp FROM files {clause}", *values)
    return [StoredFile(id, store.decode_path(path), *rest) for id, path, *rest in rows]
