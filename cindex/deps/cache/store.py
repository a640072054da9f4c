"""The cache that all checkouts share.

An entry is made in a scratch directory, checked, renamed into place and never changed again. So a
killed run leaves no half entry, and readers need no lock.

Any project may have a `v1.0.tar.gz`, or a clone named `json`. So what was matched by its name alone
has an `owner`, the checkout that took it, and no other is given it.
"""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from cindex.base.errors import CindexError
from cindex.base.files import cache_directory, write_if_changed
from cindex.base.shapes import read_shaped
from cindex.deps import git, urls
from cindex.deps.git.gitmodules import Link, links_of_commit
from cindex.deps.model import Unavailable

_FORMAT = "deps-1"
_FACTS = "entry.json"
_CONTENT = "content"
_PACK = "objects/pack/pack-commit.pack"
_LINK = {"section": str, "path": str, "url": str, "commit": str, "wanted": bool}
_FACTS_BY_PAYLOAD: dict[str, dict[str, object]] = {
    _PACK: {"tags": {str: str}, "links": [_LINK], "absent": [str]},
    _CONTENT: {"sha256": str},
}
_Entry = TypeVar("_Entry")


@dataclass(frozen=True)
class Commit:
    """One commit without its history, as a bare repository."""

    directory: Path
    id: str
    origin: str
    tags: dict[str, str]
    """The tags that point to it, by full name."""
    links: list[Link]
    absent: list[str]
    """Files that the partial clone which it came from did not hold."""

    @property
    def pack(self) -> Path:
        return self.directory / _PACK


@dataclass(frozen=True)
class File:
    path: Path
    key: str
    sha256: str
    origin: str
    owner: Path | None


@dataclass(frozen=True)
class Target:
    """What a pin stands for."""

    commit: str
    ref: str = ""
    """The full name of the tag or branch, as upstream has it."""


class DependencyCache:
    def __init__(self) -> None:
        self.root = cache_directory() / _FORMAT
        self.wheels = self.root / "wheels"

    @contextmanager
    def working_on(self, key: str) -> Iterator[Path]:
        """Yield a scratch directory, once no other thread or build is fetching the same thing."""
        area = self.root / "scratch" / _slot(key)
        try:
            area.parent.mkdir(parents=True, exist_ok=True)
            lock = area.with_suffix(".lock").open("w")
        except OSError as error:
            raise CindexError(
                f"Cannot write to the cache {self.root}: {error.strerror}.",
                "Set XDG_CACHE_HOME to a directory that you can write to.",
            ) from error
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            area.mkdir(exist_ok=True)
            try:
                # A new name, as a git that a killed run left behind may still write to the old.
                yield Path(tempfile.mkdtemp(dir=area))
            finally:
                shutil.rmtree(area, ignore_errors=True)

    def commit(self, id: str, partial: bool = False) -> Commit | None:
        directory = self._commit_directory(id, partial)
        if facts := _sound_facts(directory, _PACK):
            links = [Link(**{key: link[key] for key in _LINK}) for link in facts["links"]]
            return Commit(directory, id, facts["origin"], facts["tags"], links, facts["absent"])
        return None

    def add_commit(self, pack: Path, id: str, tags: dict[str, str], origin: str) -> Commit:
        """Take over a pack in a scratch directory. Indexing it proves the hash of every object."""
        directory = Path(tempfile.mkdtemp(dir=pack.parent))
        git.lay_out(directory, [id], {git.branch_for(id): id, **tags})
        pack.rename(directory / _PACK)
        git.git(directory, "index-pack", _PACK)
        peeled = git.git(directory, "rev-parse", *(f"{name}^{{commit}}" for name in (id, *tags)))
        if set(peeled.split()) != {id}:
            raise Unavailable(f"a tag of {id} points elsewhere")
        links = [asdict(link) for link in links_of_commit(directory, id)]
        absent = _absent_files(directory, id)
        facts = {"origin": origin, "tags": tags, "links": links, "absent": absent}
        _publish(directory, self._commit_directory(id, bool(absent)), _PACK, facts)
        return _stored(self.commit(id, bool(absent)))

    def target(self, url: str, pin: str, owner: Path | None = None) -> Target | None:
        """What a tag, a branch or a short hash stood for when it was fetched."""
        if git.is_commit(pin):
            return Target(pin)
        stored = read_shaped(self._target_file(url, pin, owner), {"commit": str, "ref": str})
        return Target(stored["commit"], stored["ref"]) if stored else None

    def add_target(self, url: str, pin: str, target: Target, owner: Path | None = None) -> None:
        if not git.is_commit(pin):
            content = json.dumps(asdict(target)).encode()
            write_if_changed(self._target_file(url, pin, owner), content)

    def file(self, key: str, owner: Path | None = None) -> File | None:
        directory = self.root / "files" / _slot(key, owner)
        if facts := _sound_facts(directory, _CONTENT):
            return File(directory / _CONTENT, key, facts["sha256"], facts["origin"], owner)
        return None

    def add_file(self, content: Path, key: str, origin: str, owner: Path | None = None) -> File:
        """Take over a file in a scratch directory, in place of any other of that key and owner."""
        directory = Path(tempfile.mkdtemp(dir=content.parent))
        facts = {"origin": origin, "sha256": hash_of(content, "sha256")}
        content.rename(directory / _CONTENT)
        if (old := self.file(key, owner)) and hash_of(old.path, "sha256") != facts["sha256"]:
            old.path.parent.rename(directory.with_suffix(".old"))
        _publish(directory, self.root / "files" / _slot(key, owner), _CONTENT, facts)
        return _stored(self.file(key, owner))

    def _commit_directory(self, id: str, partial: bool) -> Path:
        return self.root / "commits" / (f"{id}-partial" if partial else id)

    def _target_file(self, url: str, pin: str, owner: Path | None) -> Path:
        key = f"{urls.repository_key(urls.redact(url))} {pin}"
        return self.root / "targets" / _slot(key, owner)


