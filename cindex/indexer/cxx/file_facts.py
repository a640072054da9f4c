"""Collects a variant (what one parse finds in one file), and packs it for the index's store."""

import marshal
import re
import struct
from bisect import bisect_right
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import accumulate, chain, starmap
from typing import NamedTuple

import orjson

from cindex.base.files import digest
from cindex.indexer.cxx import EXTRACTOR_VERSION
from cindex.indexer.cxx.details import completion_details, specialization_details
from cindex.indexer.cxx.has_include import probed_headers
from cindex.indexer.cxx.macro_mentions import macro_mentions
from cindex.libclang.binding import Cursor
from cindex.model.facts import (
    FileVariant,
    IncludeDirective,
    NameReferenceRow,
    RelationRow,
    SymbolRow,
    VariantRows,
)
from cindex.model.links import Link
from cindex.model.symbols import DECLARATION, DEFINITION, REFERENCE, SymbolID
from cindex.scan.comments import DocComments

_NAME_AND_ARGUMENTS = re.compile(rb"\w+\s*(?:<[^;(){}]*>\s*)?\(")
_DECLARATION_END = re.compile(rb"[;{]|\Z")
_OCCURRENCE = struct.Struct("5q")  # One key of `FileFacts.occurrences`.

ExtentLookup = Callable[[Cursor, bool], tuple[int, int, int, int] | None]
"""Gives the source range of a cursor. The flag says whether the cursor declares a template."""
SymbolRows = Mapping[SymbolID, SymbolRow]
OccurrenceRow = tuple[int, int, SymbolID, int, SymbolID]
"""The line, the column, the symbol, the role and the enclosing symbol."""


class VariantDraft(NamedTuple):
    """Enough of a variant to look it up in the cache. Only a cache miss needs its rows."""

    variant: FileVariant
    """With its digests, but without rows."""
    packed_occurrences: bytes


