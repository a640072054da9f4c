"""Follows the calls of a Python function until they reach operators or bindings."""

from collections.abc import Iterator

from cindex.query.operators.context import LinkContext
from cindex.query.operators.graph import NativeLinks
from cindex.query.python.resolver import PythonObject
from cindex.store.python_names import StoredName

_MAX_DEPTH = 4
_Path = tuple[StoredName, ...]
"""The Python definitions that lead to something, the first caller first."""


def native_calls(
    context: LinkContext, start: list[PythonObject]
) -> tuple[list[StoredName], NativeLinks]:
    """The functions on the way, and the links at which the way leaves Python.

    The search ends one level of calls after the first operator. Deeper calls are mostly those of
    helpers that convert arguments. Plain bindings count only if there is no operator.
    """
    first = dict.fromkeys(d for each in start for d in (each.alias, each.definition) if d)
    found: list[tuple[_Path, NativeLinks]] = [((), context.graph.from_python(start))]
    level: list[_Path] = [(each,) for each in _functions_run_by(context, start, is_start=True)]
    visited = {path[0] for path in level}
    for _ in range(_MAX_DEPTH):
        is_last = any(_operators(links) for _, links in found)
        following = []
        for path in level:
            for use in context.python.uses_in(path[-1]):
                found.append((path, context.graph.from_python(use.objects)))
                for callee in _functions_run_by(context, use.objects, is_start=False):
                    if callee not in visited:
                        visited.add(callee)
                        following.append((*path, callee))
        level = [] if is_last else following
    if any(_operators(links) for _, links in found):
        found = [(path, links) for path, links in found if _operators(links) or not path]
    functions = first | dict.fromkeys(each for path, links in found if links for each in path)
    return list(functions), {link: via for _, links in found for link, via in links.items()}


def _operators(links: NativeLinks) -> bool:
    return any(each.role == "operator" for each in links)


def _functions_run_by(
    context: LinkContext, objects: list[PythonObject], is_start: bool
) -> Iterator[StoredName]:
    """Asking about a class, such as a layer, is asking what a call of its instance runs."""
    for each in objects:
        is_callable = each.kind == "class" and (each.is_instance or is_start)
        called = context.python.resolver.methods_run_by_call(each) if is_callable else [each]
        yield from (
            c.definition for c in called if c.definition and c.kind in ("function", "method")
        )
