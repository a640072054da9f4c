"""Rewrites the paths of a build that was made elsewhere, such as in a container or on Windows."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from cindex.base.files import is_within
from cindex.hosts import Host
from cindex.model.commands import RawCommand

_WINDOWS_PATH_START = re.compile(r"[A-Za-z]:(?:[\\/]|$)|\\\\|//wsl[$.]")
_WSL_SHARE = re.compile(r"//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE)
_COMMANDS_SAMPLED = 60


def is_windows_path(path: str) -> bool:
    return _WINDOWS_PATH_START.match(path) is not None


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows_path(path)


def join_path(directory: str, path: str) -> str:
    """Join POSIX or Windows paths. The result has forward slashes, and keeps any `..`."""
    if is_windows_path(path):
        return path.replace("\\", "/")
    if path.startswith("/"):
        return path
    joined = f"{directory}/{path}"
    return joined.replace("\\", "/") if is_windows_path(directory) else joined


class PathMap:
    """Replaces path prefixes. Only whole path components match, and the longest prefix wins."""

    def __init__(self, prefixes: Mapping[str, str]) -> None:
        rules = [(_normalize(old).rstrip("/"), new.rstrip("/")) for old, new in prefixes.items()]
        self._rules = sorted(rules, key=lambda rule: len(rule[0]), reverse=True)

    def apply(self, path: str) -> str | None:
        """The mapped form of an absolute path, or None if no prefix matches."""
        if not self._rules:
            return None
        path = _normalize(path)
        for old, new in self._rules:
            start, rest = path[: len(old)], path[len(old) :]
            matches = start == old or (_has_drive(old) and start.lower() == old.lower())
            if matches and rest[:1] in ("", "/"):
                return (new + rest).rstrip("/") or "/"
        return None

    def to_local(self, path: str) -> str:
        """The local form of an absolute path. An unmapped drive becomes its mount point in WSL."""
        if mapped := self.apply(path):
            return mapped
        if not is_windows_path(path):
            return path
        path = path.replace("\\", "/")
        if share := _WSL_SHARE.match(path):
            return path[share.end() :] or "/"
        return f"/mnt/{path[0].lower()}{path[2:]}" if _has_drive(path) else path


class RemotePathMap(PathMap):
    """The map for a container or an SSH host. Headers that exist only there are copied here."""

    def __init__(self, host: Host, prefixes: Mapping[str, str]) -> None:
        super().__init__(prefixes)
        self._host = host

    def apply(self, path: str) -> str | None:
        return super().apply(path) or self._host.local_copy(path)


def find_original_root(
    commands: Sequence[RawCommand], root: str, path_map: PathMap, host: Host
) -> str | None:
    """The path of the checkout where the commands were made, if it differs from `root`.

    Each sampled source votes: /ctr/app/src/a.c votes for /ctr/app if `root` has src/a.c. The
    result is None if any sampled source is in the checkout already, or is covered by `path_map`.
    """
    sample = commands[:: max(1, len(commands) // _COMMANDS_SAMPLED)]
    votes: Counter[str] = Counter()
    for command in sample:
        file = host.to_local(_normalize(join_path(command.directory, command.file)))
        if is_within(os.path.realpath(path_map.to_local(file)), root) or path_map.apply(file):
            return None
        slashes = (slash.start() for slash in re.finditer("/", file))
        prefixes = (file[:slash] for slash in slashes if os.path.isfile(root + file[slash:]))
        if shortest := next(prefixes, None):
            votes[shortest] += 1
    # Generated sources are not in the checkout and cannot vote, so a third of the sample is enough.
    winners = (prefix for prefix, count in votes.most_common(1) if count * 3 >= len(sample))
    return next(winners, None)


def _has_drive(path: str) -> bool:
    return path[1:2] == ":"


def _normalize(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/") if is_windows_path(path) else path)
