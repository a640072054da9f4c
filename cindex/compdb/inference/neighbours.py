"""Choosing the unit whose flags suit a source that has none."""

import os
from collections import defaultdict
from heapq import nlargest

from cindex.model.commands import Entry
from cindex.scan.source_files import shared_depth, written_includes

_MOST_FLAG_SETS_TRIED = 32
_MOST_UNITS_READ = 16
# How well the flags of a unit in another language serve, by that language.
_KINSHIP = {"c": ("c++", "cuda", "c"), "c++": ("c", "cuda", "c++"), "cuda": ("c", "c++", "cuda")}


class Neighbours:
    """A name is a poor guide: net/cache.cc and disk/cache.cc are in different targets."""

    def __init__(self, entries: list[Entry]) -> None:
        self._alike: dict[tuple[str, ...], dict[str, list[Entry]]] = {}
        for entry in entries:
            folders = self._alike.setdefault(entry.flags, defaultdict(list))
            folders[os.path.dirname(entry.file)].append(entry)
        self._includes: dict[str, set[str]] = {}
        self._nearest: dict[tuple[str, str], list[list[Entry]]] = {}

    def closest(self, source: str, language: str) -> Entry:
        """In order: its folders hold what `source` includes; it is of the same language; it lies
        nearest; it includes the same headers; its flags are the commonest there."""
        folder, names = os.path.dirname(source), self._included_by(source)
        sought = [name for name in names if not os.path.exists(os.path.join(folder, name))]
        groups = self._nearest_groups(folder, language)
        ranks = [
            (_found_by(group[0], sought), *_closeness(group, folder, language)) for group in groups
        ]
        best = [group for group, rank in zip(groups, ranks, strict=True) if rank == max(ranks)]
        if len(best) == 1:
            return best[0][0]
        return max(best, key=lambda group: (self._most_shared(group, names), len(group)))[0]

    def _nearest_groups(self, folder: str, language: str) -> list[list[Entry]]:
        """For each of the nearest flag sets, its units in the folder that is nearest."""

        def closeness(group: list[Entry]) -> tuple[int, ...]:
            return _closeness(group, folder, language)

        if (folder, language) not in self._nearest:
            groups = (max(folders.values(), key=closeness) for folders in self._alike.values())
            self._nearest[folder, language] = nlargest(_MOST_FLAG_SETS_TRIED, groups, closeness)
        return self._nearest[folder, language]

    def _most_shared(self, group: list[Entry], names: set[str]) -> int:
        return max(len(names & self._included_by(each.file)) for each in group[:_MOST_UNITS_READ])

    def _included_by(self, file: str) -> set[str]:
        if file not in self._includes:
            self._includes[file] = {name for name, _ in written_includes(file)}
        return self._includes[file]


def _closeness(group: list[Entry], folder: str, language: str) -> tuple[int, ...]:
    theirs, kinship = os.path.dirname(group[0].file), _KINSHIP[language]
    related = kinship.index(group[0].language) if group[0].language in kinship else -1
    return related, shared_depth(theirs, folder), -theirs.count("/")


def _found_by(entry: Entry, names: list[str]) -> int:
    folders = [flag[2:] for flag in entry.flags if flag.startswith("-I")]
    pairs = zip(entry.flags, entry.flags[1:], strict=False)
    folders += [value for flag, value in pairs if flag in ("-isystem", "-iquote")]
    return sum(any(os.path.exists(f"{folder}/{name}") for folder in folders) for name in names)