class FileFacts:
    def __init__(self, path: str, read: Callable[[], bytes], is_project_file: bool) -> None:
        self.path, self._read = path, read
        self.is_project_file = is_project_file
        """True in the checkout and for the main file. Only these get references and ranges."""
        self.occurrences: dict[OccurrenceRow, None] = {}
        """Kept in the order in which they were found, which is quick to sort."""
        self.relations: set[RelationRow] = set()
        self.includes: list[IncludeDirective] = []
        self.macro_lines: set[int] = set()
        self.name_references: set[NameReferenceRow] = set()
        self.links: set[Link] = set()
        self.locals: dict[tuple[int, int], set[tuple[int, int]]] = defaultdict(set)
        """By the line and column of a local's declaration, those of its uses."""
        self.complete_types: list[tuple[int, SymbolID]] = []
        """The classes that have to be defined, each with the line that needs it."""
        self.usings: list[tuple[int, str, str, str]] = []
        """Each `using` in a namespace: its line, the scope and name it names, and its own scope."""
        # These keep cursors, as only a variant not yet cached needs ranges and details.
        self.declarations: dict[tuple[int, int, SymbolID], tuple[Cursor, bool]] = {}
        """By line, column and symbol: the cursor, and whether it declares a template."""
        self.completions: dict[SymbolID, Cursor] = {}
        self.specializations: dict[SymbolID, Cursor] = {}

    @cached_property
    def content(self) -> bytes:
        return self._read()

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.content.splitlines(keepends=True)))]

    def offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column - 1

    def has_arguments_at(self, line: int, column: int) -> bool:
        """Whether the name at a position is followed by arguments, as in a call."""
        return bool(_NAME_AND_ARGUMENTS.match(self.content, self.offset(line, column)))

    def find_in_declaration(self, name: str, line: int, column: int) -> tuple[int, int]:
        """Where a name is next written in the same declaration. If it is not, the same position."""
        start = self.offset(line, column)
        end = _DECLARATION_END.search(self.content, start)
        word = re.compile(rb"\b%s\b" % re.escape(name.encode()))
        if not (end and (found := word.search(self.content, start + 1, end.start()))):
            return line, column
        line = bisect_right(self._line_starts, found.start())
        return line, found.start() - self._line_starts[line - 1] + 1

    def replace_containers(self, containers: Mapping[tuple[int, int], SymbolID]) -> None:
        """Give the references at these lines and columns another enclosing symbol."""
        collected, self.occurrences = self.occurrences, {}
        for line, column, symbol, role, container in collected:
            if role & REFERENCE:
                container = containers.get((line, column), container)
            self.occurrences[line, column, symbol, role, container] = None

    def draft(self, symbols: SymbolRows, root_prefix: str) -> VariantDraft:
        tested = (IncludeDirective(0, name, None) for name in probed_headers(self.content))
        includes = tuple(dict.fromkeys((*self.includes, *tested)))
        occurrences = self._packed_occurrences()
        # With relative paths, the digest stays the same when the checkout moves.
        relative_includes = [
            (line, name, target and target.removeprefix(root_prefix))
            for line, name, target in includes
        ]
        completed = [symbols[symbol] for symbol in sorted(self.completions)]
        links = sorted(self.relations), sorted(self.name_references), self._link_rows()
        local_uses = self._packed_locals
        facts = EXTRACTOR_VERSION, occurrences, local_uses, links, relative_includes, completed
        # Version 2 of marshal's format gives equal bytes for equal values.
        digests = digest(self.content), digest(marshal.dumps(facts, 2))
        variant = FileVariant(self.path, *digests, includes, tuple(sorted(self.macro_lines)))
        return VariantDraft(variant, occurrences)

    def complete(
        self, draft: VariantDraft, symbols: SymbolRows, extent_of: ExtentLookup
    ) -> FileVariant:
        """The draft's variant, with its table rows."""
        defined, declared, referenced = (
            [symbols[symbol] for symbol in sorted(each)] for each in self._symbols_by_role()
        )
        rows = VariantRows(
            draft.packed_occurrences,
            sorted(self.relations),
            *(defined, declared, referenced),
            self._details(symbols),
            self._source_ranges(extent_of),
            self._name_references(symbols),
            self._packed_locals,
            self._link_rows(),
        )
        return draft.variant._replace(packed_rows=rows.pack())

    def _without_bom(self, line: int, column: int) -> tuple[int, int]:
        """clang counts a byte order mark in the columns of the first line, but no editor does."""
        has_bom = line == 1 and self.content.startswith(BOM_UTF8)
        return line, (column - len(BOM_UTF8) if has_bom else column)

    def _all_without_bom(self, positions: list[tuple[int, int]]) -> list[tuple[int, int]]:
        has_bom = self.content.startswith(BOM_UTF8)
        return list(starmap(self._without_bom, positions)) if has_bom else positions

    def _packed_occurrences(self) -> bytes:
        occurrences = sorted(self.occurrences)
        if self.content.startswith(BOM_UTF8):
            occurrences = [(*self._without_bom(*each[:2]), *each[2:]) for each in occurrences]
        return b"".join(starmap(_OCCURRENCE.pack, occurrences))

    def _name_references(self, symbols: SymbolRows) -> list[NameReferenceRow]:
        if not self.is_project_file:
            return []
        macros = [each for each in self.occurrences if symbols[each[2]][4] == "macro"]
        definitions = {line: symbol for line, _, symbol, role, _ in macros if role & DEFINITION}
        expansions = self._all_without_bom([each[:2] for each in macros if each[3] & REFERENCE])
        positions = [each[:2] for each in self.occurrences]
        positions += chain((each[:2] for each in self.name_references), *self.locals.values())
        indexed = set(self._all_without_bom(positions))
        rows = macro_mentions(self.content, definitions, expansions, indexed)
        rows.update((*self._without_bom(*each[:2]), *each[2:]) for each in self.name_references)
        return sorted(rows)

    def _link_rows(self) -> list[tuple[object, ...]]:
        return [(*self._without_bom(*each[:2]), *each[2:]) for each in sorted(self.links)]

    @cached_property
    def _packed_locals(self) -> str:
        groups = ([declared, *sorted(uses - {declared})] for declared, uses in self.locals.items())
        numbers = [[*chain(*self._all_without_bom(group))] for group in groups]
        return orjson.dumps(sorted(numbers)).decode() if numbers else ""

    def _symbols_by_role(self) -> tuple[set[SymbolID], set[SymbolID], set[SymbolID]]:
        """The symbols that the file defines, that it only declares, and that it only uses."""
        roles = {(symbol, role) for _, _, symbol, role, _ in self.occurrences}
        declared = {symbol for symbol, role in roles if role & DECLARATION}
        defined = {symbol for symbol, role in roles if role & DECLARATION and role & DEFINITION}
        return defined, declared - defined, {symbol for symbol, _ in roles} - declared

    def _source_ranges(self, extent_of: ExtentLookup) -> list[tuple[int, ...]]:
        rows: list[tuple[int, ...]] = [
            (line, column, symbol, *extent)
            for (line, column, symbol), (cursor, is_template) in self.declarations.items()
            if (extent := extent_of(cursor, is_template))
        ]
        if not self.content.startswith(BOM_UTF8):
            return rows
        adjust = self._without_bom  # A row is: line, column, symbol, range start, range end.
        return [(*adjust(*r[:2]), r[2], *adjust(*r[3:5]), *adjust(*r[5:])) for r in rows]

    def _details(self, symbols: SymbolRows) -> list[tuple[object, ...]]:
        comments = self._comments(symbols) if self.completions else {}
        details = {s: completion_details(c, comments[s]) for s, c in self.completions.items()}
        details |= {s: specialization_details(c) for s, c in self.specializations.items()}
        return [(symbol, *details[symbol]) for symbol in sorted(details)]

    def _comments(self, symbols: SymbolRows) -> dict[SymbolID, str]:
        """For each symbol in `completions`, the first comment on any of its declarations."""
        comments = DocComments(self.content)
        texts: dict[SymbolID, str] = {}
        for line, column, symbol, role, _ in sorted(self.occurrences):
            if role & DECLARATION and symbol in self.completions and not texts.get(symbol):
                _, _, _, _, kind, _, _ = symbols[symbol]
                texts[symbol] = comments.for_declaration(line, column, kind)
        return texts
