"""Keeps precompiled headers (PCHs) in `.cindex/pch/`, so that an edited unit is parsed quickly.

A PCH is either `NAME.pch`, which clang can read, or its compressed form `NAME.zst`.
"""

import os
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import change_time_ns, file_stamp
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.indexer.cxx.pch.compression import compress, decompress, unpacked_size
from cindex.libclang.pool import WorkerFailure, WorkerPool
from cindex.model.facts import Command, FileVariant
from cindex.store import pch_files
from cindex.store.database import ParseID, Store
from cindex.store.parses import with_ancestors
from cindex.store.units import UnitKey, pch_of_unit

_COMPRESSED_SUFFIX = ".zst"
_MIN_BYTES_TO_COMPRESS = 32 * 2**20
_BYTES_KEPT_WHILE_EDITING = 500 * 2**20


class CachedPch(NamedTuple):
    parse: ParseID
    parent: "CachedPch | None"  # The PCH that this one extends.
    path: Path  # Where clang reads it, after `PchCache.unpack`.
    roots: list[str]  # The headers that it adds to those of its parent.
    size: int  # The unpacked bytes of this PCH and of its ancestors.


def pchs_within(cached: Iterable[CachedPch], included: set[str]) -> list[CachedPch]:
    """The PCHs that, like their ancestors, have only `included` headers. Parents come first."""
    found: dict[ParseID, CachedPch] = {}
    for pch in cached:
        if (not pch.parent or pch.parent.parse in found) and included.issuperset(pch.roots):
            found[pch.parse] = pch
    return list(found.values())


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

    def usable(self, command: Command, only: Container[ParseID] | None = None) -> list[CachedPch]:
        """The PCHs of a command that are up to date and unmodified on disk, parents first."""
        found: dict[ParseID | None, CachedPch] = {}
        for stored in pch_files.pchs_of_command(self._store, command):
            if only is not None and stored.parse not in only:
                continue
            path, parent = self._directory / stored.name, found.get(stored.parent)
            is_parent_usable = stored.parent is None or parent is not None
            if is_parent_usable and stored.stamp and self._stamp(path) == stored.stamp:
                is_compressed = path.suffix == _COMPRESSED_SUFFIX
                size = unpacked_size(path) if is_compressed else path.stat().st_size
                size += parent.size if parent else 0
                plain = path.with_suffix(".pch")
                found[stored.parse] = CachedPch(stored.parse, parent, plain, stored.roots, size)
        return list(found.values())

    def last_used_by(self, unit: UnitKey) -> ParseID | None:
        return pch_of_unit(self._store, unit)

    def longest_readable(self, command: Command, parse: ParseID | None) -> CachedPch | None:
        """Unpacks the PCH of this parse, or else its nearest usable ancestor."""
        chain = self.usable(command, only=with_ancestors(self._store, parse))
        return next(filter(self.unpack, reversed(chain)), None)

    def unpack(self, pch: CachedPch) -> bool:
        """Makes a PCH and its ancestors readable for clang. False if one of them is damaged."""
        if pch.parent and not self.unpack(pch.parent):
            return False
        if (compressed := pch.path.with_suffix(_COMPRESSED_SUFFIX)) not in self._sizes:
            return True
        return self._replace(compressed, pch.path, decompress(compressed, pch.path))

    def compress(self, pool: WorkerPool, is_editing: bool) -> None:
        """While the user `is_editing`, the PCHs built or unpacked last stay as they are."""
        plain = [each for each in self._sizes if each.suffix != _COMPRESSED_SUFFIX]
        if sum(map(self._sizes.__getitem__, plain)) < _MIN_BYTES_TO_COMPRESS:
            return
        plain.sort(key=lambda each: change_time_ns(str(each)), reverse=True)
        totals = accumulate(map(self._sizes.__getitem__, plain))
        kept = _BYTES_KEPT_WHILE_EDITING if is_editing else 0
        jobs = [
            (path, path.with_suffix(_COMPRESSED_SUFFIX))
            for path, total in zip(plain, totals, strict=True)
            if total > kept
        ]
        pool.run_all(
            (partial(compress, *each), partial(self._on_compressed, *each)) for each in jobs
        )

    def _on_compressed(self, plain: Path, compressed: Path, result: bool | WorkerFailure) -> None:
        self._replace(plain, compressed, result is True)

    def _replace(self, old: Path, new: Path, is_written: bool) -> bool:
        """A file that someone else has modified must not get a valid stamp in its other form."""
        if not (
            is_written
            and pch_files.rename_pch(
                self._store, old.name, self._stamp(old), new.name, self._stamp(new)
            )
        ):
            new.unlink(missing_ok=True)
            return False
        self._store.commit()  # Otherwise an interruption would leave the index with the old name.
        old.unlink()
        # `enforce_budget` relies on the order of the sizes.
        sizes = [(new, new.stat().st_size) if p == old else (p, s) for p, s in self._sizes.items()]
        self._sizes = dict(sizes)
        return True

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
        names = pch_files.pch_names(self._store)
        kept = {*names, *(Path(n).stem + suffix for n in names for suffix in (".h", ".names"))}
        for path in self._directory.glob("*"):
            if path.name not in kept:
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
