"""Filling a shard with a file's facts, by the rules of clangd's own SymbolCollector."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import orjson

from cindex.model.facts import NO_DETAILS, SymbolDetails, is_reserved
from cindex.model.roles import DECLARATION, DEFINITION, REFERENCE
from cindex.outputs.clangd.shard import (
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
from cindex.outputs.clangd.source_text import Text
from cindex.outputs.clangd.using_declarations import using_declarations
from cindex.store.database import Store

_FUNCTIONS = {"function", "method", "static-method", "constructor", "destructor", "conversion"}
_TAGS = {"class", "struct", "union", "enum"}
# An array a column, as the sqlite3 module takes locks for each value that it fetches.
_OCCURRENCES = f"""
    SELECT json_group_array(line), json_group_array(col), json_group_array(symbol),
           json_group_array(role & {DECLARATION | DEFINITION | REFERENCE}),
           json_group_array(container), json_group_array(view)
    FROM views CROSS JOIN occurrences ON view = views.id WHERE file = ?"""


_Row = tuple[int, int, int, int, int, int]
"""An occurrence: its line, column, symbol, role, container and view."""


_Place = tuple[int, int, int, int]
"""A declaration: its file, line, column and view."""
_Named = tuple[str, str, str]
"""A symbol's scope, name and kind."""


class Contents:
    def __init__(self, store: Store, paths: dict[int, str], sources: set[int]) -> None:
        """`sources` are the files that units start from. Nothing of theirs is seen elsewhere."""
        self._store, self._paths, self._sources = store, paths, sources
        self._text = lru_cache(maxsize=256)(lambda file: Text(paths[file]))
        self._header = lru_cache(maxsize=None)(self._header_for)
        self._details = lru_cache(maxsize=256)(self._details_in)
        self._names: dict[int, _Named] = {}
        self._reserved: set[int] = set()
        self._referable: dict[int, tuple[bytes, int]] = {}
        """For each symbol whose references clangd keeps, its spelling and their flags."""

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
        columns = list(map(orjson.loads, self._store.row(_OCCURRENCES, file)))
        rows, present = zip(*columns, strict=True), set(columns[2])
        self._learn_names(present.difference(self._names))
        hidden = present.difference(self._names)
        if not self._store.workspace.contains(self._paths[file]):
            hidden |= present & self._reserved
        return sorted([row for row in rows if row[2] not in hidden] if hidden else rows)

    def _learn_names(self, symbols: set[int]) -> None:
        for symbol, scope, name, kind in self._store.rows(
            "SELECT s.id, scope, name, kind FROM json_each(?) CROSS JOIN symbols s ON s.id = value",
            str(list(symbols)),
        ):
            self._names[symbol] = scope, name, kind
            if "::_" in f"::{scope}{name}" and is_reserved(scope + name):
                self._reserved.add(symbol)
                if scope.startswith("std::"):
                    continue
            if kind != "namespace":
                self._referable[symbol] = name.encode(), CALLABLE * (kind in _FUNCTIONS)

    def _references(self, file: int, rows: list[_Row]) -> Iterator[Reference]:
        text, referable = self._text(file), self._referable
        wide_lines, tokens = text.wide_lines(), text.tokens(rows)
        for (line, column, symbol, role, container, _), token in zip(rows, tokens, strict=True):
            if not (named := referable.get(symbol)):
                continue
            spelling, flags = named
            flags += DEFINITION if role & DEFINITION else role
            if token == spelling:
                flags += SPELLED
            if line in wide_lines:
                yield symbol, flags, *text.token(line, column)[0][1:], container
            else:
                yield symbol, flags, line - 1, column - 1, column - 1 + len(token), container

    def _add_symbols(self, shard: Shard, file: int, rows: list[_Row]) -> set[int]:
        firsts: dict[int, _Place] = {}
        definitions: dict[int, _Place] = {}
        for line, column, symbol, role, _, view in rows:
            if role & DECLARATION:
                place = file, line, column, view
                firsts.setdefault(symbol, place)
                if role & DEFINITION and self._names[symbol][2] not in ("macro", "namespace"):
                    definitions.setdefault(symbol, place)
        homes, guard = self._homes(file, firsts, definitions), self._text(file).guard
        files = set()
        for symbol, home in homes.items():
            if self._names[symbol][1] != guard:
                files.add(home[0])
                shard.add_symbol(self._symbol(symbol, home, definitions.get(symbol)))
        return files

    def _symbol(self, symbol: int, home: _Place, defined: _Place | None) -> Symbol:
        scope, name, kind = self._names[symbol]
        file, line, column, view = home
        stored = self._details(view).get(symbol)
        details = stored or NO_DETAILS
        is_offered = bool(stored) and not details.template_arguments
        declaration, token = self._text(file).token(line, column)
        definition = declaration if defined else None
        if defined and defined != home:
            definition, _ = self._text(defined[0]).token(*defined[1:3])
        if defined and defined[0] != file:
            at_home = details.comment if is_offered else self._comment(home, kind)
            if not at_home and (comment := self._comment(defined, kind)):
                details = details._replace(comment=comment)
        flags = (
            COMPLETED * is_offered
            | DEPRECATED * details.is_deprecated
            | IMPLEMENTATION_DETAIL * (token != name.encode() and name.isidentifier())
            | VISIBLE_OUTSIDE * (file not in self._sources)
        )
        return Symbol(
            symbol,
            kind,
            f"(anonymous {kind})" if name == "(anonymous)" else name,
            scope,
            definition,
            declaration,
            flags,
            details._replace(comment="") if kind == "namespace" else details,
            self._header(file) if is_offered and kind != "namespace" else None,
        )

    def _details_in(self, view: int) -> dict[int, SymbolDetails]:
        rows = self._store.rows("SELECT * FROM details WHERE view = ?", view)
        return {row[1]: SymbolDetails._make(row[2:]) for row in rows}

    def _comment(self, place: _Place, kind: str) -> str:
        file, line, column, _ = place
        return self._text(file).comments.of(line, column, kind)

    def _homes(
        self, file: int, firsts: dict[int, _Place], definitions: dict[int, _Place]
    ) -> dict[int, _Place]:
        """The declarations to show. When clangd merges shards, one with a definition decides."""
        homes, undecided, is_source = dict(firsts), [], file in self._sources
        for symbol, defined in definitions.items():
            kind = self._names[symbol][2]
            if kind in _TAGS and not is_source:
                homes[symbol] = defined
            elif kind not in ("typedef", "type-alias") and (is_source or defined is firsts[symbol]):
                undecided.append(symbol)
        paths, stem = self._paths, os.path.splitext(self._paths[file])[0]
        for symbol, places in self._declarations_in_headers(undecided).items():
            homes[symbol] = min(
                places, key=lambda p: (not paths[p[0]].startswith(stem), paths[p[0]], p[1:3])
            )
        return homes

    def _declarations_in_headers(self, symbols: list[int]) -> dict[int, list[_Place]]:
        places = defaultdict(list)
        for row in self._store.rows(
            f"""SELECT symbol, file, line, col, view FROM json_each(?)
                CROSS JOIN occurrences ON symbol = value AND role = {DECLARATION}
                CROSS JOIN views ON views.id = view""",
            str(symbols),
        ):
            if row[1] not in self._sources:
                places[row[0]].append(row[1:])
        return places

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
