"""Splits the arguments of nvcc into those for its host compiler and its own CUDA options."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from cindex.compdb.flags import gcc_options
from cindex.compdb.flags import nvcc_options as tables
from cindex.compdb.io.quoting import split_shell

# Used as the name of any option that nvcc does not know, and so forwards to the host compiler.
_UNKNOWN_OPTION = "unknown to nvcc"
_LIST_TOKEN = re.compile(r'\\.|"(?:[^"\\]|\\.)*"|.', re.S)
ARCHITECTURE_NAME = re.compile(r"(?:sm|compute|lto)_(\d{2,3}[af]?)\b")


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
    forwarded: list[str] = []  # The arguments that nvcc passes on unchanged, which come first.
    translated: list[str] = []
    architectures: list[str] = []
    values: dict[str, str] = {}  # The last value of every other option.
    for name, value in _options(arguments):
        if name == _UNKNOWN_OPTION:
            forwarded.append(value)
        elif name in tables.HOST_LIST_OPTIONS:
            translated += _expand_list_option(tables.HOST_LIST_OPTIONS[name], value)
        elif name == "compiler-options":
            forwarded += _split_compiler_options(value)
        elif name in tables.HOST_FLAG_TEMPLATES:
            translated.append(tables.HOST_FLAG_TEMPLATES[name].format(value))
        elif name == "generate-code":
            architectures += _virtual_architectures(value)
        else:
            values[name] = value
    architectures += _virtual_architectures(values.get("gpu-architecture", ""))
    if "x" in values:
        translated += ("-x", values["x"])
    if values.get("dopt") == "on":  # With `-dopt on`, -G does not define __CUDACC_DEBUG__.
        values.pop("device-debug", None)
    macros = {macro for name, macro in tables.IMPLIED_MACROS.items() if name in values}
    has_rdc = values.get("relocatable-device-code") == "true"
    return forwarded + translated, CudaOptions(
        architectures=tuple(sorted(set(architectures))),
        macros=tuple(sorted(macros)),
        is_relocatable=has_rdc or not tables.IMPLY_RELOCATABLE_CODE.isdisjoint(values),
        has_stream_per_thread=values.get("default-stream") == "per-thread",
        host_compiler=values.get("compiler-bindir"),
    )


def _options(arguments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yields (long name, value), or (_UNKNOWN_OPTION, word) for each word of an unknown option."""
    remaining = iter(arguments)
    for argument in remaining:
        if argument[:1] != "-":
            continue
        name, value = _classify(argument)
        if name == "Werror" and value is None:
            # nvcc's -Werror takes a value, but nvcc's wrappers also accept GCC's, which takes none.
            continue  # If a value follows, the test above skips it.
        if name == _UNKNOWN_OPTION:
            yield name, argument
        if value is None:
            yield name, next(remaining, "")
        elif name != _UNKNOWN_OPTION:
            yield name, value


@lru_cache(maxsize=8192)
def _classify(argument: str) -> tuple[str, str | None]:
    """An option's long name and value. The value is None if it is the next argument."""
    if argument in tables.OPTIONS_WITHOUT_VALUE:
        return tables.OPTIONS_WITHOUT_VALUE[argument], ""
    name, equals, value = argument.partition("=")
    if name in tables.OPTIONS_WITH_VALUE:
        return tables.OPTIONS_WITH_VALUE[name], value if equals else None
    if argument.startswith(("-D", "-U", "-I")):
        return tables.OPTIONS_WITH_VALUE[argument[:2]], argument[2:]
    takes_next_argument = gcc_options.classify(argument).value is None
    return _UNKNOWN_OPTION, None if takes_next_argument else ""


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
    """The architecture in a value of -arch or -gencode. `code=` does not affect preprocessing."""
    if value in ("all", "all-major"):
        return [value]
    return ARCHITECTURE_NAME.findall(value.partition("arch=")[2] or value)[:1]
