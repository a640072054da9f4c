"""Supplies the calls of a chain that are in Python, or that go through an operator."""

from collections.abc import Collection, Iterator
from functools import cache, partial

from cindex.model.symbols import SymbolID
from cindex.query.filters import ResultFilter
from cindex.query.operators.chain import native_functions
from cindex.query.operators.context import LinkContext
from cindex.query.operators.python_calls import run_by_start, run_by_use
from cindex.query.operators.steps import OperatorStep
from cindex.query.paths import Call, PathFinder
from cindex.query.python.code import ResolvedUse
from cindex.query.python.queries import as_definition, at_use, definitions
from cindex.query.python.resolver import PythonObject
from cindex.query.relations import main_declarations
from cindex.query.results import (
    SymbolLocation,
    declaration_locations,
    format_id,
    id_of_text,
    parse_id,
)
from cindex.store.symbols import symbols_by_id

MAX_FUNCTIONS = 1500


class PythonPaths:
    def __init__(self, context: LinkContext, filter: ResultFilter) -> None:
        self._context, self._filter = context, filter
        self._functions: dict[SymbolID, PythonObject] = {}
        self._native = cache(self._native_functions)

    def starts(self, objects: list[PythonObject]) -> dict[SymbolID, SymbolLocation]:
        """A class stands for what a call of its instance runs."""
        found = {}
        for each in run_by_start(self._context, objects) or objects:
            for location in definitions(self._context, [each])[:1]:
                found[self._id(each)] = location._replace(id=format_id(self._id(each)))
        return found

    def ends(self, objects: list[PythonObject]) -> list[SymbolID]:
        """A name that native code provides stands for its kernels."""
        kernels = (each for each in self._native(tuple(objects)) if each.role == "kernel")
        written = map(self._id, run_by_use(self._context, objects, is_call=True))
        return [*written, *(parse_id(each.id or "") for each in kernels)]

    def search_callees(self, finder: PathFinder, starts: list[SymbolID], finds_all: bool) -> bool:
        """Walks down from the starts. False if it had to stop before it could be sure."""
        level, visited, calls, depth = starts, set(starts), list[Call](), 0
        shortest = min((finder.distances.get(each, 2**31) for each in starts), default=0)
        while level and (finds_all or depth + 1 < shortest) and len(visited) < MAX_FUNCTIONS:
            depth, found = depth + 1, [call for each in level for call in self._calls_from(each)]
            calls += found
            callees = dict.fromkeys(each.used for each in found if each.used not in visited)
            lengths = (depth + finder.distances[e] for e in callees if e in finder.distances)
            shortest = min([shortest, *lengths])
            level = [each for each in callees if each in self._functions]
            visited.update(level)
        finder.add_calls(calls)
        return not level or (not finds_all and depth + 1 >= shortest)

    def _id(self, function: PythonObject) -> SymbolID:
        id = (function.definition and function.definition.symbol) or id_of_text(function.name)
        self._functions.setdefault(id, function)
        return id

    def _calls_from(self, id: SymbolID) -> Iterator[Call]:
        context, function = self._context, self._functions[id]
        for step in self._native((function,)):
            yield Call(id, parse_id(step.id or ""), partial(as_definition, step))
        for use in context.python.uses_in(function):
            if not (use.position.is_call and self._filter.accepts_file(use.path)):
                continue
            for callee in run_by_use(context, use.objects, is_call=True):
                if callee.definition:
                    step = context.steps.at_python(callee.definition)
                    yield Call(id, self._id(callee), partial(self._locate, use, step))
            for step in self._native(tuple(use.objects)):
                yield Call(id, parse_id(step.id or ""), partial(self._locate, use, step))

    def _native_functions(self, objects: tuple[PythonObject, ...]) -> list[OperatorStep]:
        return native_functions(self._context, self._context.graph.from_python(objects))

    def _locate(self, use: ResolvedUse, callee: OperatorStep) -> SymbolLocation:
        called = at_use(self._context, use, callee.via, as_definition(callee))
        return called._replace(language=callee.language)


def calls_through_operators(context: LinkContext, kernels: Collection[SymbolID]) -> Iterator[Call]:
    """The C++ functions that run these kernels by the name of an operator.

    No code makes such a call, so its position is the kernel's definition.
    """

    def locate(kernel: SymbolID) -> SymbolLocation:
        declared = main_declarations(context.store, kernel)
        return declaration_locations(context.store, declared)[0]._replace(via="binding")

    for kernel in symbols_by_id(context.store, kernels).values():
        links = context.graph.incoming(f"symbol:{kernel.id}")
        links += context.graph.incoming(f"function:{kernel.qualified_name}")
        for operator in context.reverse.of_links(e for e in links if e.role != "infer").operators:
            for link in context.graph.incoming(operator):
                for entry in context.functions.of_node(link.source):
                    yield Call(entry.id, kernel.id, partial(locate, kernel.id))
