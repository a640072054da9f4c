"""New facts for a file that was just saved, within a second.

Nothing is planned or checked: the file is parsed under the prefix that it had before. So the
result is provisional, and its units stay pending until a build has parsed them properly.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cindex.base.files import digest
from cindex.context import Context
from cindex.indexer.cxx.parse_task import ParseTask
from cindex.indexer.cxx.pch.cache import CachedPch, PchCache
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.staleness import spread_staleness
from cindex.indexer.units import Command
from cindex.libclang.pool import WorkerFailure
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store.database import Store
from cindex.store.writer import Writer, command_of_text, mark_readers_stale

_RECENT_SOURCES = 3


class QuickReindexer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.commands: set[Command] = set()
        """The build's. No other is taken from the index, which may have come with the checkout."""
        self._recent: dict[str, int | None] = {}
        """The sources saved last, oldest first, with their prefixes. A unit that had errors in
        between has lost its own."""

    def edited(self, paths: Iterable[str]) -> list[str]:
        """The indexed files among these whose content is new."""
        found = []
        with Store.reading(self._context.workspace) as store:
            for path in sorted(paths):
                known = store.column("SELECT digest FROM files WHERE path = ?", store.stored(path))
                with suppress(OSError):
                    if any(known) and digest(Path(path).read_bytes()) not in known:
                        found.append(path)
        return found

    def has_new_source(self, paths: Iterable[str]) -> bool:
        sources = [p for p in paths if p.endswith(SOURCE_SUFFIXES) and Path(p).is_file()]
        with Store.reading(self._context.workspace) as store:
            query = "SELECT 1 FROM units WHERE path = ?"
            return not all(store.row(query, store.stored(path)) for path in sources)

    def treat(self, edited: list[str]) -> None:
        """Headers alone, then these sources and the recently saved ones that they outdate."""
        with Store.writing(self._context.workspace) as store:
            for path in edited:
                for file in store.column("SELECT id FROM files WHERE path = ?", store.stored(path)):
                    mark_readers_stale(store, file)
            spread_staleness(store)
            store.connection.commit()
            pending = "SELECT parse FROM units WHERE path = ? AND NOT is_device AND is_pending"
            sources = {
                path: parse
                for path in (*edited, *reversed(self._recent))
                for parse in store.column(pending, store.stored(path))
            }
            headers = [path for path in edited if path not in sources]
            writer = Writer(store, SearchPaths(self._context.pool))
            for header in headers:
                self._parse(store, writer, header, _a_reader_of(store, header), is_source=False)
            for path, parse in sources.items():
                if headers or path in edited:
                    self._parse(store, writer, path, parse, is_source=True)

    def _parse(
        self, store: Store, writer: Writer, path: str, like: int | None, is_source: bool
    ) -> None:
        """Parse a file with the command and the prefix of an earlier parse."""
        query = (
            "SELECT words, parent FROM parses JOIN commands c ON c.id = command WHERE parses.id = ?"
        )
        if not (earlier := store.row(query, like)):
            return
        command = command_of_text(store, earlier[0])
        if command not in self.commands:
            return
        prefix = self._usable(store, command, earlier[1] or self._recent.get(path))
        start, parent = (str(prefix.precompiled), prefix.parse) if prefix else (None, None)
        parsed = self._context.pool.call(ParseTask(path, command, str(store.workspace.root), start))
        # A header's errors may only mean that it can't stand alone: its old facts are better then.
        if not isinstance(parsed, WorkerFailure) and (is_source or not parsed.errors):
            writer.add_provisional(path, parsed, command, parent)
        if is_source:
            others = [each for each in self._recent.items() if each[0] != path]
            self._recent = dict([*others, (path, parent)][-_RECENT_SOURCES:])

    def _usable(self, store: Store, command: Command, prefix: int | None) -> CachedPch | None:
        shelf = PchCache(store, self._context.settings.prefix_budget)
        usable = {each.parse: each for each in shelf.usable(command)}
        while prefix and prefix not in usable:
            prefix = next(
                iter(store.column("SELECT parent FROM parses WHERE id = ?", prefix)), None
            )
        return usable[prefix] if prefix else None


def _a_reader_of(store: Store, header: str) -> int | None:
    """The newest, which tends to have the longest prefix under it."""
    newest: int | None = store.row(
        """SELECT max(parse) FROM files JOIN views ON file = files.id
           JOIN parse_views ON view = views.id WHERE path = ?""",
        store.stored(header),
    )[0]
    return newest
