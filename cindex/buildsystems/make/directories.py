"""Tracks make's working directory through the lines of a log."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cindex.compdb.paths.path_map import join_path

DIRECTORY_MARKER = "cindex: in "
"""cindex's own dry run prints this marker and the directory before each command."""

# Matches `make[1]: Entering directory '/src'`, with any words, as make translates its messages.
_DIRECTORY_MESSAGE = re.compile(
    r"(?:^|[\s/])(?:[\w-]*make(?:\.exe)?|ninja)(?:\[(?P<level>\d+)\])?\s?[:：] ?"  # noqa: RUF001
    r"(?P<before>[^*:`'\"‘“„«»]*)[`'\"‘“„«»]\s?(?P<directory>.*?)\s?['\"’”“«»](?P<after>[^'\"]*)$"  # noqa: RUF001
)
_AUTOMAKE_MESSAGE = re.compile(r"Making [\w-]+ in (\S+)")
_MAX_CANDIDATES = 256


class _SubMake(NamedTuple):
    level: int
    directory: str


class MakeDirectoryTracker:
    """Tracks several possible directories, because `make -j` interleaves its sub-makes' output."""

    def __init__(self, start_directories: Sequence[str], exists: Callable[[str], bool]) -> None:
        self._exists = exists
        self._automake_directories: list[str] = []
        """The directory that Automake last announced, after the directories that lead to it."""
        self._start_directories = list(start_directories)
        self._entered = set(start_directories)
        self._running: list[_SubMake] = []
        self._dash_c_directories: list[str] = []
        self._marked_directory: str | None = None
        self._entering_phrases = {"Entering directory"}
        self._seen_message = False

    def consume(self, line: str) -> bool:
        """If the line announces a directory, record the directory and return True."""
        if line.startswith(DIRECTORY_MARKER):
            self._marked_directory = line.removeprefix(DIRECTORY_MARKER)
            self._entered.add(self._marked_directory)
            return True
        if automake := _AUTOMAKE_MESSAGE.fullmatch(line):
            self._enter_automake_directory(automake[1])
            return True
        may_match = "make" in line or "ninja" in line
        if not may_match or not (message := _DIRECTORY_MESSAGE.search(line[:8192])):
            return False
        phrase = (message["before"] + message["after"]).strip()
        if not message["directory"].startswith("/") and not phrase.endswith(" directory"):
            return False
        if not self._seen_message and phrase != "Leaving directory":
            self._entering_phrases.add(phrase)  # In any language, the first message is "Entering".
        self._seen_message = True
        self._marked_directory = None
        directory = join_path(self._start_directories[0], message["directory"])
        sub_make = _SubMake(int(message["level"] or 0), directory)
        if phrase in self._entering_phrases:
            self._running.append(sub_make)
            self._entered.add(directory)
        elif sub_make in self._running:
            self._running.remove(sub_make)
        return True

    def add_sub_make(self, directory: str) -> None:
        """Record the directory of a `make -C`, which make may enter without a message."""
        self._dash_c_directories.append(os.path.join(self.candidates()[0], directory))

    def candidates(self) -> list[str]:
        """Return the directories in which the next command may run, the likeliest first."""
        if self._marked_directory:
            return [self._marked_directory]
        running = [sub_make.directory for sub_make in self._running[-_MAX_CANDIDATES:]]
        running = running or self._automake_directories[-_MAX_CANDIDATES:]
        named = self._dash_c_directories[-_MAX_CANDIDATES:]
        unannounced = [directory for directory in named if directory not in self._entered]
        return list(dict.fromkeys([*running[::-1], *self._start_directories, *unannounced[::-1]]))

    def concurrent_directories(self) -> list[str]:
        """Return the directories of running sub-makes at the newest one's make level or deeper."""
        if self._marked_directory or not self._running:
            return []
        running = self._running[-_MAX_CANDIDATES:]
        return [sub_make.directory for sub_make in running if sub_make.level >= running[-1].level]

    def _enter_automake_directory(self, name: str) -> None:
        """Automake does not say when it leaves a directory, so `name` may be in any open one."""
        opened = self._automake_directories
        while opened and not self._exists(join_path(opened[-1], name)):
            opened.pop()
        paths = (join_path(parent, name) for parent in opened[-1:] or self._start_directories)
        if directory := next(filter(self._exists, paths), None):
            # "Making all in ." means the parent of the directory that has just been finished.
            self._automake_directories = opened[:-1] if name == "." else [*opened, directory]


def entered_directories(output: str) -> set[str]:
    """The directories that make reports in the output of a run that cindex started."""
    return set(re.findall(r"make(?:\[\d+\])?: Entering directory '(.*)'", output))
