"""Parses the arguments of a GCC or clang command, and keeps those that affect a parse."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from cindex.compdb.flags.gcc_options import OptionRole, classify

PathOption = tuple[str, str]
"""An option and the path that it takes, such as `("-I", "include")`."""

_FRONT_END_PREFIXES = ("-f", "-W")


class GccArguments(NamedTuple):
    """Each field keeps the command's order. The order between fields does not affect a parse."""

    macros: tuple[str, ...]
    """The `-D` and `-U` flags, joined to their values."""
    path_options: tuple[PathOption, ...]
    flags: tuple[str, ...]
    """All other flags, each as a single argument."""
    language: str | None
    """The value of the last `-x` before the source file."""


def parse(arguments: Iterable[str], source_name: str = "") -> GccArguments:
    """Sort the arguments by role. `source_name` is the base name of the file being compiled."""
    groups = _group_by_role(arguments)
    macros, path_options, flags = groups["macro"], groups["path"], groups["flag"]
    if forwarded := groups["forwarded"]:
        # Filter what `-Wp,` and `-Xclang` wrap too, so that nothing reaches clang unchecked.
        inner = _group_by_role([argument for each in forwarded for argument in each])
        macros += inner["macro"]
        path_options += inner["path"]
        flags += [flag for flag in inner["flag"] if flag.startswith(_FRONT_END_PREFIXES)]
    language = None
    for option, value in groups["input"]:
        if option == "-x":
            language = value
        elif source_name and value.endswith(source_name):
            break
    return GccArguments(tuple(macros), tuple(path_options), tuple(flags), language)


def _group_by_role(arguments: Iterable[str]) -> dict[OptionRole, list[Any]]:
    """The items (see `_make_item`) of each role. The loop is hot, so it calls cached functions."""
    groups: dict[OptionRole, list[Any]] = defaultdict(list)
    remaining = iter(arguments)
    for argument in remaining:
        role, item = _parse_argument(argument)
        if item is None:
            value = next(remaining, "")
            if role == "dropped" or not value:
                continue
            item = _make_item(role, _option_name(argument), value)
        groups[role].append(item)
    return groups


@lru_cache(maxsize=8192)
def _parse_argument(argument: str) -> tuple[OptionRole, object]:
    """The argument's role and item. The item is None if the option's value is the next argument."""
    if not argument.startswith("-"):
        return "input", ("", argument)  # An input file is a value with no option name.
    if argument.startswith("-D") and argument[2:3].strip():
        return "macro", argument  # A shortcut, because per-file macros often miss the cache.
    role, name, value = classify(argument)
    return role, None if value is None else _make_item(role, name, value)


@lru_cache(maxsize=256)
def _option_name(argument: str) -> str:
    return classify(argument).name


def _make_item(role: OptionRole, name: str, value: str) -> object:
    """A macro or a flag as one argument, a list of forwarded arguments, or else (name, value)."""
    if role == "macro":
        return name + value
    if role == "flag":
        return f"{name}={value}" if value else name
    if role == "forwarded":
        return value.split(",") if name == "-Wp," else [value]
    return name, value
