"""From a path in a command to the one absolute name that the file has on this machine."""

import os
from functools import cache

from cindex.compdb.paths.path_map import PathMap, is_absolute, join_path
from cindex.workspace.checkout import Workspace


class PathResolver:
    """Remembers its answers, so it serves one run. `directory` is always a command's own."""

    def __init__(self, workspace: Workspace, path_map: PathMap) -> None:
        self.map = path_map
        self._workspace = workspace
        self._canonical = cache(self._canonical_directory)
        self._links_in = cache(_links_in)
        self._absolute_directory = cache(lambda path: self._canonical(self._here("/", path)))

    def directory(self, directory: str, path: str) -> str:
        if path.startswith("/"):
            return self._absolute_directory(path)
        return self._canonical(self._here(directory, path))

    def file(self, directory: str, path: str) -> str:
        parent, _, name = self._here(directory, path).rpartition("/")
        return f"{self._canonical(parent or '/').rstrip('/')}/{name}"

    def behind_link(self, file: str) -> str:
        """The file in the checkout that `file` is a link to, or else `file`."""
        directory, _, name = file.rpartition("/")
        is_link = name in self._links_in(directory or "/")
        return (
            real if is_link and self._workspace.contains(real := os.path.realpath(file)) else file
        )

    def _here(self, directory: str, path: str) -> str:
        there = join_path(directory, path)
        if is_absolute(path) or not self.map.rewritten(directory):
            return self.map.here(there)
        # `..` may lead out of every mapped directory, to a neighbour that has moved along with them.
        return self.map.rewritten(there) or self.map.here(directory) + there[len(directory) :]

    def _canonical_directory(self, path: str) -> str:
        """Links are followed into the checkout, whose root is a real path, but not out of it."""
        real, written = os.path.realpath(path), os.path.normpath(path)
        if self._workspace.contains(real + "/"):
            return real
        return written if ".." not in path or os.path.realpath(written) == real else real


def _links_in(directory: str) -> frozenset[str]:
    """One listing costs less than a look at each source."""
    try:
        with os.scandir(directory) as entries:
            return frozenset(entry.name for entry in entries if entry.is_symlink())
    except OSError:
        return frozenset()
