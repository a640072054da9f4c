"""A checkout and the directory in which cindex keeps its state."""

import errno
import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed

STATE_DIRECTORY = ".cindex"
SETTINGS_FILE = "cindex.toml"


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.state = self.root / STATE_DIRECTORY
        self.database = self.root / "compile_commands.json"
        self.index = self.state / "index.sqlite"
        self.logs = self.state / "logs"
        self._root_prefix = os.path.join(self.root, "")

    @classmethod
    def at(cls, directory: Path) -> "Workspace":
        if not directory.is_dir():
            raise CindexError(f"{directory} is not a directory.", "Name the root of the checkout.")
        return cls(directory)

    @classmethod
    def nearest(cls, start: Path) -> "Workspace":
        """The closest directory at or above `start` that cindex knows, or that is a repository."""
        repository = None
        for directory in (start, *start.parents):
            if (directory / STATE_DIRECTORY).is_dir() or (directory / SETTINGS_FILE).is_file():
                return cls(repository or directory)
            # A submodule has a `.git` file, and belongs to the checkout around it.
            if (directory / ".git").is_dir():
                return cls(directory)
            if repository is None and _is_linked_work_tree(directory):
                repository = directory
        return cls(repository or start)

    def contains(self, path: str) -> bool:
        return path.startswith(self._root_prefix)

    def relative(self, path: str) -> str:
        """An absolute path as it is stored and shown: from the root when it lies inside."""
        return path.removeprefix(self._root_prefix)

    def absolute(self, path: str) -> str:
        return path if path.startswith("/") else self._root_prefix + path

    @contextmanager
    def writing(self, say: Callable[[str], None] | None) -> Iterator[None]:
        """Be the one process that writes here, after waiting for any other.

        With no `say` to tell of the wait, raises BlockingIOError instead.
        """
        # The lock is on the root, as `clean` removes every file that could hold it.
        with ExitStack() as locks:
            try:
                locks.enter_context(_locked(self.root, fcntl.LOCK_EX | fcntl.LOCK_NB))
            except BlockingIOError:
                if not say:
                    raise
                say(f"Waiting for another cindex that is writing to {self.root}")
                self.make_state_directory()
                with _locked(self.state, fcntl.LOCK_SH):  # Shows a watcher that we wait.
                    locks.enter_context(_locked(self.root, fcntl.LOCK_EX))
            self.make_state_directory()
            for unfinished in self.root.glob(f".{self.database.name}.*.tmp"):  # Of a killed run.
                unfinished.unlink()
            yield

    @contextmanager
    def indexing(self, *, waits: bool) -> Iterator[None]:
        """Lets a watcher write the index while its own round, the writer, is still configuring.

        Raises BlockingIOError if it may not wait.
        """
        (lock := self.state / "indexing.lock").touch()
        with _locked(lock, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB):
            yield

    def wait_for_writer(self) -> None:
        with _locked(self.root, fcntl.LOCK_SH):
            pass

    def has_waiting_writer(self) -> bool:
        try:
            with _locked(self.state, fcntl.LOCK_EX | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True

    def make_state_directory(self) -> None:
        if self.state.is_symlink():
            raise CindexError(
                f"{self.state} is a symbolic link, and cindex writes only inside the checkout.",
                "Remove the link. To keep the build directory elsewhere, use -B.",
            )
        try:
            self.state.mkdir(exist_ok=True)
            write_if_changed(self.state / ".gitignore", b"*\n")
            if not os.access(self.state, os.W_OK):
                raise PermissionError(errno.EACCES, "it is read-only")
        except OSError as error:
            raise CindexError(
                f"Cannot write to {self.state}: {error.strerror}.",
                "Make the checkout writable, or work in a copy of it.",
            ) from error


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def _is_linked_work_tree(directory: Path) -> bool:
    link = directory / ".git"
    return (
        link.is_file() and Path(os.fsdecode(link.read_bytes()).strip()).parent.name == "worktrees"
    )
