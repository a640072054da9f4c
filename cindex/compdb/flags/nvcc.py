"""Parting an nvcc command into what its host compiler is given and what nvcc itself decides."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from cindex.compdb.flags import gcc_options
from cindex.compdb.flags.nvcc_options import (
    HOST_FLAGS,
    HOST_LISTS,
    MACROS,
    RELOCATABLE,
    SWITCHES,
    VALUED,
)
from cindex.compdb.io.quoting import split_shell

_FOR_HOST = "for the host compiler"
_JOINABLE = ("-D", "-U", "-I")
_LIST_PIECE = re.compile(r'\\.|"(?:[^"\\]|\\.)*"|.', re.S)
_ARCHITECTURE = re.compile(r"(?:sm|compute|lto)_(\d{2,3}[af]?)\b")


class Device(NamedTuple):
    """What a command asks of CUDA."""

    architectures: tuple[str, ...] = ()
    """Such as `80` and `90a`, or `all` or `all-major`."""
    macros: tuple[str, ...] = ()
    is_relocatable: bool = False
    has_stream_per_thread: bool = False
    host_compiler: str | None = None


def parse(words: Iterable[str]) -> tuple[list[str], Device]:
    """Words in GCC's spelling, and the rest."""
    passed: list[str] = []  # nvcc puts these before its own -D and -I.
    host: list[str] = []
    architectures: list[str] = []
    given: dict[str, str] = {}
    for name, value in _options(words):
        if name == _FOR_HOST:
            passed.append(value)
        elif name in HOST_LISTS:
            host += _host_list(HOST_LISTS[name], value)
        elif name == "compiler-options":
            passed += _host_options(value)
        elif name in HOST_FLAGS:
            host.append(HOST_FLAGS[name].format(value))
        elif name == "generate-code":
            architectures += _architectures(value)
        else:
            given[name] = value
    architectures += _architectures(given.get("gpu-architecture", ""))
    if "x" in given:
        host += ("-x", given["x"])
    if given.get("dopt") == "on":
        given.pop("device-debug", None)
    return passed + host, Device(
        architectures=tuple(sorted(set(architectures))),
        macros=tuple(sorted({MACROS[name] for name in MACROS.keys() & given.keys()})),
        is_relocatable=given.get("relocatable-device-code") == "true"
        or not RELOCATABLE.isdisjoint(given),
        has_stream_per_thread=given.get("default-stream") == "per-thread",
        host_compiler=given.get("compiler-bindir"),
    )


def architectures_in(text: str) -> list[str]:
    return _ARCHITECTURE.findall(text)


def _options(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Long names with their values."""
    rest = iter(words)
    for word in rest:
        if word[:1] != "-":
            continue
        name, value = _classify(word)
        if name == "Werror" and value is None:
            # Wrappers of nvcc let GCC's -Werror through, which takes no value.
            if (word := next(rest, ""))[:1] != "-":
                continue
            name, value = _classify(word)
        if name == _FOR_HOST:
            yield name, word
        if name != _FOR_HOST or value is None:
            yield name, next(rest, "") if value is None else value


@lru_cache(maxsize=8192)
def _classify(word: str) -> tuple[str, str | None]:
    """An option's long name, and its value: None when that is the next word."""
    if word in SWITCHES:
        return SWITCHES[word], ""
    name, equals, value = word.partition("=")
    if name in VALUED:
        return VALUED[name], value if equals else None
    if word.startswith(_JOINABLE):
        return VALUED[word[:2]], word[2:]
    return _FOR_HOST, None if gcc_options.classify(word).value is None else ""


@lru_cache(maxsize=8192)
def _host_list(flag: str, value: str) -> tuple[str, ...]:
    items = [
        item.replace('\\"', '"') if flag == "-D" else item.strip('"') for item in _items(value)
    ]
    return tuple(word for item in items if item for word in (flag, item))


@lru_cache(maxsize=1024)
def _host_options(value: str) -> tuple[str, ...]:
    """nvcc pastes these into a shell command, so spaces part them as commas do."""
    return tuple(split_shell(" ".join(_items(value))))


def _items(value: str) -> list[str]:
    """Cut a list at its commas, but for those that are escaped, quoted or in parentheses."""
    if "," not in value:
        return [value]
    items: list[list[str]] = [[]]
    depth = 0
    for piece in _LIST_PIECE.findall(value):
        depth += (piece == "(") - (piece == ")")
        if piece == "," and depth <= 0:
            items.append([])
        else:
            items[-1].append("," if piece == "\\," else piece)
    return ["".join(pieces) for pieces in items]


def _architectures(value: str) -> list[str]:
    """The virtual architecture alone decides what the source sees: `code=` does not."""
    if value in ("all", "all-major"):
        return [value]
    return architectures_in(value.partition("arch=")[2] or value)[:1]
