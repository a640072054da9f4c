"""Finds the files of the checkout that have changed since the last build. Each query does this."""

from collections.abc import Iterator

from cindex.base.files import change_time_ns
from cindex.scan.source_files import source_directory_entries
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cindex.store.database import Store
from cindex.store.files import checkout_files
from cindex.store.unindexed_code import is_scanned

_SUFFIXES = SOURCE_SUFFIXES + HEADER_SUFFIXES


def changed_files(store: Store) -> Iterator[str]:
    """The indexed files that were edited or removed, and then the new ones near them."""
    files = checkout_files(store)
    yield from (file.path for file in files if file.differs_from_disk())
    if scanned_ns := store.get("scanned_ns"):
        root = str(store.workspace.root)
        directories = sorted({root, *(file.path.rpartition("/")[0] for file in files)})
        changed = (each for each in directories if change_time_ns(each) > scanned_ns)
        found = (path for each in changed for path in _new_files(store, each, scanned_ns))
        yield from dict.fromkeys(found)


def _new_files(store: Store, directory: str, scanned_ns: int) -> Iterator[str]:
    """Looks into new subdirectories too, except those that a build or a tool has made."""
    for entry in source_directory_entries(directory, str(store.workspace.root)):
        if change_time_ns(entry.path) <= scanned_ns:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _new_files(store, entry.path, scanned_ns)
        elif entry.name.endswith(_SUFFIXES) and not is_scanned(store, entry.path):
            yield entry.path
