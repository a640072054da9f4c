"""The facts of one file as they are gathered, and the view that is made of them."""

import marshal
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from cindex.files import digest
from cindex.index.comments import Comments
from cindex.index.facts import Directive, View
from cindex.index.parsing.details import describe, describe_specialization
from cindex.index.parsing.symbols import SymbolRow
from cindex.index.roles import DECLARES, REFERS
from cindex.libclang.api import Cursor

_HAS_INCLUDE = re.compile(rb'__has_include(?:_next)?\s*\(\s*([<"][^>"\n]+)')
_CLASS_HEAD = re.compile(rb"(?:class|struct|union)\s+(\w+)\s*(?:final\s*)?(?:\{|:(?!:))")
_MOST_PACKED_VIEWS = 4000

_packed_before: dict[tuple[str, str, str], bytes] = {}
"""A worker meets most views many times, and their details are costly."""


class FileFacts:
    def __init__(self, path: str, read: Callable[[], bytes], gives_references: bool) -> None:
        self.path, self._read, self.gives_references = path, read, gives_references
        self.occurrences: set[tuple[int, int, int, int, int]] = set()
        self.relations: set[tuple[int, int]] = set()
        self.directives: list[Directive] = []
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

    def move_references(self, containers: Mapping[tuple[int, int], int]) -> None:
        """Give those at these lines and columns other containers."""
        self.occurrences = {
            (
                line,
                column,
                symbol,
                role,
                containers.get((line, column), old) if role & REFERS else old,
            )
            for line, column, symbol, role, old in self.occurrences
        }

    def view(self, symbols: Mapping[int, SymbolRow], inside: str) -> View:
        occurrences, relations = sorted(self.occurrences), sorted(self.relations)
        if self.content.startswith(BOM_UTF8):  # No editor counts it.
            occurrences = [
                (line, column - len(BOM_UTF8) * (line == 1), symbol, role, container)
                for line, column, symbol, role, container in occurrences
            ]
        asked = (Directive(0, os.fsdecode(n), None) for n in _HAS_INCLUDE.findall(self.content))
        directives = tuple(dict.fromkeys((*self.directives, *asked)))
        movable = [(d[:2], d.target and d.target.removeprefix(inside)) for d in directives]
        offered = [symbols[symbol] for symbol in sorted(self.offered)]
        # Version 2 of the format gives equal bytes for equal values.
        facts = marshal.dumps((occurrences, relations, movable, offered), 2)
        key = self.path, digest(self.content), digest(facts)
        if (packed := _packed_before.pop(key, None)) is None:
            named = [symbols[symbol] for symbol in {each[2] for each in occurrences}]
            packed = marshal.dumps((occurrences, relations, named, self._details(symbols)))
        _packed_before[key] = packed
        if len(_packed_before) > _MOST_PACKED_VIEWS:
            del _packed_before[next(iter(_packed_before))]
        return View(*key, directives, tuple(sorted(self.macro_lines)), packed)

    def _details(self, symbols: Mapping[int, SymbolRow]) -> list[tuple[object, ...]]:
        comments = Comments(self.content if self.offered else b"")
        texts: dict[int, str] = {}
        for line, column, symbol, role, _ in sorted(self.occurrences):
            if role & DECLARES and symbol in self.offered and not texts.get(symbol):
                texts[symbol] = comments.of(line, column, symbols[symbol][4])
        details = {s: describe(cursor, texts[s]) for s, cursor in self.offered.items()}
        details |= {s: describe_specialization(c) for s, c in self.specializations.items()}
        return [(symbol, *each) for symbol, each in details.items()]
