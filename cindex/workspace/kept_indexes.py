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
    def changing(self) -> Iterator[Path]:
        """Yields a temporary directory for files to `add`, and then deletes the oldest indexes."""
        if self._directory.is_symlink():
            self._directory.unlink()
        directory = self._directory / "tmp"
        shutil.rmtree(directory, ignore_errors=True)  # A killed build may have left it.
        directory.mkdir(parents=True)
        try:
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)
            for old in self.files()[_MAX_KEPT:]:
                old.unlink(missing_ok=True)

    def add(self, file: Path) -> None:
        file.replace(self._directory / f"{time.time_ns()}.sqlite")
