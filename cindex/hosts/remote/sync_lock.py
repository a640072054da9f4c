"""The file lock that lets one cindex process at a time use the remote copy of a checkout."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cindex.base.locks import file_lock


class SyncLock:
    """All threads of a process share the lock, and other processes wait for it.

    `on_wait` is called before blocking. `on_takeover` is called if someone else may have held the
    lock since this object last did. To tell, each holder writes its random id into the file.
    """

    def __init__(
        self, file: Path, on_wait: Callable[[], None], on_takeover: Callable[[], None]
    ) -> None:
        self._file = file
        self._on_wait, self._on_takeover = on_wait, on_takeover
        self._id = os.urandom(8)
        self._count_lock = threading.Lock()
        self._hold_count = 0
        self._file_lock = ExitStack()

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._count_lock:
            if not self._hold_count:
                self._file_lock.enter_context(self._lock_file())
            self._hold_count += 1
        try:
            yield
        finally:
            with self._count_lock:
                self._hold_count -= 1
                if not self._hold_count:
                    self._file_lock.close()

    @contextmanager
    def _lock_file(self) -> Iterator[None]:
        if self._file.is_symlink():  # A checkout could contain a link to any file of the user's.
            self._file.unlink()
        with ExitStack() as lock:
            try:
                descriptor = lock.enter_context(file_lock(self._file, wait=False))
            except BlockingIOError:
                self._on_wait()
                descriptor = lock.enter_context(file_lock(self._file))
            if os.read(descriptor, len(self._id)) != self._id:
                self._on_takeover()
                os.pwrite(descriptor, self._id, 0)
            yield
