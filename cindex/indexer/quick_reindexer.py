"""Updates the facts of a file that was just saved, within about a second.

The file is parsed on the PCH that it had before, without planning or checking. The result is
therefore provisional, and its units stay pending until a build has parsed them.
"""

from collections.abc import Iterable
from pathlib import Path

from cindex.base.files import content_digest
from cindex.context import Context
from cindex.indexer.cxx.parse_task import ParseTask
from cindex.indexer.cxx.pch.cache import CachedPch, PchCache
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.recorder import ResultRecorder
from cindex.model.facts import Command, ParseResult
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store import parses
from cindex.store.database import Store
from cindex.store.files import find_file
from cindex.store.units import StoredUnit, set_parse, units_of_source

_RECENT_SOURCES = 3


class QuickReindexer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.commands: set[Command] = set()
        """The build's commands. No other is run, as the index may have come with the checkout."""
        self._recent: dict[str, int | None] = {}
        """The last sources saved, oldest first, each with the parse of its PCH. The index forgets
        the PCH of a unit that has errors, which a source often has while it is being edited."""

    def changed_files(self, paths: Iterable[str]) -> list[str]:
        """The indexed files among these whose content has changed."""
        with Store.reading(self._context.workspace) as store:
            files = filter(None, (find_file(store, path) for path in sorted(paths)))
            return [
                f.path for f in files if f.digest and content_digest(f.path) not in (None, f.digest)
            ]

    def has_new_source(self, paths: Iterable[str]) -> bool:
        sources = [
            path for path in paths if path.endswith(SOURCE_SUFFIXES) and Path(path).is_file()
        ]
        with Store.reading(self._context.workspace) as store:
            return not all(units_of_source(store, path) for path in sources)

    def reindex(self, edited: list[str]) -> None:
        """Parse the edited headers and sources, and recent sources that use those headers."""
        with Store.writing(self._context.workspace) as store:
            files = {path: file.id for path in edited if (file := find_file(store, path))}
            for file_id in files.values():
                parses.invalidate_readers_of_file(store, file_id)
            parses.propagate_staleness(store)
            store.mark_changed()
            store.commit()
            units = {
                unit.key: unit
                for path in (*edited, *reversed(self._recent))
                for unit in units_of_source(store, path)
                if unit.is_pending
            }
            headers = [path for path in files if all(key.path != path for key in units)]
            recorder = ResultRecorder(store, SearchPaths(self._context.pool))
            for header in headers:
                # The newest parse that read the header tends to have the longest PCH.
                readers = parses.parses_by_variant(store, files[header]).values()
                newest = max((parse for each in readers for parse in each), default=None)
                self._reparse(store, recorder, header, newest, None)
            for unit in units.values():
                if headers or unit.key.path in edited:
                    self._reparse(store, recorder, unit.key.path, unit.parse, unit)

    def _reparse(
        self,
        store: Store,
        recorder: ResultRecorder,
        path: str,
        earlier_parse: int | None,
        unit: StoredUnit | None,
    ) -> None:
        """Parse a unit's source, or a header, with the command and the PCH of an earlier parse."""
        command = parses.command_of_parse(store, earlier_parse)
        if command is None or command not in self.commands:
            return
        ancestors = parses.with_ancestors(store, earlier_parse)[1:]
        pch = self._first_usable_pch(
            store, command, ancestors or parses.with_ancestors(store, self._recent.get(path))
        )
        parent = pch.parse if pch else None
        task = ParseTask(path, command, str(store.workspace.root), pch.path if pch else None)
        result = self._context.pool.call(task)
        # A header's errors may only mean that it is not self-contained. Its old facts then stay.
        if isinstance(result, ParseResult) and (unit or not result.errors):
            parse = recorder.add_parse(result, command, parent)
            parses.invalidate_parse(store, parse)
            if unit:
                set_parse(store, unit.key, parse, unit.choice, is_pending=True)
            store.commit()
        if unit:
            others = [each for each in self._recent.items() if each[0] != path]
            self._recent = dict([*others, (path, parent)][-_RECENT_SOURCES:])

    def _first_usable_pch(
        self, store: Store, command: Command, candidates: list[int]
    ) -> CachedPch | None:
        cache = PchCache(store, self._context.settings.pch_budget)
        usable = {pch.parse: pch for pch in cache.usable(command)}
        return next((usable[parse] for parse in candidates if parse in usable), None)
