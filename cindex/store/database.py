"""The index's SQLite file: opening it, its version, and what to do when it is damaged."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from cindex.base.errors import CindexError
from cindex.workspace.checkout import Workspace

FORMAT_VERSION = 1

_ROOM_FOR_READING = 2**15  # The least that the -shm file of an open index has.
_NOT_DAMAGE = ("full", "readonly", "disk I/O", "unable to open", "locked")


class CorruptIndex(CindexError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"The index {path} is damaged: {cause}.", "`cindex build` rebuilds it.")


class Store:
    """schema.sql describes the tables."""

    def __init__(self, workspace: Workspace, connection: sqlite3.Connection) -> None:
        self.workspace = workspace
        self.connection = connection

    @classmethod
    @contextmanager
    def reading(cls, workspace: Workspace) -> Iterator["Store"]:
        """One consistent state of the index, whatever a build writes meanwhile."""
        absent = CindexError(f"{workspace.root} has no index yet.", "Run `cindex build` there.")
        if not workspace.index.is_file():
            raise absent
        try:
            with cls._opened(workspace, _mode_for_reading(workspace)) as store:
                store.connection.execute("BEGIN")
                if store._version() == 0:
                    raise absent  # A first build is just making it.
                yield store
        except CorruptIndex:
            _note_damage(workspace)
            raise

    @classmethod
    @contextmanager
    def writing(cls, workspace: Workspace) -> Iterator["Store"]:
        """For the holder of the workspace's lock, who commits."""
        if _damage_note(workspace).exists():
            raise CorruptIndex(workspace.index, "a query could not read it")
        if workspace.index.is_symlink():
            raise CorruptIndex(workspace.index, "it is a link")
        with cls._opened(workspace, "mode=rwc") as store:
            is_new = store._version() == 0
            store.connection.executescript(
                """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                   PRAGMA foreign_keys = ON; PRAGMA cache_size = -100000;
                   PRAGMA wal_autocheckpoint = 10000"""
            )
            if is_new:
                create_tables(store.connection)
            yield store

    @staticmethod
    def discard(workspace: Workspace) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{workspace.index}{suffix}").unlink(missing_ok=True)
        _damage_note(workspace).unlink(missing_ok=True)

    def rows(self, query: str, *values: object) -> sqlite3.Cursor:
        return self.connection.execute(query, values)

    def row(self, query: str, *values: object) -> Any:
        return self.rows(query, *values).fetchone()

    def insert(self, query: str, *values: object) -> int:
        """Gives the id of the new row."""
        return self.rows(query, *values).lastrowid or 0

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def get(self, key: str) -> Any:
        return next(iter(self.column("SELECT value FROM meta WHERE key = ?", key)), None)

    def put(self, key: str, value: object) -> None:
        if self.get(key) != value:
            self.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    @property
    def is_settled(self) -> bool:
        """Whether a build has run to its end since the last change."""
        return self.get("generation") is not None

    @property
    def pending_units(self) -> int:
        """After an import, all of them, until they have been compared with this checkout."""
        query = "SELECT count(*) FROM units WHERE is_pending OR ?"
        return int(self.row(query, bool(self.get("is_imported")))[0])

    def unsettle(self) -> None:
        self.put("generation", None)

    def stored(self, path: str) -> bytes:
        """An absolute path in the form that the tables hold."""
        return os.fsencode(self.workspace.relative(path))

    def absolute(self, stored: bytes) -> str:
        return self.workspace.absolute(os.fsdecode(stored))

    @classmethod
    @contextmanager
    def _opened(cls, workspace: Workspace, mode: str) -> Iterator["Store"]:
        try:
            uri = f"{workspace.index.as_uri()}?{mode}"
            with closing(sqlite3.connect(uri, uri=True, timeout=30)) as connection:
                yield cls(workspace, connection)
        except sqlite3.DatabaseError as error:
            if any(sign in str(error) for sign in _NOT_DAMAGE):
                raise CindexError(
                    f"Cannot use {workspace.index}: {error}.",
                    "Check its permissions and the free space, and run the command again.",
                ) from error
            raise CorruptIndex(workspace.index, error) from error

    def _version(self) -> int:
        version: int = self.row("PRAGMA user_version")[0]
        if version > FORMAT_VERSION:
            raise CindexError(
                f"{self.workspace.index} has format {version}, which is newer than this cindex.",
                "Upgrade cindex, or run `cindex clean` and build again.",
            )
        return version


def create_tables(connection: sqlite3.Connection) -> None:
    schema = Path(__file__).with_name("schema.sql").read_text()
    connection.executescript(f"BEGIN; {schema}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT")


def _mode_for_reading(workspace: Workspace) -> str:
    """SQLite needs files of its own beside the index, unless told that nothing can change it."""
    disk = os.statvfs(workspace.state)
    is_full = disk.f_blocks and disk.f_bavail * disk.f_frsize < _ROOM_FOR_READING
    if os.access(workspace.state, os.W_OK) and not is_full:
        return "mode=rw"
    log, shared = (_size_of(f"{workspace.index}{suffix}") for suffix in ("-wal", "-shm"))
    return "mode=ro" if log or shared >= _ROOM_FOR_READING else "immutable=1"


def _size_of(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _damage_note(workspace: Workspace) -> Path:
    return workspace.state / "index.damaged"


def _note_damage(workspace: Workspace) -> None:
    """A build with nothing to do reads too little of the index to meet the damage itself."""
    if os.access(workspace.state, os.W_OK):
        _damage_note(workspace).touch()
