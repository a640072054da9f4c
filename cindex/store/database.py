"""Opens the SQLite file of the index, checks its format version, and recognises corruption."""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from cindex.base.errors import CindexError
from cindex.store import migrations
from cindex.workspace.checkout import Workspace

# Row IDs in the tables `files`, `variants` and `parses`, which schema.sql describes.
FileID = int
VariantID = int
ParseID = int

_SHM_FILE_SIZE = 2**15  # The least size of the -shm file that SQLite keeps beside an open index.


class NoIndex(CindexError):
    def __init__(self, root: Path) -> None:
        super().__init__(f"{root} has no index yet.", "Run `cindex build` there.")


class CorruptIndex(CindexError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"The index {path} is damaged: {cause}.", "`cindex build` rebuilds it.")


class Store:
    """An open index. Code outside `store/` passes it to this package's functions."""

    def __init__(self, workspace: Workspace, connection: sqlite3.Connection) -> None:
        self.workspace = workspace
        self.connection = connection
        self.cached: dict[type, Any] = {}
        """For a snapshot, objects that cache what they have read from it, by their class."""

    @classmethod
    @contextmanager
    def reading(cls, workspace: Workspace) -> Iterator["Store"]:
        """A snapshot: it stays the same whatever a build writes meanwhile, and never waits."""
        if not workspace.index.is_file():
            raise NoIndex(workspace.root)
        try:
            with cls._connect(workspace, _mode_for_reading(workspace)) as store:
                store.execute("PRAGMA cache_size = -32000")  # Negative means KiB.
                store.execute("BEGIN")
                if (version := store._format_version()) == 0:
                    raise NoIndex(workspace.root)  # The first build is creating the tables.
                if version < migrations.FORMAT_VERSION:  # Read it through views, unchanged.
                    migrations.present_as_current(store.connection, version)
                yield store
        except CorruptIndex:
            # Leave a marker so that the next build recreates the index. A build that has nothing
            # to do reads few pages, and could miss the corruption.
            if os.access(workspace.state, os.W_OK):
                _corruption_marker(workspace).touch()
            raise

    @classmethod
    @contextmanager
    def reading_other(cls, workspace: Workspace, owner: Workspace, file: Path) -> Iterator["Store"]:
        """A snapshot of `owner`'s index or of a copy, with its paths resolved in `workspace`."""
        mode = _mode_for_reading(owner) if file == owner.index else "immutable=1"
        with cls._connect(workspace, mode, file) as store:
            store.execute("BEGIN")
            if store.fetch_value("PRAGMA user_version") != migrations.FORMAT_VERSION:
                raise CindexError(f"{file} has another format.", "Build in its checkout.")
            yield store

    @classmethod
    @contextmanager
    def writing(cls, workspace: Workspace) -> Iterator["Store"]:
        """Creates or migrates the index. The caller must hold the workspace's lock, and commit."""
        if _corruption_marker(workspace).exists():
            raise CorruptIndex(workspace.index, "a query could not read it")
        if workspace.index.is_symlink():
            raise CorruptIndex(workspace.index, "it is a symbolic link")
        with cls._connect(workspace, "mode=rwc") as store:
            version = store._format_version()
            store.connection.executescript(
                """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                   PRAGMA cache_size = -100000; PRAGMA wal_autocheckpoint = 10000"""
            )
            if version == 0:
                migrations.create_tables(store.connection)
            elif version < migrations.FORMAT_VERSION:
                # Format 1 kept its PCHs in this directory. They are of no use after an upgrade.
                shutil.rmtree(workspace.state / "prefixes", ignore_errors=True)
                migrations.migrate(store.connection, version)
            store.execute("PRAGMA foreign_keys = ON")
            yield store

    @staticmethod
    def discard(workspace: Workspace) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{workspace.index}{suffix}").unlink(missing_ok=True)
        _corruption_marker(workspace).unlink(missing_ok=True)

    @property
    def has_uncommitted_changes(self) -> bool:
        return self.connection.in_transaction

    def commit(self) -> None:
        self.connection.commit()

    def get(self, key: str) -> Any:
        """A value of the `meta` table, or None."""
        return self.fetch_value("SELECT value FROM meta WHERE key = ?", key)

    def put(self, key: str, value: object) -> None:
        if self.get(key) != value:
            self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    @property
    def generation(self) -> str | None:
        """Tells outputs whether they are stale: a token that is new after each build that changed
        the index. It is None from the first write of a build until the build ends."""
        generation: str | None = self.get("generation")
        return generation

    def mark_changed(self) -> None:
        self.put("generation", None)

    # The rest is for the modules of this package.

    def execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self.connection.execute(statement, values)

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self.connection.executemany(statement, rows)

    def insert(self, statement: str, *values: object) -> int:
        """Returns the id of the new row."""
        return self.execute(statement, *values).lastrowid or 0

    def fetch_value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None if there is no row."""
        row = self.execute(query, *values).fetchone()
        return row[0] if row else None

    def fetch_column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.execute(query, *values)]

    def encode_path(self, path: str) -> bytes:
        """An absolute path in the form that the tables hold."""
        return os.fsencode(self.workspace.relative(path))

    def decode_path(self, stored: bytes) -> str:
        return self.workspace.absolute(os.fsdecode(stored))

    @classmethod
    @contextmanager
    def _connect(
        cls, workspace: Workspace, mode: str, file: Path | None = None
    ) -> Iterator["Store"]:
        file = file or workspace.index
        try:
            uri = f"{file.as_uri()}?{mode}"
            with closing(sqlite3.connect(uri, uri=True, timeout=30)) as connection:
                yield cls(workspace, connection)
        except sqlite3.DatabaseError as error:
            if _is_corruption(error):
                raise CorruptIndex(file, error) from error
            raise CindexError(
                f"Cannot use {file}: {error}.",
                "Check its permissions and the free space, and run the command again."
                " If the error stays, run `cindex clean` and build again.",
            ) from error

    def _format_version(self) -> int:
        version: int = self.fetch_value("PRAGMA user_version")
        if version > migrations.FORMAT_VERSION:
            raise CindexError(
                f"{self.workspace.index} has format {version}, which is newer than this cindex.",
                "Upgrade cindex, or run `cindex clean` and build again.",
            )
        if version < 0:
            raise CorruptIndex(self.workspace.index, f"it has format {version}")
        return version


def _is_corruption(error: sqlite3.DatabaseError) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # Higher bits only add detail.
    # SQLite does not check that text is UTF-8. Python does, and its error has no code.
    is_bad_text = str(error).startswith("Could not decode to UTF-8")
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or is_bad_text


def _corruption_marker(workspace: Workspace) -> Path:
    return workspace.state / "index.damaged"


def _mode_for_reading(workspace: Workspace) -> str:
    """The URI parameter for a reader. A full or read-only disk cannot take a new -shm file."""
    disk = os.statvfs(workspace.state)
    reports_size, free_bytes = disk.f_blocks > 0, disk.f_bavail * disk.f_frsize
    if os.access(workspace.state, os.W_OK) and (free_bytes >= _SHM_FILE_SIZE or not reports_size):
        return "mode=rw"  # Even a reader creates the -shm file.
    wal, shm = (Path(f"{workspace.index}{suffix}") for suffix in ("-wal", "-shm"))
    # `immutable` needs neither file, but it would miss what a writer has put into the -wal file.
    return "mode=ro" if _size(wal) or _size(shm) >= _SHM_FILE_SIZE else "immutable=1"


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
