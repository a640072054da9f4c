"""Writes and reads packs, which carry dependencies to a machine without a network.

A pack is a tar file with a manifest and one member per manifest item, named 0, 1, 2 and so on.
A member's name is never used as a path, and its content passes the same checks as a download.
An item is marked `by_name` if it was matched to its dependency by a file or directory name alone.
Such a match may be wrong, so unpacking caches the item for one checkout only, called its `owner`.
"""

import io
import re
import shutil
import tarfile
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement
from cindex.base.state_files import OsString, dump_json, parse_json
from cindex.deps import urls
from cindex.deps.cache.inventory import CacheInventory
from cindex.deps.cache.store import DependencyCache, ResolvedPin, hash_file
from cindex.deps.git import is_commit_hash
from cindex.deps.http.downloads import verify_download
from cindex.deps.model import FetchError
from cindex.deps.python.wheels import WHEEL_NAME

_FORMAT_VERSION = 1
_MANIFEST_NAME = "cindex-deps.json"
_MAX_MANIFEST_BYTES = 16 << 20
_REF_NAME = re.compile(r"|HEAD|refs/(?!.*\.\.)[^\x00-\x20~^:?*\[\\]+")  # Empty if a hash is pinned.
_HASH_KEY = re.compile(r"\w+=[0-9a-f]+")
_INVALID_ITEM = "its manifest has an invalid entry"


class _PackedPin(Struct):
    """A repository's URL, and the tag, branch or hash by which the project names the commit."""

    url: OsString
    pin: OsString
    ref: OsString
    by_name: bool = False


class _PackedCommit(Struct, tag_field="kind", tag="commit", rename={"pins": "names"}):
    sha256: str
    id: OsString
    tags: dict[OsString, OsString]
    pins: list[_PackedPin]


class _PackedFile(Struct, tag_field="kind", tag="file"):
    sha256: str
    key: OsString
    by_name: bool = False


class _PackedWheel(Struct, tag_field="kind", tag="wheel"):
    sha256: str
    name: OsString


_PackedItem = _PackedCommit | _PackedFile | _PackedWheel


class _PackVersion(Struct):
    version: int


class _PackManifest(_PackVersion):
    items: list[_PackedItem]


class UnpackSummary(NamedTuple):
    items: int
    by_name: int
    """The number of dependencies that were cached only for the checkout that unpacked them."""


def write_pack(path: Path, inventory: CacheInventory) -> int:
    """Writes the inventory's commits, files and wheels to a pack, and returns their number."""
    items = _describe_items(inventory)
    manifest = dump_json(_PackManifest(_FORMAT_VERSION, list(items.values())), indent=1)
    try:
        with atomic_replacement(path) as temporary, tarfile.open(temporary, "w") as archive:
            archive.addfile(_tar_header(_MANIFEST_NAME, len(manifest)), io.BytesIO(manifest))
            for number, source in enumerate(items):
                with source.open("rb") as content:
                    archive.addfile(_tar_header(str(number), source.stat().st_size), content)
    except OSError as error:
        raise CindexError(
            f"Cannot write {path}: {error.strerror}.",
            "Choose a file in a writable directory with enough free space.",
        ) from error
    return len(items)


def read_pack(path: Path, cache: DependencyCache, checkout: Path) -> UnpackSummary:
    """Adds a pack's contents to the cache."""
    try:
        with tarfile.open(path) as archive, cache.locked_scratch("unpack") as scratch:
            items = _read_manifest(archive)
            content = scratch / "content"
            by_name = 0
            for number, item in enumerate(items):
                with _open_member(archive, str(number)) as source, content.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
                if hash_file(content) != item.sha256:
                    raise FetchError(f"member {number} is damaged")
                by_name += _add_to_cache(item, content, cache, f"the pack {path.name}", checkout)
            return UnpackSummary(len(items), by_name)
    except OSError as error:
        raise CindexError(
            f"Cannot unpack {path}: {error.strerror or error}.",
            "Check the file's name and the free disk space.",
        ) from error
    except CindexError:
        raise
    except Exception as error:  # A pack may be compressed, and decompressors raise many types.
        detail = f": {error}" if isinstance(error, FetchError) else ""
        raise CindexError(
            f"{path} is not a whole pack of dependencies{detail}.",
            "Make it again with `cindex deps pack FILE`, and copy it in binary mode.",
        ) from error


