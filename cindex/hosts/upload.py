"""Giving the far side a CMake file that lies outside the checkout, such as one of cindex's own."""

import os
from pathlib import Path

from cindex.base.files import digest, write_if_changed
from cindex.hosts.host import Host


def upload_file(host: Host, file: Path, state: Path) -> Path:
    """The file, or a copy that the host can read, with the CMake files beside it."""
    if not host.is_remote or file.is_relative_to(state.parent):
        return file
    directory = state / "handed" / digest(os.fsencode(file.parent))
    for each in (file, *file.parent.glob("*.cmake")):
        write_if_changed(directory / each.name, each.read_bytes())
    return directory / file.name
