"""Finds the symbols whose text a change touches."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cindex.model.symbols import (
    CLASS_KINDS,
    DECLARATION,
    DEFINITION,
    Occurrence,
    Symbol,
    SymbolID,
)
from cindex.query.hierarchy import members
from cindex.query.results import parse_id
from cindex.store.database import FileID, Store
from cindex.store.files import find_file
from cindex.store.linked_files import find_linked_file
from cindex.store.symbols import declarations_of, occurrences_in_file, symbols_by_id

_WITH_MEMBERS = frozenset({*CLASS_KINDS, "enum", "namespace"})

LineRange = tuple[float, float]
"""The first and the last line."""
WHOLE_FILE: LineRange = (0, float("inf"))


class Hunk(NamedTuple):
    lines: Sequence[float]
    """In the indexed content. 7.5 means that the other content has more lines after line 7."""
    is_code: bool
    """False if only comments and blank lines may differ."""


class FileChange(NamedTuple):
    path: str
    hunks: list[Hunk] | None = None
    """None if anything in the file may have changed."""


class Touched:
    """What a change touches directly."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.symbols: set[SymbolID] = set()
        self.files: set[FileID] = set()
        """Every unit that reads one of these has to be compiled again."""
        self.regions: dict[str, list[LineRange]] = defaultdict(list)
        """By path, the lines of the touched declarations, or the changed lines in other files."""
        self.unknown_files: list[str] = []

    def add_symbols(self, symbols: Iterable[Symbol]) -> None:
        """Takes the definitions of these symbols as changed. A class includes its members."""
        for symbol in symbols:
            if symbol.id in self.symbols:
                continue
            self.symbols.add(symbol.id)
            declared = declarations_of(self._store, symbol.id)
            for each in [d for d in declared if d.role & DEFINITION] or declared:
                self.regions[each.file].append(_lines_of(each))
                self.files.update(file.id for file in [find_file(self._store, each.file)] if file)
            if symbol.kind in _WITH_MEMBERS:
                ids = (parse_id(each.id or "") for each in members(self._store, [symbol.id]))
                self.add_symbols(symbols_by_id(self._store, ids).values())

    def add_change(self, change: FileChange) -> None:
        if file := find_file(self._store, change.path):
            self.files.add(file.id)
            self._add_declarations(change, occurrences_in_file(self._store, file.id, DECLARATION))
        elif find_linked_file(self._store, change.path):
            lines = [line for hunk in change.hunks or () if hunk.is_code for line in hunk.lines]
            is_whole = change.hunks is None
            self.regions[change.path] += [WHOLE_FILE] if is_whole else [(n, n) for n in lines]
        else:
            self.unknown_files.append(change.path)

    def _add_declarations(self, change: FileChange, occurrences: list[Occurrence]) -> None:
        symbols = symbols_by_id(self._store, {each.symbol for each in occurrences})
        kept = (each for each in occurrences if symbols[each.symbol].kind != "namespace")
        declared = {(each.symbol, _lines_of(each)) for each in kept}
        scopes = {id for id, symbol in symbols.items() if symbol.kind in _WITH_MEMBERS}
        found = None if change.hunks is None else _around_hunks(change.hunks, declared, scopes)
        if found is None:
            self.symbols.update(symbol for symbol, _ in declared)
            self.regions[change.path].append(WHOLE_FILE)
        else:
            self.symbols.update(symbol for symbol, _ in found)
            self.regions[change.path] += [lines for _, lines in found]


_Declaration = tuple[SymbolID, LineRange]


def _around_hunks(
    hunks: list[Hunk], declared: set[_Declaration], scopes: set[SymbolID]
) -> set[_Declaration] | None:
    """None if code outside all declarations has changed, as an `#include` can change any."""
    found: set[_Declaration] = set()
    for lines, is_code in hunks:
        near = [each for each in declared if each[1][0] <= lines[-1] and each[1][1] >= lines[0]]
        for line in lines:
            around = [each for each in near if each[1][0] <= line <= each[1][1]]
            leaves = [each for each in around if each[0] not in scopes]
            found.update(leaves)
            if is_code and not around:
                return None
            if is_code and not leaves:  # Such as a base, or a member that is added or removed.
                first, last = max((lines for _, lines in around), key=lambda lines: lines[0])
                found.update(each for each in declared if first <= each[1][0] <= last)
    return found


def _lines_of(declaration: Occurrence) -> LineRange:
    extent = declaration.range
    return (extent.start_line, extent.end_line) if extent else (declaration.line,) * 2
