"""For a source that the build does not list, chooses the translation unit to copy flags from.

File names are ignored, because net/cache.cc and disk/cache.cc usually belong to different targets.
"""

import os
from collections import defaultdict
from functools import cache, partial
from heapq import nlargest
from itertools import pairwise

from cindex.model.commands import CompileCommand
from cindex.scan.directives import find_includes, read_source
from cindex.scan.source_files import common_path_depth

_UnitGroup = list[CompileCommand]
"""The commands of units that have the same flags, and whose sources are in the same directory."""

_MAX_GROUPS_COMPARED = 32
_MAX_UNITS_READ_PER_GROUP = 16
# For the language of a source: the languages whose flags it can use, from the worst to the best.
_SUITABLE_LANGUAGES = {
    "c": ("c++", "cuda", "c"),
    "c++": ("c", "cuda", "c++"),
    "cuda": ("c", "c++", "cuda"),
}


class NeighbourFinder:
    def __init__(self, entries: list[CompileCommand]) -> None:
        self._groups_by_flags: dict[tuple[str, ...], dict[str, _UnitGroup]] = {}
        for entry in entries:
            by_directory = self._groups_by_flags.setdefault(entry.flags, defaultdict(list))
            by_directory[os.path.dirname(entry.file)].append(entry)
        self._included_names = cache(_included_names)
        self._nearest_groups = cache(self._find_nearest_groups)

    def best_unit(self, source: str, language: str) -> CompileCommand:
        """Choose a unit by these criteria, the most important first.

        Its flags find the most headers of `source`. It has the same language. It is in the nearest
        directory. It includes the same headers. More units in its directory have its flags.
        """
        directory = os.path.dirname(source)
        names = self._included_names(source)
        need_flags = [name for name in names if not os.path.exists(os.path.join(directory, name))]
        groups = self._nearest_groups(directory, language)
        scores = [
            (_count_found(group[0], need_flags), *_closeness(directory, language, group))
            for group in groups
        ]
        best = [group for group, score in zip(groups, scores, strict=True) if score == max(scores)]
        if len(best) == 1:
            return best[0][0]
        return max(best, key=lambda group: (self._count_shared(group, names), len(group)))[0]

    def _find_nearest_groups(self, directory: str, language: str) -> list[_UnitGroup]:
        """The groups nearest to `directory`, with at most one for each set of flags."""
        closeness = partial(_closeness, directory, language)
        groups = (max(each.values(), key=closeness) for each in self._groups_by_flags.values())
        return nlargest(_MAX_GROUPS_COMPARED, groups, closeness)

    def _count_shared(self, group: _UnitGroup, names: set[str]) -> int:
        """The largest number of the header `names` that any unit of the group includes."""
        units = group[:_MAX_UNITS_READ_PER_GROUP]
        return max(len(names & self._included_names(unit.file)) for unit in units)


def _included_names(file: str) -> set[str]:
    return {include.name for include in find_includes(read_source(file))}


def _closeness(directory: str, language: str, group: _UnitGroup) -> tuple[int, ...]:
    """A score by language, then by common parent directories, then by the shallowest directory."""
    unit, suitable = group[0], _SUITABLE_LANGUAGES[language]
    unit_directory = os.path.dirname(unit.file)
    suitability = suitable.index(unit.language) if unit.language in suitable else -1
    return suitability, common_path_depth(unit_directory, directory), -unit_directory.count("/")


def _count_found(unit: CompileCommand, names: list[str]) -> int:
    """How many of the header `names` are in the unit's include directories."""
    directories = [flag[2:] for flag in unit.flags if flag.startswith("-I")]
    directories += [path for flag, path in pairwise(unit.flags) if flag in ("-isystem", "-iquote")]
    return sum(
        any(os.path.exists(f"{directory}/{name}") for directory in directories) for name in names
    )
