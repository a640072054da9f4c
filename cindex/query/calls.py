"""Queries about calls: who calls a function, and what a function calls."""

from collections.abc import Collection, Iterable, Mapping

from cindex.model.symbols import (
    CALL,
    DYNAMIC,
    FORWARDED,
    FUNCTION_KINDS,
    IMPLICIT,
    UNRESOLVED,
    Symbol,
    SymbolID,
)
from cindex.query.by_name import NameResolver
from cindex.query.names import with_redeclarations
from cindex.query.relations import all_related
from cindex.query.results import SymbolLocation, Via, parse_id, reference_matches, to_locations
from cindex.store.database import Store
from cindex.store.graph import related_pairs
from cindex.store.links import has_link_to_any
from cindex.store.name_references import name_references_in
from cindex.store.readers import VariantReaders
from cindex.store.symbols import (
    declarations_of,
    implicit_functions_among,
    occurrences_in,
    references_to,
    relation_sources,
    relation_targets,
    symbols_by_id,
)

MAY_DISPATCH = DYNAMIC | UNRESOLVED  # clang does not say whether a broken call is virtual.


def callers(store: Store, symbols: Iterable[SymbolID], direct: bool) -> list[SymbolLocation]:
    """Each call of these symbols. A result's name is that of the caller.

    A member function that the compiler supplies has no text to look at, so its callers are given
    too. `direct` leaves out the calls that reach a method only through virtual dispatch.
    """
    callees, matches = {each: each for each in symbols}, []  # Each with what it was reached from.
    visited, resolver = set(callees), NameResolver(store)
    via: Via | None = None
    while callees:
        named = resolver.references_to(symbols_by_id(store, callees).values())
        calls = [each for callee in callees for each in references_to(store, callee, CALL)]
        calls += [each for each in named if each.role & CALL]
        overridden = {} if direct else _overridden_methods(store, callees)
        virtual = [each for base in overridden for each in references_to(store, base, MAY_DISPATCH)]
        matches += reference_matches(store, calls, True, via, callees)
        matches += reference_matches(store, virtual, True, "virtual", overridden)
        implied = {
            each.container: callees.get(each.symbol) or overridden[each.symbol]
            for each in (*calls, *virtual)
            if each.role & (IMPLICIT | FORWARDED) and each.container not in visited
        }
        callees = {each: implied[each] for each in implicit_functions_among(store, implied)}
        visited.update(callees)
        via = "implicit"
    return to_locations(store, matches)


def may_be_linked(store: Store, functions: list[Symbol], calls: list[SymbolLocation]) -> bool:
    """Whether a link leads to a function, to a method that it overrides, or to a caller."""
    ids = {each.id for each in functions} | {parse_id(each.id) for each in calls if each.id}
    ids.update(*(all_related(store, each.id, relation_targets, "override") for each in functions))
    ids.update(each.id for each in with_redeclarations(store, functions, FUNCTION_KINDS))
    nodes = [f"function:{each.qualified_name}" for each in functions]
    return has_link_to_any(store, [*nodes, *(f"symbol:{id}" for id in ids)])


def callees(
    store: Store, symbols: Collection[SymbolID], direct: bool, configuration: str | None
) -> list[SymbolLocation]:
    """Each call that these symbols make. A result's name is that of the callee.

    Unless `direct` is set, a virtual call also gives each override in `configuration`, or in any.
    """
    calls, resolver = occurrences_in(store, symbols, CALL), NameResolver(store)
    for symbol in symbols:
        calls += resolver.resolve(name_references_in(store, symbol, CALL))
    dynamic = [] if direct else [each for each in calls if each.role & MAY_DISPATCH]
    configurations = VariantReaders.of(store).configurations

    def is_built(method: SymbolID) -> bool:
        declared = declarations_of(store, method) if configuration else None
        return declared is None or any(configuration in configurations(d.variant) for d in declared)

    overrides = {
        method: list(filter(is_built, all_related(store, method, relation_sources, "override")))
        for method in {each.symbol for each in dynamic}
    }
    virtual = [call._replace(symbol=each) for call in dynamic for each in overrides[call.symbol]]
    parents = {each: each for each in symbols}
    matches = reference_matches(store, calls, parents=parents)
    matches += reference_matches(store, virtual, via="virtual", parents=parents)
    return to_locations(store, matches)


def _overridden_methods(
    store: Store, methods: Mapping[SymbolID, SymbolID]
) -> dict[SymbolID, SymbolID]:
    """What the methods override. Each has the value of a method that overrides it."""
    return {base: methods[each] for each, base in related_pairs(store, "override", methods)}
