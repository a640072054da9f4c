"""Fills the SCIP document of one file with its occurrences, its locals and its symbols."""

from codecs import BOM_UTF8
from collections import defaultdict
from typing import NamedTuple

from cindex.model.symbols import (
    DECLARATION,
    DEFINITION,
    FORWARDED,
    IMPLICIT,
    READ,
    REFERENCE,
    UNRESOLVED,
    WRITE,
    SourceRange,
    SymbolID,
)
from cindex.outputs.scip import messages
from cindex.outputs.scip.information import SymbolDescriber
from cindex.outputs.scip.messages import Message
from cindex.outputs.scip.symbol_table import SymbolTable
from cindex.outputs.scip.written_names import end_of_name, identifier_at
from cindex.outputs.source_file import SourceFile
from cindex.store import file_facts
from cindex.store.database import FileID, Store
from cindex.store.name_references import locals_in_file
from cindex.store.readers import VariantReaders

# SCIP cannot mark a call as implied or as uncertain.
_OMITTED_ROLES = IMPLICIT | FORWARDED | UNRESOLVED

_Position = tuple[int, int]


class _WrittenName(NamedTuple):
    """The line and the columns are as in the index, and the roles are SCIP's."""

    line: int
    column: int
    end_column: int
    symbol: str
    roles: int
    declaration: SourceRange | None = None


class DocumentBuilder:
    def __init__(self, store: Store, symbols: SymbolTable, describer: SymbolDescriber) -> None:
        self._store, self._symbols, self._describer = store, symbols, describer
        self._readers = VariantReaders.of(store)

    def fill(self, document: Message, file: FileID) -> None:
        source, roles = self._describer.source(file), self._roles_of_all_variants(file)
        symbols = self._symbols.find({id for _, _, id in roles})
        ranges = file_facts.source_ranges_in_file(self._store, file)
        names: list[_WrittenName] = []
        defined, declared, mentioned = set[SymbolID](), set[SymbolID](), set[SymbolID]()
        not_locals: set[_Position] = set()
        for (line, column, id), role in roles.items():
            if not (symbol := symbols.get(id)):
                continue
            if role & DECLARATION:
                (defined if role & DEFINITION else declared).add(symbol.id)
            end = end_of_name(source.line(line), column - 1, symbol.name.encode(), symbol.kind)
            if end is None:
                continue
            extent = ranges.get((line, column, id)) if role & DEFINITION else None
            names.append(
                _WrittenName(line, column, end + 1, symbol.spelling, _scip_roles(role), extent)
            )
            mentioned.add(symbol.id)
            # A local that a macro's body declares has the position of the macro's name.
            if role & DECLARATION or symbol.kind == "macro":
                not_locals.add((line, column))
        self._describer.mention(mentioned)
        self._describer.describe_in_document(document, defined, declared)
        names += self._add_locals(document, file, not_locals)
        for name in sorted(names, key=lambda name: name[:5]):
            _add_occurrence(document, name, source)

    def _roles_of_all_variants(self, file: FileID) -> dict[tuple[int, int, SymbolID], int]:
        """The role bits of each line, column and symbol."""
        roles: dict[tuple[int, int, SymbolID], int] = defaultdict(int)
        for each in file_facts.occurrences_in_file(self._store, file):
            if not each.role & _OMITTED_ROLES:
                roles[each.line, each.column, each.symbol] |= each.role
        # As in queries, a macro's name means the definitions that some unit reads together with it.
        units = self._readers.units
        for line, column, using, macro, defining in file_facts.macros_named_in_file(
            self._store, file
        ):
            if defining is None or units(using) & units(defining):
                roles[line, column, macro] |= REFERENCE
        return roles

    def _add_locals(
        self, document: Message, file: FileID, not_locals: set[_Position]
    ) -> list[_WrittenName]:
        """Adds the descriptions of the locals, and returns their occurrences."""
        source, names = self._describer.source(file), []
        positions: dict[_Position, set[_Position]] = defaultdict(set)
        for local in locals_in_file(self._store, file):
            positions[local.positions[0]].update(local.positions)
        for number, declaration in enumerate(sorted(positions.keys() - not_locals)):
            if not (name := identifier_at(source.line(declaration[0]), declaration[1] - 1)):
                continue
            symbol = f"local {number}"
            document.symbols.add(symbol=symbol, display_name=name.decode(errors="replace"))
            for line, column in positions[declaration]:
                if identifier_at(source.line(line), column - 1) == name:
                    roles = messages.DEFINITION_ROLE if (line, column) == declaration else 0
                    names.append(_WrittenName(line, column, column + len(name), symbol, roles))
        return names


def _scip_roles(role: int) -> int:
    if role & DEFINITION:
        return messages.DEFINITION_ROLE
    if role & DECLARATION:
        return messages.FORWARD_DEFINITION_ROLE
    return (messages.READ_ROLE if role & READ else 0) | (messages.WRITE_ROLE if role & WRITE else 0)


def _add_occurrence(document: Message, name: _WrittenName, source: SourceFile) -> None:
    """Writes each range in both of SCIP's forms, because older readers know only the list."""
    line, start = _scip_position(source, name.line, name.column)
    end = start + name.end_column - name.column
    occurrence = document.occurrences.add(
        range=(line, start, end), symbol=name.symbol, symbol_roles=name.roles
    )
    typed = occurrence.single_line_range
    typed.line, typed.start_character, typed.end_character = line, start, end
    if not name.declaration:
        return
    first = _scip_position(source, *name.declaration[:2])
    last = _scip_position(source, *name.declaration[2:])
    is_in_file = name.declaration.end_column <= len(source.line(name.declaration.end_line)) + 1
    if not (is_in_file and first <= (line, start) and (line, end) <= last):
        return  # A macro or an `#include` supplies part of the declaration.
    if first[0] == last[0]:
        occurrence.enclosing_range.extend((*first, last[1]))
        typed = occurrence.single_line_enclosing_range
        typed.line, typed.start_character, typed.end_character = *first, last[1]
    else:
        occurrence.enclosing_range.extend((*first, *last))
        typed = occurrence.multi_line_enclosing_range
        typed.start_line, typed.start_character = first
        typed.end_line, typed.end_character = last


def _scip_position(source: SourceFile, line: int, column: int) -> _Position:
    """SCIP counts from 0, and counts every byte of the line, so also a byte order mark."""
    return line - 1, column - 1 + (len(BOM_UTF8) if line == 1 and source.has_bom else 0)
