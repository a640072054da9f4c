"""The prefixes on disk, which outlast a build so that an edited unit is parsed warm."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Container
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import file_stamp
from cindex.indexer.units import Command
from cindex.model.facts import FileVariant, IncludeDirective
from cindex.store.database import Store
from cindex.store.writer import command_text


class CachedPch(NamedTuple):
    parse: int
    parent: "CachedPch | None"
    precompiled: Path
    roots: list[str]
    """Those that it adds to its parent's."""
    size: int
    """Its bytes and its ancestors'."""


class PchCache:
    def __init__(self, store: Store, megabytes: int) -> None:
        self._store, self._budget = store, megabytes * 2**20
        self._directory = store.workspace.state / "prefixes"
        if self._directory.is_symlink():
            self._directory.unlink()

    def write_header(self, spellings: list[str]) -> tuple[Path, Path]:
        """A new header that includes these, and where to precompile it to."""
        self._directory.mkdir(exist_ok=True)
        header = self._directory / f"{os.urandom(8).hex()}.h"
        header.write_bytes(os.fsencode("".join(f"#include {each}\n" for each in spellings)))
        return header, header.with_suffix(".pch")

    def usable(self, command: Command) -> list[CachedPch]:
        """The fresh and untouched prefixes of a command, parents first."""
        found: dict[int | None, CachedPch | None] = {None: None}
        for parse, parent, name, known_stamp, roots in self._store.rows(
            """SELECT parses.id, parent, precompiled, precompiled_stamp, roots
               FROM parses JOIN commands ON commands.id = command
               WHERE words = ? AND precompiled NOT NULL AND NOT is_stale ORDER BY parses.id""",
            command_text(self._store, command),
        ):
            path = self._directory / name
            if parent in found and known_stamp and self.stamp(path) == known_stamp:
                above = found[parent]
                size = path.stat().st_size + (above.size if above else 0)
                paths = [self._store.workspace.absolute(root) for root in json.loads(roots)]
                found[parse] = CachedPch(parse, above, path, paths, size)
        return [each for each in found.values() if each]

    def stamp(self, precompiled: Path) -> str | None:
        """It holds the place too, as a precompiled file names its parent by absolute path."""
        current = file_stamp(precompiled)
        return current and ascii(f"{self._directory}:{current}")

    def views(self, parse: int) -> list[FileVariant]:
        """What a prefix read, without the facts."""
        store = self._store
        directives = defaultdict(list)
        for view, line, spelling, target in store.rows(
            """SELECT view, line, spelling, path FROM parse_views JOIN includes USING (view)
               JOIN files ON files.id = target WHERE parse = ?""",
            parse,
        ):
            directives[view].append(
                IncludeDirective(line, os.fsdecode(spelling), store.absolute(target))
            )
        return [
            FileVariant(
                store.absolute(path), "", digest, tuple(directives[view]), json.loads(lines), b""
            )
            for view, path, digest, lines in store.rows(
                """SELECT view, path, views.digest, macro_lines FROM parse_views
                   JOIN views ON views.id = view JOIN files ON files.id = file WHERE parse = ?""",
                parse,
            )
        ]

    def add(self, precompiled: Path, in_use: Callable[[], Container[Path]]) -> None:
        """Count a new prefix towards the budget."""
        with suppress(OSError):
            self._sizes[precompiled] = precompiled.stat().st_size
        if sum(self._sizes.values()) > self._budget:
            self.keep_to_budget(in_use())

    def keep_to_budget(self, in_use: Container[Path] = ()) -> None:
        """The newest go first: they serve the fewest units, and none is an older one's parent."""
        excess = sum(self._sizes.values()) - self._budget
        for path in reversed(list(self._sizes)):
            if excess > 0 and path not in in_use:
                path.unlink(missing_ok=True)
                excess -= self._sizes.pop(path)

    @cached_property
    def _sizes(self) -> dict[Path, int]:
        """Oldest first."""
        query = "SELECT precompiled FROM parses WHERE precompiled NOT NULL ORDER BY id"
        paths = (self._directory / os.path.basename(name) for name in self._store.column(query))
        return {path: path.stat().st_size for path in paths if path.exists()}

    def sweep(self) -> None:
        """Remove the files of prefixes that are stale, gone or were never finished."""
        query = "SELECT precompiled FROM parses WHERE precompiled NOT NULL AND NOT is_stale"
        kept = {Path(name).stem for name in self._store.column(query)}
        for path in self._directory.glob("*"):
            if path.stem not in kept:
                path.unlink()
                self._sizes.pop(path, None)
