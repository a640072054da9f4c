"""Reads file metadata in a comparable form: from GNU find if remote, and from `lstat` if local."""

import os
import re
import stat
from collections.abc import Iterable
from shlex import join
from typing import NamedTuple

FIND_PRINTF = r"-printf '%y %s %T@ %P\0%l\0'"
"""The action of `find` whose output `parse_listing` reads."""

_FIND_RECORD = re.compile(r"([fdl]) (\d+) (-?\d+)(?:\.(\d*))? (.*)", re.ASCII | re.DOTALL)
_SECOND_NS = 10**9


class ListedFile(NamedTuple):
    kind: str
    """As in `find -type`: "f" for a regular file, "d" for a directory, "l" for a symbolic link."""
    size: int = 0
    mtime_ns: int = 0
    link_target: str = ""

    def matches(self, other: "ListedFile | None") -> bool:
        """Compare two files, allowing for a file system that stores times less precisely."""
        if other is None or self._replace(mtime_ns=other.mtime_ns) != other:
            return False
        has_whole_seconds = min(self.mtime_ns, other.mtime_ns) % _SECOND_NS == 0
        tolerance_ns = _SECOND_NS if has_whole_seconds else 1000
        return abs(self.mtime_ns - other.mtime_ns) < tolerance_ns


def parse_listing(output: str) -> dict[str, ListedFile]:
    """The files by their relative paths. A path that would leave the directory is dropped."""
    files = {}
    fields = output.split("\0")
    for record, link_target in zip(fields[:-1:2], fields[1::2], strict=False):
        if not (match := _FIND_RECORD.fullmatch(record)):
            continue
        kind, size, seconds, fraction, path = match.groups("")
        if {"", ".."} & set(path.split("/")):
            continue
        if kind == "f":
            mtime_ns = int(seconds) * _SECOND_NS + int(fraction[:9].ljust(9, "0"))
            files[path] = ListedFile(kind, int(size), mtime_ns)
        else:
            files[path] = ListedFile(kind, link_target=link_target)
    return files


def stat_local_file(path: str) -> ListedFile | None:
    """None if the path is absent, or is a special file such as a socket."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return ListedFile("l", link_target=os.readlink(path))
    except OSError:
        return None
    if stat.S_ISREG(status.st_mode):
        return ListedFile("f", status.st_size, status.st_mtime_ns)
    return ListedFile("d") if stat.S_ISDIR(status.st_mode) else None


def print0_command(paths: Iterable[str]) -> str:
    """A command that prints the paths for `xargs -0`. As a builtin, printf takes any number."""
    return rf"printf './%s\0' {join(paths)}"
