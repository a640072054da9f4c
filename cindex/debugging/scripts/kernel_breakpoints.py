"""Runs inside gdb. Sets breakpoints that stop in an operator's kernels and in no other function."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module

gdb = import_module("gdb")

_INNERMOST_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]")


class FilteredBreakpoint(gdb.Breakpoint):  # type: ignore[misc, name-defined]
    def __init__(self, location: str, is_wanted: Callable[[str], bool]) -> None:
        super().__init__(location)
        self._is_wanted = is_wanted
        self.has_stopped = False

    def stop(self) -> bool:
        function = str(gdb.newest_frame().name())
        # Neither a PLT stub nor the cold part of a function is where that function starts.
        if function.endswith("@plt") or ".cold" in function or not self._is_wanted(function):
            return False
        self.has_stopped = True
        return True


def set_breakpoints(
    names_by_location: dict[str, list[str]], namesakes: list[str], lambda_lines: list[str]
) -> None:
    """`namesakes` are the functions that gdb also finds at the locations, but are no kernels."""
    named = [
        FilteredBreakpoint(location, partial(_is_one_of, names, set(namesakes)))
        for location, names in names_by_location.items()
    ]
    lambdas = [FilteredBreakpoint(line, _is_lambda) for line in lambda_lines]
    gdb.events.exited.connect(partial(_explain_if_never_stopped, named, lambdas))


def _is_one_of(names: list[str], namesakes: set[str], function: str) -> bool:
    """Whether gdb's name for a function is one of `names`, apart from inline namespaces."""
    words = _without_brackets(function).split()  # A return type and qualifiers are words too.
    return any(
        _is_same_function(_without_brackets(name).split("::"), word.split("::"))
        for word in words
        if word not in namesakes
        for name in names
    )


def _without_brackets(function: str) -> str:
    """Removes anonymous namespaces, template arguments, parameters and ABI tags."""
    text, count = function.replace("(anonymous namespace)::", ""), 1
    while count:
        text, count = _INNERMOST_BRACKETS.subn("", text)
    return text


def _is_same_function(indexed: list[str], actual: list[str]) -> bool:
    if len(indexed) == 1:  # Any function of this name would pass the test below.
        return indexed == actual
    remaining = iter(actual)
    return indexed[-1] == actual[-1] and all(part in remaining for part in indexed)


def _is_lambda(function: str) -> bool:
    """The lambda's line also has code of the function that registers it, which runs on import."""
    return "operator()" in function


def _explain_if_never_stopped(
    named: list[FilteredBreakpoint], lambdas: list[FilteredBreakpoint], event: object
) -> None:
    breakpoints = [each for each in named + lambdas if each.is_valid()]
    if not breakpoints or any(each.has_stopped for each in named + lambdas):
        return
    if getattr(event, "exit_code", None) != 0:
        message = "The program failed before it entered a kernel. Correct the error above first."
    elif not all(each.pending for each in breakpoints):
        message = "The program ended without entering one of the kernels."
    else:
        message = (
            "No library that was loaded has one of the kernels. A library may be stripped of its"
            " symbols, or be of another version than the checkout."
        )
    if any(each.is_valid() and each.pending for each in lambdas):
        message += " gdb finds a lambda only in a library that was built with `-g`."
    gdb.write(f"cindex: {message}\n", gdb.STDERR)
