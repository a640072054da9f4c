"""What one survey leaves for the next, so that an edit costs only as much as it changes."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cindex.commands import HeaderUse
from cindex.files import digest, write_if_changed
from cindex.index.donors.graph import Files, as_set
from cindex.index.donors.lacks import Lack

_VERSION = b"1"


@dataclass
class Memo:
    files: dict[int, str] = field(default_factory=dict)
    """For each, a digest of all that the index holds of it, ids too: these may be given anew."""
    lacks: dict[int, list[Lack]] = field(default_factory=dict)
    """By view."""
    needs: dict[int, str] = field(default_factory=dict)
    """For each header that has any, a digest of them."""
    uses: dict[str, HeaderUse] = field(default_factory=dict)
    """By a digest of the header's view and of its donor."""
    excerpts: dict[str, str] = field(default_factory=dict)
    """For the path of each, a digest of its content."""

    @classmethod
    def read(cls, path: Path) -> "Memo":
        """An empty one if it is absent, damaged or of another version."""
        with suppress(OSError, ValueError, TypeError):
            check, content = path.read_bytes().split(b"\n")
            if check == _check_of(content):
                files, lacks, needs, uses, excerpts = map(dict, json.loads(content))
                lacks = {view: list(map(Lack._make, each)) for view, each in lacks.items()}
                uses = {key: HeaderUse._make(use) for key, use in uses.items()}
                return cls(files, lacks, needs, uses, excerpts)
        return cls()

    def write(self, path: Path) -> None:
        content = json.dumps([list(each.items()) for each in vars(self).values()]).encode()
        write_if_changed(path, _check_of(content) + b"\n" + content)


def differing(old: dict[int, str], new: dict[int, str]) -> Files:
    return as_set(file for file, _ in old.items() ^ new.items())


def _check_of(content: bytes) -> bytes:
    return digest(_VERSION + content).encode()
