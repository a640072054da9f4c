"""Answers for a local variable or a parameter. These have no symbols, so a position names them."""

import re
from typing import NamedTuple

from cindex.model.symbols import CXX, DECLARATION, DEFINITION, REFERENCE, Occurrence, Symbol
from cindex.query.files import resolve_file, source_lines
from cindex.query.names import parse_position, symbols_spelled_at
from cindex.query.results import Match, SymbolLocation, to_locations
from cindex.store.database import Store
from cindex.store.name_references import locals_in_file

_NAME = re.compile(rb"[\w$\x80-\xff]*")


class LocalLocations(NamedTuple):
    declarations: list[SymbolLocation]
    references: list[SymbolLocation]


def local_at(store: Store, text: str) -> LocalLocations | None:
    """None unless the text is FILE:LINE:COLUMN, and the name of a local is there."""
    position = parse_position(text)
    if not position or not position.column or symbols_spelled_at(store, position):
        return None
    file = resolve_file(store, position.file)
    lines = source_lines(file.path)

    def name_at(line: int, column: int) -> bytes:
        return (
            match[0]
            if (match := _NAME.match(b"".join(lines[line - 1 : line]), column - 1))
            else b""
        )

    def is_asked_for(line: int, column: int) -> bool:
        return line == position.line and 0 <= position.column - column < len(name_at(line, column))

    declarations, references = [], []
    for variant, positions in locals_in_file(store, file.id):
        if any(is_asked_for(*each) for each in positions):
            name = name_at(*positions[0]).decode(errors="replace")
            local = Symbol(id=0, scope="", name=name, kind="local", language=CXX)
            first, *uses = (
                Occurrence(file.path, *each, 0, REFERENCE, 0, variant, None) for each in positions
            )
            declarations.append(Match(first._replace(role=DECLARATION | DEFINITION), local))
            references += [Match(each, local) for each in uses]
    if not declarations:
        return None
    return LocalLocations(to_locations(store, declarations), to_locations(store, references))
