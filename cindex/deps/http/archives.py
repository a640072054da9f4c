"""Rejects archives that would write outside their directory, which older CMake releases allow."""

import stat
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from cindex.deps.model import FetchError

_UNSUPPORTED_MAGIC = (b"7z\xbc\xaf\x27\x1c", b"\x28\xb5\x2f\xfd")  # 7z and zstd


def check_archive(path: Path, must_be_archive: bool = False) -> bool:
    """Raises FetchError for an unsafe or damaged archive. False means unchecked (7z or zstd)."""
    try:
        if tarfile.is_tarfile(path):
            _check_paths(_tar_members(path))
        elif zipfile.is_zipfile(path):
            _check_paths(_zip_members(path))
        else:
            with path.open("rb") as stream:
                if stream.read(6).startswith(_UNSUPPORTED_MAGIC):
                    return False
            if must_be_archive:
                raise FetchError("it is not an archive")
    except FetchError:
        raise
    except Exception as error:  # Each decompressor raises its own error types.
        raise FetchError(f"the archive is damaged ({error})") from error
    return True


def _check_paths(members: Iterator[tuple[str, bool]]) -> None:
    """Raises FetchError if a (path, is_symlink) pair leads outside the archive's directory.

    A symbolic link may point anywhere, as long as nothing is written or hard-linked through it.
    """
    symlinks: set[PurePosixPath] = set()
    for name, is_symlink in members:
        path = PurePosixPath(name.replace("\\", "/").casefold())
        traversed = path.parents if is_symlink else [path, *path.parents]
        if path.is_absolute() or ".." in path.parts or symlinks.intersection(traversed):
            raise FetchError(f"the archive would write outside its directory, to {name!r}")
        if is_symlink:
            symlinks.add(path)


def _tar_members(path: Path) -> Iterator[tuple[str, bool]]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.islnk():
                yield member.linkname, False
            yield member.name, member.issym()
        while archive.fileobj and archive.fileobj.read(1 << 20):
            pass  # Read to the end, so that the decompressor verifies its checksum.


def _zip_members(path: Path) -> Iterator[tuple[str, bool]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            yield member.filename, stat.S_ISLNK(member.external_attr >> 16)  # The Unix mode.
