"""Leads from a C++ function back to the operators and Python names that run it."""

from collections.abc import Iterable, Iterator

from cindex.model.links import split_node
from cindex.model.symbols import FUNCTION_KINDS, Symbol
from cindex.query.operators.functions import LinkedFunctions
from cindex.query.operators.graph import LinkGraph
from cindex.query.operators.kernels import KernelFinder
from cindex.query.results import format_id
from cindex.store.links import StoredLink


class ReverseLinks:
    def __init__(self, graph: LinkGraph, functions: LinkedFunctions, kernels: KernelFinder) -> None:
        self._graph, self._functions, self._kernels = graph, functions, kernels

    def sources_of(self, symbols: Iterable[Symbol]) -> list[str]:
        """The operators, and the Python names of plain bindings, whose chains have a function."""
        found: dict[str, None] = {}
        for symbol in (each for each in symbols if each.kind in FUNCTION_KINDS):
            for link in self._links_to(symbol):
                if link.role != "kernel" or self._has_kernel(link.source, symbol):
                    found |= dict.fromkeys(self.operators_of(link.source))
        return list(found)

    def operators_of(self, node: str) -> list[str]:
        """Replaces the name of a kernel with its operators, and adds those that invoke them."""
        found = [node]
        if node.startswith("kernel:"):
            found = list(dict.fromkeys(each.source for each in self._graph.incoming(node))) or found
        elif node.startswith("variable:"):
            return self.sources_of(self._functions.dispatching_through(split_node(node)[1]))
        for each in found:  # The list grows during the loop.
            invoking = (link.source for link in self._graph.incoming(each) if link.role == "invoke")
            found += sorted(set(invoking) - set(found))
        return found

    def python_links(self, node: str) -> list[StoredLink]:
        """The links from the Python names that call an operator or a binding."""
        is_python = node.startswith("python:")
        links = self._graph.outgoing(node) if is_python else self._graph.incoming(node)
        return [each for each in links if each.source.startswith("python:")]

    def _links_to(self, function: Symbol) -> Iterator[StoredLink]:
        yield from self._graph.incoming(f"function:{function.qualified_name}")
        for each in (function, *self._functions.wrappers_of(function)):
            yield from self._graph.incoming(f"symbol:{each.id}")

    def _has_kernel(self, node: str, function: Symbol) -> bool:
        """A schema names all overloads of a function, but a parsed registration only one."""
        if not node.startswith("operator:"):
            return True
        steps = self._kernels.steps(self._kernels.registrations(node))
        same_name = {each.id for each in steps if each.name == function.qualified_name}
        return not same_name - {None} or format_id(function.id) in same_name
