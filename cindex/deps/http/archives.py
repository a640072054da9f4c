"""Refusing an archive that would write outside its directory, as older CMake releases let it."""

import stat
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from cindex.deps.model import Unavailable

_UNREADABLE = (b"7z\xbc\xaf\x27\x1c", b"\x28\xb5\x2f\xfd")  # 7z and zstd


def screen(path: Path, must_be_archive: bool = False) -> bool:
    """Raises Unavailable for an unsafe archive. False means a format that we cannot look into."""
    try:
        if tarfile.is_tarfile(path):
            _check(_tar_members(path))
        elif zipfile.is_zipfile(path):
            _check(_zip_members(path))
        else:
            with path.open("rb") as stream:
                if stream.read(6).startswith(_UNREADABLE):
                    return False
            if must_be_archive:
                raise Unavailable("it is not an archive")
    except Unavailable:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        raise Unavailable(f"the archive is damaged ({error})") from error
    return True


def _check(members: Iterator[tuple[str, bool]]) -> None:
    """A link may point anywhere, as long as nothing is written or hard-linked through it."""
    links: set[PurePosixPath] = set()
    for name, is_link in members:
        path = PurePosixPath(name.replace("\\", "/").casefold())
        through = {*path.parents, *([] if is_link else [path])}
        if path.is_absolute() or ".." in path.parts or links & through:
            raise Unavailable(f"the archive would write outside its directory, to {name!r}")
        if is_link:
            links.add(path)


def _tar_members(path: Path) -> Iterator[tuple[str, bool]]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.islnk():
                yield member.linkname, False
            yield member.name, member.issym()
        while archive.fileobj and archive.fileobj.read(1 << 20):
            pass  # The compression's checksum comes last.


def _zip_members(path: Path) -> Iterator[tuple[str, bool]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            yield member.filename, stat.S_ISLNK(member.external_attr >> 16)
