"""Turns an operator's kernels into the gdb commands that set their breakpoints.

The index's name for a kernel is often not one that gdb finds. It lacks anonymous and inline
namespaces, and in a library without debug information a template's name starts with its return
type. FILE:LINE does not help there either, and is wrong if the library is of another version.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.debugging.breakpoints import gdb_location
from cindex.debugging.scripts import gdb_python_command

# An index may have been imported, and gdb would take other text for a condition or a command.
_FUNCTION_NAME = re.compile(r"(?:(?!\d)\w+::)*(?:(?!\d)\w+|operator\(\))")


class Kernel(NamedTuple):
    name: str
    """The qualified name in the index. Empty for a lambda."""
    kind: str
    file: str
    line: int
    namesakes: frozenset[str] = frozenset()
    """The qualified names of the other symbols that have the same `unqualified_name`."""


def unqualified_name(name: str, kind: str) -> str:
    """A method keeps its class, because thousands of methods may be called `impl` or `Compute`."""
    return "::".join(name.split("::")[-2 if kind == "method" else -1 :])


def kernel_breakpoint_commands(
    context: Context, kernels: Sequence[Kernel], has_python: bool
) -> list[str]:
    """The commands need `set breakpoint pending on`, because Python loads libraries late."""
    if not kernels:
        return []
    named = [each for each in kernels if _FUNCTION_NAME.fullmatch(each.name)]
    lambdas = [each for each in kernels if each.kind == "lambda" and _can_quote(context, each.file)]
    for kernel in kernels:
        if kernel not in named and kernel not in lambdas:
            context.report.warn(f"gdb cannot be given the kernel at {kernel.file!r}:{kernel.line}")
    if not (named or lambdas):
        raise CindexError("No kernel has a name that gdb accepts.", "Use --break FILE:LINE.")
    if has_python:
        return [_filtered_breakpoints_command(context, named, lambdas)]
    locations = [each for kernel in named for each in _likely_spellings(kernel)]
    with_lines = (each for each in (*named, *lambdas) if _can_quote(context, each.file))
    locations += [gdb_location(context, each.file, each.line) for each in with_lines]
    return [f"break {location}" for location in dict.fromkeys(locations)]


def _filtered_breakpoints_command(
    context: Context, named: Sequence[Kernel], lambdas: Sequence[Kernel]
) -> str:
    """Breaks at unqualified names, which gdb finds in any scope, and skips the other scopes."""
    names_by_location: dict[str, list[str]] = {}
    for kernel in named:
        locations = [unqualified_name(kernel.name, kernel.kind)]
        if "::" not in kernel.name:  # gdb skips a return type only together with a scope.
            locations.append(f"void {kernel.name}")
        for location in locations:
            names_by_location.setdefault(location, []).append(kernel.name)
    namesakes = {name for each in named for name in each.namesakes} - {each.name for each in named}
    lines = sorted({gdb_location(context, each.file, each.line) for each in lambdas})
    arguments = names_by_location, sorted(namesakes), lines
    return gdb_python_command("kernel_breakpoints", "set_breakpoints", *arguments)


def _likely_spellings(kernel: Kernel) -> Iterator[str]:
    """For a gdb without Python, which cannot skip a function of the same name in another scope."""
    if kernel.kind == "method":
        yield unqualified_name(kernel.name, kernel.kind)
        return
    yield f"-qualified {kernel.name}"
    yield f"void {kernel.name}"
    yield f"(anonymous namespace)::{unqualified_name(kernel.name, kernel.kind)}"


def _can_quote(context: Context, file: str) -> bool:
    """gdb has two kinds of quotes for a file name, and no escapes."""
    name = context.workspace.relative(file)
    return name.isprintable() and "\\" not in name and not ('"' in name and "'" in name)
