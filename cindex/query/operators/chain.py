"""Puts together the answer of `cindex op`: each step from a Python function to the kernels."""

import re
from collections.abc import Iterable

from cindex.model.links import node_key, split_node
from cindex.query.operators.context import LinkContext
from cindex.query.operators.graph import NativeLinks
from cindex.query.operators.kernels import UNDEFINED
from cindex.query.operators.python_calls import native_calls
from cindex.query.operators.start import find_start
from cindex.query.operators.steps import OperatorChain, OperatorStep
from cindex.query.python.names import PythonSubject
from cindex.query.python.queries import uses_of_links
from cindex.query.results import Via, parse_id
from cindex.store.links import StoredLink
from cindex.store.symbols import symbols_by_id

_MAX_PYTHON_CALLERS = 10
_FIRST_ROLES = ("python", "binding")


def operator_chain(
    context: LinkContext, text: str, backend: str | None, configuration: str | None
) -> OperatorChain:
    builder, start = ChainBuilder(context, backend), find_start(context, text)
    if start.python.objects:
        builder.add_python(start.python)
    else:
        builder.add_with_callers(start.nodes)
    return builder.finish(configuration)


class ChainBuilder:
    def __init__(self, context: LinkContext, backend: str | None) -> None:
        self._context, self._backend = context, backend
        self._graph, self._kernels, self._make = context.graph, context.kernels, context.steps
        self._steps: list[OperatorStep] = []
        self._notes: list[str] = []
        self._operators: set[str] = set()
        self._other_backends: set[str] = set()

    def add_python(self, subject: PythonSubject) -> None:
        functions, links = native_calls(self._context, subject.objects)
        if subject.is_by_name:
            links = dict.fromkeys(links, "name")
        self._add(map(self._make.at_python, functions), "name" if subject.is_by_name else None)
        self._add_native(links)
        if not links:
            name = functions[0].name if functions else subject.objects[0].name
            cause = (
                "calls nothing that" if functions else "is nothing that the checkout defines, or"
            )
            self._note(f"The chain breaks in Python: {name} {cause} the indexed C++ code binds.")

    def add_with_callers(self, nodes: list[str]) -> None:
        """Adds operators or bindings, and the Python functions that call them directly."""
        links = [link for node in nodes for link in self._context.reverse.python_links(node)]
        self._add_callers(links)
        for node in nodes:
            self._add_bindings(self._context.reverse.python_links(node), {})
            if node.startswith("python:"):
                self._add_native(dict.fromkeys(self._graph.outgoing(node)))
            else:
                self.add_operator(node, None)

    def add_operator(self, node: str, via: Via | None, served: Iterable[str] = ()) -> None:
        """`served` has the backends for which the operator that invokes this one has a kernel."""
        if node in self._operators:
            return
        self._operators.add(node)
        name, links = split_node(node)[1], self._graph.outgoing(node)
        registrations = self._kernels.registrations(node)
        invoked = [each for each in links if each.role == "invoke"]
        shown = [each for each in registrations if self._is_shown(each, links)]
        kernels = list(self._kernels.steps([each for each in shown if each.backend not in served]))
        steps = self._schemas(node) + self._other_steps(links)
        steps += [each for each in kernels if each.role == "infer"]
        steps += [each for each in kernels if each.role != "infer"]
        self._add((each._replace(operator=name) for each in steps), via)
        self._add(self._called_operators(name, kernels), "call")
        for link in invoked:
            if link.target.startswith("operator:"):
                self.add_operator(link.target, via, {*served, *(each.backend for each in shown)})
            else:
                found = self._definitions(link)
                self._add((each._replace(operator=name) for each in found), via)
        if not (registrations or invoked):
            self._note(f"The chain breaks at the registration: no kernel is registered for {name}.")
        for step in (each for each in kernels if each.kind == UNDEFINED and not each.via):
            self._note_undefined(step.name)

    def finish(self, configuration: str | None) -> OperatorChain:
        unique: dict[tuple[object, ...], OperatorStep] = {}
        for step in self._steps:
            is_wanted = not configuration or not step.configs or configuration in step.configs
            operator = None if step.role in _FIRST_ROLES else step.operator
            if is_wanted and self._has_wanted_backend(step.backend):
                key = *step[:4], step.role, step.backend, operator
                unique[key] = unique.get(key, step) if step.via else step
        steps = sorted(
            unique.values(), key=lambda each: (each.role != "python", each.role != "binding")
        )
        if self._backend and self._other_backends and not any(each.backend for each in steps):
            others = ", ".join(sorted(self._other_backends))
            self._note(f"Nothing is registered for {self._backend}. The backends are {others}.")
        if backends := ", ".join(sorted({e.backend or "?" for e in steps if e.via == "text"})):
            self._note(
                f"No indexed configuration compiles what is marked [text] ({backends}). "
                "Add one with `cindex build --config NAME` and the flags that enable that backend."
            )
        if any(each.via == "name" for each in steps):
            self._note("Only the end of the name matches for what is marked [name].")
        return OperatorChain(steps, list(dict.fromkeys(self._notes)))

    def _add_native(self, links: NativeLinks) -> None:
        operators = [each for each in links if each.role == "operator"]
        self._add_bindings(operators, links)
        for link in operators:
            self.add_operator(link.target, links[link])
        with_operator = {each.source for each in operators}
        for link, via in links.items():
            if link.role == "binding" and link.source not in with_operator:
                self._add([self._make.at_link(link, "binding"), *self._definitions(link)], via)

    def _add_bindings(self, operator_links: list[StoredLink], vias: NativeLinks) -> None:
        """Adds the C++ functions that take the arguments from Python and call the operators."""
        for link in (each for each in operator_links if each.role == "operator"):
            for each in self._graph.outgoing(link.source):
                if each.role == "binding":
                    found = self._kernels.definitions(each, "binding")
                    self._add(found or [self._make.at_link(each, "binding")], vias.get(link))

    def _add_callers(self, links: list[StoredLink]) -> None:
        python, keys = self._context.python, {node_key(each.source) for each in links}
        uses = [
            (use, via) for use, via in uses_of_links(self._context, links) if use.position.is_call
        ]
        callers = {python.container_of(use): via for use, via in uses}
        # The function with the operator's name is usually the public one, and tests matter least.
        ranked = sorted(
            callers, key=lambda c: (c.name.split(".")[-1] not in keys, "test" in c.name)
        )
        for caller in ranked[:_MAX_PYTHON_CALLERS]:
            self._add([self._make.at_python(caller)], callers[caller])
        if (left := len(ranked) - _MAX_PYTHON_CALLERS) > 0:
            self._note(
                f"Python has {left:,} more callers: `cindex callers` of a kernel lists them."
            )

    def _definitions(self, link: StoredLink) -> list[OperatorStep]:
        if not (found := self._kernels.definitions(link, "kernel")):
            self._note_undefined(self._kernels.target_name(link))
        return found

    def _schemas(self, node: str) -> list[OperatorStep]:
        """A schema file comes before the C++ that is generated from it."""
        links = [each for each in self._graph.outgoing(node) if each.role == "schema"]
        written = [each for each in links if not each.variant]
        return [self._make.at_link(each, "schema") for each in written or links]

    def _other_steps(self, links: list[StoredLink]) -> list[OperatorStep]:
        """The shape inference and the backward operator."""
        steps = []
        for link in (each for each in links if each.role == "infer"):
            fallback = self._make.at_link(link, "infer", self._kernels.target_name(link))
            steps += self._kernels.definitions(link, "infer") or [fallback]
        for link in (each for each in links if each.role == "backward"):
            fallback = self._make.at_link(link, "backward", split_node(link.target)[1])
            schemas = self._schemas(link.target) if link.target else []
            steps += [each._replace(role="backward") for each in schemas] or [fallback]
        return steps

    def _called_operators(self, name: str, kernels: list[OperatorStep]) -> list[OperatorStep]:
        """The operators that do the work of a kernel which serves several backends."""
        own = [each for each in kernels if each.role == "kernel" and each.id]
        shared = {
            parse_id(step.id or "")
            for step in own
            if self._kernels.is_composite(step.backend or "")
            or any(each.id == step.id and each.backend != step.backend for each in own)
        }
        functions = self._context.functions
        called = [
            each
            for symbol in symbols_by_id(self._context.store, shared).values()
            if not functions.dispatched_by(symbol)
            for each in functions.operators_called_by(symbol)
        ]
        if called:
            self._note("A kernel calls the operators marked [call]: `cindex op` follows each.")
        return [s._replace(operator=name) for each in called for s in self._schemas(each)]

    def _is_shown(self, registration: StoredLink, links: list[StoredLink]) -> bool:
        """A framework's own operators also have kernels for tracing, batching and the like."""
        backend, patterns = registration.backend, self._context.rules.hidden_backends
        if self._backend:
            return True
        has_schema_file = any(each.role == "schema" and not each.variant for each in links)
        is_in_schema = any(each.backend == backend and not each.variant for each in links)
        is_hidden = any(re.fullmatch(each, backend) for each in patterns)
        return not (has_schema_file and is_hidden) or (
            is_in_schema and self._kernels.is_composite(backend)
        )

    def _has_wanted_backend(self, backend: str | None) -> bool:
        if not (self._backend and backend):
            return True
        self._other_backends.add(backend)
        wanted = self._backend.upper()
        aliases = [each.upper() for each in self._context.rules.backend_aliases.get(wanted, ())]
        return backend.upper() in (wanted, *aliases) or self._kernels.is_composite(backend)

    def _note_undefined(self, name: str) -> None:
        self._note(f"The chain breaks at the kernel: no indexed file defines {name}.")

    def _add(self, steps: Iterable[OperatorStep], via: Via | None) -> None:
        self._steps += [each._replace(via=each.via or via) for each in steps]

    def _note(self, sentence: str) -> None:
        self._notes.append(sentence)
