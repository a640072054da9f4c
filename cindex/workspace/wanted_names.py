"""Passes the names that queries ask for to a running build, which parses their sources first.

The file is only a hint. No query waits for it, and a name that is lost, as when two queries write
at once, only leaves the build's order as it was.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cindex.base.errors import CindexError
from cindex.base.files import file_stamp
from cindex.base.locks import file_lock, is_locked
from cindex.workspace.checkout import Workspace

MAX_NAMES = 16
_MAX_NAME_LENGTH = 500


class WantedNames:
    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.state / "wanted-names.json"
        # Not the writer lock: testing a lock takes it for a moment, which a writer would notice.
        self._lock_file = workspace.state / "parsing.lock"
        self._stamp: str | None = None
        self._taken: list[str] = []

    # For queries.

    def has_listener(self) -> bool:
        """Whether a build is parsing units."""
        return is_locked(self._lock_file, exclusively=True)

    def add(self, name: str) -> bool:
        """Returns whether a build will see the name. It will not in a read-only checkout."""
        if len(name) > _MAX_NAME_LENGTH or not self.has_listener():
            return False
        from cindex.base.state_files import write_state_file  # Slow to import, and rarely needed.

        try:
            if name not in (names := self._read()):
                write_state_file(self._file, {"names": [*names, name][-MAX_NAMES:]})
        except (OSError, CindexError):
            return False
        return True

    # For the build.

    @contextmanager
    def listening(self) -> Iterator[None]:
        """An interrupted build leaves the names for the build that resumes its work."""
        with file_lock(self._lock_file):
            yield
        with suppress(OSError):
            self._file.unlink()

    def take_new(self) -> list[str]:
        """The names that were added since the last call. Costs one `stat` if there are none."""
        if (stamp := file_stamp(self._file)) == self._stamp:
            return []
        self._stamp, old = stamp, self._taken
        with suppress(CindexError):
            self._taken = self._read()
        return [name for name in self._taken if name not in old]

    def _read(self) -> list[str]:
        """Raises `CindexError` if a newer cindex wrote the file."""
        from cindex.base.state_files import read_state_file

        schema = dict[str, int | list[str]]
        stored = read_state_file(self._file, schema) if self._file.is_file() else None
        names = (stored or {}).get("names")
        last = names[-MAX_NAMES:] if isinstance(names, list) else []
        return [name for name in last if len(name) <= _MAX_NAME_LENGTH]
