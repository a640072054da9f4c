"""Stores commits and downloaded files in the cache that all of a user's checkouts share.

An entry is built in a scratch directory, checked, renamed into place and never changed again.
So a killed run leaves no partial entry, and readers need no lock.

Any project may have a `v1.0.tar.gz`, or a clone named `json`. So an entry that was matched to a
dependency by such a name alone gets an `owner`: the one checkout that may use it.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, field

from cindex.base.errors import CindexError
from cindex.base.files import cache_directory, write_if_changed
from cindex.base.locks import flock
from cindex.base.state_files import OsString, dump_json, read_json
from cindex.deps import urls
from cindex.deps.git import is_commit_hash
from cindex.deps.git.gitmodules import Submodule, submodules_of_commit
from cindex.deps.git.local import branch_for_commit, run_git, write_bare_repository
from cindex.deps.model import FetchError

_DIRECTORY_NAME = "deps-1"  # The number is the format version of all the files in the cache.
_METADATA = "entry.json"
_FILE_CONTENT = "content"
_PACKFILE = "objects/pack/pack-commit.pack"


class _EntryMetadata(Struct):
    size: int
    """The size of the entry's payload, which is the packfile or the downloaded file."""
    origin: OsString


class _CommitMetadata(_EntryMetadata):
    tags: dict[OsString, OsString]
    submodules: list[Submodule] = field(name="links")
    missing_files: list[OsString] = field(name="absent")


class _FileMetadata(_EntryMetadata):
    sha256: OsString


_Metadata = TypeVar("_Metadata", bound=_EntryMetadata)


@dataclass(frozen=True)
class CachedCommit:
    """One commit without its history, stored as a bare repository."""

    directory: Path
    id: str
    origin: str
    tags: dict[str, str]
    """Maps the full name of each tag that points to the commit to the tag's object ID."""
    submodules: list[Submodule]
    missing_files: list[str]
    """The files whose content is absent, because the commit came from a partial clone."""

    @property
    def packfile(self) -> Path:
        return self.directory / _PACKFILE


@dataclass(frozen=True)
class CachedFile:
    path: Path
    key: str
    """The hash that the project expects or, if it gives none, the URL without credentials."""
    sha256: str
    origin: str
    owner: Path | None


class ResolvedPin(Struct, frozen=True):
    """The commit that a tag, a branch or a hash refers to."""

    commit: OsString
    ref: OsString = ""
    """The full name of the tag or branch in the upstream repository. Empty for a hash."""


