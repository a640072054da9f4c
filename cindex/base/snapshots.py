"""Detects whether files or values have changed since an earlier build."""

import json
from collections.abc import Iterable

from cindex.base.files import content_digest, digest, file_stamp

FileSnapshot = dict[str, tuple[str | None, str | None]]
"""Maps a path to its stamp (size and times) and content digest. Both are None if it is absent."""


def fingerprint(*values: object) -> str:
    return digest(json.dumps(values, sort_keys=True, default=str).encode())


def take_snapshot(paths: Iterable[str]) -> FileSnapshot:
    return {path: (file_stamp(path), content_digest(path)) for path in paths}


def first_changed(snapshot: FileSnapshot) -> str | None:
    """The first file whose content differs, or None. Updates the stamps of merely touched files."""
    for path, (known_stamp, known_digest) in snapshot.items():
        if (stamp := file_stamp(path)) != known_stamp:
            if content_digest(path) != known_digest:
                return path
            snapshot[path] = stamp, known_digest
    return None
