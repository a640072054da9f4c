"""Recognises the commands of a build log that compile sources."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from cindex.libclang.include_variables import INCLUDE_VARIABLES
from cindex.scan.suffixes import SOURCE_LANGUAGES
from cindex.toolchain.compilers import is_compiler

_INPUT_SUFFIXES = tuple(SOURCE_LANGUAGES)
_NEVER_COMPILES = frozenset({"echo", "printf", ":", "test", "[", "rm", "mv", "cp", "ln", "grep"})
_LAUNCHERS = frozenset({"+", "ccache", "sccache", "distcc", "icecc", "env", "time", "nice"})
_INCLUDE_PATH_VARIABLES = tuple(f"{variable.name}=" for variable in INCLUDE_VARIABLES)
_PREPROCESS_ONLY = frozenset({"-E", "-M", "-MM", "--preprocess", "--generate-dependencies"})
_OUTPUT_OPTIONS = frozenset({"-o", "--output-file", "-MF", "-MT", "-MQ"})
_OPTIONS_WITH_VALUE = _OUTPUT_OPTIONS.union(
    {"-D", "-U", "-I", "-L", "-x", "-ccbin"}
    | {"-include", "--pre-include", "-imacros", "-isystem", "-iquote", "-idirafter"}
    | {"-isysroot", "--sysroot", "-Xcompiler", "-Xlinker", "-Xclang", "-dumpbase"}
)


@dataclass(frozen=True)
class LoggedCompilerCall:
    arguments: tuple[str, ...]
    """Any assignments to CPATH and the like, then the compiler and its options. No sources."""
    sources: tuple[str, ...]
    unexpanded_inputs: tuple[str, ...]
    """The shell expansions of unknown value that could change how the sources parse."""


def parse_compiler_call(
    arguments: Sequence[str], unexpanded: Sequence[str] = ()
) -> LoggedCompilerCall | None:
    """Split a compile command into options and sources. Return None for any other command.

    `unexpanded` lists the shell expansions of unknown value, such as `$(cat flags)`. An argument
    in that list is dropped unless it is an option's value. So is a launcher before the compiler.
    """
    start = _compiler_position(arguments)
    if start is None or not _PREPROCESS_ONLY.isdisjoint(arguments):
        return None
    environment = [each for each in arguments[:start] if each.startswith(_INCLUDE_PATH_VARIABLES)]
    kept = [*environment, arguments[start]]
    sources, inputs = [], []
    for previous, argument in pairwise(arguments[start:]):
        if previous not in _OUTPUT_OPTIONS:
            inputs.append(argument)
        if previous in _OPTIONS_WITH_VALUE or argument.startswith("-"):
            kept.append(argument)
        elif argument.endswith(_INPUT_SUFFIXES):
            sources.append(argument)
        elif argument not in unexpanded:
            kept.append(argument)
    in_inputs = (text for text in unexpanded if any(text in argument for argument in inputs))
    return LoggedCompilerCall(tuple(kept), tuple(sources), tuple(in_inputs))


def _compiler_position(arguments: Sequence[str]) -> int | None:
    # A command without options, such as `ccache cc a.c`, must have its compiler first or second.
    has_options = any(argument.startswith("-") for argument in arguments)
    for position, argument in enumerate(arguments if has_options else arguments[:2]):
        if os.path.basename(argument) in _NEVER_COMPILES:
            return None
        if not is_compiler(argument):
            continue
        if argument.isupper() and "-c" not in arguments:
            return None  # `CC a.c` is the progress line of a quiet build.
        if "=" in argument:
            continue  # `CC=/usr/bin/gcc` only sets a variable.
        if position and arguments[position - 1] in _OPTIONS_WITH_VALUE:
            break  # In `wrapper -ccbin g++ a.cu`, the program is the wrapper.
        return position
    # A compiler with an unknown name is recognised by the object file that it writes.
    names_object_file = any(argument.endswith((".o", ".obj")) for argument in arguments)
    if names_object_file and "-c" in arguments and "-o" in arguments:
        for position, argument in enumerate(arguments):
            if argument not in _LAUNCHERS and "=" not in argument:
                return position
    return None
