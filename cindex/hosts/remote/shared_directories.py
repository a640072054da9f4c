"""Translates paths in the directories that both machines have, between local and remote form."""

import os
import re
from collections.abc import Iterable, Mapping
from posixpath import normpath

from cindex.base.files import is_within

# Within an argument, a path starts after a separator or a one-letter flag such as -I.
_BEFORE_PATH = r"""(^|[\s=:;,"'@]|file://|(?:^|[\s=;])-[A-Za-z])"""
_END_OF_COMPONENT = r"""(?=$|[/:;,"'])"""


class SharedDirectories:
    """`mounts` maps each remote mount point to its local directory, or to None if it has none.

    `project_directories` maps the local checkout and build directory to their remote paths. Only
    these are translated in both directions. Other mounts are translated from remote to local
    alone: if the local /opt is mounted at /data, the host still has its own /opt.
    """

    def __init__(
        self, mounts: Mapping[str, str | None], project_directories: Mapping[str, str]
    ) -> None:
        project = self._project_directories = project_directories
        self._mounts = {**mounts, **{remote: local for local, remote in project.items()}}
        # A project directory that is already in the wanted form maps to itself.
        self._to_local = {**{local: local for local in project}, **self._mounts}
        self._to_remote = {**{remote: remote for remote in project.values()}, **project}
        self._to_local_pattern = _directory_pattern(self._to_local)
        self._to_remote_pattern = _directory_pattern(self._to_remote)

    def local_path(self, path: str) -> str | None:
        """The local form of an absolute path, or None if only the remote host has the path."""
        path = normpath(path)
        directory = _innermost_directory(path, self._to_local)
        if directory is None:
            return None
        rest = path[len(directory) :]
        local = self._local_directory(directory, rest)
        return normpath(os.path.join(local, rest.lstrip("/"))) if local else None

    def to_local(self, argument: str) -> str:
        def translate(match: re.Match[str]) -> str:
            before, directory = match.groups()
            return before + (self._local_directory(directory, argument[match.end() :]) or directory)

        return self._to_local_pattern.sub(translate, argument)

    def to_remote(self, argument: str) -> str:
        return self._to_remote_pattern.sub(lambda m: m[1] + self._to_remote[m[2]], argument)

    def _local_directory(self, directory: str, rest: str) -> str | None:
        """The local form of `directory`, which `rest` follows in a path.

        If the local /work/lib is mounted at /work, then /work/lib/x is ambiguous. It is read as a
        local path, unless /work/lib/x is missing here and its translation, /work/lib/lib/x, exists.
        """
        if directory in self._project_directories and directory not in self._mounts:
            point = _innermost_directory(directory, self._mounts)
            if point and (source := self._mounts[point]):
                translated = source + directory[len(point) :]
                child = "/".join(rest.split("/")[:2])
                if not os.path.lexists(directory + child) and os.path.lexists(translated + child):
                    return translated
        return self._to_local[directory]


def _innermost_directory(path: str, directories: Iterable[str]) -> str | None:
    return max((each for each in directories if is_within(path, each)), key=len, default=None)


def _directory_pattern(directories: Iterable[str]) -> re.Pattern[str]:
    """A pattern that captures the text just before one of the directories, and the directory."""
    longest_first = sorted(set(directories) - {"/"}, key=len, reverse=True)
    alternatives = "|".join(map(re.escape, longest_first)) or "(?!)"  # (?!) matches nothing.
    return re.compile(f"{_BEFORE_PATH}({alternatives}){_END_OF_COMPONENT}")
