"""Which shards there are, and what goes into each.

clangd looks for a file's shard beside the database nearest above that file, so those of libraries
would have to go into the user's own cache, where projects would overwrite each other's. Instead a
few empty files of ours carry the facts of all such files, and each unit is said to include them.
"""

import os
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from cindex.base.files import digest
from cindex.outputs.clangd.shard import HAD_ERRORS, IS_UNIT
from cindex.store.database import Store
from cindex.store.files import all_files
from cindex.store.includes import include_edges
from cindex.store.units import all_units

_CARRIERS = 16
_DATABASES = ("compile_commands.json", "build/compile_commands.json", "compile_flags.txt")
_EMPTY = digest(b"")
_NEVER_CURRENT = "f" * 16


@dataclass
class Planned:
    """The shard of one path."""

    digest: str = _EMPTY
    flags: int = 0
    files: list[int] = field(default_factory=list)
    includes: set[str] = field(default_factory=set)


class Layout:
    def __init__(self, store: Store, directory: Path) -> None:
        self._store = store
        self._root = str(store.workspace.root)
        self._is_ours = lru_cache(maxsize=None)(self._has_our_database)
        files = [file for file in all_files(store) if file.digest]
        self._digests = {file.id: file.digest or "" for file in files}
        self.paths: dict[int, str] = {}
        self.sources: set[int] = set()
        self.shards: dict[str, Planned] = defaultdict(Planned)
        self.carriers = [f"{directory}/cindex-carrier-{number}.h" for number in range(_CARRIERS)]
        self.shards[self.carriers[0]].includes.update(self.carriers[1:])
        self.shards.update({carrier: Planned() for carrier in self.carriers[1:]})
        for file, path, _, _ in files:
            self.paths[file], stored = path, store.encode_path(path)
            if self._is_ours(os.path.dirname(path)):
                self.shards[path] = Planned(self._digests[file], files=[file])
            else:
                self.shards[self.carriers[zlib.crc32(stored) % _CARRIERS]].files.append(file)
        self._add_includes()
        self._add_units()

    def _add_includes(self) -> None:
        for file, target in include_edges(self._store):
            includer, included = self.paths.get(file), self.paths.get(target)
            if includer in self.shards and included in self.shards:
                self.shards[includer].includes.add(included)

    def _add_units(self) -> None:
        ids = {path: file for file, path in self.paths.items()}
        reached = {path for shard in self.shards.values() for path in shard.includes}
        for unit in all_units(self._store):
            if unit.parse is None or unit.key.is_device:
                continue
            path, has_errors = unit.key.path, unit.has_errors
            real = path if path in ids else os.path.realpath(path)
            if real not in ids:
                continue
            self.sources.add(ids[real])
            if not self._is_ours(os.path.dirname(path)):
                continue
            reached.add(path)
            shard = self.shards[path]
            shard.flags = IS_UNIT | HAD_ERRORS * has_errors
            shard.includes.add(self.carriers[0])
            if real != path and real in self.shards:
                shard.includes.add(real)
            # The flag alone makes clangd try nothing: it goes by the digest.
            shard.digest = _NEVER_CURRENT if has_errors else self._digests[ids[real]]
        self.shards[self.carriers[0]].includes |= self.shards.keys() - reached - {self.carriers[0]}

    def _has_our_database(self, directory: str) -> bool:
        if directory == self._root:
            return True
        return (
            self._store.workspace.contains(directory)
            and not any(os.path.exists(f"{directory}/{name}") for name in _DATABASES)
            and self._is_ours(os.path.dirname(directory))
        )
