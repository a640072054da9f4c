"""Holds the indexes of the branches that a checkout has left, in `.cindex/branches/`."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cindex.workspace.checkout import Workspace

_MAX_KEPT = 2


class KeptIndexes:
    def __init__(self, workspace: Workspace) -> None:
        self._directory = workspace.state / "branches"

    def files(self) -> list[Path]:
        """The newest comes first, as each is named for the time when it was added."""
        if self._directory.is_symlink():
            return []
        return sorted(filter(Path.is_file, self._directory.glob("*.sqlite")), reverse=True)

    @contextmanager
    def temporary_directory(self) -> Iterator[Path]:
        """For files to `add`. Its name is fixed, so what a killed build left there is removed."""
        if self._directory.is_symlink():
            self._directory.unlink()
        directory = self._directory / "tmp"
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        try:
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)

    def add(self, file: Path) -> None:
        """Moves the file here, and deletes the oldest indexes."""
        file.replace(self._directory / f"{time.time_ns()}.sqlite")
        for old in self.files()[_MAX_KEPT:]:
            old.unlink()
