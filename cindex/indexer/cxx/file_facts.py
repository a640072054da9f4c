"""The facts of one file as they are gathered, and the view that is made of them."""

import marshal
import os
import re
import struct
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

from cindex.base.files import digest
from cindex.indexer.cxx.details import describe, describe_specialization
from cindex.indexer.cxx.symbols import SymbolRow
from cindex.libclang.api import Cursor
from cindex.model.facts import FileVariant, IncludeDirective, VariantRows
from cindex.model.roles import DECLARATION, DEFINITION, REFERENCE
from cindex.scan.comments import Comments

_HAS_INCLUDE = re.compile(rb'__has_include(?:_next)?\s*\(\s*([<"][^>"\n]+)')
_CLASS_HEAD = re.compile(rb"(?:class|struct|union)\s+(\w+)\s*(?:final\s*)?(?:\{|:(?!:))")
_OCCURRENCE = struct.Struct("5q")


class Draft(NamedTuple):
    view: FileVariant
    """With its digests, but no rows."""
    occurrences: bytes


class FileFacts:
    def __init__(self, path: str, read: Callable[[], bytes], gives_references: bool) -> None:
        self.path, self._read, self.gives_references = path, read, gives_references
        self.occurrences: dict[tuple[int, int, int, int, int], None] = {}
        """A set that keeps their order, which is nearly sorted."""
        self.relations: set[tuple[int, int]] = set()
        self.directives: list[IncludeDirective] = []
        self.macro_lines: set[int] = set()
        self.class_lines: set[int] = set()
        self.offered: dict[int, Cursor] = {}
        self.specializations: dict[int, Cursor] = {}

    @cached_property
    def content(self) -> bytes:
        return self._read()

    def unreported_classes(self) -> Iterator[tuple[int, int]]:
        """The line and offset of each name that looks like that of a class being defined."""
        line, counted = 1, 0
        for head in _CLASS_HEAD.finditer(self.content):
            line, counted = line + self.content.count(b"\n", counted, head.start(1)), head.start(1)
            if line not in self.class_lines:
                yield line, head.start(1)

    def settle_local_classes(self, containers: Mapping[tuple[int, int], int]) -> None:
        """Once they are gathered: give the references at these places other containers."""
        found, self.occurrences = self.occurrences, {}
        for line, column, symbol, role, old in found:
            container = containers.get((line, column), old) if role & REFERENCE else old
            self.occurrences[line, column, symbol, role, container] = None

    def draft(self, symbols: Mapping[int, SymbolRow], inside: str) -> Draft:
        """Just enough to tell whether the view is known."""
        asked = (
            IncludeDirective(0, os.fsdecode(n), None) for n in _HAS_INCLUDE.findall(self.content)
        )
        directives = tuple(dict.fromkeys((*self.directives, *asked)))
        movable = [(d[:2], d.target and d.target.removeprefix(inside)) for d in directives]
        offered, flat = [symbols[symbol] for symbol in sorted(self.offered)], self._flat()
        # Version 2 of the format gives equal bytes for equal values.
        facts = marshal.dumps((flat, sorted(self.relations), movable, offered), 2)
        digests, lines = (digest(self.content), digest(facts)), tuple(sorted(self.macro_lines))
        return Draft(FileVariant(self.path, *digests, directives, lines, b""), flat)

    def view(self, draft: Draft, symbols: Mapping[int, SymbolRow]) -> FileVariant:
        defined, declared, referred = (
            [symbols[symbol] for symbol in sorted(each)] for each in self._symbols_by_role()
        )
        relations, details = sorted(self.relations), self._details(symbols)
        rows = VariantRows(draft.occurrences, relations, defined, declared, referred, details)
        return draft.view._replace(packed=rows.pack())

    def _flat(self) -> bytes:
        occurrences = sorted(self.occurrences)
        if self.content.startswith(BOM_UTF8):  # No editor counts it.
            occurrences = [
                (line, column - len(BOM_UTF8) * (line == 1), symbol, role, container)
                for line, column, symbol, role, container in occurrences
            ]
        return b"".join(starmap(_OCCURRENCE.pack, occurrences))

    def _symbols_by_role(self) -> tuple[set[int], set[int], set[int]]:
        declarations = [each[2:4] for each in self.occurrences if each[3] & DECLARATION]
        defined = {symbol for symbol, role in declarations if role & DEFINITION}
        declared = {symbol for symbol, _ in declarations}
        return defined, declared - defined, {each[2] for each in self.occurrences} - declared

    def _details(self, symbols: Mapping[int, SymbolRow]) -> list[tuple[object, ...]]:
        texts = self._comments(symbols) if self.offered else {}
        details = {s: describe(cursor, texts[s]) for s, cursor in self.offered.items()}
        details |= {s: describe_specialization(c) for s, c in self.specializations.items()}
        return [(symbol, *details[symbol]) for symbol in sorted(details)]

    def _comments(self, symbols: Mapping[int, SymbolRow]) -> dict[int, str]:
        """For each offered symbol, that of its first declaration with one."""
        comments = Comments(self.content)
        texts: dict[int, str] = {}
        declarations = (o for o in self.occurrences if o[3] & DECLARATION and o[2] in self.offered)
        for line, column, symbol, _, _ in sorted(declarations):
            texts[symbol] = texts.get(symbol) or comments.of(line, column, symbols[symbol][4])
        return texts
