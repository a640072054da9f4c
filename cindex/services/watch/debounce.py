"""Collects changed paths, and decides when the watcher should start its next refresh (a build)."""

import time
from collections import Counter
from pathlib import Path

from cindex.services.watch.path_filter import git_directory

MAX_FILES_PER_SAVE = 8
"""More changed files than this are a bulk change, such as `git checkout`, and not a save."""

_GIT_LOCK_FILES = ("index.lock", "HEAD.lock")
_GIT_SEQUENCE_DIRECTORIES = ("rebase-merge", "rebase-apply", "sequencer")

# A refresh waits until nothing has changed for the quiet time, but no longer than the maximum.
_SAVE_QUIET_SECONDS, _SAVE_MAX_SECONDS = 0.3, 2
_BULK_QUIET_SECONDS, _BULK_MAX_SECONDS = 1, 30

# A path that keeps changing with no effect on the index is noisy, and causes refreshes only rarely.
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
        if self._requested_at is not None:
            return True
        # Only noisy paths can be waiting here: any other path would have requested a refresh.
        since_last_refresh = time.monotonic() - self._last_refresh_at
        return bool(self._changed) and since_last_refresh > _NOISY_REFRESH_SECONDS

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
        self._requested_at = None
        self._last_refresh_at = time.monotonic()
        return paths

    def record_refresh(self, paths: set[str], changed_index: bool) -> None:
        """Notes a refresh of `paths`. If it changed nothing, blames those that keep changing."""
        if changed_index:
            self._useless_refreshes.clear()
            return
        blamed = {path for path in paths if path in self._changed or self._is_noisy(path)}
        self._useless_refreshes = Counter({p: self._useless_refreshes[p] + 1 for p in blamed})

    def _is_noisy(self, path: str) -> bool:
        return self._useless_refreshes[path] >= _NOISY_AFTER_REFRESHES

    def _git_has_any(self, names: tuple[str, ...]) -> bool:
        directory = self._git_directory
        return directory is not None and any((directory / name).exists() for name in names)
