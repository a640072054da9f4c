"""Choosing the unit whose flags suit a source that has none."""

import os
from collections import defaultdict
from heapq import nlargest

from cindex.model.commands import CompileCommand
from cindex.scan.source_files import shared_depth, written_includes

_MOST_FLAG_SETS_TRIED = 32
_MOST_UNITS_READ = 16
# How well the flags of a unit in another language serve, by that language.
_KINSHIP = {"c": ("c++", "cuda", "c"), "c++": ("c", "cuda", "c++"), "cuda": ("c", "c++", "cuda")}


class Neighbours:
    """A name is a poor guide: net/cache.cc and disk/cache.cc are in different targets."""

    def __init__(self, entries: list[CompileCommand]) -> None:
        self._alike: dict[tuple[str, ...], dict[str, list[CompileCommand]]] = {}
        for entry in entries:
            directories = self._alike.setdefault(entry.flags, defaultdict(list))
            directories[os.path.dirname(entry.file)].append(entry)
        self._includes: dict[str, set[str]] = {}
        self._nearest: dict[tuple[str, str], list[list[CompileCommand]]] = {}

    def closest(self, source: str, language: str) -> CompileCommand:
        """In order: its directories hold what `source` includes; it is of the same language; it lies
        nearest; it includes the same headers; its flags are the commonest there."""
        directory, names = os.path.dirname(source), self._included_by(source)
        sought = [name for name in names if not os.path.exists(os.path.join(directory, name))]
        groups = self._nearest_groups(directory, language)
        ranks = [
            (_found_by(group[0], sought), *_closeness(group, directory, language))
            for group in groups
        ]
        best = [group for group, rank in zip(groups, ranks, strict=True) if rank == max(ranks)]
        if len(best) == 1:
            return best[0][0]
        return max(best, key=lambda group: (self._most_shared(group, names), len(group)))[0]

    def _nearest_groups(self, directory: str, language: str) -> list[list[CompileCommand]]:
        """For each of the nearest flag sets, its units in the directory that is nearest."""

        def closeness(group: list[CompileCommand]) -> tuple[int, ...]:
            return _closeness(group, directory, language)

        if (directory, language) not in self._nearest:
            groups = (
                max(directories.values(), key=closeness) for directories in self._alike.values()
            )
            self._nearest[directory, language] = nlargest(_MOST_FLAG_SETS_TRIED, groups, closeness)
        return self._nearest[directory, language]

    def _most_shared(self, group: list[CompileCommand], names: set[str]) -> int:
        return max(len(names & self._included_by(each.file)) for each in group[:_MOST_UNITS_READ])

    def _included_by(self, file: str) -> set[str]:
        if file not in self._includes:
            self._includes[file] = {name for name, _ in written_includes(file)}
        return self._includes[file]


def _closeness(group: list[CompileCommand], directory: str, language: str) -> tuple[int, ...]:
    theirs, kinship = os.path.dirname(group[0].file), _KINSHIP[language]
    related = kinship.index(group[0].language) if group[0].language in kinship else -1
    return related, shared_depth(theirs, directory), -theirs.count("/")


def _found_by(entry: CompileCommand, names: list[str]) -> int:
    directories = [flag[2:] for flag in entry.flags if flag.startswith("-I")]
    pairs = zip(entry.flags, entry.flags[1:], strict=False)
    directories += [value for flag, value in pairs if flag in ("-isystem", "-iquote")]
    return sum(
        any(os.path.exists(f"{directory}/{name}") for directory in directories) for name in names
    )
