"""The changes that no round has covered yet, and when it is time for one."""

import time
from collections import Counter
from pathlib import Path

from cindex.services.watch.path_filter import git_directory

MOST_FILES_OF_A_SAVE = 8
_GIT_AT_WORK = ("index.lock", "HEAD.lock")
_GIT_BETWEEN_STEPS = ("rebase-merge", "rebase-apply", "sequencer")
_IDLE_ROUNDS_OF_NOISE = 3

# In seconds: the quiet that a round waits for, and the longest that it waits.
_AFTER_A_SAVE = 0.3, 2
_AFTER_BULK_WORK = 1, 30
_BETWEEN_ROUNDS_FOR_NOISE = 30


class Backlog:
    def __init__(self, root: Path) -> None:
        self.paths: set[str] = set()
        self._git = git_directory(root)
        self._due_since: float | None = time.monotonic()  # Catches up on the time it was off.
        self._last_round = 0.0
        self._idle_rounds: Counter[str] = Counter()
        """How many rounds in a row each path has led to, with nothing to do. A log does that."""

    @property
    def is_due(self) -> bool:
        is_noise_due = time.monotonic() - self._last_round > _BETWEEN_ROUNDS_FOR_NOISE
        return self._due_since is not None or (bool(self.paths) and is_noise_due)

    @property
    def git_is_at_work(self) -> bool:
        return self._git_has(_GIT_AT_WORK)

    def add(self, paths: set[str]) -> None:
        self.paths |= paths
        if any(self._idle_rounds[path] < _IDLE_ROUNDS_OF_NOISE for path in paths):
            self.insist()

    def insist(self) -> None:
        self._due_since = self._due_since or time.monotonic()

    def is_ripe(self, quiet: float) -> bool:
        if self._due_since is None:
            return self.is_due
        is_bulk = len(self.paths) > MOST_FILES_OF_A_SAVE or self._git_has(_GIT_BETWEEN_STEPS)
        is_at_work = self.git_is_at_work
        needed, longest = _AFTER_BULK_WORK if is_bulk or is_at_work else _AFTER_A_SAVE
        return (quiet >= needed and not is_at_work) or time.monotonic() - self._due_since > longest

    def take(self) -> set[str]:
        paths, self.paths = self.paths, set()
        self._due_since, self._last_round = None, time.monotonic()
        return paths

    def note_result(self, paths: set[str], found_work: bool) -> None:
        """Only a path that changed again during its round can be noise."""
        restless = () if found_work else paths & self.paths
        noise = (
            p for p in paths if self._idle_rounds[p] >= _IDLE_ROUNDS_OF_NOISE and not found_work
        )
        self._idle_rounds = Counter({p: self._idle_rounds[p] + 1 for p in {*restless, *noise}})

    def _git_has(self, names: tuple[str, ...]) -> bool:
        return any(self._git and (self._git / name).exists() for name in names)
