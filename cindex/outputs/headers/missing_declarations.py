"""Finds the symbols that one variant (way of parsing) of a header uses but gets from no include."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from operator import or_
from typing import NamedTuple

from cindex.model.symbols import SymbolID
from cindex.outputs.headers.class_mentions import ClassMentions
from cindex.outputs.headers.include_graph import FileSet, StoredIncludeGraph, file_set
from cindex.store.database import Store, VariantID
from cindex.store.file_facts import declaring_variants, first_references


class MissingDeclaration(NamedTuple):
    """Holds symbols and no files, so it can be cached until the header or its includes change."""

    symbols: tuple[SymbolID, ...]  # One symbol, or a function's overloads: any one is enough.
    needs_definition: bool  # Only for a class that is used by value.
    needs_declaration: bool
    is_macro: bool


class DeclaringFiles(NamedTuple):
    declarations: FileSet
    definitions: FileSet


class MissingDeclarationFinder:
    def __init__(self, store: Store, graph: StoredIncludeGraph) -> None:
        self._store, self._graph = store, graph
        self.declaring_files = cache(self._read_declaring_files)
        self._class_mentions = lru_cache(maxsize=1)(ClassMentions)  # Callers go file by file.

    def find(self, variant: VariantID) -> list[MissingDeclaration]:
        return list(dict.fromkeys(self._missing_for_each_reference(variant)))

    def files_declaring_any(self, symbols: Sequence[SymbolID]) -> FileSet:
        return reduce(or_, (self.declaring_files(symbol).declarations for symbol in symbols))

    def _missing_for_each_reference(self, variant: VariantID) -> Iterator[MissingDeclaration]:
        graph, file = self._graph, self._graph.file_of_variant[variant]
        included: FileSet = file_set([file])  # A bit mask, so `&` tests for a common file.
        later_includes = graph.includes_in_variant(variant)[::-1]  # The next include is last.
        references = list(first_references(self._store, variant))
        # A call in a template refers to every visible overload, but needs only one of them.
        overloads: dict[str, list[SymbolID]] = defaultdict(list)
        for _, symbol, name, kind in references:
            if kind == "function":
                overloads[name].append(symbol)
        for line, symbol, name, kind in references:
            # Ignore includes below the use: `#ifdef __GLIBC__` may precede the macro's own header.
            while later_includes and later_includes[-1].line < line:
                included |= graph.closure[later_includes.pop().target]
            is_operator = kind == "function" and name.startswith("operator")
            if is_operator or self.declaring_files(symbol).definitions & included:
                continue
            symbols = tuple(overloads[name]) if kind == "function" else (symbol,)
            needs_definition = False
            needs_declaration = not self.files_declaring_any(symbols) & included
            if kind in ("class", "struct", "union"):
                mentions = self._class_mentions(graph.paths[file])
                needs_definition = mentions.is_used_by_value(name)
                needs_declaration &= name not in mentions.elaborated_names  # `class A*` declares A.
            if needs_definition or needs_declaration:
                is_macro = kind == "macro"
                yield MissingDeclaration(symbols, needs_definition, needs_declaration, is_macro)

    def _read_declaring_files(self, symbol: SymbolID) -> DeclaringFiles:
        rows, file_of = declaring_variants(self._store, symbol), self._graph.file_of_variant
        return DeclaringFiles(
            file_set(file_of[variant] for variant, _ in rows),
            file_set(file_of[variant] for variant, is_definition in rows if is_definition),
        )