def _describe_items(inventory: CacheInventory) -> dict[Path, _PackedItem]:
    """Maps each file to be packed to its manifest item."""
    commits: dict[Path, _PackedCommit] = {}
    for dependency, fetched in inventory.commits.items():
        commit, url = fetched.commit, urls.redact(dependency.url)
        if commit.packfile not in commits:
            sha256 = hash_file(commit.packfile)
            commits[commit.packfile] = _PackedCommit(sha256, commit.id, commit.tags, pins=[])
        pin = _PackedPin(url, dependency.pin, fetched.resolved.ref, bool(fetched.owner))
        commits[commit.packfile].pins.append(pin)
    items: dict[Path, _PackedItem] = {**commits}
    for file in inventory.files:
        items[file.path] = _PackedFile(hash_file(file.path), file.key, bool(file.owner))
    return items | {wheel: _PackedWheel(hash_file(wheel), wheel.name) for wheel in inventory.wheels}


def _read_manifest(archive: tarfile.TarFile) -> list[_PackedItem]:
    with _open_member(archive, _MANIFEST_NAME) as stream:
        content = stream.read(_MAX_MANIFEST_BYTES)
    if (version := parse_json(content, _PackVersion).version) != _FORMAT_VERSION:
        raise CindexError(
            f"This pack has format {version}, but this cindex reads format {_FORMAT_VERSION}.",
            "Use the same release of cindex on both machines.",
        )
    try:
        items = parse_json(content, _PackManifest).items
    except ValueError as error:
        raise FetchError(_INVALID_ITEM) from error
    expected = {_MANIFEST_NAME, *map(str, range(len(items)))}
    if unexpected := set(archive.getnames()) - expected:
        raise FetchError(f"it has the unexpected member {min(unexpected)!r}")
    return items


def _add_to_cache(
    item: _PackedItem, content: Path, cache: DependencyCache, origin: str, checkout: Path
) -> int:
    """Caches one item. Returns how many of the dependencies that use it are marked `by_name`."""
    if isinstance(item, _PackedCommit) and _has_valid_hashes_and_refs(item):
        cache.add_commit(content, item.id, item.tags, origin)
        for each in item.pins:
            owner = checkout if each.by_name else None
            cache.add_pin(each.url, each.pin, ResolvedPin(item.id, each.ref), owner)
        return sum(each.by_name for each in item.pins)
    if isinstance(item, _PackedFile):
        verify_download(content, item.key if _HASH_KEY.fullmatch(item.key) else "")
        cache.add_file(content, item.key, origin, checkout if item.by_name else None)
        return int(item.by_name)
    if isinstance(item, _PackedWheel) and WHEEL_NAME.fullmatch(item.name):
        cache.wheels.mkdir(exist_ok=True)
        content.replace(cache.wheels / item.name)
        return 0
    raise FetchError(_INVALID_ITEM)


def _has_valid_hashes_and_refs(item: _PackedCommit) -> bool:
    refs = [*item.tags, *(each.ref for each in item.pins)]
    return (
        all(map(is_commit_hash, [item.id, *item.tags.values()]))
        and all(map(_REF_NAME.fullmatch, refs))
        and all(tag.startswith("refs/tags/") for tag in item.tags)
        and all(item.id.startswith(each.pin) for each in item.pins if not each.ref)
    )


def _open_member(archive: tarfile.TarFile, name: str) -> io.BufferedReader:
    member = archive.getmember(name)
    stream = archive.extractfile(member) if member.isreg() and not member.issparse() else None
    if not isinstance(stream, io.BufferedReader):
        raise FetchError(f"member {name} is not a regular file")
    return stream


def _tar_header(name: str, size: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.size = size
    return header
