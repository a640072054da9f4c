"""Parses a make log into compile commands, each with its directory and a single source."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import normalized_join
from cindex.base.report import Reporter
from cindex.buildsystems.make.compiler_calls import LoggedCompilerCall, parse_compiler_call
from cindex.buildsystems.make.directories import MakeDirectoryTracker
from cindex.buildsystems.make.shell import (
    ShellSyntaxError,
    SimpleCommand,
    Substitute,
    is_make,
    make_directory,
    parse_line,
)
from cindex.model.commands import RawCommand
from cindex.scan.suffixes import SOURCE_LANGUAGES

MAX_LINE_LENGTH = 2**22
"""In characters. This is twice the length that Linux allows a command."""

_MAX_EXPANSION_WARNINGS = 5
_SOURCE_SUFFIX = re.compile(rf"(?:{'|'.join(map(re.escape, SOURCE_LANGUAGES))})(?![\w.:])")
# The time stamps and counters that CI services, `docker build`, `ts` and ninja put before a line.
_LINE_PREFIX = re.compile(r"(?:(?:\d{4}-\d\d-\d\dT[\d:.]+Z|#\d+ \d+\.\d+|\[[\d\s:.,/%TZs+-]+\]) )+")


class MakeLogParser:
    """Parses one log. It runs nothing: `substitute` gives the output of `$(...)` and backticks.

    `start_directories` are those in which make may have been started, the likeliest first.
    """

    def __init__(
        self,
        path: Path,
        report: Reporter,
        start_directories: Sequence[str],
        file_exists: Callable[[str], bool],
        variables: Mapping[str, str] | None = None,
        substitute: Substitute = lambda command, directory: None,
    ) -> None:
        self._path = path
        self._report = report
        self._directories = MakeDirectoryTracker(start_directories, file_exists)
        self._file_exists = file_exists
        self._variables = variables or {}
        self._substitute = substitute
        self._commands: list[RawCommand] = []
        self._compiled: set[tuple[str, str]] = set()
        """The directory and the source of each command so far."""
        self._unexpanded: list[str] = []

    def parse(self, text: str) -> list[RawCommand]:
        for number, line, has_newline in self._logical_lines(text):
            if self._directories.consume(line):
                continue
            # Only parse a line that may be truncated, start a sub-make, or name a source.
            if not has_newline or "make" in line or _SOURCE_SUFFIX.search(line):
                self._parse_line(number, line, has_newline)
        for expansion in list(dict.fromkeys(self._unexpanded))[:_MAX_EXPANSION_WARNINGS]:
            self._report.warn(
                f"{self._path.name}: {expansion[:80]} is not run or expanded, so its flags are "
                "missing. In a Makefile, write $(shell ...) so that make expands it."
            )
        return list(dict.fromkeys(self._commands))

    def _logical_lines(self, text: str) -> Iterator[tuple[int, str, bool]]:
        """Join continued lines. Yields the line number, the text, and whether a newline ends it."""
        lines = re.split(r"\r{0,2}\n|\r", text)
        ends_with_newline = not lines[-1]
        if ends_with_newline:
            lines.pop()
        continued: list[str] = []
        length = 0
        for number, line in enumerate(lines, 1):
            length += len(line)
            if length > MAX_LINE_LENGTH:
                raise CindexError(
                    f"{self._path}:{number}: the line is over {MAX_LINE_LENGTH:,} characters long.",
                    "No command is that long. Check that this is the log of a build.",
                )
            if prefix := _LINE_PREFIX.match(line):
                line = line[prefix.end() :]
            if line.endswith("\\"):
                continued.append(line[:-1])
                continue
            has_newline = ends_with_newline or number < len(lines)
            yield number - len(continued), "".join([*continued, line]), has_newline
            continued, length = [], 0
        if continued:
            raise self._truncation_error(len(lines))

    def _parse_line(self, number: int, line: str, has_newline: bool) -> None:
        try:
            commands = parse_line(line, self._variables, self._substitution_output)
        except ShellSyntaxError:
            call = parse_compiler_call(line.split())
            if call and not has_newline:
                raise self._truncation_error(number) from None
            if call and call.sources:
                self._report.warn(f"{self._path}:{number}: skipped a command with a syntax error")
            return
        for command in commands:
            if call := parse_compiler_call(command.arguments, command.unexpanded):
                if not has_newline and not call.sources and "-c" in call.arguments:
                    raise self._truncation_error(number)
                self._add_commands(command, call)
            elif is_make(command.arguments[0]) and (directory := make_directory(command)):
                self._directories.add_sub_make(directory)

    def _substitution_output(self, command: str, cd_path: str) -> str | None:
        directory = normalized_join(self._directories.candidates()[0], cd_path)
        return directory if command == "pwd" else self._substitute(command, directory)

    def _add_commands(self, command: SimpleCommand, call: LoggedCompilerCall) -> None:
        for source in call.sources:
            if not any(expansion in source for expansion in command.unexpanded):
                directory = self._working_directory(command.cd_path, source)
                self._commands.append(RawCommand(directory, source, (*call.arguments, source)))
                self._compiled.add((directory, source))
        if call.sources:
            self._unexpanded += call.unexpanded_inputs

    def _working_directory(self, cd_path: str, source: str) -> str:
        """Of the directories that make may be in, choose the one from which `source` is found."""

        def where_source_exists(candidates: list[str]) -> Iterator[str]:
            directories = (normalized_join(each, cd_path) for each in candidates)
            return (each for each in directories if self._file_exists(os.path.join(each, source)))

        candidates = self._directories.candidates()
        likeliest = normalized_join(candidates[0], cd_path)
        if len(candidates) == 1:
            return likeliest
        concurrent = where_source_exists(self._directories.concurrent_directories()[::-1])
        by_source_path = {normalized_join(directory, source): directory for directory in concurrent}
        if len(by_source_path) <= 1:  # All of the running sub-makes would mean the same file.
            return next(where_source_exists(candidates), likeliest)
        self._report.warn(
            f"{self._path.name} mixes the output of directories that each hold a {source}, so "
            "their flags may be swapped. Make the log without -j, or with --output-sync=recurse."
        )
        # Give each directory one command, in the order in which the sub-makes started.
        newest_first = list(by_source_path.values())
        unused = (each for each in reversed(newest_first) if (each, source) not in self._compiled)
        return next(unused, newest_first[0])

    def _truncation_error(self, number: int) -> CindexError:
        return CindexError(
            f"{self._path}:{number}: the log ends in the middle of a command.",
            "Save the complete log: make -Bnkw > make.log",
        )
