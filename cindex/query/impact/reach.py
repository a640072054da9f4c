"""Walks from the touched symbols to everything that uses them, directly or not."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain

from cindex.model.symbols import DECLARATION, FUNCTION_KINDS, VARIABLE_KINDS, SymbolID
from cindex.query.by_name import NameResolver
from cindex.query.impact.gtest import GTEST_NAMESPACE
from cindex.query.use_graph import UseGraph
from cindex.store.database import Store, VariantID
from cindex.store.files import find_file
from cindex.store.graph import expanding_declarations, kinds_of, related_pairs, scopes_of
from cindex.store.symbols import declared_in_checkout, occurrences_in_file, symbols_by_id

_WITH_CODE = FUNCTION_KINDS | VARIABLE_KINDS


class Reach:
    """Follows all references, not only calls, as a function may be called through a pointer."""

    def __init__(
        self,
        store: Store,
        touched: Collection[SymbolID],
        accepts_variant: Callable[[VariantID], bool] | None,
    ) -> None:
        self._store = store
        self._graph = UseGraph(store, only_calls=False, accepts_variant=accepts_variant)
        self.kinds = {
            s: kind for s, kind in kinds_of(store, touched).items() if kind != "namespace"
        }
        """The kind of each symbol in `levels`."""
        self.levels = [dict.fromkeys(self.kinds, 0)]
        """By their distance from the change, the symbols, each with one that it uses, or 0."""
        # GoogleTest calls each test, so a walk through it would lead from one test to all others.
        is_gtest_touched = len(kinds_of(store, self.kinds, GTEST_NAMESPACE)) < len(self.kinds)
        self._skipped_scope = None if is_gtest_touched else GTEST_NAMESPACE

    @property
    def is_finished(self) -> bool:
        return not self.levels[-1]

    @property
    def overridden(self) -> Collection[SymbolID]:
        """The methods that the symbols override, except for the last level."""
        return self._graph.dispatching_users.keys()

    def add_level(self) -> None:
        level, kinds, graph = self.levels[-1], self.kinds, self._graph
        functions = [each for each in level if kinds[each] in FUNCTION_KINDS]
        others = [each for each in level if kinds[each] not in FUNCTION_KINDS]
        macros = [each for each in others if kinds[each] == "macro"]
        indirect = (each[:2] for each in graph.indirect_edges_into(level))
        of_others = chain(_users_of_macros(self._store, macros), graph.naming_users(others))
        users = dict(chain(indirect, graph.naming_users(functions), of_others))  # The last wins.
        classes = dict(self._classes_called_by_libraries(functions))
        users |= classes
        candidates = kinds_of(self._store, users.keys() - kinds.keys(), self._skipped_scope)
        # A class names a function in a `friend` or a `using`, and does not change with its body.
        found = {
            user: kind
            for user, kind in candidates.items()
            if kind in _WITH_CODE
            or user in classes
            or (kind != "namespace" and kinds[users[user]] not in FUNCTION_KINDS)
        }
        kinds |= found
        self.levels.append({user: users[user] for user in found})

    def _classes_called_by_libraries(
        self, functions: list[SymbolID]
    ) -> list[tuple[SymbolID, SymbolID]]:
        """The index has no calls in libraries. So an override of a library's method is taken to
        run wherever its class is used. `gtest` knows when GoogleTest calls a test's methods."""
        methods = (each for each in functions if self.kinds[each] != "function")
        pairs = related_pairs(self._store, "override", methods)
        bases = symbols_by_id(self._store, {base for _, base in pairs})
        own = declared_in_checkout(self._store, bases)
        foreign = {
            id
            for id, base in bases.items()
            if base.scope != f"{GTEST_NAMESPACE}Test::"
            and (id not in own or base.scope.startswith(GTEST_NAMESPACE) or not self._is_used(id))
        }
        return scopes_of(self._store, {method for method, base in pairs if base in foreign})

    def _is_used(self, overridden: SymbolID) -> bool:
        return bool(self._graph.dispatching_users.get(overridden))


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
