"""Updates the index for a file that was just saved, within about a second.

The file is parsed with the precompiled header (PCH) that it had before, which may no longer fit,
or else with one of another unit. So the new parse is stored as stale, and the next build parses the
file's translation units again.
"""

from collections.abc import Iterable
from pathlib import Path

from cindex.base.files import content_digest
from cindex.context import Context
from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask
from cindex.indexer.cxx.pch.cache import CachedPch, PchCache, pchs_within
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.recorder import ResultRecorder
from cindex.model.facts import Command, ParseResult
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store import parses
from cindex.store.database import ParseID, Store
from cindex.store.files import find_file
from cindex.store.units import StoredUnit, units_of_source

_RECENT_SOURCES = 3


class QuickReindexer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.commands: set[Command] = set()
        """The latest build's commands. No others run, as an index may come with the checkout."""
        self._recent_sources: dict[str, ParseID | None] = {}
        """The last sources saved, oldest first, each with the parse of its PCH. The index keeps no
        PCH for a unit that has errors, and errors are common while a source is being edited."""

    def changed_files(self, paths: Iterable[str]) -> list[str]:
        """The indexed files among these whose content has changed."""
        with Store.reading(self._context.workspace) as store:
            found = (find_file(store, path) for path in sorted(paths))
            indexed = [file for file in found if file and file.digest]
        return [f.path for f in indexed if content_digest(f.path) not in (None, f.digest)]

    def has_new_source(self, paths: Iterable[str]) -> bool:
        sources = [p for p in paths if p.endswith(SOURCE_SUFFIXES) and Path(p).is_file()]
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
            pending = {
                unit.key: unit
                for path in (*edited, *reversed(self._recent_sources))
                for unit in units_of_source(store, path)
                if unit.is_pending
            }
            headers = [path for path in files if all(key.path != path for key in pending)]
            recorder = ResultRecorder(store, SearchPaths(self._context.pool))
            for header in headers:
                # The newest parse that read the header tends to have the longest PCH.
                readers = parses.parses_by_variant(store, files[header]).values()
                newest = max((parse for each in readers for parse in each), default=None)
                self._reparse(recorder, header, newest, None)
            for unit in pending.values():
                if headers or unit.key.path in edited:
                    self._reparse(recorder, unit.key.path, unit.parse, unit)

    def _reparse(
        self, recorder: ResultRecorder, path: str, earlier: ParseID | None, unit: StoredUnit | None
    ) -> None:
        """Parse a unit's source, or a header, with the command and the PCH of an earlier parse."""
        store = recorder.store
        command = parses.command_of_parse(store, earlier)
        if command is None or command not in self.commands:
            return
        ancestors = parses.with_ancestors(store, earlier)[1:]  # They built the parse's PCHs.
        cache = PchCache(store, self._context.settings.pch_budget)
        last = ancestors[0] if ancestors else self._recent_sources.get(path)
        pch = cache.longest_readable(command, last)
        # A unit has no PCH if each might change its meaning. A provisional result can risk that.
        is_borrowed = not pch and unit is not None
        if is_borrowed:
            pch = _largest_pch_within(cache, command, parses.files_of_parse(store, earlier))
        result = self._parse(path, command, pch)
        is_clean = isinstance(result, ParseResult) and not result.errors
        if pch and is_borrowed and not is_clean:  # The PCH may be the cause.
            pch, result = None, self._parse(path, command, None)
        parent = pch.parse if pch else None
        # Discard a header's result if it has errors: the header may just not be self-contained.
        if isinstance(result, ParseResult) and unit:
            recorder.add_provisional(result, command, parent, unit.key, unit.choice)
        elif isinstance(result, ParseResult) and not result.errors:
            recorder.add_provisional(result, command, parent)
        if unit:
            self._recent_sources.pop(path, None)
            newest_last = [*self._recent_sources.items(), (path, parent)]
            self._recent_sources = dict(newest_last[-_RECENT_SOURCES:])

    def _parse(self, path: str, command: Command, pch: CachedPch | None) -> ParseOutcome:
        root = str(self._context.workspace.root)
        task = ParseTask(path, command, root, pch.path if pch else None, is_provisional=True)
        return self._context.pool.call(task)


def _largest_pch_within(cache: PchCache, command: Command, included: set[str]) -> CachedPch | None:
    candidates = pchs_within(cache.usable(command), included)
    largest = max(candidates, key=lambda pch: pch.size, default=None)
    return largest if largest and cache.unpack(largest) else None
