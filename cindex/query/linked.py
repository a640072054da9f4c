"""The queries that involve Python or operators, as the API asks them.

The API imports this module only when it needs it, because most queries are about C++ alone.
"""

from collections.abc import Callable

from cindex.model.symbols import Symbol
from cindex.query.operators.chain import operator_chain
from cindex.query.operators.context import LinkContext
from cindex.query.operators.steps import OperatorChain
from cindex.query.python import queries
from cindex.query.python.names import find_python_subject
from cindex.query.python.resolver import PythonObject
from cindex.query.results import SymbolLocation
from cindex.store.database import Store

_QUERIES: dict[str, Callable[[LinkContext, list[PythonObject]], list[SymbolLocation]]] = {
    "definitions": queries.definitions,
    "references": queries.references,
    "callers": queries.callers,
    "callees": queries.callees,
}


class LinkedQueries:
    def __init__(self, store: Store, configuration: str | None) -> None:
        self._context = LinkContext(store, configuration)

    def about_python(self, query: str, text: str) -> list[SymbolLocation] | None:
        """None if the text names nothing in Python."""
        subject = find_python_subject(self._context, text)
        found = _QUERIES[query](self._context, subject.objects) if subject.objects else None
        return [each._replace(via="name") for each in found or ()] if subject.is_by_name else found

    def outline(self, path: str) -> list[SymbolLocation]:
        return queries.outline(self._context, path)

    def python_callers(self, functions: list[Symbol]) -> list[SymbolLocation]:
        return queries.callers_of_functions(self._context, functions)

    def operator(self, text: str, backend: str | None) -> OperatorChain:
        return operator_chain(self._context, text, backend)
