"""Filling a shard with a file's facts, by the rules of clangd's own SymbolCollector."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial

from cindex.model.facts import NO_DETAILS, is_reserved
from cindex.model.symbols import DECLARATION, DEFINITION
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
from cindex.store import file_facts
from cindex.store.database import Store
from cindex.store.symbols import includers_of

_FUNCTIONS = {"function", "method", "static-method", "constructor", "destructor", "conversion"}
_TAGS = {"class", "struct", "union", "enum"}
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
        self._details = lru_cache(maxsize=256)(partial(file_facts.details_in_variant, store))
        self._names: dict[int, _Named] = {}
        self._clangd_ids: dict[int, int] = {}
        """For the symbols with internal linkage, whose ID in the index is not clangd's."""
        self._reserved: set[int] = set()
        self._referable: dict[int, tuple[int, bytes, int]] = {}
        """For each symbol whose references clangd keeps: clangd's ID, its spelling, their flags."""

    def add(self, shard: Shard, file: int) -> set[int]:
        """Add a file's facts, and tell which other files' declarations they point to."""
        rows = self._occurrences(file)
        shard.add_references(self._paths[file], self._references(file, rows))
        for symbol in using_declarations(self._store, file, self._text(file)):
            shard.add_symbol(symbol._replace(flags=VISIBLE_OUTSIDE * (file not in self._sources)))
        for source, kind, target in file_facts.relations_in_file(self._store, file):
            self._learn_names({source, target}.difference(self._names))
            derived, base = (self._clangd_ids.get(each, each) for each in (source, target))
            shard.add_relation(base, derived, is_override=kind == "override")
        return self._add_symbols(shard, file, rows) - {file}

    def _occurrences(self, file: int) -> list[_Row]:
        """In order, without those of a library's own names."""
        columns = file_facts.occurrence_columns(self._store, file)
        rows, present = zip(*columns, strict=True), set(columns[2])
        self._learn_names(present.union(columns[4]).difference(self._names))
        hidden = present.difference(self._names)
        if not self._store.workspace.contains(self._paths[file]):
            hidden |= present & self._reserved
        return sorted([row for row in rows if row[2] not in hidden] if hidden else rows)

    def _learn_names(self, symbols: set[int]) -> None:
        for symbol, scope, name, kind, clangd_id in file_facts.symbol_names(self._store, symbols):
            if clangd_id:
                self._clangd_ids[symbol] = clangd_id
            self._names[symbol] = scope, name, kind
            if "::_" in f"::{scope}{name}" and is_reserved(scope + name):
                self._reserved.add(symbol)
                if scope.startswith("std::"):
                    continue
            if kind != "namespace":
                flags = CALLABLE * (kind in _FUNCTIONS)
                self._referable[symbol] = clangd_id or symbol, name.encode(), flags

    def _references(self, file: int, rows: list[_Row]) -> Iterator[Reference]:
        text, referable, clangd_ids = self._text(file), self._referable, self._clangd_ids
        wide_lines, tokens = text.wide_lines(), text.tokens(rows)
        for (line, column, symbol, role, container, _), token in zip(rows, tokens, strict=True):
            if not (named := referable.get(symbol)):
                continue
            symbol, spelling, flags = named
            container = clangd_ids.get(container, container)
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
            self._clangd_ids.get(symbol, symbol),
            kind,
            f"(anonymous {kind})" if name == "(anonymous)" else name,
            scope,
            definition,
            declaration,
            flags,
            details._replace(comment="") if kind == "namespace" else details,
            self._header(file) if is_offered and kind != "namespace" else None,
        )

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
        for row in file_facts.pure_declarations(self._store, symbols):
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
            includers = (includer for includer, *_ in includers_of(self._store, file))
            if not (headers := set(includers) - self._sources):
                break
            name = os.path.basename(path)
            file = min(headers, key=lambda f: (not self._paths[f].endswith(name), self._paths[f]))
        return None
