"""Queries about symbols: where they are declared, used, called and derived from."""

from collections.abc import Iterable

from cindex.model.symbols import CALL, DEFINITION, REFERENCE, Occurrence, SymbolID
from cindex.query.results import SymbolLocation, declaration_locations, reference_locations
from cindex.store.database import Store
from cindex.store.symbols import declarations_of, occurrences_in, references_to, relation_sources


def definitions(store: Store, symbols: Iterable[SymbolID]) -> list[SymbolLocation]:
    declared = (each for symbol in symbols for each in declarations_of(store, symbol))
    return declaration_locations(store, [each for each in declared if each.role & DEFINITION])


def declarations(store: Store, symbols: Iterable[SymbolID]) -> list[SymbolLocation]:
    """Each symbol's declarations that are not definitions, or its definitions if it has none."""
    found = []
    for symbol in symbols:
        declared = declarations_of(store, symbol)
        found += [each for each in declared if not each.role & DEFINITION] or declared
    return declaration_locations(store, found)


def references(store: Store, symbols: Iterable[SymbolID]) -> list[SymbolLocation]:
    found = [each for symbol in symbols for each in references_to(store, symbol, REFERENCE)]
    return reference_locations(store, found)


def callers(store: Store, symbols: Iterable[SymbolID]) -> list[SymbolLocation]:
    """Each call of these symbols. A result's name is that of the caller."""
    calls = [each for symbol in symbols for each in references_to(store, symbol, CALL)]
    return reference_locations(store, calls, named_after_container=True)


def callees(store: Store, symbols: Iterable[SymbolID]) -> list[SymbolLocation]:
    """Each call that these symbols make. A result's name is that of the callee."""
    calls = [each for symbol in symbols for each in occurrences_in(store, symbol, CALL)]
    return reference_locations(store, calls)


def derived(store: Store, symbols: Iterable[SymbolID]) -> list[SymbolLocation]:
    """The derived classes or the overriding methods, at any depth."""
    found = {each for symbol in symbols for each in _all_derived(store, symbol)}
    declared = [each for symbol in found for each in main_declarations(store, symbol)]
    return declaration_locations(store, declared)


def main_declarations(store: Store, symbol: SymbolID) -> list[Occurrence]:
    """The definitions of a symbol, or its declarations if it has no definition."""
    declared = declarations_of(store, symbol)
    return [each for each in declared if each.role & DEFINITION] or declared


def _all_derived(store: Store, symbol: SymbolID) -> set[SymbolID]:
    found, queue = {symbol}, [symbol]
    while queue:
        base = queue.pop()
        direct = set(relation_sources(store, "base", base))
        direct.update(relation_sources(store, "override", base))
        queue += direct - found  # Cycles exist: a template can derive from its own specialization.
        found |= direct
    return found - {symbol}
