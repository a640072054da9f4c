"""Splits the arguments of nvcc into those for its host compiler and its own CUDA options."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from cindex.compdb.flags import gcc_options
from cindex.compdb.flags.nvcc_options import (
    HOST_FLAG_TEMPLATES,
    HOST_LIST_OPTIONS,
    IMPLIED_MACROS,
    IMPLY_RELOCATABLE_CODE,
    OPTIONS_WITH_VALUE,
    OPTIONS_WITHOUT_VALUE,
)
from cindex.compdb.io.quoting import split_shell

# Used as the name of any option that nvcc does not know, and so forwards to the host compiler.
_UNKNOWN_OPTION = "unknown to nvcc"
_LIST_TOKEN = re.compile(r'\\.|"(?:[^"\\]|\\.)*"|.', re.S)
_ARCHITECTURE = re.compile(r"(?:sm|compute|lto)_(\d{2,3}[af]?)\b")


class CudaOptions(NamedTuple):
    """The CUDA settings of a command that affect a parse."""

    architectures: tuple[str, ...] = ()
    """Values such as `80`, `90a`, `all` and `all-major`."""
    macros: tuple[str, ...] = ()
    """The macros that the command's options make nvcc define."""
    is_relocatable: bool = False
    has_stream_per_thread: bool = False
    host_compiler: str | None = None


def parse(arguments: Iterable[str]) -> tuple[list[str], CudaOptions]:
    """The host compiler's arguments in GCC's spelling, and the CUDA options."""
    forwarded: list[str] = []  # nvcc puts these before the -D and -I flags that it translates.
    translated: list[str] = []
    architectures: list[str] = []
    values: dict[str, str] = {}
    for name, value in _options(arguments):
        if name == _UNKNOWN_OPTION:
            forwarded.append(value)
        elif name in HOST_LIST_OPTIONS:
            translated += _expand_list_option(HOST_LIST_OPTIONS[name], value)
        elif name == "compiler-options":
            forwarded += _split_compiler_options(value)
        elif name in HOST_FLAG_TEMPLATES:
            translated.append(HOST_FLAG_TEMPLATES[name].format(value))
        elif name == "generate-code":
            architectures += _virtual_architectures(value)
        else:
            values[name] = value
    architectures += _virtual_architectures(values.get("gpu-architecture", ""))
    if "x" in values:
        translated += ("-x", values["x"])
    if values.get("dopt") == "on":
        values.pop("device-debug", None)
    has_rdc = values.get("relocatable-device-code") == "true"
    return forwarded + translated, CudaOptions(
        architectures=tuple(sorted(set(architectures))),
        macros=tuple(sorted({IMPLIED_MACROS[name] for name in values if name in IMPLIED_MACROS})),
        is_relocatable=has_rdc or not IMPLY_RELOCATABLE_CODE.isdisjoint(values),
        has_stream_per_thread=values.get("default-stream") == "per-thread",
        host_compiler=values.get("compiler-bindir"),
    )


def architectures_in(text: str) -> list[str]:
    return _ARCHITECTURE.findall(text)


def _options(arguments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The long name and the value of each option. An unknown option yields its arguments."""
    remaining = iter(arguments)
    for argument in remaining:
        if argument[:1] != "-":
            continue
        name, value = _classify(argument)
        if name == "Werror" and value is None:
            # Wrappers of nvcc accept GCC's -Werror, which takes no value.
            argument = next(remaining, "")
            if argument[:1] != "-":
                continue
            name, value = _classify(argument)
        if name == _UNKNOWN_OPTION:
            yield name, argument
        if value is None:
            yield name, next(remaining, "")
        elif name != _UNKNOWN_OPTION:
            yield name, value


@lru_cache(maxsize=8192)
def _classify(argument: str) -> tuple[str, str | None]:
    """An option's long name and value. The value is None if it is the next argument."""
    if argument in OPTIONS_WITHOUT_VALUE:
        return OPTIONS_WITHOUT_VALUE[argument], ""
    name, equals, value = argument.partition("=")
    if name in OPTIONS_WITH_VALUE:
        return OPTIONS_WITH_VALUE[name], value if equals else None
    if argument.startswith(("-D", "-U", "-I")):
        return OPTIONS_WITH_VALUE[argument[:2]], argument[2:]
    return _UNKNOWN_OPTION, None if gcc_options.classify(argument).value is None else ""


@lru_cache(maxsize=8192)
def _expand_list_option(option: str, value: str) -> tuple[str, ...]:
    """Turn nvcc's `-I a,b` into GCC's `-I a -I b`."""
    items = _split_list(value)
    items = [item.replace('\\"', '"') if option == "-D" else item.strip('"') for item in items]
    return tuple(argument for item in items if item for argument in (option, item))


@lru_cache(maxsize=1024)
def _split_compiler_options(value: str) -> tuple[str, ...]:
    """nvcc pastes -Xcompiler's value into a shell command, so spaces split it as commas do."""
    return tuple(split_shell(" ".join(_split_list(value))))


def _split_list(value: str) -> list[str]:
    """Split a value at the commas that are not escaped, quoted or in parentheses."""
    if "," not in value:
        return [value]
    items: list[list[str]] = [[]]
    depth = 0
    for token in _LIST_TOKEN.findall(value):
        depth += (token == "(") - (token == ")")
        if token == "," and depth <= 0:
            items.append([])
        else:
            items[-1].append("," if token == "\\," else token)
    return ["".join(tokens) for tokens in items]


def _virtual_architectures(value: str) -> list[str]:
    """Only the virtual architecture (`arch=`) affects preprocessing, so `code=` is ignored."""
    if value in ("all", "all-major"):
        return [value]
    return architectures_in(value.partition("arch=")[2] or value)[:1]
