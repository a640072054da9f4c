"""Finds the names that a change removes from a Python file. A newer index has lost their uses."""

import ast
import warnings
from collections.abc import Iterable, Iterator


def removed_names(old: bytes, new: bytes) -> set[str]:
    """The names that the module or its classes no longer bind, or import from elsewhere.

    A changed `import *` gives `*`.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            before, after = (set(_bindings(ast.parse(each).body, "")) for each in (old, new))
    except (SyntaxError, ValueError, RecursionError):
        return {"*"}
    return {name for name, _ in before - after}


def _bindings(nodes: Iterable[ast.AST], scope: str) -> Iterator[tuple[str, str]]:
    """Each name, with its class and with what it is imported from."""
    for node in nodes:
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                yield name, scope
            case ast.ClassDef(name=name, body=body):
                yield name, scope
                yield from _bindings(body, f"{scope}.{name}")
            case ast.ImportFrom(names=names, module=module, level=level):
                yield from ((e.asname or e.name, f"{level} {module} {e.name}") for e in names)
            case ast.Name(id=name, ctx=ast.Store()):
                yield name, scope
            case _:
                yield from _bindings(ast.iter_child_nodes(node), scope)
