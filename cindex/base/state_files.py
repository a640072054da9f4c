"""What one build remembers for the next, and how it tells that a file has changed since."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cindex import __version__
from cindex.base.files import content_digest, digest, file_stamp, write_if_changed

_FORMAT = f"1/{__version__}"

FileSnapshot = dict[str, list[str | None]]
"""The stamp and the digest of each file, both None for one that is absent."""


def read_record(path: Path) -> dict[str, Any]:
    """Empty when it is absent, damaged or of another version: the work is then done again."""
    try:
        header, _, body = path.read_bytes().partition(b"\n")
    except OSError:
        return {}
    return dict(json.loads(body)) if header == _header(body) else {}


def write_record(path: Path, record: dict[str, Any]) -> None:
    body = json.dumps(record).encode()  # Not orjson, which rejects names that aren't UTF-8.
    write_if_changed(path, _header(body) + b"\n" + body)


def fingerprint(*values: object) -> str:
    return digest(json.dumps(values, sort_keys=True, default=str).encode())


def take_snapshot(paths: Iterable[str]) -> FileSnapshot:
    return {path: [file_stamp(path), content_digest(path)] for path in paths}


def first_changed(snapshot: FileSnapshot) -> str | None:
    """A file whose content differs now. Files that were only touched get their new stamps."""
    for path, known in snapshot.items():
        if (now := file_stamp(path)) != known[0]:
            if content_digest(path) != known[1]:
                return path
            known[0] = now
    return None


def _header(body: bytes) -> bytes:
    return f"{_FORMAT} {digest(body)}".encode()
