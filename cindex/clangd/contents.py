"""Filling a shard with a file's facts, by the rules of clangd's own SymbolCollector."""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cindex.clangd.shard import (
    CALLABLE,
    COMPLETED,
    DEPRECATED,
    IMPLEMENTATION_DETAIL,
    SPELLED,
    VISIBLE_OUTSIDE,
    Reference,
    Shard,
    Symbol,
    uri,
)
from cindex.clangd.texts import Text
from cindex.clangd.usings import using_declarations
from cindex.index.facts import Details, is_reserved
from cindex.index.roles import DECLARES, DEFINES, REFERS
from cindex.index.store import Store

_FUNCTIONS = {"function", "method", "static-method", "constructor", "destructor", "conversion"}
_TAGS = {"class", "struct", "union", "enum"}
_NO_DETAILS = Details("")


_Row = tuple[int, int, int, int, int, int]
"""An occurrence: its line, column, symbol, role, container and view."""


class _Place(NamedTuple):
    file: int
    line: int
    column: int
    role: int
    view: int


class _Named(NamedTuple):
    scope: str
    name: str
    kind: str
    spelling: bytes
    is_reserved: bool
    flags: int
    """Those of each reference to it."""


class Contents:
    def __init__(self, store: Store, paths: dict[int, str], sources: set[int]) -> None:
        """`sources` are the files that units start from. Nothing of theirs is seen elsewhere."""
        self._store, self._paths, self._sources = store, paths, sources
        self._text = lru_cache(maxsize=256)(lambda file: Text(paths[file]))
        self._header = lru_cache(maxsize=None)(self._header_for)
        self._details = lru_cache(maxsize=256)(self._details_in)
        self._names: dict[int, _Named] = {}

    def add(self, shard: Shard, file: int) -> set[int]:
        """Add a file's facts, and tell which other files' declarations they point to."""
        rows = self._occurrences(file)
        shard.add_references(self._paths[file], self._references(file, rows))
        for symbol in using_declarations(self._store, file, self._text(file)):
            shard.add_symbol(symbol._replace(flags=VISIBLE_OUTSIDE * (file not in self._sources)))
        for base, derived, kind in self._store.rows(
            """SELECT DISTINCT base, derived, kind FROM views JOIN relations ON view = views.id
               JOIN symbols ON symbols.id = derived WHERE file = ? ORDER BY 1, 2""",
            file,
        ):
            shard.add_relation(base, derived, is_override=kind in _FUNCTIONS)
        return self._add_symbols(shard, file, rows) - {file}

    def _occurrences(self, file: int) -> list[_Row]:
        """In order, without those of a library's own names."""
        rows = self._store.rows(
            f"""SELECT line, col, symbol, role & {DECLARES | DEFINES | REFERS}, container, view
                FROM views CROSS JOIN occurrences ON view = views.id WHERE file = ?""",
            file,
        ).fetchall()
        present = {row[2] for row in rows}
        self._learn_names(present.difference(self._names))
        shown = {symbol for symbol in present if symbol in self._names}
        if not self._store.workspace.contains(self._paths[file]):
            shown = {symbol for symbol in shown if not self._names[symbol].is_reserved}
        return sorted(rows if shown == present else (row for row in rows if row[2] in shown))

    def _learn_names(self, symbols: set[int]) -> None:
        for symbol, scope, name, kind in self._store.rows(
            "SELECT s.id, scope, name, kind FROM json_each(?) CROSS JOIN symbols s ON s.id = value",
            str(list(symbols)),
        ):
            facts = name.encode(), is_reserved(scope + name), CALLABLE * (kind in _FUNCTIONS)
            self._names[symbol] = _Named(scope, name, kind, *facts)

    def _references(self, file: int, rows: list[_Row]) -> Iterator[Reference]:
        token_at, names = self._text(file).token, self._names
        for line, column, symbol, role, container, _ in rows:
            scope, _, kind, spelling, is_private, flags = names[symbol]
            if kind != "namespace" and not (is_private and scope.startswith("std::")):
                (_, row, start, end), token = token_at(line, column)
                flags |= (DEFINES if role & DEFINES else role) | SPELLED * (token == spelling)
                yield symbol, flags, row, start, end, container

    def _add_symbols(self, shard: Shard, file: int, rows: list[_Row]) -> set[int]:
        firsts: dict[int, _Place] = {}
        definitions: dict[int, _Place] = {}
        for line, column, symbol, role, _, view in rows:
            if role & DECLARES:
                place = _Place(file, line, column, role, view)
                firsts.setdefault(symbol, place)
                if role & DEFINES:
                    definitions.setdefault(symbol, place)
        homes, guard = set(), self._text(file).guard
        for symbol, first in firsts.items():
            named = self._names[symbol]
            if named.name != guard:
                defined = None if named.kind in ("macro", "namespace") else definitions.get(symbol)
                home = self._home(symbol, named.kind, first, defined)
                homes.add(home.file)
                shard.add_symbol(self._symbol(symbol, named, home, defined))
        return homes

    def _symbol(self, symbol: int, named: _Named, home: _Place, defined: _Place | None) -> Symbol:
        scope, name, kind, spelling, _, _ = named
        stored = self._details(home.view).get(symbol)
        details = stored or _NO_DETAILS
        is_offered = bool(stored) and not details.template_arguments
        declaration, token = self._text(home.file).token(home.line, home.column)
        if defined and defined.file != home.file:
            at_home = details.comment if is_offered else self._comment(home, kind)
            if not at_home and (comment := self._comment(defined, kind)):
                details = details._replace(comment=comment)
        flags = (
            COMPLETED * is_offered
            | DEPRECATED * details.is_deprecated
            | IMPLEMENTATION_DETAIL * (token != spelling and name.isidentifier())
            | VISIBLE_OUTSIDE * (home.file not in self._sources)
        )
        return Symbol(
            symbol,
            kind,
            f"(anonymous {kind})" if name == "(anonymous)" else name,
            scope,
            self._text(defined.file).token(defined.line, defined.column)[0] if defined else None,
            declaration,
            flags,
            details._replace(comment="") if kind == "namespace" else details,
            self._header(home.file) if is_offered and kind != "namespace" else None,
        )

    def _details_in(self, view: int) -> dict[int, Details]:
        rows = self._store.rows("SELECT * FROM details WHERE view = ?", view)
        return {row[1]: Details._make(row[2:]) for row in rows}

    def _comment(self, place: _Place, kind: str) -> str:
        return self._text(place.file).comments.of(place.line, place.column, kind)

    def _home(self, symbol: int, kind: str, first: _Place, defined: _Place | None) -> _Place:
        """The declaration to show. When clangd merges shards, the one with a definition decides."""
        if not defined or kind in ("typedef", "type-alias"):
            return first
        if kind in _TAGS and defined.file not in self._sources:
            return defined
        if first != defined and first.file not in self._sources:
            return first
        rows = self._store.rows(
            f"""SELECT file, line, col, role, view FROM occurrences JOIN views ON views.id = view
                WHERE symbol = ? AND role = {DECLARES}""",
            symbol,
        )
        places = [_Place._make(row) for row in rows if row[0] not in self._sources]
        if len(places) < 2:
            return places[0] if places else first
        stem = os.path.splitext(self._paths[defined.file])[0]
        return min(
            places,
            key=lambda p: (not self._paths[p.file].startswith(stem), self._paths[p.file], p[1:3]),
        )

    def _header_for(self, file: int) -> str | None:
        """Itself, or for a fragment or a library's internal header, one that includes it."""
        for _ in range(4):
            text, path = self._text(file), self._paths[file]
            if text.public_name:
                return text.public_name
            if "/bits/" not in path and not path.endswith((".inc", ".def")):
                return uri(path) if text.guard or text.has_pragma_once else None
            includers = self._store.column(
                "SELECT file FROM includes JOIN views ON views.id = view WHERE target = ?", file
            )
            if not (headers := set(includers) - self._sources):
                break
            name = os.path.basename(path)
            file = min(headers, key=lambda f: (not self._paths[f].endswith(name), self._paths[f]))
        return None