def hash_of(path: Path, algorithm: str) -> str:
    state = hashlib.new(algorithm, usedforsecurity=False)
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def _slot(key: str, owner: Path | None = None) -> str:
    return hashlib.sha256(os.fsencode(f"{key}\0{owner}" if owner else key)).hexdigest()[:32]


def _sound_facts(directory: Path, payload: str) -> dict[str, Any] | None:
    """An entry's facts, unless it is absent or a full disk or a cleaner has cut it short."""
    try:
        size = (directory / payload).stat().st_size
    except OSError:
        return None
    shape = {"size": size, "origin": str, **_FACTS_BY_PAYLOAD[payload]}
    facts: dict[str, Any] | None = read_shaped(directory / _FACTS, shape)
    return facts


def _publish(directory: Path, place: Path, payload: str, facts: dict[str, Any]) -> None:
    facts |= {"size": (directory / payload).stat().st_size, "origin": urls.redact(facts["origin"])}
    (directory / _FACTS).write_text(json.dumps(facts))
    directory.chmod(directory.parent.parent.stat().st_mode)  # mkdtemp ignores the umask.
    place.parent.mkdir(parents=True, exist_ok=True)
    if place.exists() and not _sound_facts(place, payload):
        shutil.rmtree(place, ignore_errors=True)
    try:
        directory.rename(place)
    except OSError:
        if not place.exists():  # Otherwise another build got there first, with the same.
            raise


def _stored(entry: _Entry | None) -> _Entry:
    if entry is None:
        raise Unavailable("the cache lost it at once")
    return entry


def _absent_files(repository: Path, commit: str) -> list[str]:
    objects = git.git(repository, "rev-list", "--objects", "--missing=print", commit)
    lacking = {line[1:] for line in objects.split("\n") if line.startswith("?")}
    if not lacking:
        return []
    listing = git.git(repository, "ls-tree", "-r", "-z", commit)
    rows = (row.partition("\t") for row in listing.split("\0") if row)
    return [path for facts, _, path in rows if facts.split()[2] in lacking]
