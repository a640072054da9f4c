"""The directories that both sides have, each under its own name."""

import os
import re
from collections.abc import Iterable, Mapping
from posixpath import normpath

from cindex.base.files import is_within

# A path within a word: after a separator or a one-letter option, and up to the end of a name.
_BEFORE = r"""(^|[\s=:;,"'@]|file://|(?:^|[\s=;])-[A-Za-z])"""
_AFTER = r"""(?=$|[/:;,"'])"""


class SharedDirectories:
    def __init__(self, directories: Mapping[str, str | None], own: Mapping[str, str]) -> None:
        """`directories` gives ours for each of theirs, or None for one mounted over a shared one.

        `own` gives theirs for the checkout and the build directory. Only those are known by our names
        as well: /opt may be shared as /data, and yet be a directory of its own over there.
        """
        self._theirs = {**directories, **{there: here for here, there in own.items()}}
        self._own = dict(own)
        self._to_here = {**{here: here for here in own}, **self._theirs}
        self._to_there = {**{there: there for there in own.values()}, **own}
        self._any_here = _pattern(self._to_here)
        self._any_there = _pattern(self._to_there)

    def path_here(self, path: str) -> str | None:
        """None for a path that only the far side has."""
        path = normpath(path)
        directory = longest_holding(path, self._to_here)
        if directory is None:
            return None
        here = self._ours_for(directory, path[len(directory) :])
        return here and normpath(here.rstrip("/") + "/" + path[len(directory) :].lstrip("/"))

    def here(self, word: str) -> str:
        def ours(match: re.Match[str]) -> str:
            return match[1] + (self._ours_for(match[2], word[match.end() :]) or match[2])

        return self._any_here.sub(ours, word)

    def there(self, word: str) -> str:
        return self._any_there.sub(lambda match: match[1] + self._to_there[match[2]], word)

    def _ours_for(self, directory: str, rest: str) -> str | None:
        """With /work/lib mounted at /work, only the files tell whose /work/lib/x is meant."""
        if directory in self._own and directory not in self._theirs:
            outer = longest_holding(directory, self._theirs)
            if outer and (here := self._theirs[outer]):
                inner, first = here + directory[len(outer) :], "/".join(rest.split("/")[:2])
                if not os.path.lexists(directory + first) and os.path.lexists(inner + first):
                    return inner
        return self._to_here[directory]


def longest_holding(path: str, directories: Iterable[str]) -> str | None:
    return max((each for each in directories if is_within(path, each)), key=len, default=None)


def _pattern(directories: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(set(directories) - {"/"}, key=len, reverse=True)
    return re.compile(f"{_BEFORE}({'|'.join(map(re.escape, longest_first)) or '(?!)'}){_AFTER}")
