"""A lock that the threads of one process hold together, and that other processes wait for."""

import fcntl
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


class Turns:
    def __init__(
        self, file: Path, before_waiting: Callable[[], None], after_another: Callable[[], None]
    ) -> None:
        """`after_another` starts each turn that does not follow one of our own."""
        self._file = file
        self._before_waiting, self._after_another = before_waiting, after_another
        self._name = os.urandom(8)
        self._counting = threading.Lock()
        self._holders = 0
        self._held = ExitStack()

    @contextmanager
    def ours(self) -> Iterator[None]:
        with self._counting:
            if not self._holders:
                self._held.enter_context(self._taken())
            self._holders += 1
        try:
            yield
        finally:
            with self._counting:
                self._holders -= 1
                if not self._holders:
                    self._held.close()

    @contextmanager
    def _taken(self) -> Iterator[None]:
        if self._file.is_symlink():  # A checkout can bring one, to any file of the user's.
            self._file.unlink()
        self._file.touch()
        with self._file.open("r+b", buffering=0) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._before_waiting()
                fcntl.flock(lock, fcntl.LOCK_EX)
            if lock.read(len(self._name)) != self._name:
                self._after_another()
                os.pwrite(lock.fileno(), self._name, 0)
            yield
