"""Queries about calls: who calls a function, and what a function calls."""

from collections.abc import Iterable

from cindex.model.symbols import (
    CALL,
    DYNAMIC,
    FORWARDED,
    FUNCTION_KINDS,
    IMPLICIT,
    UNRESOLVED,
    Occurrence,
    Symbol,
    SymbolID,
)
from cindex.query.by_name import NameResolver
from cindex.query.names import with_redeclarations
from cindex.query.relations import all_related
from cindex.query.results import SymbolLocation, Via, parse_id, reference_matches, to_locations
from cindex.store.database import Store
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

_MAY_DISPATCH = DYNAMIC | UNRESOLVED  # clang does not say whether a broken call is virtual.


def callers(store: Store, symbols: Iterable[SymbolID], direct: bool) -> list[SymbolLocation]:
    """Each call of these symbols. A result's name is that of the caller.

    A member function that the compiler supplies has no text to look at, so its callers are given
    too. `direct` leaves out the calls that reach a method only through virtual dispatch.
    """
    callees, matches = set(symbols), []
    visited, resolver = set(callees), NameResolver(store)
    via: Via | None = None
    while callees:
        named = resolver.references_to(symbols_by_id(store, callees).values())
        calls = [each for callee in callees for each in references_to(store, callee, CALL)]
        calls += [each for each in named if each.role & CALL]
        virtual = [] if direct else _calls_through_bases(store, callees)
        matches += reference_matches(store, calls, named_after_container=True, via=via)
        matches += reference_matches(store, virtual, named_after_container=True, via="virtual")
        implied = (each for each in (*calls, *virtual) if each.role & (IMPLICIT | FORWARDED))
        callees = implicit_functions_among(store, {each.container for each in implied} - visited)
        visited |= callees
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
    store: Store, symbols: Iterable[SymbolID], direct: bool, configuration: str | None
) -> list[SymbolLocation]:
    """Each call that these symbols make. A result's name is that of the callee.

    Unless `direct` is set, a virtual call also gives each override in `configuration`, or in any.
    """
    calls = []
    for symbol in symbols:
        calls += occurrences_in(store, symbol, CALL)
        calls += NameResolver(store).resolve(name_references_in(store, symbol, CALL))
    dynamic = [] if direct else [each for each in calls if each.role & _MAY_DISPATCH]
    configurations = VariantReaders(store).configurations

    def is_built(method: SymbolID) -> bool:
        declared = declarations_of(store, method) if configuration else None
        return declared is None or any(configuration in configurations(d.variant) for d in declared)

    overrides = {
        method: list(filter(is_built, all_related(store, method, relation_sources, "override")))
        for method in {each.symbol for each in dynamic}
    }
    virtual = [call._replace(symbol=each) for call in dynamic for each in overrides[call.symbol]]
    matches = reference_matches(store, calls) + reference_matches(store, virtual, via="virtual")
    return to_locations(store, matches)


def _calls_through_bases(store: Store, methods: Iterable[SymbolID]) -> list[Occurrence]:
    overridden = {
        base for each in methods for base in all_related(store, each, relation_targets, "override")
    }
    return [call for method in overridden for call in references_to(store, method, _MAY_DISPATCH)]
