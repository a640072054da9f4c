"""Finds the registrations and kernels of an operator, for each backend."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cindex.model.links import range_of_lambda, split_node
from cindex.model.operator_rules import OperatorRules
from cindex.model.symbols import Symbol
from cindex.query.operators.backends import Backends
from cindex.query.operators.functions import LinkedFunctions
from cindex.query.operators.graph import LinkGraph
from cindex.query.operators.steps import OperatorStep, StepFactory, StepRole
from cindex.store.links import StoredLink

UNDEFINED = "undefined"
UNKNOWN_FUNCTION = "(unknown)"


class KernelFinder:
    def __init__(
        self, rules: OperatorRules, graph: LinkGraph, functions: LinkedFunctions, steps: StepFactory
    ) -> None:
        self._graph, self._functions, self._steps = graph, functions, steps
        self._backends = Backends(rules)

    def registrations(self, node: str) -> list[StoredLink]:
        """The links from an operator, or from its kernels' names, to functions."""
        found = []
        for link in (each for each in self._graph.outgoing(node) if each.role == "kernel"):
            is_named = link.target.startswith("kernel:")
            found += self._graph.outgoing(link.target) if is_named else [link]
        return _best_for_each_backend(found)

    def steps(self, registrations: list[StoredLink]) -> list[OperatorStep]:
        """Each registration, followed by the definitions that it leads to.

        A registration that leads to none has the kind `undefined`, and its function's name.
        """
        steps = []
        chosen: dict[str, list[Symbol]] = defaultdict(list)
        for link, data_types in _with_data_types(sorted(registrations, key=self._order)):
            backend, found = link.backend or None, list(self._steps_behind(link, chosen))
            registration = self._steps.at_link(link, "registration")
            if not any(each.role == "kernel" for each in found) and not link.is_from_text:
                registration = registration._replace(name=self.target_name(link), kind=UNDEFINED)
                if not link.variant:  # A schema names the kernels of every backend.
                    registration = registration._replace(via="text", configs=())
            steps.append(registration._replace(backend=backend, data_types=data_types))
            steps += [
                s if s.backend or s.role == "infer" else s._replace(backend=backend) for s in found
            ]
        return steps

    def target_name(self, link: StoredLink) -> str:
        kind, name = split_node(link.target)
        if kind != "symbol":
            return name or UNKNOWN_FUNCTION
        functions = self._functions.of_node(link.target)
        wrapped = (
            each for function in functions for each in self._functions.behind_wrapper(function)
        )
        named = [callee for role, callee in wrapped if role == "kernel"] or functions
        return named[0].qualified_name if named else UNKNOWN_FUNCTION

    def definitions(self, link: StoredLink, role: StepRole) -> list[OperatorStep]:
        """The functions that a link leads to. For a lambda, also those that it calls."""
        if not (extent := range_of_lambda(link.target)):
            symbols = self._functions.of_node(link.target)
            overrides = [
                each for symbol in symbols for each in self._functions.overrides_of(symbol)
            ]
            return [
                step._replace(via="virtual") if each in overrides else step
                for each in symbols + overrides
                for step in self._steps.at_definitions(each, role, link.variant)
            ]
        siblings = (each for each in self._graph.outgoing(link.source) if each[:3] == link[:3])
        calls = (each for each in siblings if each.role == "call" and role == "kernel")
        called = [
            step._replace(via="call") for each in calls for step in self.definitions(each, role)
        ]
        return [self._steps.at_lambda(link, role, extent), *called]

    def _order(self, link: StoredLink) -> tuple[object, ...]:
        return not self._backends.is_main(link.backend), not link.variant, link.backend, link

    def _steps_behind(
        self, link: StoredLink, chosen: dict[str, list[Symbol]]
    ) -> Iterator[OperatorStep]:
        """`chosen` has the overloads that parsed registrations chose. A schema has only a name."""
        if range_of_lambda(link.target):
            yield from self.definitions(link, "kernel")
        for registered in chosen.get(link.target) or self._functions.of_node(link.target):
            wrapped = self._functions.behind_wrapper(registered)
            if not any(role == "kernel" for role, _ in wrapped):
                wrapped.append(("kernel", registered))
            for role, function in wrapped:
                if role == "infer":
                    yield from self._steps.at_definitions(function, "infer", link.variant)
                    continue
                if link.variant:
                    chosen[f"function:{function.qualified_name}"].append(function)
                yield from self._steps.at_definitions(function, "kernel", link.variant)
                if not link.source.startswith("variable:"):
                    yield from self.steps(self._dispatched(function, link.backend))

    def _dispatched(self, kernel: Symbol, backend: str) -> list[StoredLink]:
        """A kernel of a backend such as `SparseCPU` can dispatch only to those of `CPU`."""
        links = _best_for_each_backend(self._functions.dispatched_by(kernel))
        if not backend or self._backends.is_composite(backend):
            return links
        return [each._replace(backend=backend) for each in links if backend.endswith(each.backend)]


def _best_for_each_backend(links: list[StoredLink]) -> list[StoredLink]:
    """What clang has parsed makes the same registration in a schema, or in text, needless."""
    parsed = [each for each in links if each.variant]
    backends = {(each.source, backend) for each in parsed for backend in (each.backend, "")}
    lines = {each[:2] for each in parsed}
    others = (each for each in links if not each.variant and each[:2] not in lines)
    return parsed + [each for each in others if (each.source, each.backend) not in backends]


def _with_data_types(links: Iterable[StoredLink]) -> list[tuple[StoredLink, tuple[str, ...]]]:
    """Merges the links of one macro, which registers a kernel for each data type."""
    merged: dict[StoredLink, tuple[StoredLink, list[str]]] = {}
    for link in links:
        key = link._replace(
            data_type="", variant=0, target="" if link.is_from_text else link.target
        )
        merged.setdefault(key, (link, []))[1].append(link.data_type)
    return [(link, tuple(dict.fromkeys(filter(None, types)))) for link, types in merged.values()]
