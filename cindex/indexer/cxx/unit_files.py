"""The files of one parse, each with the facts that have been found in it so far."""

import os
from codecs import BOM_UTF8
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from cindex.indexer.cxx.file_facts import FileFacts
from cindex.indexer.cxx.file_system import file_system
from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor, binding
from cindex.libclang.callbacks import FileHandle
from cindex.libclang.unit import TranslationUnit

COMMAND_LINE: FileHandle = 0
"""Stands for the text that comes from flags, or from clang itself."""


class UnitFiles(dict[FileHandle, FileFacts]):
    """Looking up a file for the first time adds it."""

    def __init__(self, unit: TranslationUnit, source: str, root: str, batch: object) -> None:
        """Parses with the same `batch` assume that no symbolic link changes."""
        self.unit, self._batch = unit, batch
        self.source = file_system.real_path(source)
        self.root_prefix = os.path.join(root, "")
        self._cache_prefix = _real_path(file_system.cache_directory(), batch)
        self._portable_paths: dict[FileHandle, str] = {}
        self[COMMAND_LINE] = FileFacts("", lambda: b"", is_project_file=False)
        self.implicit: dict[tuple[FileHandle, bool], FileFacts] = {}
        """The facts for the implicit variants, by the arguments of `implicit_facts`."""

    def __missing__(self, file: FileHandle) -> FileFacts:
        path = _real_path(os.fsdecode(clang.getFileName(file)), self._batch)
        is_project_file = path.startswith(self.root_prefix) or path == self.source
        read = partial(_parsed_content, self.unit, file, path)
        facts = self[file] = FileFacts(path, read, is_project_file)
        return facts

    def implicit_facts(self, file: FileHandle, is_on_demand: bool) -> FileFacts:
        """Where the facts of a file go that only the compiler's own code has.

        The facts of instantiations and implicit members, which clang defines on demand, differ in
        most units. Keeping them apart lets units share the variant that has the others.
        """
        if (facts := self.implicit.get((file, is_on_demand))) is None:
            path = self[file].path
            facts = FileFacts(path, partial(_byte_order_mark, path), is_project_file=False)
            self.implicit[file, is_on_demand] = facts
        return facts

    def is_in_project(self, cursor: Cursor) -> bool:
        """Whether a cursor is where references are indexed: in the checkout, outside `-isystem`."""
        location = clang.getCursorLocation(cursor)
        is_project_file = self[binding.position(location)[0]].is_project_file
        return is_project_file and not clang.Location_isInSystemHeader(location)

    def portable_path(self, cursor: Cursor) -> str:
        """The path of a cursor's file, without the checkout or the user's cache directory."""
        file = cursors.position(cursor)[0]
        if (path := self._portable_paths.get(file)) is None:
            path = self[file].path.removeprefix(self.root_prefix).removeprefix(self._cache_prefix)
            self._portable_paths[file] = path
        return path


@lru_cache(maxsize=2**15)
def _real_path(path: str, batch: object) -> str:
    """`batch` is only part of the cache key: between batches, a link may get another target."""
    return file_system.real_path(path)


def _parsed_content(unit: TranslationUnit, file: FileHandle, path: str) -> bytes:
    content, path = unit.content(file), file_system.location(path)
    if not content and os.path.isfile(path):  # clang keeps no content of a file that it rejects.
        with suppress(OSError):
            content = Path(path).read_bytes()
    return content


def _byte_order_mark(path: str) -> bytes:
    """All that an implicit variant needs of its file, which is usually slow to get from a PCH."""
    with suppress(OSError), open(file_system.location(path), "rb", buffering=0) as file:
        return BOM_UTF8 if file.read(len(BOM_UTF8)) == BOM_UTF8 else b""
    return b""
