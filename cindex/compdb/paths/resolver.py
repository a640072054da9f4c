"""Resolves a path in a compile command to its canonical absolute path on this machine."""

import os
from functools import cache

from cindex.compdb.paths.path_map import PathMap, is_absolute, join_path
from cindex.workspace.checkout import Workspace


class PathResolver:
    """Resolves a `path` against `base`, the command's working directory as the command spells it.

    The resolver caches what it reads from the file system, so it must serve only one build.
    """

    def __init__(self, workspace: Workspace, path_map: PathMap) -> None:
        self.map = path_map
        self._workspace = workspace
        self.canonical_directory = cache(self._canonicalize)
        self._link_names = cache(_link_names)
        self._absolute_directory = cache(
            lambda path: self.canonical_directory(self._to_local("/", path))
        )

    def directory(self, base: str, path: str) -> str:
        if path.startswith("/"):
            return self._absolute_directory(path)
        return self.canonical_directory(self._to_local(base, path))

    def file(self, base: str, path: str) -> str:
        parent, _, name = self._to_local(base, path).rpartition("/")
        return f"{self.canonical_directory(parent or '/').rstrip('/')}/{name}"

    def follow_link(self, file: str) -> str:
        """The target of `file` if it is a symbolic link into the checkout, and otherwise `file`."""
        directory, _, name = file.rpartition("/")
        if name not in self._link_names(directory or "/"):
            return file
        target = os.path.realpath(file)
        return target if self._workspace.contains(target) else file

    def _to_local(self, base: str, path: str) -> str:
        joined = join_path(base, path)
        if is_absolute(path) or not self.map.apply(base):
            return self.map.to_local(joined)
        # If `..` leads out of every mapped directory, append `path` to the local form of `base`.
        return self.map.apply(joined) or self.map.to_local(base) + joined[len(base) :]

    def _canonicalize(self, path: str) -> str:
        """Resolve a directory's symbolic links if it is in the checkout, or else normalize it."""
        real, normalized = os.path.realpath(path), os.path.normpath(path)
        if self._workspace.contains(real + "/"):
            return real
        # Normalizing removes `link/..`, which can change the directory. Then use the real path.
        return normalized if ".." not in path or os.path.realpath(normalized) == real else real


def _link_names(directory: str) -> frozenset[str]:
    """The symbolic links in a directory. One listing is cheaper than an lstat for each source."""
    try:
        with os.scandir(directory) as entries:
            return frozenset(entry.name for entry in entries if entry.is_symlink())
    except OSError:
        return frozenset()
