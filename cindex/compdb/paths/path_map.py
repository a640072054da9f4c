"""Rewriting the paths of a build that was made elsewhere: in a container, or on Windows."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from cindex.base.files import is_within
from cindex.hosts import Host
from cindex.model.commands import RawCommand

_WINDOWS_START = re.compile(r"[A-Za-z]:(?:[\\/]|$)|\\\\|//wsl[$.]")
_WSL_SHARE = re.compile(r"//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE)
_COMMANDS_SAMPLED = 60


def is_windows_path(path: str) -> bool:
    return _WINDOWS_START.match(path) is not None


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows_path(path)


def join_path(directory: str, path: str) -> str:
    """`path` as seen from `directory`, with forward slashes. Any `..` is still there."""
    if is_windows_path(path):
        return path.replace("\\", "/")
    if path.startswith("/"):
        return path
    whole = f"{directory}/{path}"
    return whole.replace("\\", "/") if is_windows_path(directory) else whole


class PathMap:
    """Prefixes and what replaces each. Only whole names match, and the longest prefix wins."""

    def __init__(self, pairs: Mapping[str, str]) -> None:
        rules = [(_tidy(there).rstrip("/"), here.rstrip("/")) for there, here in pairs.items()]
        self._rules = sorted(rules, key=lambda rule: len(rule[0]), reverse=True)

    def rewritten(self, path: str) -> str | None:
        """Where the map puts an absolute path, if it covers it."""
        if not self._rules:
            return None
        path = _tidy(path)
        for there, here in self._rules:
            start, rest = path[: len(there)], path[len(there) :]
            matches = start == there or (_has_drive(there) and start.lower() == there.lower())
            if matches and rest[:1] in ("", "/"):
                return (here + rest).rstrip("/") or "/"
        return None

    def here(self, path: str) -> str:
        """An absolute path as this machine names it. Unmapped drives are where WSL mounts them."""
        if rewritten := self.rewritten(path):
            return rewritten
        if not is_windows_path(path):
            return path
        path = path.replace("\\", "/")
        if share := _WSL_SHARE.match(path):
            return path[share.end() :] or "/"
        return f"/mnt/{path[0].lower()}{path[2:]}" if _has_drive(path) else path


class FarPathMap(PathMap):
    """For a container or a remote machine. What no shared directory holds is read from a copy."""

    def __init__(self, host: Host, pairs: Mapping[str, str]) -> None:
        super().__init__(pairs)
        self._host = host

    def rewritten(self, path: str) -> str | None:
        return super().rewritten(path) or self._host.local_copy(path)


def foreign_root(
    commands: Sequence[RawCommand], root: str, path_map: PathMap, host: Host
) -> str | None:
    """What the checkout at `root` was called where the commands were made, if something else."""
    sample = commands[:: max(1, len(commands) // _COMMANDS_SAMPLED)]
    votes: Counter[str] = Counter()
    for command in sample:
        file = host.to_local(_tidy(join_path(command.directory, command.file)))
        is_at_home = is_within(os.path.realpath(path_map.here(file)), root)
        if is_at_home or path_map.rewritten(file):
            return None
        cuts = (slash.start() for slash in re.finditer("/", file))
        cut = next((cut for cut in cuts if os.path.isfile(root + file[cut:])), 0)
        if cut:
            votes[file[:cut]] += 1
    # Generated sources have no counterpart here, so a majority is too much to ask.
    return next((there for there, n in votes.most_common(1) if n * 3 >= len(sample)), None)


def _has_drive(path: str) -> bool:
    return path[1:2] == ":"


def _tidy(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/") if is_windows_path(path) else path)
