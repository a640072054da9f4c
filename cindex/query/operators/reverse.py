"""Leads from a C++ function back to the operators and Python names that run it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cindex.model.links import split_node
from cindex.model.symbols import FUNCTION_KINDS, Symbol
from cindex.query.operators.functions import LinkedFunctions
from cindex.query.operators.graph import LinkGraph
from cindex.query.operators.kernels import KernelFinder
from cindex.query.results import format_id
from cindex.store.links import StoredLink


class Origins(NamedTuple):
    """Where chains start in C++."""

    operators: list[str]
    bindings: list[StoredLink]
    """These are links, because bindings in different modules can have one node."""

    def __bool__(self) -> bool:
        return bool(self.operators or self.bindings)


class ReverseLinks:
    def __init__(self, graph: LinkGraph, functions: LinkedFunctions, kernels: KernelFinder) -> None:
        self._graph, self._functions, self._kernels = graph, functions, kernels

    def of_functions(self, symbols: Iterable[Symbol]) -> Origins:
        """The operators and bindings whose chains have one of the functions."""
        return self.of_links(
            link
            for symbol in symbols
            if symbol.kind in FUNCTION_KINDS
            for link in self._links_to(symbol)
            if link.role != "kernel" or self._has_kernel(link.source, symbol)
        )

    def of_links(self, links: Iterable[StoredLink]) -> Origins:
        operators, bindings, visited = list[str](), list[StoredLink](), set[str]()
        for link in links:
            if link.source.startswith("python:"):
                siblings = self._graph.outgoing(link.source)
                operators += [each.target for each in siblings if each.role == "operator"]
                bindings += [e for e in siblings if e.role == "binding" and e[:3] == link[:3]]
            elif link.source not in visited:
                visited.add(link.source)
                operators += self.operators_of(link.source)
        return Origins(list(dict.fromkeys(operators)), list(dict.fromkeys(bindings)))

    def operators_of(self, node: str) -> list[str]:
        """Replaces the name of a kernel with its operators, and adds those that invoke them."""
        kind, name = split_node(node)
        if kind == "variable":
            callers = self._functions.dispatching_through(name)
            links = ((each, link) for each in callers for link in self._links_to(each))
            return self.of_links(
                link
                for caller, link in links
                if link.source.startswith("operator:") and self._has_kernel(link.source, caller)
            ).operators
        found = [node]
        if kind == "kernel":
            found = list(dict.fromkeys(each.source for each in self._graph.incoming(node))) or found
        for each in found:  # The list grows during the loop.
            invoking = (link.source for link in self._graph.incoming(each) if link.role == "invoke")
            found += sorted(set(invoking) - set(found))
        return found

    def python_links(self, origins: Origins) -> list[StoredLink]:
        """The links from the Python names that call the operators and bindings."""
        incoming = (link for each in origins.operators for link in self._graph.incoming(each))
        return [each for each in incoming if each.source.startswith("python:")] + origins.bindings

    def _links_to(self, function: Symbol) -> Iterator[StoredLink]:
        yield from self._graph.incoming(f"function:{function.qualified_name}")
        for id in self._functions.registered_in_place_of(function):
            yield from self._graph.incoming(f"symbol:{id}")

    def _has_kernel(self, node: str, function: Symbol) -> bool:
        """A schema names all overloads of a function, but a parsed registration only one."""
        if not node.startswith("operator:"):
            return True
        steps = self._kernels.steps(self._kernels.registrations(node))
        kernels = (each for each in steps if each.role == "kernel")
        same_name = {each.id for each in kernels if each.name == function.qualified_name}
        own = {format_id(each.id) for each in self._functions.with_redeclarations(function)}
        return not same_name or bool(own & same_name)
