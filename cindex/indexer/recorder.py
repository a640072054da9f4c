"""Stores parse results, with the paths whose change would make an `#include` find another file."""

import time

from cindex.indexer.cxx import EXTRACTOR_VERSION
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.units import Unit
from cindex.model.facts import Command, ParseResult
from cindex.model.symbols import CXX
from cindex.store import files
from cindex.store.database import ParseID, Store
from cindex.store.parses import invalidate_parse
from cindex.store.units import UnitKey, set_parse
from cindex.store.writer import ParseWriter

# A database commit rewrites many pages. The more CPU time one took, the later the next is due.
_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 3, 30
_PAUSE_PER_CPU_SECOND = 300


class ResultRecorder:
    def __init__(self, store: Store, search_paths: SearchPaths) -> None:
        self.store, self._search_paths = store, search_paths
        self._writer = ParseWriter(store, CXX, EXTRACTOR_VERSION)
        self._next_commit = 0.0

    def add_parse(
        self, result: ParseResult, command: Command, parent: ParseID | None, is_exact: bool = False
    ) -> ParseID:
        parse = self._writer.add_parse(result, command, parent, is_exact)
        self.add_lookups(result, command)
        return parse

    def add_lookups(self, result: ParseResult, command: Command) -> None:
        self._search_paths.of(command).repeat_searches(result.variants)
        files.add_lookups(self.store, self._search_paths.file_system.take_lookups())

    def add_unit(
        self, unit: Unit, choice: int, result: ParseResult, parent: ParseID | None, is_exact: bool
    ) -> None:
        """Stores the parse of `unit.commands[choice]`. `parent` is the parse of the unit's PCH."""
        self._search_paths.file_system.real_path(unit.path)  # Only to record the path's symlinks.
        parse = self.add_parse(result, unit.commands[choice], parent, is_exact)
        set_parse(self.store, unit.key, parse, choice, is_pending=False)

    def add_provisional(
        self,
        result: ParseResult,
        command: Command,
        parent: ParseID | None,
        unit: UnitKey | None = None,
        choice: int = 0,
    ) -> None:
        """Stores and commits a parse that queries use until a proper one replaces it."""
        parse = self.add_parse(result, command, parent)
        invalidate_parse(self.store, parse)
        if unit:
            set_parse(self.store, unit, parse, choice, is_pending=True)
        self.commit()

    def commit_if_due(self) -> None:
        """Commits often enough for an interrupted build to resume."""
        if self.store.has_uncommitted_changes and time.monotonic() >= self._next_commit:
            self.commit()

    def commit(self) -> None:
        started = time.process_time()
        self.store.commit()
        pause = _PAUSE_PER_CPU_SECOND * (time.process_time() - started)
        pause = min(max(pause, _MIN_PAUSE_SECONDS), _MAX_PAUSE_SECONDS)
        self._next_commit = time.monotonic() + pause
