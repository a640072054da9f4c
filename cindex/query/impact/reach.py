"""Walks from the touched symbols to everything that uses them, directly or not."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from cindex.model.symbols import DECLARATION, FUNCTION_KINDS, VARIABLE_KINDS, SymbolID
from cindex.query.by_name import NameResolver
from cindex.query.impact.gtest import GTEST_NAMESPACE
from cindex.query.use_graph import UseGraph
from cindex.store.database import Store, VariantID
from cindex.store.files import find_file
from cindex.store.graph import expanding_declarations, kinds_of
from cindex.store.symbols import occurrences_in_file, symbols_by_id

_WITH_CODE = FUNCTION_KINDS | VARIABLE_KINDS


class Reach(NamedTuple):
    levels: list[dict[SymbolID, SymbolID]]
    """By their distance from the change, the symbols, each with one that it uses, or 0."""
    kinds: dict[SymbolID, str]
    """The kind of each symbol in `levels`."""
    overridden: Collection[SymbolID]
    """The methods that those symbols override."""
    unused_variables: set[SymbolID]
    """No code names these. So their initializers are there to run, as a registration's does."""


def reach_of(
    store: Store, touched: set[SymbolID], accepts_variant: Callable[[VariantID], bool] | None
) -> Reach:
    """Follows all references, not only calls, as a function may be called through a pointer."""
    graph = UseGraph(store, only_calls=False, accepts_variant=accepts_variant)
    kinds = {id: kind for id, kind in kinds_of(store, touched).items() if kind != "namespace"}
    # GoogleTest calls each test, so a walk through it would lead from one test to all others.
    is_gtest_touched = len(kinds_of(store, kinds, GTEST_NAMESPACE)) < len(kinds)
    skipped_scope = None if is_gtest_touched else GTEST_NAMESPACE
    levels, unused = [level := dict.fromkeys(kinds, 0)], set[SymbolID]()
    while level:
        unused.update(each for each in level if kinds[each] in ("variable", "static-variable"))
        macros = [each for each in level if kinds[each] == "macro"]
        users: dict[SymbolID, SymbolID] = {}
        for user, used, *_ in (*graph.edges_into(level), *_users_of_macros(store, macros)):
            unused.discard(used)
            if user not in kinds and (user not in users or kinds[used] not in FUNCTION_KINDS):
                users[user] = used
        # A class names a function in a `friend` or a `using`, and does not change with its body.
        found = {
            user: kind
            for user, kind in kinds_of(store, users, skipped_scope).items()
            if kind in _WITH_CODE
            or (kind != "namespace" and kinds[users[user]] not in FUNCTION_KINDS)
        }
        kinds |= found
        if level := {user: users[user] for user in found}:
            levels.append(level)
    return Reach(levels, kinds, graph.dispatching_users.keys(), unused)


def _users_of_macros(store: Store, macros: list[SymbolID]) -> Iterator[tuple[SymbolID, SymbolID]]:
    """A macro that an `#if` tests can change anything in the file of that `#if`."""
    if not macros:
        return
    yield from ((user, macro) for macro, user in expanding_declarations(store, macros))
    testing: dict[str, SymbolID] = {}
    for each in NameResolver(store).references_to(symbols_by_id(store, macros).values()):
        if each.container:
            yield each.container, each.symbol
        else:
            testing[each.file] = each.symbol
    for path, macro in testing.items():
        if file := find_file(store, path):
            declared = occurrences_in_file(store, file.id, DECLARATION)
            yield from ((each.symbol, macro) for each in declared)
