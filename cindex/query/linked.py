"""The queries that involve Python or operators, as the API asks them.

The API imports this module only when it needs it, because most queries are about C++ alone.
"""

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from cindex.model.symbols import Symbol, SymbolID
from cindex.query.descriptions import SymbolDescription
from cindex.query.filters import ResultFilter
from cindex.query.operators.chain import native_functions, operator_chain
from cindex.query.operators.context import LinkContext
from cindex.query.operators.steps import OperatorChain
from cindex.query.python import queries
from cindex.query.python.names import PythonSubject, find_python_subject, similar_python_names
from cindex.query.python.resolver import PythonObject
from cindex.query.results import SymbolLocation, format_id, id_of_text
from cindex.query.source_text import SourceText
from cindex.store.database import Store

if TYPE_CHECKING:
    from cindex.query.impact.python_tests import PythonReach
    from cindex.query.paths import Call
    from cindex.query.python.paths import PythonPaths

_QUERIES: dict[str, Callable[[LinkContext, list[PythonObject]], list[SymbolLocation]]] = {
    "definitions": queries.definitions,
    "references": queries.references,
    "callers": queries.callers,
    "callees": queries.callees,
}


class LinkedQueries:
    def __init__(self, store: Store, configuration: str | None) -> None:
        self._context = LinkContext(store, configuration)

    def subject(self, text: str) -> PythonSubject:
        return find_python_subject(self._context, text)

    def similar_names(self, text: str) -> list[str]:
        return similar_python_names(self._context, text)

    def root(self, subject: PythonSubject) -> tuple[str, str]:
        """The ID and the name that stand for a subject at the root of a tree."""
        first = subject.objects[0]
        definition = first.alias or first.definition
        symbol = definition and definition.symbol
        return format_id(symbol or id_of_text(first.name)), (definition or first).name

    def ask(self, query: str, subject: PythonSubject) -> list[SymbolLocation]:
        found = _QUERIES[query](self._context, subject.objects)
        if query in ("callers", "callees"):
            parent = self.root(subject)[0]
            found = [each._replace(depth=1, parent=parent) for each in found]
        return [each._replace(via="name") for each in found] if subject.is_by_name else found

    def describe(self, sources: SourceText, subject: PythonSubject) -> list[SymbolDescription]:
        from cindex.query.python.descriptions import describe

        count = len({each.id for each in self.ask("callers", subject)})
        definitions = self.ask("definitions", subject)
        return [describe(sources, each)._replace(caller_count=count) for each in definitions]

    def outline(self, path: str) -> list[SymbolLocation]:
        return queries.outline(self._context, path)

    def python_callers(self, functions: list[Symbol]) -> list[SymbolLocation]:
        found: dict[tuple[object, ...], SymbolLocation] = {}
        for function in functions:
            parent = format_id(function.id)
            for each in queries.callers_of_functions(self._context, [function]):
                found.setdefault(each[:5], each._replace(depth=1, parent=parent))
        return sorted(found.values(), key=lambda each: each[:5])

    def kernels_called_at(self, call: SymbolLocation) -> list[SymbolLocation]:
        """The C++ functions behind a Python call of a binding or an operator."""
        objects = self.subject(f"{call.file}:{call.line}:{call.column}").objects
        steps = native_functions(self._context, self._context.graph.from_python(objects))
        return list(dict.fromkeys(map(queries.as_definition, steps)))

    def operator(self, text: str, backend: str | None) -> OperatorChain:
        return operator_chain(self._context, text, backend)

    def paths(self, filter: ResultFilter) -> "PythonPaths":
        from cindex.query.python.paths import PythonPaths

        return PythonPaths(self._context, filter)

    def calls_through_operators(self, kernels: Collection[SymbolID]) -> Iterable["Call"]:
        from cindex.query.python.paths import calls_through_operators

        return calls_through_operators(self._context, kernels)

    def reach(self, changed: Iterable[PythonSubject]) -> "PythonReach":
        from cindex.query.impact.python_tests import PythonReach

        reach = PythonReach(self._context)
        for subject in changed:
            reach.add_objects(subject.objects)
        return reach
