"""File locks that also work on NFS. The kernel releases a lock when its process dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def file_lock(
    path: Path, *, shared: bool = False, wait: bool = True, create: bool = True
) -> Iterator[int]:
    """Locks a file and yields its descriptor. Without `wait`, raises BlockingIOError if taken."""
    # NFS grants an exclusive lock only on a file that is open for writing.
    access = os.O_RDONLY if shared else os.O_RDWR
    descriptor = os.open(path, access | os.O_NOFOLLOW | (os.O_CREAT if create else 0), 0o666)
    try:
        flock(descriptor, shared=shared, wait=wait)
        yield descriptor
    finally:
        os.close(descriptor)


def flock(descriptor: int, *, shared: bool = False, wait: bool = True) -> None:
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)


def is_locked(path: Path, *, exclusively: bool = False) -> bool:
    """Whether the file is locked. Finds out by taking a conflicting lock for a moment."""
    try:  # An attempt at a shared lock fails only if the file is locked exclusively.
        with file_lock(path, shared=exclusively, wait=False, create=False):
            return False
    except OSError as error:
        return isinstance(error, BlockingIOError)


def is_same_file(descriptor: int, path: Path) -> bool:
    """False once the open file has been deleted or replaced. Its lock then excludes nobody."""
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError:
        return False
