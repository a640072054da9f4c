"""Reads symbols from the index as they are needed, and caches their spellings in SCIP."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from cindex.model.symbols import SymbolID
from cindex.outputs.scip.symbol_names import display_name, global_symbol
from cindex.store import file_facts
from cindex.store.database import Store

_MAX_CACHED = 50_000


class ScipSymbol(NamedTuple):
    id: SymbolID
    spelling: str
    name: str
    kind: str


class SymbolTable:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: dict[SymbolID, ScipSymbol | None] = {}
        self._definitions: dict[SymbolID, list[SymbolID]] = defaultdict(list)
        for declared, defined in file_facts.definitions_for_undefined_symbols(store):
            self._definitions[declared].append(defined)

    def find(self, ids: Collection[SymbolID]) -> dict[SymbolID, ScipSymbol]:
        """Leaves out the members that the compiler supplies.

        If sources declare a symbol by hand, and one source defines it, the result is the defined
        symbol, which has another ID.
        """
        if len(self._cache) > _MAX_CACHED:
            self._cache.clear()
        resolved = {id: self._sole_definition(id) for id in ids}
        new = {id for id in resolved.values() if id not in self._cache}
        self._cache |= dict.fromkeys(new)
        for row in file_facts.symbols_with_usr(self._store, new):
            id, _, _, name, kind, _ = row
            self._cache[id] = ScipSymbol(id, global_symbol(*row), display_name(name), kind)
        return {id: symbol for id in ids if (symbol := self._cache[resolved[id]])}

    def possible_definitions(self, declared: SymbolID) -> list[SymbolID]:
        """The symbols of the sources that each define what other sources declare by hand."""
        return self._definitions.get(declared, [])

    def _sole_definition(self, id: SymbolID) -> SymbolID:
        definitions = self._definitions.get(id)
        return definitions[0] if definitions and len(definitions) == 1 else id
