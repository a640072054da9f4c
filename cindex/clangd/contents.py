"""Filling a shard with a file's facts, by the rules of clangd's own SymbolCollector."""

import os
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from cindex.clangd.shard import (
    CALLABLE,
    COMPLETED,
    DEPRECATED,
    IMPLEMENTATION_DETAIL,
    SPELLED,
    VISIBLE_OUTSIDE,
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


class _Place(NamedTuple):
    file: int
    line: int
    column: int
    role: int
    view: int


class Contents:
    def __init__(self, store: Store, paths: dict[int, str], sources: set[int]) -> None:
        """`sources` are the files that units start from. Nothing of theirs is seen elsewhere."""
        self._store, self._paths, self._sources = store, paths, sources
        self._text = lru_cache(maxsize=256)(lambda file: Text(paths[file]))
        self._header = lru_cache(maxsize=None)(self._header_for)

    def add(self, shard: Shard, file: int) -> set[int]:
        """Add a file's facts, and tell which other files' declarations they point to."""
        self._add_references(shard, file)
        for symbol in using_declarations(self._store, file, self._text(file)):
            shard.add_symbol(symbol._replace(flags=VISIBLE_OUTSIDE * (file not in self._sources)))
        for base, derived, kind in self._store.rows(
            """SELECT DISTINCT base, derived, kind FROM views JOIN relations ON view = views.id
               JOIN symbols ON symbols.id = derived WHERE file = ? ORDER BY 1, 2""",
            file,
        ):
            shard.add_relation(base, derived, is_override=kind in _FUNCTIONS)
        return self._add_symbols(shard, file) - {file}

    def _add_references(self, shard: Shard, file: int) -> None:
        token_at, is_library = self._text(file).token, self._is_library(file)
        for line, column, symbol, role, container, scope, name, kind in self._store.rows(
            f"""SELECT DISTINCT line, col, symbol, role & {DECLARES | DEFINES | REFERS}, container,
                       scope, name, kind
                FROM views CROSS JOIN occurrences ON view = views.id
                CROSS JOIN symbols ON symbols.id = symbol
                WHERE file = ? AND kind != 'namespace' ORDER BY 1, 2, 3, 4, 5""",
            file,
        ):
            if not ((is_library or scope.startswith("std::")) and is_reserved(scope + name)):
                span, token = token_at(line, column)
                role = DEFINES if role & DEFINES else role
                role |= SPELLED * (token == name.encode())
                role |= CALLABLE * (kind in _FUNCTIONS)
                shard.add_reference(symbol, role, span, container)

    def _add_symbols(self, shard: Shard, file: int) -> set[int]:
        rows = self._store.rows(
            f"""SELECT symbol, kind, name, scope, file, line, col, role, view
                FROM views CROSS JOIN occurrences ON view = views.id
                CROSS JOIN symbols ON symbols.id = symbol
                WHERE file = ? AND role & {DECLARES} ORDER BY symbol, line, col""",
            file,
        )
        homes, guard, is_library = set(), self._text(file).guard, self._is_library(file)
        for (symbol, kind, name, scope), found in groupby(rows.fetchall(), lambda row: row[:4]):
            if name == guard or (is_library and is_reserved(scope + name)):
                continue
            places = [_Place(*row[4:]) for row in found]
            defined = next((place for place in places if place.role & DEFINES), None)
            if kind in ("macro", "namespace"):
                defined = None
            home = self._home(symbol, kind, places[0], defined)
            homes.add(home.file)
            shard.add_symbol(self._symbol(symbol, kind, name, scope, home, defined))
        return homes

    def _symbol(
        self, symbol: int, kind: str, name: str, scope: str, home: _Place, defined: _Place | None
    ) -> Symbol:
        row = self._store.row(
            "SELECT * FROM details WHERE view = ? AND symbol = ?", home.view, symbol
        )
        details = Details(*row[2:]) if row else _NO_DETAILS
        is_offered = bool(row) and not details.template_arguments
        declaration, token = self._text(home.file).token(home.line, home.column)
        if defined and defined.file != home.file and not self._comment(home, kind):
            details = details._replace(comment=self._comment(defined, kind))
        flags = (
            COMPLETED * is_offered
            | DEPRECATED * details.is_deprecated
            | IMPLEMENTATION_DETAIL * (name.isidentifier() and token != name.encode())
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
        stem = os.path.splitext(self._paths[defined.file])[0]
        return min(
            (place for row in rows if (place := _Place(*row)).file not in self._sources),
            key=lambda p: (not self._paths[p.file].startswith(stem), self._paths[p.file], p[1:3]),
            default=first,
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

    def _is_library(self, file: int) -> bool:
        return not self._store.workspace.contains(self._paths[file])
