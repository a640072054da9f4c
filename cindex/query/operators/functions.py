"""Follows the C++ calls that lie between an operator's registration and its kernels."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from cindex.model.links import split_node, symbol_of_node
from cindex.model.operator_rules import OperatorRules
from cindex.model.symbols import FUNCTION_KINDS, REFERENCE, Symbol, SymbolID
from cindex.query.names import with_redeclarations
from cindex.query.operators.graph import LinkGraph
from cindex.query.relations import all_related
from cindex.store.database import Store
from cindex.store.links import StoredLink
from cindex.store.symbols import (
    occurrences_in,
    references_to,
    relation_sources,
    relation_targets,
    symbols_by_id,
    symbols_named,
)

_MAX_HELPER_DEPTH = 3


class LinkedFunctions:
    def __init__(self, store: Store, rules: OperatorRules, graph: LinkGraph) -> None:
        self._store, self._rules, self._graph = store, rules, graph
        self._used_by, self._users_of = cache(self._find_used), cache(self._find_users)

    def of_node(self, node: str) -> list[Symbol]:
        if symbol := symbol_of_node(node):
            return with_redeclarations(
                self._store, [*symbols_by_id(self._store, [symbol]).values()]
            )
        kind, name = split_node(node)
        named = symbols_named(self._store, name.rpartition("::")[2]) if kind == "function" else []
        return [s for s in named if s.qualified_name == name and s.kind in FUNCTION_KINDS]

    def behind_wrapper(self, function: Symbol) -> list[tuple[str, Symbol]]:
        """What a generated wrapper calls, each with its role. Empty for any other function."""
        return [
            (role, redeclared)
            for rule in self._rules.wrappers
            if re.fullmatch(rule.name, function.qualified_name)
            for role, pattern in rule.callees.items()
            for callee in self._used_by(function)
            if callee.kind in FUNCTION_KINDS and re.fullmatch(pattern, callee.qualified_name)
            for redeclared in self.with_redeclarations(callee)
        ]

    def with_redeclarations(self, function: Symbol) -> list[Symbol]:
        """A generated source may repeat a header's class in order to define a kernel's method."""
        return with_redeclarations(self._store, [function], FUNCTION_KINDS)

    def overrides_of(self, function: Symbol) -> list[Symbol]:
        ids = all_related(self._store, function.id, relation_sources, "override")
        return sorted(symbols_by_id(self._store, ids).values())

    def registered_in_place_of(self, function: Symbol) -> set[SymbolID]:
        """The function itself, its wrappers, and the methods that it overrides."""
        symbols = self.with_redeclarations(function)
        symbols += [wrapper for each in symbols for wrapper in self._wrappers_of(each)]
        overridden = all_related(self._store, function.id, relation_targets, "override")
        return {each.id for each in symbols} | overridden

    def _wrappers_of(self, function: Symbol) -> list[Symbol]:
        rules = [
            rule
            for rule in self._rules.wrappers
            if any(re.fullmatch(each, function.qualified_name) for each in rule.callees.values())
        ]
        users = self._users_of(function) if rules else []
        return [u for u in users if any(re.fullmatch(r.name, u.qualified_name) for r in rules)]

    def dispatched_by(self, kernel: Symbol) -> list[StoredLink]:
        """The registrations of the variables, such as a DispatchStub, that a kernel calls."""
        functions = self._with_helpers([kernel], self._used_by, _MAX_HELPER_DEPTH)
        used = dict.fromkeys(each for function in functions for each in self._used_by(function))
        variables = (each for each in used if each.kind == "variable")
        return [
            link for each in variables for link in self._graph.outgoing(f"variable:{each.name}")
        ]

    def dispatching_through(self, variable: str) -> list[Symbol]:
        named = (each for each in symbols_named(self._store, variable) if each.kind == "variable")
        users = [user for each in named for user in self._users_of(each)]
        return self._with_helpers(users, self._users_of, _MAX_HELPER_DEPTH)

    def operators_called_by(self, kernel: Symbol) -> list[str]:
        functions = self._with_helpers([kernel], self._used_by, depth=1)
        called = [each for function in functions for each in self._used_by(function)]
        for each in list(called):
            if any(re.fullmatch(name, each.qualified_name) for name in self._rules.entry_points):
                called += self._used_by(each)
        nodes = dict.fromkeys(f"function:{each.qualified_name}" for each in called)
        links = (link for node in nodes for link in self._graph.outgoing(node))
        return list(dict.fromkeys(link.target for link in links if link.role == "operator"))

    def _with_helpers(
        self, start: Iterable[Symbol], step: Callable[[Symbol], list[Symbol]], depth: int
    ) -> list[Symbol]:
        """The functions of the namespaces of kernels, up to `depth` steps away."""
        namespaces = tuple(self._rules.dispatch_namespaces)

        def are_helpers(symbols: Iterable[Symbol]) -> dict[Symbol, None]:
            functions = (each for each in symbols if each.kind in FUNCTION_KINDS)
            return dict.fromkeys(each for each in functions if each.scope.startswith(namespaces))

        found = level = are_helpers(start)
        for _ in range(depth):
            level = are_helpers(s for each in level for s in step(each) if s not in found)
            found = found | level
        return list(found)

    def _find_used(self, function: Symbol) -> list[Symbol]:
        uses = sorted(each[:4] for each in occurrences_in(self._store, [function.id], REFERENCE))
        symbols = symbols_by_id(self._store, {each[3] for each in uses})
        return list(dict.fromkeys(symbols[each[3]] for each in uses))

    def _find_users(self, symbol: Symbol) -> list[Symbol]:
        containers = {each.container for each in references_to(self._store, symbol.id, REFERENCE)}
        return sorted(symbols_by_id(self._store, containers).values())
