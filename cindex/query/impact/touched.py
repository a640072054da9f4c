"""Finds the symbols whose text a change touches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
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
from cindex.query.impact.unindexed_changes import may_affect_any_test
from cindex.query.results import parse_id
from cindex.store.database import FileID, Store
from cindex.store.files import find_file
from cindex.store.graph import includes_in_declarations, scopes_of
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
    removed_names: Collection[str] = ()
    """For a Python file. See `python_changes`."""
    is_untracked: bool = False


class Touched:
    """What a change touches directly."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.symbols: set[SymbolID] = set()
        self.files: set[FileID] = set()
        """Every unit that reads one of these has to be compiled again."""
        self.regions: dict[str, list[LineRange]] = defaultdict(list)
        """By path, the lines of the touched declarations, or the changed lines in other files."""
        self.removed_names: set[str] = set()
        self.unknown_files: list[str] = []
        """The changed files that the index lacks."""
        self.may_affect_any_test = False
        self._enclosing_lines: set[tuple[str, int]] = set()

    def add_symbols(self, symbols: Iterable[Symbol]) -> None:
        """Takes the definitions of these symbols as changed. A class includes its members."""
        if not (new := [each for each in symbols if each.id not in self.symbols]):
            return
        self.symbols.update(each.id for each in new)
        for symbol in new:
            declared = declarations_of(self._store, symbol.id)
            for each in [d for d in declared if d.role & DEFINITION] or declared:
                self.regions[each.file].append(_lines_of(each))
                self.files.update(file.id for file in [find_file(self._store, each.file)] if file)
        inside = members(self._store, (each.id for each in new if each.kind in _WITH_MEMBERS))
        # The values of the other enumerators may follow from that of a changed one.
        enums = scopes_of(self._store, (each.id for each in new if each.kind == "enumerator"))
        related = [parse_id(each.id or "") for each in inside] + [enum for enum, _ in enums]
        self.add_symbols(symbols_by_id(self._store, related).values())

    def add_change(self, change: FileChange) -> None:
        self.removed_names.update(change.removed_names)
        if file := find_file(self._store, change.path):
            self.files.add(file.id)
            for path, line in (
                set(includes_in_declarations(self._store, file.id)) - self._enclosing_lines
            ):
                self._enclosing_lines.add((path, line))
                self.add_change(FileChange(path, [Hunk([line], is_code=True)]))
            self._add_declarations(change, occurrences_in_file(self._store, file.id, DECLARATION))
        elif find_linked_file(self._store, change.path):
            lines = [line for hunk in change.hunks or () if hunk.is_code for line in hunk.lines]
            is_whole = change.hunks is None
            self.regions[change.path] += [WHOLE_FILE] if is_whole else [(n, n) for n in lines]
        else:
            self.unknown_files.append(change.path)
            is_unknown_input = may_affect_any_test(change.path, str(self._store.workspace.root))
            self.may_affect_any_test |= is_unknown_input and not change.is_untracked

    def _add_declarations(self, change: FileChange, occurrences: list[Occurrence]) -> None:
        symbols = symbols_by_id(self._store, {each.symbol for each in occurrences})
        kept = (each for each in occurrences if symbols[each.symbol].kind != "namespace")
        declared = {(each.symbol, _lines_of(each)) for each in kept}
        kinds = {id: symbol.kind for id, symbol in symbols.items()}
        found = None if change.hunks is None else _around_hunks(change.hunks, declared, kinds)
        if found is None:
            self.symbols.update(symbol for symbol, _ in declared)
            self.regions[change.path].append(WHOLE_FILE)
        else:
            self.symbols.update(symbol for symbol, _ in found)
            self.regions[change.path] += [lines for _, lines in found]


_Declaration = tuple[SymbolID, LineRange]


def _around_hunks(
    hunks: list[Hunk], declared: set[_Declaration], kinds: Mapping[SymbolID, str]
) -> set[_Declaration] | None:
    """None if code outside all declarations has changed, as an `#include` can change any."""
    found: set[_Declaration] = set()
    for lines, is_code in hunks:
        near = [each for each in declared if each[1][0] <= lines[-1] and each[1][1] >= lines[0]]
        for line in lines:
            around = [each for each in near if each[1][0] <= line <= each[1][1]]
            scopes = [each for each in around if kinds[each[0]] in _WITH_MEMBERS]
            leaves = [e for e in around if e not in scopes and kinds[e[0]] != "enumerator"]
            found.update(leaves)
            if not is_code:
                continue
            if not (leaves or scopes):
                return None
            if not leaves:  # Such as a base, an enumerator, or a member that is added or removed.
                first, last = max(extent for _, extent in scopes)
                found.update(each for each in declared if first <= each[1][0] <= last)
            elif any(kinds[symbol] == "field" for symbol, _ in leaves):  # The layout may change.
                found.update(scopes)
    return found


def _lines_of(declaration: Occurrence) -> LineRange:
    extent = declaration.range
    return (extent.start_line, extent.end_line) if extent else (declaration.line,) * 2
