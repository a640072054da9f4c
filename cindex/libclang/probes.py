"""Finds out how libclang treats a set of flags, by parsing an empty file in a worker."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from cindex.libclang import api
from cindex.libclang.binding import Cursor
from cindex.libclang.pool import WorkerFailure, WorkerPool
from cindex.libclang.unit import ParseFailed, ParseOptions, TranslationUnit, parse

_BAD_FLAG = re.compile(r"unknown (warning option|argument)|is not supported|unsupported|ignoring")
_QUOTED_ARGUMENT = re.compile(r'"((?:[^"\\]|\\.)*)"')
_PROBE = "/cindex-probe.cpp"


@dataclass(frozen=True)
class PreprocessorEnvironment:
    """The include search path and the predefined macros of a command, as clang reports them."""

    quoted_directories: tuple[str, ...] = ()
    angled_directories: tuple[str, ...] = ()
    absent_directories: tuple[str, ...] = ()
    """Directories that would be searched if they existed."""
    macros: dict[str, str] = field(default_factory=dict)
    """The text after each macro's name in its `#define`, such as ` 1` or `( x ) x`."""


def rejected_flags(pool: WorkerPool, base: Sequence[str], flags: Sequence[str]) -> set[str]:
    """The `flags` that clang refuses or does not know, when each is added to `base`."""
    result = pool.call(partial(_test_flags, base, flags))
    if not isinstance(result, WorkerFailure):
        return result
    if len(flags) == 1:
        return set(flags)
    # A flag crashed the worker, so each flag is tested alone.
    return {flag for flag in flags if rejected_flags(pool, base, [flag])}


def preprocessor_environment(pool: WorkerPool, flags: Sequence[str]) -> PreprocessorEnvironment:
    """The search path and the macros that `flags` give. Both are empty if clang refuses `flags`."""
    result = pool.call(partial(read_environment, tuple(flags)))
    return PreprocessorEnvironment() if isinstance(result, WorkerFailure) else result


def _test_flags(base: Sequence[str], flags: Sequence[str]) -> set[str]:
    base_errors = _errors_for(base)
    return {flag for flag in flags if _errors_for([*base, flag]) - base_errors}


def _errors_for(flags: Sequence[str]) -> set[str]:
    try:
        with _capturing_stderr(), _parse_empty_file(flags) as unit:
            found = unit.diagnostics()
            return {each.text for each in found if each.is_error or _BAD_FLAG.search(each.text)}
    except ParseFailed as failure:
        return {str(failure)}


def frontend_arguments(command: Sequence[str]) -> list[str]:
    """The arguments that the driver gives to `clang -cc1`, if any. Only for a worker process."""
    with _capturing_stderr() as captured:
        with suppress(ParseFailed), parse(_PROBE, [*command, "-###"], ParseOptions(0)):
            pass  # libclang prints the command instead of parsing.
        captured.seek(0)
        printed = os.fsdecode(captured.read()).partition(' "-cc1" ')[2]
    return [re.sub(r"\\(.)", r"\1", each) for each in _QUOTED_ARGUMENT.findall(printed)]


def read_environment(flags: Sequence[str]) -> PreprocessorEnvironment:
    """What `preprocessor_environment` gives. Only for a worker process."""
    macros: dict[str, str] = {}

    def record_macro(cursor: Cursor) -> None:
        if cursor.kind == api.MACRO_DEFINITION and (tokens := unit.tokens(cursor)):
            gap = "" if api.clang.Cursor_isMacroFunctionLike(cursor) else " "
            macros[tokens[0]] = gap + " ".join(tokens[1:])

    with _capturing_stderr() as captured, _parse_empty_file((*flags, "-v")) as unit:
        for cursor in unit.top_level_cursors():
            record_macro(cursor)
        captured.seek(0)
        printed = os.fsdecode(captured.read())
    search_list = printed.partition('#include "..." search starts here:')[2]
    quoted, _, angled = search_list.partition("End of search list.")[0].partition("#include <...>")
    return PreprocessorEnvironment(
        tuple(re.findall(r"\n (.+)", quoted)),
        tuple(re.findall(r"\n (.+)", angled)),
        tuple(re.findall(r'^ignoring nonexistent directory "(.+)"$', printed, re.MULTILINE)),
        macros,
    )


def _parse_empty_file(flags: Sequence[str]) -> AbstractContextManager[TranslationUnit]:
    # SINGLE_FILE skips forced includes, such as the CUDA wrapper, which takes a second to parse.
    options = ParseOptions.SINGLE_FILE | ParseOptions.RECORD_PREPROCESSING
    return parse(_PROBE, ["clang", *flags], options, {_PROBE: b""})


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
