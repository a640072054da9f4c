"""Lets a remote host read a CMake file from outside the checkout, by copying it to `.cindex/`."""

import os
from pathlib import Path

from cindex.base.files import digest, write_if_changed
from cindex.hosts.host import Host

UPLOAD_DIRECTORY = "handed"
"""The subdirectory of `.cindex/` with the copies. CMake caches record its name, so it must stay."""


def upload_file(host: Host, file: Path, state: Path) -> Path:
    """Return `file` if the host can read it, or else a copy with its sibling .cmake files."""
    if host.can_access(file):
        return file
    directory = state / UPLOAD_DIRECTORY / digest(os.fsencode(file.parent))
    for original in (file, *file.parent.glob("*.cmake")):
        write_if_changed(directory / original.name, original.read_bytes())
    return directory / file.name
