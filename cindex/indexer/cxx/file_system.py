"""The file system that a parse sees: the real one, or a cluster worker's mirror of the client's.

Code that runs in a parse must resolve and open paths through `file_system`.
"""

import os

from cindex.base.files import cache_directory


class ParseFileSystem:
    def __init__(self) -> None:
        self._mirror = self._client_cache = ""

    def use_mirror(self, directory: str, client_cache: str) -> None:
        """From now on, `directory` stands for `/` in this process. It must be a real path."""
        self._mirror, self._client_cache = directory, client_cache

    def location(self, path: str) -> str:
        """Where this process can open the file that clang calls `path`."""
        return self._mirror + overlay_path(path) if self._mirror else path

    def real_path(self, path: str) -> str:
        return os.path.realpath(self.location(path)).removeprefix(self._mirror)

    def cache_directory(self) -> str:
        return self._client_cache or str(cache_directory())


def overlay_path(path: str) -> str:
    """The path that clang looks up in a VFS overlay, which removes `..` without following links."""
    return os.path.normpath("/" + path.lstrip("/"))


file_system = ParseFileSystem()
