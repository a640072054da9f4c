"""One file that carries dependencies to a machine without a network.

It is a tar file of a manifest and numbered members. A member's name is never used as a path, and
its content enters the cache through the same checks as a download. What its maker matched by name
alone is marked `by_name`, and is cached for one checkout here too.
"""

import io
import json
import re
import shutil
import tarfile
from pathlib import Path
from typing import Any, NamedTuple

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement
from cindex.base.shapes import fits
from cindex.deps import git, urls
from cindex.deps.cache.inventory import CacheInventory
from cindex.deps.cache.store import DependencyCache, Target, hash_of
from cindex.deps.http import downloads
from cindex.deps.model import Unavailable
from cindex.deps.python.wheels import WHEEL_NAME

_VERSION = 1
_MANIFEST = "cindex-deps.json"
_LARGEST_MANIFEST = 16 << 20
_REF = re.compile(r"|HEAD|refs/(?!.*\.\.)[^\x00-\x20~^:?*\[\\]+")
_HASH = re.compile(r"\w+=[0-9a-f]+")
_BY_NAME = {"by_name": (bool, None)}
_NAME = {"url": str, "pin": str, "ref": str, **_BY_NAME}
_ITEM = (
    {"kind": "commit", "sha256": str, "id": str, "tags": {str: str}, "names": [_NAME]},
    {"kind": "file", "sha256": str, "key": str, **_BY_NAME},
    {"kind": "wheel", "sha256": str, "name": str},
)


class Unpacked(NamedTuple):
    items: int
    by_name: int
    """How many dependencies serve only the checkout."""


def write_pack(path: Path, stock: CacheInventory) -> int:
    """Returns how many commits, files and wheels it holds."""
    items: dict[Path, dict[str, Any]] = {}
    for dependency, found in stock.commits.items():
        commit = found.commit
        item = {"kind": "commit", "id": commit.id, "tags": commit.tags, "names": []}
        name = {"url": urls.redact(dependency.url), "pin": dependency.pin, "ref": found.target.ref}
        items.setdefault(commit.pack, item)["names"].append(name | {"by_name": bool(found.owner)})
    for file in stock.files:
        items[file.path] = {"kind": "file", "key": file.key, "by_name": bool(file.owner)}
    items |= {wheel: {"kind": "wheel", "name": wheel.name} for wheel in stock.wheels}
    listed = [{**item, "sha256": hash_of(source, "sha256")} for source, item in items.items()]
    manifest = json.dumps({"version": _VERSION, "items": listed}, indent=1).encode()
    try:
        with atomic_replacement(path) as temporary, tarfile.open(temporary, "w") as archive:
            archive.addfile(_header(_MANIFEST, len(manifest)), io.BytesIO(manifest))
            for number, source in enumerate(items):
                with source.open("rb") as content:
                    archive.addfile(_header(str(number), source.stat().st_size), content)
    except OSError as error:
        raise CindexError(
            f"Cannot write {path}: {error.strerror}.",
            "Name a file in a directory with room for it.",
        ) from error
    return len(items)


def read_pack(path: Path, cache: DependencyCache, checkout: Path) -> Unpacked:
    """Add a pack's contents to the cache."""
    try:
        with tarfile.open(path) as archive, cache.working_on("unpack") as scratch:
            items = _items(archive)
            for number, item in enumerate(items):
                content = scratch / "content"
                with _member(archive, str(number)) as source, content.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
                if hash_of(content, "sha256") != item["sha256"]:
                    raise Unavailable(f"member {number} is damaged")
                _add(item, content, cache, f"the pack {path.name}", checkout)
            return Unpacked(len(items), sum(map(_matches_by_name, items)))
    except OSError as error:
        raise CindexError(
            f"Cannot unpack {path}: {error.strerror or error}.",
            "Check the file's name and the disk.",
        ) from error
    except CindexError:
        raise
    except Exception as error:  # It may have been compressed, and each way has errors of its own.
        detail = f": {error}" if isinstance(error, Unavailable) else ""
        raise CindexError(
            f"{path} is not a whole pack of dependencies{detail}.",
            "Make it again with `cindex deps pack FILE`, and copy it in binary mode.",
        ) from error


def _items(archive: tarfile.TarFile) -> list[dict[str, Any]]:
    with _member(archive, _MANIFEST) as stream:
        manifest = json.loads(stream.read(_LARGEST_MANIFEST))
    if manifest["version"] != _VERSION:
        raise CindexError(
            f"This pack is of format {manifest['version']}, and this cindex reads {_VERSION}.",
            "Use the same release of cindex on both machines.",
        )
    if not fits(manifest["items"], [_ITEM]):
        raise Unavailable("its manifest has an entry that no cindex writes")
    expected = {_MANIFEST, *map(str, range(len(manifest["items"])))}
    if strangers := set(archive.getnames()) - expected:
        raise Unavailable(f"it also holds {min(strangers)!r}")
    return list(manifest["items"])


def _add(
    item: dict[str, Any], content: Path, cache: DependencyCache, origin: str, checkout: Path
) -> None:
    def owner(part: dict[str, Any]) -> Path | None:
        return checkout if part.get("by_name") else None

    if item["kind"] == "commit" and _is_well_formed(item):
        cache.add_commit(content, item["id"], item["tags"], origin)
        for name in item["names"]:
            cache.add_target(name["url"], name["pin"], Target(item["id"], name["ref"]), owner(name))
    elif item["kind"] == "file":
        downloads.check(content, item["key"] if _HASH.fullmatch(item["key"]) else "")
        cache.add_file(content, item["key"], origin, owner(item))
    elif item["kind"] == "wheel" and WHEEL_NAME.fullmatch(item["name"]):
        cache.wheels.mkdir(exist_ok=True)
        content.replace(cache.wheels / item["name"])
    else:
        raise Unavailable("its manifest has an entry that no cindex writes")


def _matches_by_name(item: dict[str, Any]) -> int:
    parts = item["names"] if item["kind"] == "commit" else [item]
    return sum(bool(part.get("by_name")) for part in parts)


def _is_well_formed(item: dict[str, Any]) -> bool:
    refs = [*item["tags"], *(name["ref"] for name in item["names"])]
    return (
        all(map(git.is_commit, [item["id"], *item["tags"].values()]))
        and all(map(_REF.fullmatch, refs))
        and all(tag.startswith("refs/tags/") for tag in item["tags"])
        and all(name["ref"] or item["id"].startswith(name["pin"]) for name in item["names"])
    )


def _member(archive: tarfile.TarFile, name: str) -> io.BufferedReader:
    member = archive.getmember(name)
    stream = archive.extractfile(member) if member.isreg() and not member.issparse() else None
    if not isinstance(stream, io.BufferedReader):
        raise Unavailable(f"member {name} is not a plain file")
    return stream


def _header(name: str, size: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.size = size
    return header
