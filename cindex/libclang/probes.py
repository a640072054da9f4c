"""Questions that only clang can answer, asked in a worker by parsing an empty file."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from cindex.libclang import api
from cindex.libclang.pool import WorkerFailure, WorkerPool
from cindex.libclang.unit import ParseFailed, ParseOptions, TranslationUnit, parse

Flag = tuple[str, ...]

_NOT_TAKEN = re.compile(r"unknown (warning option|argument)|is not supported|unsupported|ignoring")


@dataclass(frozen=True)
class PreprocessorEnvironment:
    """What a command means to the preprocessor. Directories are as clang spells them."""

    quoted_directories: tuple[str, ...] = ()
    angled_directories: tuple[str, ...] = ()
    absent_directories: tuple[str, ...] = ()
    """Directories that would be searched if they existed."""
    macros: dict[str, str] = field(default_factory=dict)
    """What follows each name in its `#define`: ` 1`, or `( x ) x`."""


def rejected_flags(pool: WorkerPool, base: Sequence[str], candidates: Iterable[Flag]) -> set[Flag]:
    """The candidates that clang refuses, or doesn't know, when they are added to `base`."""
    flags = list(candidates)
    answer = pool.call(partial(_rejected, tuple(base), flags)) if flags else set()
    if not isinstance(answer, WorkerFailure):
        return answer
    if len(flags) == 1:
        return set(flags)
    return {flag for flag in flags if rejected_flags(pool, base, [flag])}


def preprocessor_environment(pool: WorkerPool, flags: Sequence[str]) -> PreprocessorEnvironment:
    """Empty if clang refuses the flags."""
    answer = pool.call(partial(_environment, tuple(flags)))
    return PreprocessorEnvironment() if isinstance(answer, WorkerFailure) else answer


def _rejected(base: Flag, candidates: list[Flag]) -> set[Flag]:
    complaints = _complaints(base)
    return {flag for flag in candidates if _complaints(base + flag) - complaints}


def _complaints(flags: Flag) -> set[str]:
    try:
        with _capturing_stderr(), _parse_nothing(flags) as unit:
            return {m.text for m in unit.messages() if m.is_error or _NOT_TAKEN.search(m.text)}
    except ParseFailed as failure:
        return {str(failure)}


def _environment(flags: Flag) -> PreprocessorEnvironment:
    macros: dict[str, str] = {}

    def note(cursor: api.Cursor) -> None:
        if cursor.kind == api.MACRO_DEFINITION and (tokens := unit.tokens(cursor)):
            gap = "" if api.clang.Cursor_isMacroFunctionLike(cursor) else " "
            macros[tokens[0]] = gap + " ".join(tokens[1:])

    with _capturing_stderr() as captured, _parse_nothing((*flags, "-v")) as unit:
        unit.visit_preprocessing(note)
        captured.seek(0)
        printed = os.fsdecode(captured.read())
    listed = printed.partition('#include "..." search starts here:')[2]
    quoted, _, angled = listed.partition("End of search list.")[0].partition("#include <...>")
    return PreprocessorEnvironment(
        tuple(re.findall(r"\n (.+)", quoted)),
        tuple(re.findall(r"\n (.+)", angled)),
        tuple(re.findall(r'^ignoring nonexistent directory "(.+)"$', printed, re.MULTILINE)),
        macros,
    )


def _parse_nothing(flags: Flag) -> AbstractContextManager[TranslationUnit]:
    # SINGLE_FILE skips forced includes, such as the second of parsing that CUDA's wrapper takes.
    options = ParseOptions.SINGLE_FILE | ParseOptions.RECORD_PREPROCESSING
    return parse("/cindex-probe.cpp", ["clang", *flags], options, text=b"")


@contextmanager
def _capturing_stderr() -> Iterator[IO[bytes]]:
    original = os.dup(2)
    with tempfile.TemporaryFile() as captured:
        os.dup2(captured.fileno(), 2)
        try:
            yield captured
        finally:
            os.dup2(original, 2)
            os.close(original)
