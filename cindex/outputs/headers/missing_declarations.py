"""What a header uses but doesn't include, read off the index with no parsing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from operator import or_
from typing import NamedTuple

from cindex.outputs.headers.class_mentions import Records
from cindex.outputs.headers.include_graph import Files, Graph, as_set
from cindex.store.database import Store
from cindex.store.file_facts import declaring_variants, first_references

_RECORDS = ("class", "struct", "union")


class MissingDeclaration(NamedTuple):
    """It names no supplier, so it holds until the header, or what that includes, changes."""

    symbols: Sequence[int]
    """Any one of them will do."""
    of_definition: bool
    of_declaration: bool
    is_macro: bool


class Homes(NamedTuple):
    declared_in: Files
    defined_in: Files


class MissingDeclarations:
    def __init__(self, store: Store, graph: Graph) -> None:
        self._store, self._graph = store, graph
        self.homes = cache(self._homes_of)
        self._records = lru_cache(maxsize=1)(Records)  # The views of a file come together.

    def of(self, view: int) -> list[MissingDeclaration]:
        return list(dict.fromkeys(self._of_each_use(view)))

    def declaring(self, symbols: Sequence[int]) -> Files:
        return reduce(or_, (self.homes(symbol).declared_in for symbol in symbols))

    def _of_each_use(self, view: int) -> Iterator[MissingDeclaration]:
        """Only includes above a use count: `#ifdef __GLIBC__` may guard the one that defines it."""
        graph, file = self._graph, self._graph.file_of[view]
        included, below = 1 << file, graph.directives(view)[::-1]
        first_uses = list(first_references(self._store, view))
        # A call in a template refers to every overload in sight, and needs just one.
        overloads: dict[str, list[int]] = defaultdict(list)
        for _, symbol, name, kind in first_uses:
            if kind == "function":
                overloads[name].append(symbol)
        for line, symbol, name, kind in first_uses:
            while below and below[-1].line < line:
                included |= graph.closure[below.pop().target]
            is_operator = kind == "function" and name.startswith("operator")
            if is_operator or self.homes(symbol).defined_in & included:
                continue
            symbols = overloads[name] if kind == "function" else [symbol]
            of_definition, of_declaration = False, not self.declaring(symbols) & included
            if kind in _RECORDS:
                records = self._records(graph.paths[file])
                of_definition = records.is_used_by_value(name)
                of_declaration = of_declaration and name not in records.introduced
            if of_definition or of_declaration:
                yield MissingDeclaration(
                    tuple(symbols), of_definition, of_declaration, kind == "macro"
                )

    def _homes_of(self, symbol: int) -> Homes:
        rows, file_of = declaring_variants(self._store, symbol), self._graph.file_of
        defined_in = as_set(file_of[view] for view, is_definition in rows if is_definition)
        return Homes(as_set(file_of[view] for view, _ in rows), defined_in)
