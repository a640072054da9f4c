"""The directories and URLs that are searched for a dependency before its upstream URL."""

import os
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from cindex.deps import urls
from cindex.deps.git.clones import LocalClone, find_clones, subdirectories
from cindex.deps.git.local import find_git_directory
from cindex.deps.model import Dependency
from cindex.deps.urls import KnownMirrors

_CLONE_SEARCH_DEPTH = 4  # host/group/subgroup/name
_FILE_SEARCH_DEPTH = 3


class MirrorDirectory:
    """A directory in which the user has put clones and files. It is scanned once, on demand."""

    def __init__(self, path: Path, is_checkout: bool = False) -> None:
        self.path = path
        self._is_checkout = is_checkout
        self._lock = threading.Lock()
        self._expected_hashes: set[str] = set()
        self._clones_by_commit: dict[str, list[LocalClone]] = {}

    @cached_property
    def clones(self) -> list[LocalClone]:
        root_clone = LocalClone.at(self.path)
        submodules = root_clone.submodule_repositories() if root_clone else ()
        if self._is_checkout:  # The project's own repository is not a dependency.
            return [*find_clones(self.path, depth=1), *submodules]
        if root_clone:
            return [root_clone, *submodules, *find_clones(self.path, depth=1)]
        return list(find_clones(self.path, _CLONE_SEARCH_DEPTH))

    @cached_property
    def files(self) -> list[Path]:
        return list(_find_files(self.path, 1 if self._is_checkout else _FILE_SEARCH_DEPTH))

    def expect_commits(self, hashes: list[str]) -> None:
        """Notes the commits that will be looked up, so that one git run per clone finds all."""
        with self._lock:
            self._expected_hashes.update(hashes)

    def clones_with_commit(self, commit: str) -> list[LocalClone]:
        with self._lock:
            if commit not in self._clones_by_commit:
                hashes = sorted({commit, *self._expected_hashes} - self._clones_by_commit.keys())
                found = {clone: clone.find_commits(hashes) for clone in self.clones}
                for each in hashes:
                    self._clones_by_commit[each] = [c for c in self.clones if each in found[c]]
            return self._clones_by_commit[commit]


DependencySource = MirrorDirectory | str
"""A mirror directory, or the URL or path of one repository or file."""


class MirrorList:
    """The user's `--mirror` options, the project's known mirrors, and the checkout's root."""

    def __init__(self, root: Path, user_mirrors: Sequence[str], known: KnownMirrors) -> None:
        self.directories = [
            MirrorDirectory(root / urls.local_path(each).expanduser())
            for each in user_mirrors
            if not urls.is_remote(each)
        ]
        self.urls = [each for each in user_mirrors if urls.is_remote(each)]
        self.checkout = MirrorDirectory(root, is_checkout=True)
        self._known = known

    def sources_for(self, dependency: Dependency) -> list[DependencySource]:
        """The sources to try, in order, for a dependency that is not in the cache."""
        upstream = [url for url in (dependency.url, *dependency.other_urls) if url]
        from_user = [url for each in self.urls for url in urls.urls_in_mirror(each, dependency.url)]
        known = [url for each in upstream for url in urls.known_mirror_urls(each, self._known)]
        sources: list[DependencySource] = [*self.directories, *from_user, self.checkout]
        return list(dict.fromkeys([*sources, *known, *upstream]))

    def matches_by_name_only(self, dependency: Dependency, url: str) -> bool:
        """Whether a URL from `sources_for` shares only its base name with the dependency's URL."""
        base_name_urls = (urls.urls_in_mirror(mirror, dependency.url)[-1] for mirror in self.urls)
        return url != dependency.url and url in base_name_urls


def _find_files(directory: Path, depth: int) -> Iterator[Path]:
    """The files up to `depth` levels below a directory, except those in nested repositories."""
    try:
        with os.scandir(directory) as entries:
            yield from sorted(Path(entry.path) for entry in entries if entry.is_file())
    except OSError:
        return
    if depth > 1:
        for child in subdirectories(directory):
            if not find_git_directory(child):
                yield from _find_files(child, depth - 1)
