"""Puts together the answer of `cindex op`: each step from a Python function to the kernels."""

from collections.abc import Iterable

from cindex.model.links import node_key, split_node
from cindex.query.operators.backends import Backends
from cindex.query.operators.context import LinkContext
from cindex.query.operators.graph import NativeLinks
from cindex.query.operators.notes import notes_on_calls, notes_on_steps, undefined_note
from cindex.query.operators.python_calls import native_calls
from cindex.query.operators.reverse import Origins
from cindex.query.operators.start import find_start
from cindex.query.operators.steps import OperatorChain, OperatorStep
from cindex.query.python.names import PythonSubject
from cindex.query.python.queries import uses_of_links
from cindex.query.results import Via, parse_id
from cindex.store.links import StoredLink
from cindex.store.symbols import symbols_by_id

_MAX_PYTHON_CALLERS = 10


def operator_chain(context: LinkContext, text: str, backend: str | None) -> OperatorChain:
    builder, start = ChainBuilder(context, backend), find_start(context, text)
    if isinstance(start, PythonSubject):
        builder.add_python(start)
    else:
        builder.add_with_callers(start)
    return builder.finish()


def native_functions(context: LinkContext, links: NativeLinks) -> list[OperatorStep]:
    """The definitions of the kernels and binding functions that links from Python lead to."""
    if not links:
        return []
    builder = ChainBuilder(context, None)
    builder.add_native(links)
    steps = (each for each in builder.finish().steps if each.role in ("kernel", "binding"))
    return [each._replace(via=each.via or "binding") for each in steps if each.id]


