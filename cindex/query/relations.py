"""Queries about symbols: where they are declared, used, read and written."""

from collections.abc import Callable, Iterable

from cindex.model.symbols import (
    CALL,
    CXX,
    DEFINITION,
    FUNCTION_KINDS,
    IMPLICIT,
    READ,
    REFERENCE,
    VARIABLE_KINDS,
    WRITE,
    Occurrence,
    RelationKind,
    Symbol,
    SymbolID,
)
from cindex.query.by_name import NameResolver
from cindex.query.results import (
    Match,
    SymbolLocation,
    declaration_locations,
    reference_matches,
    to_locations,
)
from cindex.store.database import Store
from cindex.store.name_references import references_named
from cindex.store.symbols import (
    declarations_of,
    references_to,
    relation_targets,
    symbols_by_id,
)

_KINDS_WITH_CODE = FUNCTION_KINDS | VARIABLE_KINDS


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


def references(store: Store, symbols: list[Symbol]) -> list[SymbolLocation]:
    found = [each for symbol in symbols for each in references_to(store, symbol.id, REFERENCE)]
    found += NameResolver(store).references_to(symbols)
    return to_locations(store, reference_matches(store, found))


def accesses(store: Store, symbols: list[Symbol], role: int) -> list[SymbolLocation]:
    """The references that read, or that write. `role` has `READ`, `WRITE` or both.

    A reference with neither role hands out a non-const pointer or reference, so it may do either.
    """
    certain, possible = [], []
    for symbol in symbols:
        for each in references_to(store, symbol.id, REFERENCE):
            own = each.role & (READ | WRITE) if symbol.kind in VARIABLE_KINDS else READ
            if own & role:
                certain.append(each)
            elif not own:
                possible.append(each)
    matches = reference_matches(store, certain) + reference_matches(store, possible, via="possible")
    return to_locations(store, matches)


def conditions_on_macro(
    store: Store, name: str, known: list[SymbolLocation]
) -> list[SymbolLocation]:
    """The conditions that test a name, even in units that define no such macro, except `known`."""
    macro, positions = Symbol(0, "", name, "macro", CXX), {each[:3] for each in known}
    tests = (each for each in references_named(store, [name]) if each.place == "condition")
    others = (each.occurrence for each in tests if each.occurrence[:3] not in positions)
    return to_locations(store, (Match(each, macro) for each in others))


def addresses_taken(store: Store, symbols: list[Symbol]) -> list[Occurrence]:
    """Where code names these functions, or methods that they override, without calling them."""
    functions = {each.id for each in symbols if each.kind in FUNCTION_KINDS}
    functions.update(*(all_related(store, f, relation_targets, "override") for f in set(functions)))
    uses = [each for function in functions for each in references_to(store, function, REFERENCE)]
    containers = symbols_by_id(store, {each.container for each in uses}).values()
    with_code = {each.id for each in containers if each.kind in _KINDS_WITH_CODE}
    taken = (each for each in uses if each.container in with_code and not each.role & CALL)
    return sorted(taken, key=lambda each: each[:3])


def main_declarations(store: Store, symbol: SymbolID) -> list[Occurrence]:
    """The written definitions of a symbol, or its declarations if it has no definition."""
    declared = [each for each in declarations_of(store, symbol) if not each.role & IMPLICIT]
    return [each for each in declared if each.role & DEFINITION] or declared


def all_related(
    store: Store,
    symbol: SymbolID,
    step: Callable[[Store, RelationKind, SymbolID], list[SymbolID]],
    kind: RelationKind,
) -> set[SymbolID]:
    """The symbols that any number of steps along a relation lead to."""
    found, queue = {symbol}, [symbol]
    while queue:
        direct = set(step(store, kind, queue.pop()))
        queue += direct - found  # Cycles exist: a template can derive from its own specialization.
        found |= direct
    return found - {symbol}
