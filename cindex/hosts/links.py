"""Symbolic links that a build made with the far side's paths, which lead nowhere here."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cindex.files import replacing
from cindex.hosts.shared import is_within


def make_relative(build: Path, root: Path, root_there: str) -> None:
    """Within the checkout, a relative link leads to the same file on both sides."""
    if root_there == str(root) or not is_within(str(build), str(root)):
        return
    for link in _links_in(str(build)):
        with suppress(OSError):  # Another step may be at work on it.
            if is_within(target := os.readlink(link), root_there):
                here = root / os.path.relpath(target, root_there)
                with replacing(Path(link)) as temporary:
                    temporary.symlink_to(os.path.relpath(here, os.path.dirname(link)))


def _links_in(folder: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield entry.path
            elif entry.is_dir() and entry.name not in ("CMakeFiles", ".git"):
                yield from _links_in(entry.path)
