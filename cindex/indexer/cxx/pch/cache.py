"""Keeps precompiled headers (PCHs) in `.cindex/pch/`, so that an edited unit is parsed quickly."""

import os
from collections.abc import Callable, Container
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import file_stamp
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.model.facts import Command, FileVariant
from cindex.store import pch_files
from cindex.store.database import ParseID, Store


class CachedPch(NamedTuple):
    parse: ParseID
    parent: "CachedPch | None"  # The PCH that this one extends.
    path: Path
    roots: list[str]  # The headers that it adds to those of its parent.
    size: int  # The bytes of this PCH and of its ancestors.


class PchCache:
    def __init__(self, store: Store, budget_megabytes: int) -> None:
        self._store, self._budget = store, budget_megabytes * 2**20
        self._directory = store.workspace.state / "pch"
        if self._directory.is_symlink():
            self._directory.unlink()

    def write_header(self, spellings: list[str]) -> tuple[Path, Path]:
        """Writes a header that includes each `<a.h>` or `"a.h"`. Returns it and its PCH's path."""
        self._directory.mkdir(exist_ok=True)
        header = self._directory / f"{os.urandom(8).hex()}.h"
        header.write_bytes(os.fsencode("".join(f"#include {each}\n" for each in spellings)))
        return header, header.with_suffix(".pch")

    def add(
        self,
        parse: ParseID,
        path: Path,
        variants: list[FileVariant],
        in_use: Callable[[], Container[Path]],
    ) -> None:
        """Records a new PCH. If that exceeds the budget, deletes PCHs that are not in use."""
        write_cache_file(
            path.with_suffix(".names"), {v.path: v.header_names.decode() for v in variants}
        )
        pch_files.add_pch(self._store, parse, path.name, self._stamp(path))
        with suppress(OSError):
            self._sizes[path] = path.stat().st_size
        if sum(self._sizes.values()) > self._budget:
            self.enforce_budget(in_use())

    def usable(self, command: Command) -> list[CachedPch]:
        """The PCHs of a command that are up to date and unmodified on disk, parents first."""
        found: dict[ParseID | None, CachedPch] = {}
        for stored in pch_files.pchs_of_command(self._store, command):
            path, parent = self._directory / stored.name, found.get(stored.parent)
            is_parent_usable = stored.parent is None or parent is not None
            if is_parent_usable and stored.stamp and self._stamp(path) == stored.stamp:
                size = path.stat().st_size + (parent.size if parent else 0)
                found[stored.parse] = CachedPch(stored.parse, parent, path, stored.roots, size)
        return list(found.values())

    def variants(self, pch: CachedPch) -> list[FileVariant] | None:
        """What `add` was given, without the rows. None if a file of the cache is damaged."""
        if (names := read_cache_file(pch.path.with_suffix(".names"), dict[str, str])) is None:
            return None
        stored = pch_files.variants_in_pch(self._store, pch.parse)
        return [each._replace(header_names=names.get(each.path, "").encode()) for each in stored]

    def enforce_budget(self, in_use: Container[Path] = ()) -> None:
        """Deletes the newest PCHs first. They serve the fewest units, and have no children."""
        excess = sum(self._sizes.values()) - self._budget
        for path in reversed(list(self._sizes)):
            if excess > 0 and path not in in_use:
                path.unlink(missing_ok=True)
                excess -= self._sizes.pop(path)

    def remove_unused(self) -> None:
        """Deletes the files of PCHs that are stale, no longer in the index, or unfinished."""
        kept = {Path(name).stem for name in pch_files.pch_names(self._store)}
        for path in self._directory.glob("*"):
            if path.stem not in kept:
                path.unlink()
                self._sizes.pop(path, None)

    def _stamp(self, path: Path) -> str | None:
        """Changes if the file is written or moved: a PCH names its parent by absolute path."""
        stamp = file_stamp(path)
        return ascii(f"{self._directory}:{stamp}") if stamp else None

    @cached_property
    def _sizes(self) -> dict[Path, int]:
        """The size of each PCH file, oldest first."""
        names = map(os.path.basename, pch_files.pch_names(self._store))
        paths = (self._directory / name for name in names)
        return {path: path.stat().st_size for path in paths if path.exists()}
