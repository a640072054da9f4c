"""Lists each parse error once, at a position in the repository where CI can show it."""

import os
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from cindex.base.files import is_within
from cindex.base.report import pluralize
from cindex.model.facts import ParseError
from cindex.outputs.source_file import TOKEN, SourceFile, utf16_length
from cindex.services.check.failures import Failure
from cindex.services.check.fixes import FixAdviser
from cindex.workspace.checkout import Workspace


class Diagnostic(NamedTuple):
    category: Literal["missing-source", "missing-header", "command-line", "parse-error"]
    cause: str
    level: Literal["error", "warning"]
    """A warning if only inferred sources have the error."""
    message: str
    fix: str
    path: str
    """Relative to the root of the git repository, or of the checkout if there is none."""
    line: int = 1
    column: int = 1
    """In UTF-16 code units, from 1."""
    end_column: int = 1


def find_diagnostics(workspace: Workspace, failures: Iterable[Failure]) -> list[Diagnostic]:
    """Errors come before warnings, and each unit's first error before those that may follow from
    it, because GitHub shows only the first few annotations."""
    ordered = sorted(failures, key=lambda failure: (failure.is_inferred, failure.file))
    units: dict[tuple[ParseError | None, str], list[Failure]] = defaultdict(list)
    for failure in ordered:
        for error in _errors_to_report(failure):
            # An error with a position is the same error in each unit that includes that file.
            units[error, "" if error and error.path else failure.file].append(failure)

    def priority(key: tuple[ParseError | None, str]) -> tuple[bool, bool]:
        return units[key][0].is_inferred, key[0] != units[key][0].root_error

    builder = _DiagnosticBuilder(workspace)
    return [builder.build(key[0], units[key]) for key in sorted(units, key=priority)]


def _errors_to_report(failure: Failure) -> Sequence[ParseError | None]:
    """If a header is missing, the other errors say little. None stands for a missing source."""
    missing = [error for error in failure.errors if error.is_missing_file]
    return (missing or failure.errors) if failure.errors else [None]


class _DiagnosticBuilder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._adviser = workspace, FixAdviser(workspace)
        directories = (workspace.root, *workspace.root.parents)
        self._root: Path = next((d for d in directories if (d / ".git").exists()), workspace.root)
        self._source = lru_cache(maxsize=32)(SourceFile)
        self._missing_header_fixes: dict[str, str] = {}

    def build(self, error: ParseError | None, units: list[Failure]) -> Diagnostic:
        unit = units[0]
        cause = _valid_unicode(unit.cause(error))
        at_unit = Diagnostic(
            category="missing-source",
            cause=cause,
            level="warning" if unit.is_inferred else "error",
            message=cause,
            fix=_valid_unicode(self._fix(unit, error)),
            path=os.path.relpath(unit.file, self._root),
        )
        if error is None:
            return at_unit
        if not error.path:
            message = _valid_unicode(f"command line: {error.message}")
            return at_unit._replace(category="command-line", message=message)
        diagnostic = at_unit._replace(
            category="missing-header" if error.is_missing_file else "parse-error",
            message=_valid_unicode(error.message),
        )
        if self._is_in_repository(error.path):
            column, end_column = self._token_columns(error)
            path, line = os.path.relpath(error.path, self._root), max(error.line, 1)
            return diagnostic._replace(path=path, line=line, column=column, end_column=end_column)
        message = (
            f"{self._workspace.relative(error.path)}:{error.line}:{error.column}: {error.message}"
        )
        if others := len({each.file for each in units}) - 1:
            message += f" (also in {pluralize(others, 'other unit')})"
        return diagnostic._replace(message=_valid_unicode(message))

    def _fix(self, unit: Failure, error: ParseError | None) -> str:
        if not (error and error.is_missing_file):
            return self._adviser.suggest(unit, error)
        if error.message not in self._missing_header_fixes:  # This advice searches the checkout.
            self._missing_header_fixes[error.message] = self._adviser.suggest(unit, error)
        return self._missing_header_fixes[error.message]

    def _is_in_repository(self, path: str) -> bool:
        return is_within(path, self._root) and not is_within(path, self._workspace.state)

    def _token_columns(self, error: ParseError) -> tuple[int, int]:
        """clang's columns count bytes, including those of a byte order mark."""
        source = self._source(error.path)
        bom_length = len(BOM_UTF8) if error.line == 1 and source.has_bom else 0
        text, start = source.line(error.line), max(error.column - 1 - bom_length, 0)
        column = utf16_length(text[:start]) + 1
        return column, column + (utf16_length(m[0]) if (m := TOKEN.match(text, start)) else 0)


def _valid_unicode(text: str) -> str:
    """Replaces the bytes of a file's name that are not UTF-8."""
    return os.fsencode(text).decode(errors="replace")
