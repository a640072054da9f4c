"""The places to look in before going upstream."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from cindex.deps import urls
from cindex.deps.git import git_directory
from cindex.deps.git.clones import Clone, clones_in, subdirectories, submodule_stores
from cindex.deps.model import Dependency

_CLONE_DEPTH = 4  # host/group/subgroup/name
_FILE_DEPTH = 3


class Directory:
    """A directory that the user filled. It is read once, and only when something is missing."""

    def __init__(self, path: Path, is_checkout: bool = False) -> None:
        self.path = path
        self._is_checkout = is_checkout
        self._lock = threading.Lock()
        self._expected: set[str] = set()
        self._holders: dict[str, list[Clone]] = {}

    @cached_property
    def clones(self) -> list[Clone]:
        own = Clone.at(self.path)
        stores = list(submodule_stores(own.git_directory)) if own else []
        if self._is_checkout:
            return [*clones_in(self.path, 1), *stores]
        return (
            [own, *stores, *clones_in(self.path, 1)]
            if own
            else [*clones_in(self.path, _CLONE_DEPTH)]
        )

    @cached_property
    def files(self) -> list[Path]:
        return list(_files_in(self.path, 1 if self._is_checkout else _FILE_DEPTH))

    def expect(self, hashes: list[str]) -> None:
        """Name commits that may be asked for, so that one process a clone looks for them all."""
        with self._lock:
            self._expected.update(hashes)

    def holders(self, hash: str) -> list[Clone]:
        """The clones that hold a commit, whatever they are called."""
        with self._lock:
            if hash not in self._holders:
                hashes = sorted({hash, *self._expected} - self._holders.keys())
                held = [(clone, clone.commits(hashes)) for clone in self.clones]
                self._holders |= {h: [clone for clone, has in held if h in has] for h in hashes}
            return self._holders[hash]


class Mirrors:
    def __init__(
        self, root: Path, given: Sequence[str], known: Mapping[str, Sequence[str]]
    ) -> None:
        self.directories = [
            Directory(root / urls.local_path(each).expanduser())
            for each in given
            if not urls.is_remote(each)
        ]
        self.urls = [each for each in given if urls.is_remote(each)]
        self.checkout = Directory(root, is_checkout=True)
        self._known = known

    def sources(self, dependency: Dependency) -> list[Directory | str]:
        """Where to look for what is neither in place nor cached, in order."""
        upstream = [url for url in (dependency.url, *dependency.other_urls) if url]
        given = [copy for each in self.urls for copy in urls.under_mirror(each, dependency.url)]
        known = [copy for url in upstream for copy in urls.known_copies(url, self._known)]
        return list(dict.fromkeys([*self.directories, *given, self.checkout, *known, *upstream]))

    def goes_by_name(self, dependency: Dependency, address: str) -> bool:
        """Whether an address from `sources` has nothing of the dependency's URL but its name."""
        copies = (urls.under_mirror(each, dependency.url)[-1] for each in self.urls)
        return address != dependency.url and address in copies

    def expect(self, hashes: list[str]) -> None:
        for directory in (*self.directories, self.checkout):
            directory.expect(hashes)


def _files_in(directory: Path, depth: int) -> Iterator[Path]:
    try:
        with os.scandir(directory) as entries:
            yield from sorted(Path(entry.path) for entry in entries if entry.is_file())
    except OSError:
        return
    for child in subdirectories(directory) if depth > 1 else ():
        if not git_directory(child):
            yield from _files_in(child, depth - 1)
