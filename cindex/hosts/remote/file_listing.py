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
_SECOND_NS, _MICROSECOND_NS = 10**9, 10**3


class ListedFile(NamedTuple):
    kind: str
    """As in `find -type`: "f" for a regular file, "d" for a directory, "l" for a symbolic link."""
    size: int = 0
    mtime_ns: int = 0
    link_target: str = ""

    def matches(self, other: "ListedFile | None") -> bool:
        """Whether all fields are equal. The times may differ by a file system's rounding."""
        if other is None or self._replace(mtime_ns=other.mtime_ns) != other:
            return False
        has_whole_seconds = min(self.mtime_ns, other.mtime_ns) % _SECOND_NS == 0
        tolerance_ns = _SECOND_NS if has_whole_seconds else _MICROSECOND_NS
        return abs(self.mtime_ns - other.mtime_ns) < tolerance_ns


def parse_listing(output: str) -> dict[str, ListedFile]:
    """The files by their relative paths. A path that would leave the directory is dropped."""
    files = {}
    fields = output.split("\0")
    for record, link_target in zip(fields[:-1:2], fields[1::2], strict=False):
        if not (match := _FIND_RECORD.fullmatch(record)):
            continue
        kind, size, seconds, fraction, path = match.groups("")
        if any(part in ("", "..") for part in path.split("/")):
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
    """A command that prints the paths for `xargs -0`. The builtin printf has no argument limit."""
    return rf"printf './%s\0' {join(paths)}"
