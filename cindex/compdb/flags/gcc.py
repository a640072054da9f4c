"""Sorting the words of a GCC or clang command into those that matter to a parse."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from cindex.compdb.flags.gcc_options import Role, classify

_FRONT_END_SWITCHES = ("-f", "-W")


class Arguments(NamedTuple):
    """Order is kept within each part. Between the parts it has no meaning."""

    macros: tuple[str, ...]
    paths: tuple[tuple[str, str], ...]
    """Options with the path that each takes, as written."""
    switches: tuple[str, ...]
    """One word each."""
    language: str | None


def parse(words: Iterable[str], source_name: str = "") -> Arguments:
    """Inputs and outputs are left out. `-x` counts up to the input that ends in `source_name`."""
    parts = _by_role(words)
    macros, paths, switches = parts["macro"], parts["path"], parts["switch"]
    if forwarded := parts["forwarded"]:
        # Unwrapped, these pass the same tables as the rest, and nothing slips past to clang.
        inner = _by_role([word for words in forwarded for word in words])
        macros += inner["macro"]
        paths += inner["path"]
        switches += [each for each in inner["switch"] if each.startswith(_FRONT_END_SWITCHES)]
    language = None
    for option, value in parts["input"]:
        if option == "-x":
            language = value
        elif source_name and value.endswith(source_name):
            break
    return Arguments(tuple(macros), tuple(paths), tuple(switches), language)


def _by_role(words: Iterable[str]) -> dict[Role, list[Any]]:
    """This loop sees every word of every command, so what it can it leaves to the caches."""
    parts: dict[Role, list[Any]] = {
        "macro": [],
        "path": [],
        "switch": [],
        "input": [],
        "forwarded": [],
        "dropped": [],
    }
    rest = iter(words)
    for word in rest:
        role, item = _meaning(word)
        if item is None:
            value = next(rest, "")
            if role == "dropped" or not value:
                continue
            item = _item(role, _name(word), value)
        parts[role].append(item)
    return parts


@lru_cache(maxsize=8192)
def _meaning(word: str) -> tuple[Role, object]:
    """No item when the option's value is the next word."""
    if not word.startswith("-"):
        return "input", ("", word)
    if word.startswith("-D") and word != "-D":  # Often a file's own, which misses the cache.
        return "macro", word
    role, name, value = classify(word)
    return role, None if value is None else _item(role, name, value)


@lru_cache(maxsize=256)
def _name(word: str) -> str:
    return classify(word).name


def _item(role: Role, name: str, value: str) -> object:
    if role == "macro":
        return name + value
    if role == "switch":
        return f"{name}={value}" if value else name
    if role == "forwarded":
        return value.split(",") if name == "-Wp," else [value]
    return name, value
