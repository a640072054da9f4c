"""How other processes find, wait for and stop a checkout's watcher."""

import fcntl
import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import write_if_changed
from cindex.workspace.checkout import Workspace

IDLE, REFRESHING = "idle", "refreshing"
_PAUSE = 0.02


class Watching(NamedTuple):
    pid: int
    state: str
    error: str | None

    @property
    def is_busy(self) -> bool:
        return self.state != IDLE


class WatcherLock:
    """The one watcher's place in a checkout. A lock holds it, so a killed one leaves it free."""

    def __init__(self, workspace: Workspace) -> None:
        self.lock = workspace.state / "watcher.lock"
        self.record = workspace.state / "watcher.json"
        self.requests = workspace.state / "waiting"

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Yield whether it was free."""
        lock = os.open(self.lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW)
        try:
            # Several tries, as those who only look take the lock for a moment.
            is_ours = any(_locked(lock, fcntl.LOCK_EX, _PAUSE) for _ in range(10))
            if is_ours:
                self.record.unlink(missing_ok=True)
            yield is_ours
        finally:
            os.close(lock)

    def is_taken(self) -> bool:
        with suppress(OSError), self.lock.open() as lock:
            return not _locked(lock.fileno(), fcntl.LOCK_SH)
        return False

    def announce(self, state: str, error: str | None) -> None:
        write_if_changed(self.record, json.dumps(Watching(os.getpid(), state, error)).encode())

    def request_round(self) -> Path:
        request = self.requests / f"{os.urandom(8).hex()}.request"
        write_if_changed(request, b"")
        return request

    def waiting(self) -> set[Path]:
        """The requests of `status --wait`, which the watcher removes once it has caught up."""
        return set(self.requests.glob("*.request"))


def running_watcher(workspace: Workspace) -> Watching | None:
    post = WatcherLock(workspace)
    if post.is_taken():
        with suppress(OSError, ValueError, TypeError):
            return Watching(*json.loads(post.record.read_bytes()))
    return None


def wait_until_idle(workspace: Workspace) -> None:
    """Until all that was on disk at this call is indexed. With no watcher, until no build runs."""
    post = WatcherLock(workspace)
    if post.is_taken():
        request = post.request_round()
        try:
            while request.exists() and post.is_taken():
                time.sleep(_PAUSE)
        finally:
            request.unlink(missing_ok=True)
    else:
        workspace.wait_for_writer()


def stop_watcher(workspace: Workspace) -> bool:
    """Tell whether one was running."""
    if not (watcher := running_watcher(workspace)):
        return False
    with suppress(ProcessLookupError):
        os.kill(watcher.pid, signal.SIGTERM)
        while (still := running_watcher(workspace)) and still.pid == watcher.pid:
            time.sleep(_PAUSE)
    return True


def _locked(file: int, mode: int, pause_if_not: float = 0) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        time.sleep(pause_if_not)
        return False
    return True
