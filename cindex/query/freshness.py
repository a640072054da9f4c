"""Finds the files of the checkout that have changed since the last build. Each query does this."""

import os
from collections.abc import Iterator
from contextlib import suppress

from cindex.base.files import change_time_ns
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store.database import Store
from cindex.store.files import checkout_files
from cindex.store.unindexed_code import is_scanned


def changed_files(store: Store) -> Iterator[str]:
    """The indexed files that were edited or removed, and then the new sources beside them."""
    files = checkout_files(store)
    yield from (file.path for file in files if file.differs_from_disk())
    if scanned_ns := store.get("scanned_ns"):
        for directory in sorted({file.path.rpartition("/")[0] for file in files}):
            if change_time_ns(directory) > scanned_ns:
                yield from _new_sources(store, directory, scanned_ns)


def _new_sources(store: Store, directory: str, scanned_ns: int) -> Iterator[str]:
    with suppress(OSError):
        for name in sorted(os.listdir(directory)):
            path = f"{directory}/{name}"
            is_source = name.endswith(SOURCE_SUFFIXES) and not name.startswith(".")
            if is_source and change_time_ns(path) > scanned_ns and not is_scanned(store, path):
                yield path
