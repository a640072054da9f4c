"""Reading files as people save them, and replacing files so that none is ever half written."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash


def decode_text(content: bytes) -> str:
    """Text from UTF-8, -16 or -32, with or without a BOM.

    Bytes that are not UTF-8 become surrogates, so a file name still names the same file.
    """
    encoding = json.detect_encoding(content)
    return content.decode(encoding, "surrogateescape" if "utf-8" in encoding else "replace")


def digest(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def content_digest(path: str) -> str | None:
    """None for a file that can't be read."""
    try:
        return digest(Path(path).read_bytes())
    except OSError:
        return None


def is_within(path: str, directory: str | Path) -> bool:
    """Whether it is the directory or lies below it, by their names alone."""
    return f"{path}/".startswith(f"{str(directory).rstrip('/')}/")


def file_stamp(path: str | Path) -> str | None:
    """What changes whenever a file does, without reading it. None when it is absent."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def changed_at(path: str) -> int:
    """In the nanoseconds of `time.time_ns`, or 0 when it is absent."""
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


@contextmanager
def atomic_replacement(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_if_changed(path: Path, content: bytes) -> bool:
    """Replace `path` atomically unless it already holds `content`, and tell whether it did."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return False
    with atomic_replacement(path) as temporary:
        temporary.write_bytes(content)
    return True


def user_directory(variable: str, default: str) -> Path:
    """Our directory under one of the XDG base directories."""
    return Path(os.environ.get(variable) or Path.home() / default) / "cindex"


def cache_directory() -> Path:
    """What all of a user's checkouts share."""
    return user_directory("XDG_CACHE_HOME", ".cache")
