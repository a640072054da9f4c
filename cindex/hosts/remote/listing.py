"""Lists of files, as GNU find prints them over there and as they are found here."""

import os
import re
import stat
from collections.abc import Iterable
from shlex import join
from typing import NamedTuple

PRINT_FILES = r"-printf '%y %s %T@ %P\0%l\0'"

_FACTS = re.compile(r"([fdl]) (\d+) (-?\d+)(?:\.(\d*))? (.*)", re.ASCII | re.DOTALL)
_SECOND = 10**9


class File(NamedTuple):
    kind: str
    """f for a plain file, d for a directory and l for a link."""
    size: int = 0
    modified: int = 0
    target: str = ""

    def is_like(self, other: "File | None") -> bool:
        """Allows for a file system that keeps coarser times than the other."""
        if other is None or self._replace(modified=other.modified) != other:
            return False
        is_coarse = not min(self.modified, other.modified) % _SECOND
        return abs(self.modified - other.modified) < (_SECOND if is_coarse else 1000)


def parse_files(printed: str) -> dict[str, File]:
    """By their paths from the directory listed. One that would lead out of it is dropped."""
    files = {}
    fields = printed.split("\0")
    for facts, target in zip(fields[:-1:2], fields[1::2], strict=False):
        if not (match := _FACTS.fullmatch(facts)):
            continue
        kind, size, seconds, fraction, path = match.groups("")
        if not {"", ".."} & set(path.split("/")):
            modified = int(seconds) * _SECOND + int(fraction[:9].ljust(9, "0"))
            files[path] = (
                File("f", int(size), modified) if kind == "f" else File(kind, 0, 0, target)
            )
    return files


def file_at(path: str) -> File | None:
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return File("l", target=os.readlink(path))
    except OSError:
        return None
    if stat.S_ISREG(status.st_mode):
        return File("f", status.st_size, status.st_mtime_ns)
    return File("d") if stat.S_ISDIR(status.st_mode) else None


def printing(paths: Iterable[str]) -> str:
    """A command that prints relative paths. The shell's own printf takes any number."""
    return rf"printf './%s\0' {join(paths)}"
