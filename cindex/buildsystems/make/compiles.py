"""Telling a compiler's command from the other commands of a log."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from cindex.scan.suffixes import SOURCE_LANGUAGES
from cindex.toolchain.compilers import is_compiler

SOURCE_SUFFIXES = tuple(SOURCE_LANGUAGES)

_NEVER_COMPILES = frozenset({"echo", "printf", ":", "test", "[", "rm", "mv", "cp", "ln", "grep"})
_LAUNCHERS = frozenset({"+", "ccache", "sccache", "distcc", "icecc", "env", "time", "nice"})
_SEARCH_VARIABLES = ("CPATH=", "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH=")
_STOPS_EARLY = frozenset({"-E", "-M", "-MM", "--preprocess", "--generate-dependencies"})
_OUTPUTS = frozenset({"-o", "--output-file", "-MF", "-MT", "-MQ"})
_FOLLOWED_BY_A_VALUE = _OUTPUTS.union(
    {"-D", "-U", "-I", "-L", "-x", "-ccbin"}
    | {"-include", "--pre-include", "-imacros", "-isystem", "-iquote", "-idirafter"}
    | {"-isysroot", "--sysroot", "-Xcompiler", "-Xlinker", "-Xclang", "-dumpbase"}
)


@dataclass(frozen=True)
class Compile:
    words: tuple[str, ...]
    """The compiler and its options."""
    sources: tuple[str, ...]
    lost: tuple[str, ...]
    """The unknown expansions that could have changed how the sources parse."""


def as_compile(words: Sequence[str], unknown: Sequence[str] = ()) -> Compile | None:
    """The compile that `words` hold, after any time stamp or launcher.

    A word that is wholly one of the `unknown` expansions is left out, unless an option needs it.
    """
    start = _compiler_position(words)
    if start is None or not _STOPS_EARLY.isdisjoint(words):
        return None
    search_paths = [word for word in words[:start] if word.startswith(_SEARCH_VARIABLES)]
    kept, sources = [*search_paths, words[start]], []
    for previous, word in pairwise(words[start:]):
        if previous in _FOLLOWED_BY_A_VALUE or word.startswith("-"):
            kept.append(word)
        elif word.endswith(SOURCE_SUFFIXES):
            sources.append(word)
        elif word not in unknown:
            kept.append(word)
    inputs = [word for previous, word in pairwise(words[start:]) if previous not in _OUTPUTS]
    lost = (each for each in unknown if any(each in word for word in inputs))
    return Compile(tuple(kept), tuple(sources), tuple(lost))


def _compiler_position(words: Sequence[str]) -> int | None:
    has_options = any(word.startswith("-") for word in words)
    for position, word in enumerate(words if has_options else words[:2]):
        # `CC a.c` is how a quiet build reports a compile.
        if os.path.basename(word) in _NEVER_COMPILES or (
            word.isupper() and is_compiler(word) and "-c" not in words
        ):
            return None
        if is_compiler(word) and "=" not in word:
            # In `wrapper -ccbin g++ a.cu` the program is the wrapper.
            if position and words[position - 1] in _FOLLOWED_BY_A_VALUE:
                break
            return position
    # A compiler of any other name shows itself by making an object file.
    if "-c" in words and any(word.endswith((".o", ".obj")) for word in words) and "-o" in words:
        programs = (
            at for at, word in enumerate(words) if word not in _LAUNCHERS and "=" not in word
        )
        return next(programs)
    return None