class DependencyCache:
    def __init__(self) -> None:
        self.root = cache_directory() / _DIRECTORY_NAME
        self.wheels = self.root / "wheels"

    @contextmanager
    def locked_scratch(self, key: str) -> Iterator[Path]:
        """Waits until no other thread or process holds `key`, and yields a scratch directory."""
        parent = self.root / "scratch" / _entry_name(key)
        try:
            parent.parent.mkdir(parents=True, exist_ok=True)
            lock = parent.with_suffix(".lock").open("w")  # NFS refuses to lock a read-only file.
        except OSError as error:
            raise CindexError(
                f"Cannot write to the cache {self.root}: {error.strerror}.",
                "Set XDG_CACHE_HOME to a directory that you can write to.",
            ) from error
        with lock:
            flock(lock.fileno())
            parent.mkdir(exist_ok=True)
            try:
                # Use a new name: git may have outlived a killed run and still write to the old one.
                yield Path(tempfile.mkdtemp(dir=parent))
            finally:
                shutil.rmtree(parent, ignore_errors=True)

    def find_commit(self, id: str, partial: bool = False) -> CachedCommit | None:
        directory = self._commit_directory(id, partial)
        if entry := _read_metadata(directory, _PACKFILE, _CommitMetadata):
            return CachedCommit(
                directory, id, entry.origin, entry.tags, entry.submodules, entry.missing_files
            )
        return None

    def add_commit(
        self, packfile: Path, id: str, tags: dict[str, str], origin: str
    ) -> CachedCommit:
        """Moves a git packfile from a scratch directory into the cache."""
        directory = Path(tempfile.mkdtemp(dir=packfile.parent))
        size = packfile.stat().st_size
        write_bare_repository(directory, [id], {branch_for_commit(id): id, **tags})
        packfile.rename(directory / _PACKFILE)
        run_git(directory, "index-pack", _PACKFILE)  # Verifies the hash of every object.
        peeled = run_git(directory, "rev-parse", *(f"{name}^{{commit}}" for name in (id, *tags)))
        if set(peeled.split()) != {id}:
            raise FetchError(f"a tag of {id} points to another commit")
        submodules = submodules_of_commit(directory, id)
        missing_files = _files_without_blobs(directory, id)
        metadata = _CommitMetadata(size, urls.redact(origin), tags, submodules, missing_files)
        _publish(directory, self._commit_directory(id, bool(missing_files)), _PACKFILE, metadata)
        if commit := self.find_commit(id, partial=bool(missing_files)):
            return commit
        raise FetchError("the commit disappeared from the cache")

    def find_pin(self, url: str, pin: str, owner: Path | None = None) -> ResolvedPin | None:
        """The commit that `pin` (a tag, a branch or a hash) referred to when it was fetched."""
        if is_commit_hash(pin):
            return ResolvedPin(pin)
        return read_json(self._pin_file(url, pin, owner), ResolvedPin)

    def add_pin(self, url: str, pin: str, resolved: ResolvedPin, owner: Path | None) -> None:
        if not is_commit_hash(pin):
            write_if_changed(self._pin_file(url, pin, owner), dump_json(resolved))

    def find_file(self, key: str, owner: Path | None = None) -> CachedFile | None:
        directory = self.root / "files" / _entry_name(key, owner)
        if entry := _read_metadata(directory, _FILE_CONTENT, _FileMetadata):
            return CachedFile(directory / _FILE_CONTENT, key, entry.sha256, entry.origin, owner)
        return None

    def add_file(self, content: Path, key: str, origin: str, owner: Path | None) -> CachedFile:
        """Moves a file from a scratch directory into the cache, replacing an older version."""
        directory = Path(tempfile.mkdtemp(dir=content.parent))
        metadata = _FileMetadata(content.stat().st_size, urls.redact(origin), hash_file(content))
        content.rename(directory / _FILE_CONTENT)
        if (old := self.find_file(key, owner)) and hash_file(old.path) != metadata.sha256:
            old.path.parent.rename(directory.with_suffix(".old"))  # Into the scratch directory.
        _publish(directory, self.root / "files" / _entry_name(key, owner), _FILE_CONTENT, metadata)
        if file := self.find_file(key, owner):
            return file
        raise FetchError("the file disappeared from the cache")

    def _commit_directory(self, id: str, partial: bool) -> Path:
        return self.root / "commits" / (f"{id}-partial" if partial else id)

    def _pin_file(self, url: str, pin: str, owner: Path | None) -> Path:
        key = f"{urls.repository_key(urls.redact(url))} {pin}"
        return self.root / "targets" / _entry_name(key, owner)


def hash_file(path: Path, algorithm: str = "sha256") -> str:
    hasher = hashlib.new(algorithm, usedforsecurity=False)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hasher).hexdigest()


def _entry_name(key: str, owner: Path | None = None) -> str:
    return hashlib.sha256(os.fsencode(f"{key}\0{owner}" if owner else key)).hexdigest()[:32]


def _read_metadata(directory: Path, payload: str, schema: type[_Metadata]) -> _Metadata | None:
    """None if the entry is absent, or was truncated by a full disk or a cleanup tool."""
    try:
        size = (directory / payload).stat().st_size
    except OSError:
        return None
    metadata = read_json(directory / _METADATA, schema)
    return metadata if metadata and metadata.size == size else None


def _publish(directory: Path, destination: Path, payload: str, metadata: _EntryMetadata) -> None:
    """Renames a finished entry into place."""
    (directory / _METADATA).write_bytes(dump_json(metadata))
    directory.chmod(directory.parent.parent.stat().st_mode)  # Undo mkdtemp's private mode 0700.
    destination.parent.mkdir(parents=True, exist_ok=True)
    if destination.exists() and not _read_metadata(destination, payload, type(metadata)):
        shutil.rmtree(destination, ignore_errors=True)
    try:
        directory.rename(destination)
    except OSError:
        if not destination.exists():  # Otherwise another build has just added the same entry.
            raise


def _files_without_blobs(repository: Path, commit: str) -> list[str]:
    objects = run_git(repository, "rev-list", "--objects", "--missing=print", commit)
    missing_ids = {line[1:] for line in objects.split("\n") if line.startswith("?")}
    if not missing_ids:
        return []
    listing = run_git(repository, "ls-tree", "-r", "-z", commit)  # MODE TYPE ID<tab>PATH
    rows = (row.partition("\t") for row in listing.split("\0") if row)
    return [path for columns, _, path in rows if columns.split()[2] in missing_ids]
