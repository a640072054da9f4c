"""Finds the files of the checkout that have changed since the last build. Each query does this."""

import os
from collections.abc import Iterator

from cindex.base.files import change_time_ns, content_digest, file_stamp
from cindex.scan.source_files import source_directory_entries
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cindex.store.database import Store
from cindex.store.files import checkout_files
from cindex.store.linked_files import find_linked_file
from cindex.store.unindexed_code import is_scanned

_SUFFIXES = SOURCE_SUFFIXES + HEADER_SUFFIXES


def changed_files(store: Store, with_python: bool) -> Iterator[str]:
    """The indexed files that were edited or removed, and then the new ones near them.

    `with_python` adds Python files and schemas, of which a framework has thousands.
    """
    root, files = str(store.workspace.root), checkout_files(store, with_python)
    touched = {store.decode_path(path): digest for path, digest in _with_other_stamps(root, files)}
    yield from (path for path in sorted(touched) if content_digest(path) != touched[path])
    if scanned_ns := store.get("scanned_ns"):
        parents = {path.rpartition(b"/")[0] for path, _, _ in files}
        directories = sorted({root, *(store.decode_path(each) for each in parents if each)})
        changed = (each for each in directories if change_time_ns(each) > scanned_ns)
        found = (path for each in changed for path in _changed_entries(store, each, scanned_ns))
        for path in dict.fromkeys(found):
            is_new_module = (
                with_python and path.endswith(".py") and not find_linked_file(store, path)
            )
            if is_new_module or (path.endswith(_SUFFIXES) and not is_scanned(store, path)):
                yield path


def _with_other_stamps(
    root: str, files: list[tuple[bytes, str | None, str]]
) -> list[tuple[bytes, str]]:
    """A path from an open directory is looked up a quarter faster than an absolute one."""
    directory = os.open(root, os.O_RDONLY)
    try:
        return [(p, d) for p, stamp, d in files if not stamp or file_stamp(p, directory) != stamp]
    finally:
        os.close(directory)


def _changed_entries(store: Store, directory: str, scanned_ns: int) -> Iterator[str]:
    """Looks into new subdirectories too, except those that a build or a tool has made."""
    for entry in source_directory_entries(directory, str(store.workspace.root)):
        if change_time_ns(entry.path) <= scanned_ns:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _changed_entries(store, entry.path, scanned_ns)
        else:
            yield entry.path
