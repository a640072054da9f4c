"""The folders that both sides have, each under its own name."""

import os
import re
from collections.abc import Iterable, Mapping
from posixpath import normpath

from cindex.base.files import is_within

# A path within a word: after a separator or a one-letter option, and up to the end of a name.
_BEFORE = r"""(^|[\s=:;,"'@]|file://|(?:^|[\s=;])-[A-Za-z])"""
_AFTER = r"""(?=$|[/:;,"'])"""


class SharedFolders:
    def __init__(self, folders: Mapping[str, str | None], own: Mapping[str, str]) -> None:
        """`folders` gives ours for each of theirs, or None for one mounted over a shared one.

        `own` gives theirs for the checkout and the build folder. Only those are known by our names
        as well: /opt may be shared as /data, and yet be a folder of its own over there.
        """
        self._theirs = {**folders, **{there: here for here, there in own.items()}}
        self._own = dict(own)
        self._to_here = {**{here: here for here in own}, **self._theirs}
        self._to_there = {**{there: there for there in own.values()}, **own}
        self._any_here = _pattern(self._to_here)
        self._any_there = _pattern(self._to_there)

    def path_here(self, path: str) -> str | None:
        """None for a path that only the far side has."""
        path = normpath(path)
        folder = longest_holding(path, self._to_here)
        if folder is None:
            return None
        here = self._ours_for(folder, path[len(folder) :])
        return here and normpath(here.rstrip("/") + "/" + path[len(folder) :].lstrip("/"))

    def here(self, word: str) -> str:
        def ours(match: re.Match[str]) -> str:
            return match[1] + (self._ours_for(match[2], word[match.end() :]) or match[2])

        return self._any_here.sub(ours, word)

    def there(self, word: str) -> str:
        return self._any_there.sub(lambda match: match[1] + self._to_there[match[2]], word)

    def _ours_for(self, folder: str, rest: str) -> str | None:
        """With /work/lib mounted at /work, only the files tell whose /work/lib/x is meant."""
        if folder in self._own and folder not in self._theirs:
            outer = longest_holding(folder, self._theirs)
            if outer and (here := self._theirs[outer]):
                inner, first = here + folder[len(outer) :], "/".join(rest.split("/")[:2])
                if not os.path.lexists(folder + first) and os.path.lexists(inner + first):
                    return inner
        return self._to_here[folder]


def longest_holding(path: str, folders: Iterable[str]) -> str | None:
    return max((each for each in folders if is_within(path, each)), key=len, default=None)


def _pattern(folders: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(set(folders) - {"/"}, key=len, reverse=True)
    return re.compile(f"{_BEFORE}({'|'.join(map(re.escape, longest_first)) or '(?!)'}){_AFTER}")
