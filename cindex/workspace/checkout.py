"""Finds the root of a checkout, and manages its state directory, `.cindex/`, and its locks."""

import errno
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.base.locks import file_lock, flock, is_locked, is_same_file

STATE_DIRECTORY = ".cindex"
SETTINGS_FILE = "cindex.toml"
DEFAULT_CONFIGURATION = "default"

_RETRIES_AFTER_REMOVAL = 3
_CONFIGURATION_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}")


class Workspace:
    """A checkout, and the paths of the files that cindex keeps in it for one configuration."""

    def __init__(self, root: Path, configuration: str = DEFAULT_CONFIGURATION) -> None:
        if not _CONFIGURATION_NAME.fullmatch(configuration):
            raise CindexError(
                f"A configuration cannot be named {configuration!r}.",
                "Use up to 64 letters, digits and `_.+-`, and start with a letter or a digit.",
            )
        self.root = root.resolve()
        self.state = self.root / STATE_DIRECTORY
        self.database = self.root / "compile_commands.json"
        self.index = self.state / "index.sqlite"
        self.configuration = configuration
        self.configurations_directory = self.state / "configs"
        is_default = configuration == DEFAULT_CONFIGURATION
        self.configuration_state = (
            self.state if is_default else self.configurations_directory / configuration
        )
        """What the configuration does not share: its flags, its build directory and its logs."""
        self.logs = self.configuration_state / "logs"
        self._writer_lock_file = self.state / "writer.lock"
        self._waiters_lock_file = self.state / "waiters.lock"
        self._root_prefix = os.path.join(self.root, "")

    @classmethod
    def at(cls, directory: Path) -> "Workspace":
        if not directory.is_dir():
            raise CindexError(f"{directory} is not a directory.", "Name the root of the checkout.")
        return cls(directory)

    @classmethod
    def nearest(cls, start: Path) -> "Workspace":
        """The closest directory at or above `start` with cindex's files or a git repository."""
        worktree = None  # A linked git worktree wins over cindex's files in a directory above it.
        for directory in (start, *start.parents):
            if (directory / STATE_DIRECTORY).is_dir() or (directory / SETTINGS_FILE).is_file():
                return cls(worktree or directory)
            # A submodule's `.git` is a file, so the search goes on to the superproject.
            if (directory / ".git").is_dir():
                return cls(directory)
            if worktree is None and _is_linked_worktree(directory):
                worktree = directory
        return cls(worktree or start)

    def with_configuration(self, name: str) -> "Workspace":
        return Workspace(self.root, name)

    def contains(self, path: str) -> bool:
        return path.startswith(self._root_prefix)

    def relative(self, path: str) -> str:
        """Makes a path inside the checkout relative to the root. Other paths stay absolute."""
        return path.removeprefix(self._root_prefix)

    def absolute(self, path: str) -> str:
        return path if path.startswith("/") else self._root_prefix + path

    @contextmanager
    def writer_lock(self, say: Callable[[str], None] | None) -> Iterator[None]:
        """Holds the writer lock, which lets one process at a time write to the checkout.

        If the lock is taken, calls `say` and waits, or raises BlockingIOError if `say` is None.
        """
        try:
            locks = self._acquire_writer_lock(wait=False)
        except BlockingIOError:
            if not say:
                raise
            say(f"Waiting for another cindex that is writing to {self.root}")
            self.make_state_directory()
            with ExitStack() as waiting:  # These locks tell `cindex watch` to cancel its build.
                with suppress(FileNotFoundError):  # `clean` has just removed the directory.
                    waiting.enter_context(file_lock(self._waiters_lock_file, shared=True))
                    waiting.enter_context(_directory_lock(self.state, shared=True))
                locks = self._acquire_writer_lock(wait=True)
        with locks:
            for left_by_killed_run in self.root.glob(f".{self.database.name}.*.tmp"):
                left_by_killed_run.unlink()
            yield

    @contextmanager
    def removing_state(self, say: Callable[[str], None]) -> Iterator[None]:
        """Holds the writer lock, and removes the state directory if the block succeeds."""
        with self.writer_lock(say):
            yield
            for path in set(self.state.iterdir()) - {self._writer_lock_file}:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
            self._writer_lock_file.unlink()  # Last, because the next writer may start at once.
        # This must come after unlocking: NFS keeps the deleted lock file until it is closed.
        with suppress(OSError):  # Fails if the next writer is using the directory already.
            self.state.rmdir()

    def index_lock(self, *, wait: bool) -> AbstractContextManager[int]:
        """Keeps a watcher and its child build from writing to the index at the same time.

        The child holds the writer lock throughout, but takes this lock only to index. So the
        watcher can reindex a saved file while the child is still configuring.
        """
        return file_lock(self.state / "indexing.lock", wait=wait)

    def wait_for_writer(self) -> None:
        """Blocks while the writer lock is held. Works in a read-only checkout."""
        with (
            suppress(FileNotFoundError),
            _directory_lock(self.root, shared=True),
            file_lock(self._writer_lock_file, shared=True, create=False),
        ):
            pass

    def has_waiting_writer(self) -> bool:
        return is_locked(self._waiters_lock_file)

    def make_state_directory(self) -> None:
        directories = (self.state, self.configurations_directory, self.configuration_state)
        if link := next((each for each in directories if each.is_symlink()), None):
            raise CindexError(
                f"{link} is a symbolic link, and cindex writes only inside the checkout.",
                "Remove the link. To keep the build directory elsewhere, use -B.",
            )
        try:
            # `clean` may remove the directory between any two steps, and each fails in its own way.
            for _ in range(_RETRIES_AFTER_REMOVAL):
                with suppress(OSError):
                    return self._make_writable_state_directory()
            self._make_writable_state_directory()
        except OSError as error:
            raise CindexError(
                f"Cannot write to {self.state}: {error.strerror}.",
                "Make the checkout writable, or work in a copy of it.",
            ) from error

    def _make_writable_state_directory(self) -> None:
        self.state.mkdir(exist_ok=True)
        write_if_changed(self.state / ".gitignore", b"*\n")
        if not os.access(self.state, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")

    def _acquire_writer_lock(self, *, wait: bool) -> ExitStack:
        """Locks the root and the lock file. Starts over if `clean` deletes that file meanwhile."""
        while True:
            with ExitStack() as locks:
                locks.enter_context(_directory_lock(self.root, wait=wait))
                self.make_state_directory()
                with suppress(FileNotFoundError):
                    descriptor = locks.enter_context(file_lock(self._writer_lock_file, wait=wait))
                    if is_same_file(descriptor, self._writer_lock_file):
                        return locks.pop_all()


@contextmanager
def _directory_lock(directory: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Locks a directory if the file system can. NFS cannot, so a lock file is always held too.

    cindex 0.1 locks only directories, and its watcher may still be running after an upgrade.
    """
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            flock(descriptor, shared=shared, wait=wait)
        except OSError as error:
            if isinstance(error, BlockingIOError):
                raise
        yield
    finally:
        os.close(descriptor)


def _is_linked_worktree(directory: Path) -> bool:
    """Whether `git worktree add` made the directory."""
    gitfile = directory / ".git"
    if not gitfile.is_file():
        return False
    return Path(os.fsdecode(gitfile.read_bytes()).strip()).parent.name == "worktrees"
