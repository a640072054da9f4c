"""Stores a remote host's latest probe results for a checkout, for use while it is unreachable.

A probe is a script that changes no file, and a system is one container image or machine.
The file is in the user's cache and not in the checkout, because it holds the remote environment,
and because an archive or a commit must not be able to forge results.
"""

import os
import shutil
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field

from cindex.base.files import atomic_replacement, cache_directory, digest
from cindex.base.state_files import dump_json, read_json
from cindex.hosts.remote.system_info import RemoteSystem

_PROBE_DIRECTORY = "checkouts"


class _ProbeFile(Struct):
    version: Literal[1]
    root: str
    system: RemoteSystem = field(name="layout")
    results: dict[str, tuple[Any, Any]] = field(name="answers")


def systems_directory() -> Path:
    """The directory with the probe caches, and the copied headers of each image or machine."""
    return cache_directory().resolve() / "systems"


class ProbeCache:
    def __init__(self, root: Path, host_key: str) -> None:
        name = digest(os.fsencode(f"{root}\0{host_key}"))
        self._file = systems_directory() / _PROBE_DIRECTORY / f"{name}.json"
        self._root = root
        self._stored = read_json(self._file, _ProbeFile)
        self.system = self._stored.system if self._stored else None
        self.results = dict(self._stored.results) if self._stored else {}
        """By request digest: a probe's (status, output) or a header copy's (path, exists)."""

    def set_system(self, system: RemoteSystem) -> None:
        """Record the connected system, and drop any results that came from another system."""
        if self.system and self.system.id != system.id:
            self.results = {}
        self.system = system
        self.save()

    def save(self) -> None:
        assert self.system
        content = _ProbeFile(1, str(self._root), self.system, dict(self.results))
        if content != self._stored:
            with atomic_replacement(self._file) as temporary:
                temporary.touch(0o600)  # The environment may hold secrets.
                temporary.write_bytes(dump_json(content))
            self._stored = content


def remove_unused_systems() -> None:
    """Delete the headers of systems that no checkout's probe cache or compile commands name."""
    caches = []
    for file in (systems_directory() / _PROBE_DIRECTORY).glob("*.json"):
        if not (cache := read_json(file, _ProbeFile)):
            return  # The file may be from a newer cindex, whose checkout may use any system.
        caches.append(cache)
    in_use = {cache.system.id for cache in caches if os.path.isdir(cache.root)}
    databases = [Path(cache.root, "compile_commands.json") for cache in caches]
    for directory in systems_directory().iterdir():
        if directory.name in in_use or directory.name == _PROBE_DIRECTORY:
            continue
        system_id = directory.name.encode()
        if not any(file.is_file() and system_id in file.read_bytes() for file in databases):
            shutil.rmtree(directory, ignore_errors=True)
