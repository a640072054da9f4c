"""The compile commands in a log of make, each with its own directory and a single source."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.report import Reporter
from cindex.buildsystems.make.compiles import SOURCE_SUFFIXES, Compile, as_compile
from cindex.buildsystems.make.directories import Directories
from cindex.buildsystems.make.shell import NotShellError, Simple, Substitute, simple_commands
from cindex.model.commands import RawCommand

LONGEST_LINE = 2**22
"""In characters: twice what Linux lets a command be."""

_EXPANSIONS_NAMED = 5
_NAMES_SOURCE = re.compile(rf"(?:{'|'.join(map(re.escape, SOURCE_SUFFIXES))})(?![\w.:])")
# What CI services, `docker build`, `ts` and ninja put before each line.
_STAMPS = re.compile(r"(?:(?:\d{4}-\d\d-\d\dT[\d:.]+Z|#\d+ \d+\.\d+|\[[\d\s:.,/%TZs+-]+\]) )+")


class LogReader:
    """Runs nothing itself: `substitute` is asked for the output of `$(...)` and backticks."""

    def __init__(
        self,
        path: Path,
        report: Reporter,
        *,
        starts: Sequence[str],
        exists: Callable[[str], bool],
        variables: Mapping[str, str] | None = None,
        substitute: Substitute = lambda command, directory: None,
    ) -> None:
        self.directories = Directories(starts)
        self._path = path
        self._report = report
        self._exists = exists
        self._variables = variables or {}
        self._substitute = substitute
        self._commands: dict[RawCommand, None] = {}
        self._taken: set[tuple[str, str]] = set()
        self._lost: dict[str, None] = {}

    def read(self, text: str) -> list[RawCommand]:
        for number, line, ended in self._lines(text):
            if self.directories.follow(line):
                continue
            if ended and "make" not in line and not _NAMES_SOURCE.search(line):
                continue
            try:
                commands = simple_commands(line, self._variables, self._output)
            except NotShellError:
                self._skip_unreadable(number, line, ended)
                continue
            for command in commands:
                if found := as_compile(command.words, command.unknown):
                    if not ended and not found.sources and "-c" in found.words:
                        raise self._truncated(number)
                    self._add(command, found)
                elif directory := _sub_make_directory(command):
                    self.directories.note_sub_make(directory)
        for expansion in list(self._lost)[:_EXPANSIONS_NAMED]:
            self._report.warn(
                f"{self._path.name}: {expansion[:80]} is not run or expanded, so its flags are "
                "missing. In a Makefile, $(shell ...) has make expand it."
            )
        return list(self._commands)

    def _lines(self, text: str) -> Iterator[tuple[int, str, bool]]:
        """Each line with its continuations: its number, its text, and whether it was ended."""
        lines = re.split(r"\r{0,2}\n|\r", text)
        is_ended = not lines[-1]
        if is_ended:
            lines.pop()
        parts: list[str] = []
        length = 0
        for number, line in enumerate(lines, 1):
            length += len(line)
            if length > LONGEST_LINE:
                raise CindexError(
                    f"{self._path}:{number}: the line is over {LONGEST_LINE:,} characters long.",
                    "No command is that long. Check that this is the log of a build.",
                )
            if stamps := _STAMPS.match(line):
                line = line[stamps.end() :]
            if line.endswith("\\"):
                parts.append(line[:-1])
                continue
            yield number - len(parts), "".join([*parts, line]), is_ended or number < len(lines)
            parts, length = [], 0
        if parts:
            raise self._truncated(len(lines))

    def _output(self, command: str, directory: str) -> str | None:
        directory = os.path.normpath(os.path.join(self.directories.candidates()[0], directory))
        return directory if command == "pwd" else self._substitute(command, directory)

    def _add(self, command: Simple, found: Compile) -> None:
        for source in found.sources:
            if any(expansion in source for expansion in command.unknown):
                continue
            directory = self._directory_of(command.directory, source)
            self._commands[RawCommand(directory, source, (*found.words, source))] = None
            self._taken.add((directory, source))
        if found.sources:
            self._lost.update(dict.fromkeys(found.lost))

    def _directory_of(self, after_cd: str, source: str) -> str:
        def holding(starts: list[str]) -> Iterator[str]:
            directories = (os.path.normpath(os.path.join(start, after_cd)) for start in starts)
            return (each for each in directories if self._exists(os.path.join(each, source)))

        candidates = self.directories.candidates()
        likeliest = os.path.normpath(os.path.join(candidates[0], after_cd))
        if len(candidates) == 1:
            return likeliest
        rivals = holding(self.directories.side_by_side()[::-1])
        places = {os.path.normpath(os.path.join(each, source)): each for each in rivals}
        if len(places) > 1:
            return self._settle(source, list(places.values()))
        return next(holding(candidates), likeliest)

    def _settle(self, source: str, directories: list[str]) -> str:
        """Sub-makes ran at once in directories that each hold `source`: give each one command."""
        self._report.warn(
            f"{self._path.name} mixes the output of directories that each hold a {source}, so their "
            "flags may be swapped. Make the log without -j, or with --output-sync=recurse."
        )
        free = (
            directory for directory in directories[::-1] if (directory, source) not in self._taken
        )
        return next(free, directories[0])

    def _skip_unreadable(self, number: int, line: str, ended: bool) -> None:
        found = as_compile(line.split())
        if found and not ended:
            raise self._truncated(number)
        if found and found.sources:
            self._report.warn(f"{self._path}:{number}: skipped a command that no shell could read")

    def _truncated(self, number: int) -> CindexError:
        return CindexError(
            f"{self._path}:{number}: the log ends in the middle of a command.",
            "Save it again, whole: make -Bnkw > make.log",
        )


def _sub_make_directory(command: Simple) -> str | None:
    if os.path.basename(command.words[0]) not in ("make", "gmake"):
        return None
    directory = command.directory
    for word, following in zip(command.words, (*command.words[1:], ""), strict=True):
        if word.startswith(("-C", "--directory=")):
            named = word.removeprefix("-C").removeprefix("--directory=")
            directory = os.path.join(directory, named or following)
    return directory
