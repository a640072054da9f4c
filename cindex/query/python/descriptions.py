"""Describes Python definitions for `cindex show`."""

import ast
import warnings
from contextlib import suppress
from copy import copy

from cindex.query.descriptions import SymbolDescription, description_at
from cindex.query.results import SymbolLocation
from cindex.query.source_text import SourceText


def describe(sources: SourceText, definition: SymbolLocation) -> SymbolDescription:
    """A name that native code provides has only the line that binds it."""
    first = definition.range.start_line if definition.range else definition.line
    last = definition.range.end_line if definition.range else definition.line
    source = "\n".join(sources.line(definition.file, each) for each in range(first, last + 1))
    signature, documentation = source.strip().partition("\n")[0], ""
    # The file may have changed since it was indexed.
    with suppress(SyntaxError, ValueError, IndexError), warnings.catch_warnings(action="ignore"):
        if definition.kind == "module":
            signature, documentation = "", ast.get_docstring(ast.parse(source)) or ""
        elif definition.kind in ("function", "method", "class"):
            signature, documentation = _head_and_docstring(source)
    return description_at(definition, signature, documentation, source)


def _head_and_docstring(source: str) -> tuple[str, str]:
    is_indented = source[:1].isspace()
    node = ast.parse(f"if 1:\n{source}" if is_indented else source).body[0]
    node = node.body[0] if isinstance(node, ast.If) else node
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        raise ValueError("no definition")
    head = copy(node)
    head.body = []
    return ast.unparse(head).removesuffix(":"), ast.get_docstring(node) or ""
