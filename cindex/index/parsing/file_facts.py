"""The facts of one file as they are gathered, and the view that is made of them."""

import marshal
import os
import re
import struct
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import starmap

from cindex.files import digest
from cindex.index.comments import Comments
from cindex.index.facts import Directive, Rows, View
from cindex.index.parsing.details import describe, describe_specialization
from cindex.index.parsing.symbols import SymbolRow
from cindex.index.roles import DECLARES, DEFINES, REFERS
from cindex.libclang.api import Cursor

_HAS_INCLUDE = re.compile(rb'__has_include(?:_next)?\s*\(\s*([<"][^>"\n]+)')
_CLASS_HEAD = re.compile(rb"(?:class|struct|union)\s+(\w+)\s*(?:final\s*)?(?:\{|:(?!:))")
_OCCURRENCE = struct.Struct("5q")
_MOST_KEPT_VIEWS = 4000

_made_before: dict[tuple[str, str, str], tuple[View, object]] = {}
"""A worker meets most views many times, and their details and local classes are costly. The key
doesn't show what an edit elsewhere does to a local class, so such a view holds for one batch."""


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
        self._has_local_classes = False
        self._view: View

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
        self._has_local_classes = True
        vars(self).pop("_flat", None)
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

    def recall(self, symbols: Mapping[int, SymbolRow], inside: str, batch: object) -> bool:
        """Whether this worker has made the view before. Else local classes are yet to be added."""
        self._view = self._named(symbols, inside)
        self._key = self._view[:3]
        known, only_in = _made_before.pop(self._key, (None, None))
        if known and only_in in (None, batch):
            self._view, self._has_local_classes = known, only_in is not None
        return bool(self._view.packed)

    def view(self, symbols: Mapping[int, SymbolRow], inside: str, batch: object) -> View:
        """After `recall`."""
        view = self._view
        if not view.packed:
            view = self._named(symbols, inside) if self._has_local_classes else view
            defined, declared, referred = (
                [symbols[symbol] for symbol in sorted(each)] for each in self._symbols_by_role()
            )
            relations, details = sorted(self.relations), self._details(symbols)
            rows = Rows(self._flat, relations, defined, declared, referred, details)
            view = view._replace(packed=rows.pack())
        _made_before[self._key] = view, batch if self._has_local_classes else None
        if len(_made_before) > _MOST_KEPT_VIEWS:
            del _made_before[next(iter(_made_before))]
        return view

    def _named(self, symbols: Mapping[int, SymbolRow], inside: str) -> View:
        """A view with its digests, but no rows."""
        asked = (Directive(0, os.fsdecode(n), None) for n in _HAS_INCLUDE.findall(self.content))
        directives = tuple(dict.fromkeys((*self.directives, *asked)))
        movable = [(d[:2], d.target and d.target.removeprefix(inside)) for d in directives]
        offered = [symbols[symbol] for symbol in sorted(self.offered)]
        # Version 2 of the format gives equal bytes for equal values.
        facts = marshal.dumps((self._flat, sorted(self.relations), movable, offered), 2)
        lines = tuple(sorted(self.macro_lines))
        return View(self.path, digest(self.content), digest(facts), directives, lines, b"")

    @cached_property
    def _flat(self) -> bytes:
        occurrences = sorted(self.occurrences)
        if self.content.startswith(BOM_UTF8):  # No editor counts it.
            occurrences = [
                (line, column - len(BOM_UTF8) * (line == 1), symbol, role, container)
                for line, column, symbol, role, container in occurrences
            ]
        return b"".join(starmap(_OCCURRENCE.pack, occurrences))

    def _symbols_by_role(self) -> tuple[set[int], set[int], set[int]]:
        declarations = [each[2:4] for each in self.occurrences if each[3] & DECLARES]
        defined = {symbol for symbol, role in declarations if role & DEFINES}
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
        declarations = (o for o in self.occurrences if o[3] & DECLARES and o[2] in self.offered)
        for line, column, symbol, _, _ in sorted(declarations):
            texts[symbol] = texts.get(symbol) or comments.of(line, column, symbols[symbol][4])
        return texts
