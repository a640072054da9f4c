"""Reads each of the client's files once in a build, and packs those that no bundle has yet."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from cindex.base.files import digest
from cindex.indexer.cluster.messages import Bundle, pack

BundleNumber = int


class CannotMirror(Exception):
    """A worker might not parse as the client would. The message says why, as in "it uses ..."."""


class Snapshot:
    """`send` gets each new bundle in packed form. Bundles are numbered from 0 in that order."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._next_number: BundleNumber = 0
        self._bundles_of_path: dict[str, frozenset[BundleNumber]] = {"/": frozenset()}
        self._real_paths = {"/": "/"}
        self._first_path_of_content: dict[str, str] = {}
        self._first_path_of_inode: dict[tuple[int, int], str] = {}
        self._unusable: dict[str, str] = {}

    def real_path(self, path: str) -> str:
        """`path` is absolute and has no `..`."""
        if path not in self._real_paths:
            entry = self._entry(path)
            self._real_paths[path] = os.path.realpath(entry) if os.path.islink(entry) else entry
        return self._real_paths[path]

    def bundles_for(self, paths: Iterable[str]) -> set[BundleNumber]:
        """The bundles that let a worker open these files. At most one of them is new."""
        new = Bundle()
        needed = set[BundleNumber]().union(*(self._add(path, new) for path in sorted(paths)))
        if new.files or new.copies or new.links:
            self._send(pack(new))
            self._next_number += 1
        return needed

    def require_usable(self, path: str) -> None:
        if reason := self._unusable.get(self.real_path(path)):
            raise CannotMirror(reason)

    def _entry(self, path: str) -> str:
        """The path with the links in its directory resolved."""
        directory, name = os.path.split(path)
        return os.path.join(self.real_path(directory), name)

    def _add(self, path: str, new: Bundle, is_file: bool = True) -> frozenset[BundleNumber]:
        if (known := self._bundles_of_path.get(path)) is not None:
            return known
        entry, real = self._entry(path), self.real_path(path)
        needed = self._add(os.path.dirname(path), new, is_file=False)
        if entry != path:
            needed |= self._add(entry, new, is_file)
        elif real != path:
            new.links[path] = real
            needed |= {self._next_number} | self._add(real, new, is_file)
        elif is_file:
            needed |= self._add_file(path, new)
        self._bundles_of_path[path] = needed
        return needed

    def _add_file(self, path: str, new: Bundle) -> set[BundleNumber]:
        try:
            status, content = os.stat(path), Path(path).read_bytes()
        except OSError:
            self._unusable[path] = "a file cannot be read"
            return set()
        other = self._first_path_of_inode.setdefault((status.st_dev, status.st_ino), path)
        if other != path:  # clang takes these for one file, but a worker would have two.
            self._unusable[path] = "two headers are hard links to one file"
        first = self._first_path_of_content.setdefault(digest(content), path)
        if first == path:
            new.files[path] = content
            return {self._next_number}
        new.copies[path] = first
        return {self._next_number, *self._bundles_of_path[first]}