class ChainBuilder:
    def __init__(self, context: LinkContext, backend: str | None) -> None:
        self._context, self._backends = context, Backends(context.rules, backend)
        self._graph, self._kernels, self._factory = context.graph, context.kernels, context.steps
        self._steps: list[OperatorStep] = []
        self._notes: list[str] = []
        self._operators: set[str] = set()

    def add_python(self, subject: PythonSubject) -> None:
        calls = native_calls(self._context, subject.objects)
        via: Via | None = "name" if subject.is_by_name else None
        self._add(map(self._factory.at_python, calls.functions), via)
        self.add_native({link: via or own for link, own in calls.links.items()})
        self._notes += notes_on_calls(calls, subject.objects[0].name)

    def add_with_callers(self, origins: Origins) -> None:
        """Adds operators and bindings, and the Python functions that call them directly."""
        links = self._context.reverse.python_links(origins)
        self._add_callers(links)
        self.add_native(dict.fromkeys(links))
        for node in origins.operators:
            self.add_operator(node, None)

    def add_operator(
        self, node: str, via: Via | None, covered_backends: Iterable[str] = ()
    ) -> None:
        """For `covered_backends`, the operator that invokes this one has kernels of its own."""
        if node in self._operators:
            return
        self._operators.add(node)
        name, links = split_node(node)[1], self._graph.outgoing(node)
        registrations = self._kernels.registrations(node)
        invoked = [each for each in links if each.role == "invoke"]
        shown = [each for each in registrations if self._is_shown(each.backend, links)]
        kernels = self._kernels.steps([e for e in shown if e.backend not in covered_backends])
        steps = self._schemas(node) + self._other_steps(links)
        steps += [each for each in kernels if each.role == "infer"]
        steps += [each for each in kernels if each.role != "infer"]
        self._add((each._replace(operator=name) for each in steps), via)
        self._add(self._called_operators(name, kernels), "call")
        for link in invoked:
            if link.target.startswith("operator:"):
                self.add_operator(
                    link.target, via, {*covered_backends, *(each.backend for each in shown)}
                )
            else:
                found = self._definitions(link)
                self._add((each._replace(operator=name) for each in found), via)
        if not (registrations or invoked):
            self._notes.append(
                f"The chain breaks at the registration: no kernel is registered for {name}."
            )

    def finish(self) -> OperatorChain:
        configuration = self._context.configuration
        unique: dict[tuple[object, ...], OperatorStep] = {}
        for step in self._steps:
            is_built = not configuration or not step.configs or configuration in step.configs
            if is_built and self._backends.is_wanted(step.backend):
                key = *step[:4], step.role, step.backend, step.operator
                unique[key] = unique.get(key, step) if step.via else step  # A certain one wins.
        steps = sorted(unique.values(), key=lambda s: (s.role != "python", s.role != "binding"))
        others = ", ".join(sorted({each.backend for each in self._steps if each.backend}))
        if self._backends.requested and others and not any(each.backend for each in steps):
            requested = self._backends.requested
            self._notes.append(f"Nothing is registered for {requested}. The backends are {others}.")
        return OperatorChain(steps, list(dict.fromkeys([*self._notes, *notes_on_steps(steps)])))

    def add_native(self, links: NativeLinks) -> None:
        operators = [each for each in links if each.role == "operator"]
        self._add_bindings(operators, links)
        for link in operators:
            self.add_operator(link.target, links[link])
        with_operator = {each.source for each in operators}
        for link, via in links.items():
            if link.role == "class":
                self._add([self._factory.at_link(link, "binding")], via)
            elif link.role == "binding" and link.source not in with_operator:
                self._add([self._factory.at_link(link, "binding"), *self._definitions(link)], via)

    def _add_bindings(self, operator_links: list[StoredLink], vias: NativeLinks) -> None:
        """Adds the C++ functions that take the arguments from Python and call the operators."""
        for link in operator_links:
            for each in self._graph.outgoing(link.source):
                if each.role == "binding":
                    found = self._kernels.definitions(each, "binding")
                    self._add(found or [self._factory.at_link(each, "binding")], vias.get(link))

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
            self._add([self._factory.at_python(caller)], callers[caller])
        if len(ranked) > _MAX_PYTHON_CALLERS:
            shown = f"{_MAX_PYTHON_CALLERS} of {len(ranked):,} Python callers are shown"
            self._notes.append(f"{shown}. `cindex callers` of a kernel lists them all.")

    def _definitions(self, link: StoredLink) -> list[OperatorStep]:
        if not (found := self._kernels.definitions(link, "kernel")):
            self._notes.append(undefined_note(self._kernels.target_name(link)))
        return found

    def _schemas(self, node: str) -> list[OperatorStep]:
        """A schema file comes before the C++ that is generated from it."""
        links = [each for each in self._graph.outgoing(node) if each.role == "schema"]
        written = [each for each in links if not each.variant]
        return [self._factory.at_link(each, "schema") for each in written or links]

    def _other_steps(self, links: list[StoredLink]) -> list[OperatorStep]:
        """The shape inference and the backward operator."""
        steps = []
        for link in (each for each in links if each.role == "infer"):
            fallback = self._factory.at_link(link, "infer", self._kernels.target_name(link))
            steps += self._kernels.definitions(link, "infer") or [fallback]
        for link in (each for each in links if each.role == "backward"):
            fallback = self._factory.at_link(link, "backward", split_node(link.target)[1])
            schemas = self._schemas(link.target) if link.target else []
            steps += [each._replace(role="backward") for each in schemas] or [fallback]
        return steps

    def _called_operators(self, name: str, kernels: list[OperatorStep]) -> list[OperatorStep]:
        """The operators that do the work of a kernel which serves several backends."""
        main = (each for each in kernels if self._backends.is_main(each.backend or ""))
        own = [each for each in main if each.role == "kernel" and each.id]
        shared = {
            parse_id(step.id or "")
            for step in own
            if self._backends.is_composite(step.backend or "")
            or any(each.id == step.id and each.backend != step.backend for each in own)
        }
        functions = self._context.functions
        called = [
            each
            for symbol in symbols_by_id(self._context.store, shared).values()
            if not functions.dispatched_by(symbol)
            for each in functions.operators_called_by(symbol)
        ]
        return [s._replace(operator=name) for each in called for s in self._schemas(each)]

    def _is_shown(self, backend: str, links: list[StoredLink]) -> bool:
        """Backends are hidden only for a framework's own operators, which have a schema file."""
        in_schema = {each.backend for each in links if not (each.variant or each.is_from_text)}
        if not in_schema or (backend in in_schema and self._backends.is_composite(backend)):
            return True
        return not self._backends.is_hidden(backend)

    def _add(self, steps: Iterable[OperatorStep], via: Via | None) -> None:
        self._steps += [each._replace(via=each.via or via) for each in steps]
