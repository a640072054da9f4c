"""Sorting the words of a GCC or clang command into those that matter to a parse."""

from collections.abc import Iterable
from typing import NamedTuple

from cindex.compdb.gcc_options import Role, classify

_CC1_SWITCHES = ("-f", "-W")
_MACRO, _PATH, _SWITCH, _DROPPED = Role.MACRO, Role.PATH, Role.SWITCH, Role.DROPPED


class Arguments(NamedTuple):
    """Order is kept within each part. Between the parts it has no meaning."""

    macros: tuple[str, ...]
    paths: tuple[tuple[str, str], ...]
    """Options with the path that each takes, as written."""
    switches: tuple[str, ...]
    """One word each."""
    language: str | None


def parse(words: Iterable[str], source_name: str = "") -> Arguments:
    """Inputs and outputs are left out. `-x` counts up to the word that ends in `source_name`."""
    macros: list[str] = []
    paths: list[tuple[str, str]] = []
    switches: list[str] = []
    forwarded: list[str] = []
    language, is_past_source = None, False
    rest = iter(words)
    for word in rest:
        if word[:1] != "-":
            is_past_source = is_past_source or bool(source_name and word.endswith(source_name))
            continue
        role, name, value = classify(word)
        if value is None:
            value = next(rest, "")
            if not value:
                continue
        if role is _MACRO:
            macros.append(word if len(word) > 2 and word[1] != "-" else name + value)
        elif role is _PATH:
            paths.append((name, value))
        elif role is _SWITCH:
            switches.append(f"{name}={value}" if value else name)
        elif role is _DROPPED:
            continue
        elif role is Role.LANGUAGE:
            language = language if is_past_source else value
        else:
            forwarded += value.split(",") if role is Role.FORWARDED_LIST else [value]
    if forwarded:
        # Unwrapped, these pass the same tables as the rest, and nothing slips past to clang.
        inner = parse(word for word in forwarded if not word.startswith(("-X", "-Wp,")))
        macros += inner.macros
        paths += inner.paths
        switches += (switch for switch in inner.switches if switch.startswith(_CC1_SWITCHES))
    return Arguments(tuple(macros), tuple(paths), tuple(switches), language)
