"""Decides which shards (files of clangd's index) to write, and whose symbols go into each.

clangd keeps a file's shard beside the nearest compilation database above the file, or else in the
user's cache, where projects would overwrite each other's. So the symbols of libraries go into the
shards of a few empty placeholder headers, and the shards claim that every unit includes those.
"""

import os
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from cindex.base.files import digest
from cindex.outputs.clangd.locate import ShardFormat
from cindex.outputs.clangd.shard import HAD_ERRORS, IS_TRANSLATION_UNIT
from cindex.store.database import FileID, Store
from cindex.store.files import all_files
from cindex.store.includes import include_edges
from cindex.store.units import all_units
from cindex.workspace.checkout import Workspace

PLACEHOLDER_PREFIX = "cindex-carrier-"  # This name is in existing checkouts, so it stays.
_PLACEHOLDER_COUNT = 16
_DATABASE_NAMES = ("compile_commands.json", "build/compile_commands.json", "compile_flags.txt")
_EMPTY_FILE_DIGEST = digest(b"")
_STALE_DIGEST = "f" * 16


def shard_directory(workspace: Workspace) -> Path:
    return workspace.root / ".cache/clangd/index"


@dataclass
class PlannedShard:
    path: str  # The source or header that the shard describes.
    digest: str = _EMPTY_FILE_DIGEST
    files: list[FileID] = field(default_factory=list)
    """The files whose symbols the shard holds: only `path`, unless that is a placeholder."""
    flags: int = 0  # IS_TRANSLATION_UNIT and HAD_ERRORS, or 0 if `path` is not a unit.
    includes: set[str] = field(default_factory=set)


class ShardPlan:
    def __init__(self, store: Store, format: ShardFormat) -> None:
        self._store, self.format = store, format
        self._uses_root_database = cache(self._is_nearest_database_at_root)
        files = [file for file in all_files(store) if file.digest]  # Only the indexed files.
        self.paths = {file.id: file.path for file in files}
        self.digests = {file.id: file.digest or "" for file in files}
        self.main_files: set[FileID] = set()  # The sources of the translation units.
        prefix = shard_directory(store.workspace) / PLACEHOLDER_PREFIX
        self.placeholders = [f"{prefix}{number}.h" for number in range(_PLACEHOLDER_COUNT)]
        self.shards = {path: PlannedShard(path) for path in self.placeholders}
        for file, path in self.paths.items():
            if self._uses_root_database(os.path.dirname(path)):
                self.shards[path] = PlannedShard(path, self.digests[file], [file])
            else:
                number = zlib.crc32(store.encode_path(path)) % _PLACEHOLDER_COUNT
                self.shards[self.placeholders[number]].files.append(file)
        for file, target in include_edges(store):
            includer, included = self.paths.get(file), self.paths.get(target)
            if includer in self.shards and included in self.shards:
                self.shards[includer].includes.add(included)
        # clangd loads only the shards that it reaches from a unit by following includes. So every
        # unit includes the first placeholder, which includes each header that nothing else does.
        reached = {path for shard in self.shards.values() for path in shard.includes}
        self._mark_units()
        headers = {path for path, shard in self.shards.items() if not shard.flags}
        self.shards[self.placeholders[0]].includes = headers - reached - {self.placeholders[0]}

    def _mark_units(self) -> None:
        ids = {path: file for file, path in self.paths.items()}
        # Of a source's units the last one counts, and editors get a command without errors.
        for unit in sorted(all_units(self._store), key=lambda unit: not unit.has_errors):
            path = unit.key.path
            real_path = path if path in ids else os.path.realpath(path)
            if unit.parse is None or unit.key.is_device or real_path not in ids:
                continue
            self.main_files.add(ids[real_path])
            if not self._uses_root_database(os.path.dirname(path)):
                continue
            shard = self.shards.setdefault(path, PlannedShard(path))
            shard.flags = IS_TRANSLATION_UNIT | (HAD_ERRORS if unit.has_errors else 0)
            shard.includes.add(self.placeholders[0])
            if real_path != path and real_path in self.shards:
                shard.includes.add(real_path)
            # HAD_ERRORS alone does not make clangd index the unit again. A wrong digest does.
            shard.digest = _STALE_DIGEST if unit.has_errors else self.digests[ids[real_path]]

    def _is_nearest_database_at_root(self, directory: str) -> bool:
        workspace = self._store.workspace
        return directory == str(workspace.root) or (
            workspace.contains(directory)
            and not any(os.path.exists(f"{directory}/{name}") for name in _DATABASE_NAMES)
            and self._uses_root_database(os.path.dirname(directory))
        )
