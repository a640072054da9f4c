"""Queries about classes: their bases, their derived classes and their members."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cindex.model.symbols import (
    CLASS_KINDS,
    DEFINITION,
    IMPLICIT,
    Occurrence,
    RelationKind,
    SymbolID,
)
from cindex.query.relations import main_declarations
from cindex.query.results import (
    Match,
    SymbolLocation,
    declaration_locations,
    format_id,
    to_locations,
)
from cindex.store.database import Store
from cindex.store.symbols import (
    declarations_in,
    relation_sources,
    relation_targets,
    symbols_by_id,
)

_Step = Callable[[Store, RelationKind, SymbolID], list[SymbolID]]
_UNNAMED = ("(anonymous", "(unnamed")


class Hierarchy(NamedTuple):
    results: list[SymbolLocation]
    edges: list[tuple[str, str]]
    """By ID, each class with a direct base, or each method with one that it directly overrides."""


def derived(store: Store, symbols: Iterable[SymbolID], depth: int | None) -> Hierarchy:
    """The derived classes or the overriding methods, sorted by position."""
    results, edges = _walk(store, symbols, relation_sources, depth)
    return Hierarchy(results, [(child, parent) for parent, child in edges])


def bases(store: Store, symbols: Iterable[SymbolID], depth: int | None) -> Hierarchy:
    """The base classes or the overridden methods, the nearest first."""
    results, edges = _walk(store, symbols, relation_targets, depth)
    return Hierarchy(sorted(results, key=lambda each: each.depth or 0), edges)


def _walk(store: Store, start: Iterable[SymbolID], step: _Step, depth: int | None) -> Hierarchy:
    """A result's `parent` is the first symbol from which it was reached."""
    level = sorted(start)
    visited, edges, number = set(level), [], 0
    reached: dict[SymbolID, tuple[int, str]] = {}
    while level and number != depth:
        number, following = number + 1, []
        for symbol in level:
            for found in step(store, "base", symbol) + step(store, "override", symbol):
                if found != symbol:  # A template can derive from its own specialization.
                    edges.append((format_id(symbol), format_id(found)))
                    reached.setdefault(found, (number, format_id(symbol)))
                if found not in visited:
                    visited.add(found)
                    following.append(found)
        level = following
    by_id = {format_id(symbol): place for symbol, place in reached.items()}
    declared = [each for symbol in reached for each in main_declarations(store, symbol)]
    results = [
        each._replace(depth=by_id[each.id or ""][0], parent=by_id[each.id or ""][1])
        for each in declaration_locations(store, declared)
    ]
    return Hierarchy(results, edges)


def members(store: Store, scopes: Iterable[SymbolID]) -> list[SymbolLocation]:
    """What classes, enums or namespaces declare themselves, each where it is first declared.

    The members of an unnamed member, such as an anonymous union, count too.
    """
    owners, matches = {each: each for each in scopes}, list[Match]()
    while owners:
        written = (each for each in declarations_in(store, owners) if not each.role & IMPLICIT)
        declared = sorted(written, key=lambda each: each[:3])
        symbols = symbols_by_id(store, {each.symbol for each in declared})
        chosen: dict[SymbolID, Occurrence] = {}
        for each in declared:
            is_type = symbols[each.symbol].kind in (*CLASS_KINDS, "enum")
            if each.symbol not in chosen or (is_type and each.role & DEFINITION):
                chosen[each.symbol] = each
        kept = (each for each in declared if each[:3] == chosen[each.symbol][:3])
        matches += (
            Match(each, symbols[each.symbol], parent=owners[each.container]) for each in kept
        )
        unnamed = (e for e in chosen.values() if symbols[e.symbol].name.startswith(_UNNAMED))
        owners = {
            each.symbol: owners[each.container] for each in unnamed if each.symbol not in owners
        }
    return to_locations(store, matches)
