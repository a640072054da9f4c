"""Detects whether files or values have changed since an earlier build."""

import json
from collections.abc import Iterable

from cindex.base.files import content_digest, digest, file_stamp

FileSnapshot = dict[str, tuple[str | None, str | None]]
"""The stamp and the content digest of each file. Both are None for a file that is absent."""


def fingerprint(*values: object) -> str:
    return digest(json.dumps(values, sort_keys=True, default=str).encode())


def take_snapshot(paths: Iterable[str]) -> FileSnapshot:
    return {path: (file_stamp(path), content_digest(path)) for path in paths}


def first_changed(snapshot: FileSnapshot) -> str | None:
    """A file whose content differs now. Updates the stamps of files that were only touched."""
    for path, (known_stamp, known_digest) in snapshot.items():
        if (stamp := file_stamp(path)) != known_stamp:
            if content_digest(path) != known_digest:
                return path
            snapshot[path] = stamp, known_digest
    return None
