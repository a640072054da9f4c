"""What a command asks for, whichever compiler it is written for. A pure function of its words."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cindex.compdb.flags import gcc, msvc, nvcc
from cindex.compdb.flags.invocation import CompilerInvocation
from cindex.compdb.flags.languages import is_cxx, language_of
from cindex.compdb.io.quoting import split_shell
from cindex.toolchain.compilers import name_of

Expand = Callable[[Sequence[str], str], Sequence[str]]
"""Gives words with their response files read, from a directory."""


class Request(NamedTuple):
    """All but the macros, which alone often differ from file to file."""

    directory: str
    driver: str
    language: str
    switches: tuple[str, ...]
    paths: tuple[tuple[str, str], ...]
    device: nvcc.Device | None
    """Set for nvcc's commands."""


def anonymous(invocation: CompilerInvocation, file: str) -> tuple[CompilerInvocation, str]:
    """The same request without the names of its source and outputs, so that it can be shared."""
    words = list(invocation.words)
    tail = words[-14:]  # Where build systems put them. Elsewhere they only cost the sharing.
    for option in ("-o", "-MF", "-MT"):
        if option in tail:
            at = tail.index(option) + 1 - len(tail)
            if at and not words[at].startswith(("-", "@")):
                words[at] = "output"
    if file in tail[1:]:
        at = tail.index(file, 1) - len(tail)
        if words[at] == file and words[at - 1] in ("-c", "output"):
            words[at] = file = "source" + file[file.rfind(".") :]
    directory, driver, _, environment = invocation
    return CompilerInvocation(directory, driver, tuple(words), environment), file


def request_of(
    invocation: CompilerInvocation, file: str, expand: Expand
) -> tuple[Request, tuple[str, ...]] | None:
    """The request and its `-D` and `-U` flags. None if the file is in no language of clang's."""
    directory, driver, words, assignments = invocation
    name, environment, device = name_of(driver), dict(assignments), None
    source_name = file[max(file.rfind("/"), file.rfind("\\")) + 1 :]
    if name.family == "nvcc":
        if environment:
            before = split_shell(environment.get("NVCC_PREPEND_FLAGS", ""))
            words = [*before, *words, *split_shell(environment.get("NVCC_APPEND_FLAGS", ""))]
        words, device = nvcc.parse(expand(words, directory))
        if not device.host_compiler and "NVCC_CCBIN" in environment:
            device = device._replace(host_compiler=environment["NVCC_CCBIN"])
    words = expand(words, directory)
    if name.family == "msvc":
        words = msvc.as_gcc(words, file)
    macros, paths, switches, named = gcc.parse(words, source_name)
    language = language_of(source_name, named, name.is_cxx)
    if not language:
        return None
    if environment:
        paths += _from_environment(environment, language)
    return Request(directory, driver, language, switches, paths, device), macros


def _from_environment(environment: dict[str, str], language: str) -> tuple[tuple[str, str], ...]:
    for_language = "CPLUS_INCLUDE_PATH" if is_cxx(language) else "C_INCLUDE_PATH"
    return tuple(
        (option, directory or ".")
        for option, variable in (("-I", "CPATH"), ("-isystem", for_language))
        if environment.get(variable)
        for directory in environment[variable].split(os.pathsep)
        if not directory.startswith("$")
    )
