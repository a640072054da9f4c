"""Lets other commands find, wait for and stop the watcher of a checkout.

Commands use files and not signals, because the watcher may run in a container or on another
machine, where its process ID means something else. A refresh is a build that the watcher runs.
Every query imports this module, so its own imports are few.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import write_if_changed
from cindex.base.locks import file_lock, flock, is_locked, is_same_file
from cindex.workspace.checkout import Workspace

IDLE, REFRESHING = "idle", "refreshing"
POLL_SECONDS = 0.02


class WatcherStatus(NamedTuple):
    pid: int
    state: str
    error: str | None
    """Why the last refresh failed."""

    @property
    def is_busy(self) -> bool:
        return self.state != IDLE


class WatcherFiles:
    """The watcher's lock file and status file, and the files that ask it for a refresh."""

    def __init__(self, workspace: Workspace) -> None:
        self.lock_file = workspace.state / "watcher.lock"
        self.status_file = workspace.state / "watcher.json"
        self._request_directory = workspace.state / "waiting"
        self._has_written_status = False
        self._lock_descriptor: int | None = None

    @contextmanager
    def locked(self) -> Iterator[bool]:
        """Holds the lock that allows one watcher per checkout. Yields False if it is taken."""
        for _ in range(10):  # Commands that look for a watcher hold the lock for a moment.
            with ExitStack() as lock:
                try:
                    descriptor = lock.enter_context(file_lock(self.lock_file, wait=False))
                except BlockingIOError:
                    time.sleep(POLL_SECONDS)
                    continue
                self._lock_descriptor = descriptor
                self.status_file.unlink(missing_ok=True)
                yield True
                return
        yield False

    def has_watcher(self) -> bool:
        return is_locked(self.lock_file, exclusively=True)

    def should_stop(self) -> bool:
        """Whether the watcher's files are being deleted, by `stop_watcher` or by `rm -r`."""
        if self._has_written_status and not self.status_file.exists():
            return True
        descriptor = self._lock_descriptor
        return descriptor is None or not is_same_file(descriptor, self.lock_file)

    def write_status(self, content: bytes) -> None:
        # If `.cindex/` is being deleted, creating the file again would make that fail.
        if not self.should_stop():
            write_if_changed(self.status_file, content)
            self._has_written_status = True

    def request_refresh(self) -> Path:
        """Creates a file. The watcher deletes it when a refresh that began afterwards ends."""
        request = self._request_directory / f"{os.urandom(8).hex()}.request"
        write_if_changed(request, b"")
        return request

    def pending_requests(self) -> set[Path]:
        return set(self._request_directory.glob("*.request"))


def running_watcher(workspace: Workspace) -> WatcherStatus | None:
    files = WatcherFiles(workspace)
    if not files.has_watcher():
        return None
    from cindex.base.state_files import read_json  # msgspec is slow to import.

    return read_json(files.status_file, WatcherStatus)


def wait_until_idle(workspace: Workspace) -> None:
    """Waits until the files now on disk are indexed or, without a watcher, until no build runs."""
    files = WatcherFiles(workspace)
    if not files.has_watcher():
        workspace.wait_for_writer()
        return
    request = files.request_refresh()
    try:
        while request.exists() and files.has_watcher():
            time.sleep(POLL_SECONDS)
    finally:
        request.unlink(missing_ok=True)


def stop_watcher(workspace: Workspace) -> bool:
    """Deletes the watcher's lock file and waits for it to exit. False if no watcher runs."""
    files = WatcherFiles(workspace)
    if not files.has_watcher():
        return False
    # If the file is gone, another command is stopping the watcher.
    with suppress(FileNotFoundError), files.lock_file.open() as lock:
        files.lock_file.unlink(missing_ok=True)
        flock(lock.fileno(), shared=True)
    return True
