"""Finds the symbols for references that the index knows only by name.

Those are the macros in conditions, in other macros' bodies and in their arguments, and the
functions and variables of a namespace in attributes. Only a symbol that some unit has together
with the reference can be meant.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from cindex.model.symbols import Occurrence, Symbol
from cindex.store.database import Store
from cindex.store.name_references import NameReference, references_named
from cindex.store.readers import VariantReaders
from cindex.store.symbols import declarations_of, symbols_by_id, symbols_named

_KINDS_IN_ATTRIBUTES = frozenset(
    {"function", "static-method", "variable", "static-variable", "field", "enumerator"}
    | {"class", "struct", "union", "enum", "typedef", "type-alias"}
)


class NameResolver:
    def __init__(self, store: Store) -> None:
        self._store, self._readers = store, VariantReaders.of(store)
        self._named = cache(lambda name: symbols_named(store, name))
        self._declarations = cache(lambda symbol: declarations_of(store, symbol))

    def references_to(self, symbols: Iterable[Symbol]) -> Iterator[Occurrence]:
        wanted = {symbol.id: symbol for symbol in symbols}
        spellings = {name for each in wanted.values() for name in _spellings(each)}
        found = self.resolve(references_named(self._store, spellings))
        return (each for each in found if each.symbol in wanted)

    def resolve(self, references: Iterable[NameReference]) -> Iterator[Occurrence]:
        for reference in references:
            for symbol in self._symbols_for(reference):
                yield reference.occurrence._replace(symbol=symbol.id)

    def _symbols_for(self, reference: NameReference) -> list[Symbol]:
        kinds = _KINDS_IN_ATTRIBUTES if reference.place == "attribute" else ("macro",)
        named = self._named(reference.name.rpartition("::")[2])
        visible = [s for s in named if s.kind in kinds and self._is_visible(s, reference)]
        if reference.place != "attribute":
            return visible
        container = symbols_by_id(self._store, [reference.occurrence.container]).values()
        scopes = [name for each in container for name in each.qualified_name.split("::")]
        for depth in range(len(scopes), -1, -1):  # The innermost scope that has the name wins.
            name = "::".join([*scopes[:depth], reference.name])
            if found := [each for each in visible if each.qualified_name == name]:
                return found
        # A `using` directive may have made the name visible.
        return [s for s in visible if s.kind != "field" and reference.name in _spellings(s)]

    def _is_visible(self, symbol: Symbol, reference: NameReference) -> bool:
        """A macro without a declaration comes from a flag."""
        units, declarations = self._readers.units, self._declarations(symbol.id)
        readers = units(reference.occurrence.variant)
        return not declarations or any(units(each.variant) & readers for each in declarations)


def _spellings(symbol: Symbol) -> list[str]:
    """`a::b::c` gives `a::b::c`, `b::c` and `c`."""
    parts = symbol.qualified_name.split("::")
    return ["::".join(parts[start:]) for start in range(len(parts))]
