"""Follows the calls of a Python function until they reach operators or bindings."""

from collections.abc import Iterator
from typing import NamedTuple

from cindex.query.operators.context import LinkContext
from cindex.query.operators.graph import NativeLinks
from cindex.query.python.resolver import PythonObject
from cindex.store.python_names import StoredName

MAX_FUNCTIONS = 300
_Path = tuple[PythonObject, ...]
"""The Python functions that lead to something, the first caller first."""


class NativeCalls(NamedTuple):
    functions: list[StoredName]
    """The definitions on the way."""
    links: NativeLinks
    """The links at which the way leaves Python."""
    left_out: list[str]
    """The functions and bindings that are called too, but are taken for a framework's helpers."""
    is_cut_short: bool


def native_calls(context: LinkContext, start: list[PythonObject]) -> NativeCalls:
    """In a framework, the search ends one level of calls after the first of its operators, and
    leaves out plain bindings. Deeper calls lead into the framework's own machinery."""
    found: list[tuple[_Path, NativeLinks]] = [((), context.graph.from_python(start))]
    level: list[_Path] = [(each,) for each in run_by_start(context, start)]
    visited, is_in_framework = {path[0] for path in level}, False
    while level and not is_in_framework and len(visited) < MAX_FUNCTIONS:
        is_in_framework = any(_has_schema_operator(links) for _, links in found)
        following = []
        for path in level:
            for use in context.python.uses_in(path[-1]):
                links = context.graph.from_python(use.objects)
                found.append((path, {k: via for k, via in links.items() if k.role != "class"}))
                for callee in run_by_use(context, use.objects, bool(use.position.is_call)):
                    if callee not in visited:
                        visited.add(callee)
                        following.append((*path, callee))
        level = following
    is_in_framework = any(_has_schema_operator(links) for _, links in found)
    left_out = []
    if is_in_framework:
        plain = (links for path, links in found if len(path) == 1 and not _has_operator(links))
        left_out = [link.source.rpartition(".")[2] for links in plain for link in links]
        left_out += _callers_of_operators(context, level)
        found = [(path, links) for path, links in found if _has_operator(links) or not path]
    first = (each for one in start for each in (one.alias, one.definition))
    on_the_way = (each.definition for path, links in found if links for each in path)
    return NativeCalls(
        [each for each in dict.fromkeys([*first, *on_the_way]) if each],
        {link: via for _, links in found for link, via in links.items()},
        list(dict.fromkeys(left_out)),
        is_cut_short=bool(level) and not is_in_framework,
    )


def _callers_of_operators(context: LinkContext, paths: list[_Path]) -> Iterator[str]:
    for function in (path[-1] for path in paths):
        uses = context.python.uses_in(function)
        if any(_has_operator(context.graph.from_python(each.objects)) for each in uses):
            yield function.name


def _has_operator(links: NativeLinks) -> bool:
    return any(each.role == "operator" for each in links)


def _has_schema_operator(links: NativeLinks) -> bool:
    return any(each.role == "operator" and not each.variant for each in links)


def run_by_start(context: LinkContext, objects: list[PythonObject]) -> list[PythonObject]:
    """Asking about a class, such as a layer, is asking what a call of its instance runs."""
    instances = [each._replace(is_instance=True) for each in objects if each.kind == "class"]
    return run_by_use(context, instances, True) or run_by_use(context, objects, True)


def run_by_use(
    context: LinkContext, objects: list[PythonObject], is_call: bool
) -> list[PythonObject]:
    """A function that is only named may be called later. An instance that is named is data."""
    run_by_call = context.python.resolver.run_by_call
    called = (run_by_call(each) if is_call else [each] for each in objects)
    return [f._replace(alias=None) for each in called for f in each if f.is_function]
