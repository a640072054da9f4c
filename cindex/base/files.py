"""Decodes, hashes and atomically replaces files, and locates the user's cindex directories."""

import errno
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash


def decode_text(content: bytes) -> str:
    """Decodes a file that a person saved, in UTF-8, UTF-16 or UTF-32, with or without a BOM.

    Bytes that are not UTF-8 become surrogates, so a file name still names the same file.
    """
    encoding = json.detect_encoding(content)
    return content.decode(encoding, "surrogateescape" if "utf-8" in encoding else "replace")


def digest(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def read_regular_file(path: str | Path) -> bytes:
    """Raises OSError for a pipe or a device other than /dev/null, as reading it might never end."""
    status = os.stat(path)
    if not (stat.S_ISREG(status.st_mode) or os.path.samestat(status, os.stat(os.devnull))):
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    return Path(path).read_bytes()


def content_digest(path: str) -> str | None:
    """The digest of a file's content, or None if the file cannot be read."""
    try:
        return digest(read_regular_file(path))
    except OSError:
        return None


def normalized_join(directory: str, path: str) -> str:
    """Removes `.` and `..` without resolving symbolic links."""
    return os.path.normpath(os.path.join(directory, path))


def is_within(path: str, directory: str | Path) -> bool:
    """Whether the path is the directory or lies below it. Does not resolve symbolic links."""
    return f"{path}/".startswith(f"{str(directory).rstrip('/')}/")


def file_stamp(path: str | bytes | Path, directory: int | None = None) -> str | None:
    """The file's size and timestamps, which change whenever it is written. None if it is absent.

    A relative path starts at the file descriptor `directory`.
    """
    try:
        status = os.stat(path, dir_fd=directory)
    except OSError:
        return None
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def change_time_ns(path: str) -> int:
    """The file's ctime, comparable with `time.time_ns()`, or 0 if the file is absent."""
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


@contextmanager
def atomic_replacement(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which is renamed to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_if_changed(path: Path, content: bytes) -> bool:
    """Replaces the file atomically unless it already holds `content`. Returns whether it wrote."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return False
    with atomic_replacement(path) as temporary:
        temporary.write_bytes(content)
    return True


def user_directory(variable: str, default: str) -> Path:
    """The directory $VARIABLE/cindex, or ~/DEFAULT/cindex if that XDG variable is not set."""
    return Path(os.environ.get(variable) or Path.home() / default) / "cindex"


def cache_directory() -> Path:
    """The cache that all of a user's checkouts share."""
    return user_directory("XDG_CACHE_HOME", ".cache")
