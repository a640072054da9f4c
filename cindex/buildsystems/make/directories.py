"""Following the directories that make works in, through a log."""

import os
import re
from collections.abc import Sequence

from cindex.compdb.paths.path_map import join_path

MARK = "cindex: in "
"""Our own dry run prints this, and the directory, before each command."""

# make translates its messages, so they are known by their shape: a quoted directory.
_MESSAGE = re.compile(
    r"(?:^|[\s/])(?:[\w-]*make(?:\.exe)?|ninja)(?:\[(?P<level>\d+)\])?\s?[:：] ?"  # noqa: RUF001
    r"(?P<before>[^*:`'\"‘“„«»]*)[`'\"‘“„«»]\s?(?P<directory>.*?)\s?['\"’”“«»](?P<after>[^'\"]*)$"  # noqa: RUF001
)
_MOST_CANDIDATES = 256


class Directories:
    """With `make -j`, several directories are open at once, and their lines are interleaved."""

    def __init__(self, starts: Sequence[str]) -> None:
        self.visited = set(starts)
        self._starts = list(starts)
        self._open: list[tuple[int, str]] = []
        self._named: list[str] = []
        self._marked: str | None = None
        self._entering: set[str] = {"Entering directory"}
        self._language_known = False

    def follow(self, line: str) -> bool:
        """Take note of a line that says where make is, and tell whether it was one."""
        if line.startswith(MARK):
            self._marked = line.removeprefix(MARK)
            self.visited.add(self._marked)
            return True
        message = _MESSAGE.search(line[:8192]) if "make" in line or "ninja" in line else None
        if not message:
            return False
        phrase = (message["before"] + message["after"]).strip()
        if not message["directory"].startswith("/") and not phrase.endswith(" directory"):
            return False
        if not self._language_known and phrase != "Leaving directory":
            self._entering.add(phrase)  # The first such message is about entering.
        self._language_known, self._marked = True, None
        place = int(message["level"] or 0), join_path(self._starts[0], message["directory"])
        if phrase in self._entering:
            self._open.append(place)
            self.visited.add(place[1])
        elif place in self._open:
            self._open.remove(place)
        return True

    def note_sub_make(self, directory: str) -> None:
        """A command starts make in `directory`, which it may enter without saying so."""
        self._named.append(os.path.join(self.candidates()[0], directory))

    def candidates(self) -> list[str]:
        """Where the next command may be running, the likeliest first."""
        if self._marked:
            return [self._marked]
        opened = [directory for _, directory in self._open[-_MOST_CANDIDATES:]]
        named = [
            directory
            for directory in self._named[-_MOST_CANDIDATES:]
            if directory not in self.visited
        ]
        return list(dict.fromkeys([*opened[::-1], *self._starts, *named[::-1]]))

    def side_by_side(self) -> list[str]:
        """The open directories that the likeliest one was not entered from."""
        if self._marked or not self._open:
            return []
        latest_level = self._open[-1][0]
        return [
            directory
            for level, directory in self._open[-_MOST_CANDIDATES:]
            if level >= latest_level
        ]
