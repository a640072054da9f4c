"""Collects changed paths, and decides when the next refresh should start."""

import time
from collections import Counter
from pathlib import Path

from cindex.services.watch.path_filter import git_directory

MAX_FILES_PER_SAVE = 8
"""More changed files than this are a bulk change, such as a checkout, and not an editor's save."""

_GIT_LOCK_FILES = ("index.lock", "HEAD.lock")
_GIT_SEQUENCE_DIRECTORIES = ("rebase-merge", "rebase-apply", "sequencer")

# A refresh waits until nothing has changed for the quiet time, but no longer than the maximum.
_SAVE_QUIET_SECONDS, _SAVE_MAX_SECONDS = 0.3, 2
_BULK_QUIET_SECONDS, _BULK_MAX_SECONDS = 1, 30

# A path is noisy if it keeps changing with no effect on the index, as a log does.
_NOISY_AFTER_REFRESHES = 3
_NOISY_REFRESH_SECONDS = 30


class Debouncer:
    def __init__(self, root: Path) -> None:
        self._changed: set[str] = set()
        self._git_directory = git_directory(root)
        # The first refresh catches up on what changed while no watcher ran.
        self._requested_at: float | None = time.monotonic()
        self._last_refresh_at = 0.0
        self._useless_refreshes: Counter[str] = Counter()
        """For each path, how many refreshes in a row it has caused that found nothing to do."""

    @property
    def needs_refresh(self) -> bool:
        is_noise_due = time.monotonic() - self._last_refresh_at > _NOISY_REFRESH_SECONDS
        return self._requested_at is not None or (bool(self._changed) and is_noise_due)

    @property
    def is_git_running(self) -> bool:
        return self._git_has_any(_GIT_LOCK_FILES)

    def add(self, paths: set[str]) -> None:
        self._changed |= paths
        if not all(map(self._is_noisy, paths)):
            self.request_refresh()

    def request_refresh(self) -> None:
        if self._requested_at is None:
            self._requested_at = time.monotonic()

    def should_start_refresh(self, quiet_seconds: float) -> bool:
        if self._requested_at is None:
            return self.needs_refresh
        waited = time.monotonic() - self._requested_at
        if self.is_git_running:
            return waited > _BULK_MAX_SECONDS
        if len(self._changed) > MAX_FILES_PER_SAVE or self._git_has_any(_GIT_SEQUENCE_DIRECTORIES):
            return quiet_seconds >= _BULK_QUIET_SECONDS or waited > _BULK_MAX_SECONDS
        return quiet_seconds >= _SAVE_QUIET_SECONDS or waited > _SAVE_MAX_SECONDS

    def take_changes(self) -> set[str]:
        """Hands the changed paths to a refresh that starts now."""
        paths, self._changed = self._changed, set()
        self._requested_at, self._last_refresh_at = None, time.monotonic()
        return paths

    def record_refresh(self, paths: set[str], changed_index: bool) -> None:
        """A path starts to count as noise only if it changed again during its own refresh."""
        if changed_index:
            self._useless_refreshes.clear()
            return
        useless = {path for path in paths if path in self._changed or self._is_noisy(path)}
        self._useless_refreshes = Counter({p: self._useless_refreshes[p] + 1 for p in useless})

    def _is_noisy(self, path: str) -> bool:
        return self._useless_refreshes[path] >= _NOISY_AFTER_REFRESHES

    def _git_has_any(self, names: tuple[str, ...]) -> bool:
        directory = self._git_directory
        return directory is not None and any((directory / name).exists() for name in names)
