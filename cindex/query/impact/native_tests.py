"""Selects the tests that the build registers, and the gtest cases."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from cindex.model.targets import BuildTest
from cindex.query.impact.entry_points import entry_points
from cindex.query.impact.gtest import GtestCase, GtestCases
from cindex.query.impact.reach import Reach
from cindex.query.impact.targets import Targets
from cindex.query.source_text import SourceText
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store.database import FileID, Store
from cindex.store.files import find_file
from cindex.store.graph import defining_files, paths_of_files
from cindex.store.readers import VariantReaders
from cindex.store.units import all_units

_REGEX_ESCAPES = str.maketrans({each: f"\\{each}" for each in "^$.[]|()?+*\\"})
_MAX_CTEST_REGEX_LENGTH = 20_000  # CMake refuses an expression that compiles to 64 kB.


class Selection(NamedTuple):
    registered: list[str]
    cases: list[GtestCase]
    discovered: list[GtestCase]
    """The cases that `gtest_discover_tests` registers."""
    runs_at_start_up: bool
    is_everything: bool = False
    """True if even the tests that cindex does not know of may be affected."""

    @property
    def gtest_filter(self) -> str:
        return "*" if self.is_everything else ":".join(dict.fromkeys(c.filter for c in self.cases))

    @property
    def ctest_regex(self) -> str:
        """Has no groups, as CMake allows only a few. An empty expression would select all."""
        patterns = [f"^{each.translate(_REGEX_ESCAPES)}$" for each in self.registered]
        patterns += dict.fromkeys(each.ctest_pattern for each in self.discovered)
        regex = "|".join(patterns) or "^$"
        return "." if self.is_everything or len(regex) > _MAX_CTEST_REGEX_LENGTH else regex


class NativeTests:
    def __init__(
        self, store: Store, sources: SourceText, builds: list[Targets], configuration: str | None
    ) -> None:
        self._store, self._builds, self._configuration = store, builds, configuration
        self._sources, self._gtest = sources, GtestCases(store, sources)
        self._names = {test.name for build in builds for test in build.graph.tests}

    def has_all_known(self, selection: Selection) -> bool:
        has_all_cases = self._gtest.all.issubset(selection.cases)
        return has_all_cases and self._names.issubset(selection.registered)

    def everything(self) -> Selection:
        return Selection(
            sorted(self._names), sorted(self._gtest.all), [], False, is_everything=True
        )

    def with_new_cases(self, selection: Selection, changed: Iterable[str]) -> Selection:
        """Adds the gtest cases that the changed files have gained since they were indexed."""
        sources = (each for each in changed if each.endswith(SOURCE_SUFFIXES))
        new = self._gtest.not_indexed(sources) if self._gtest.files else []
        return selection._replace(
            cases=selection.cases + new, discovered=selection.discovered + new
        )

    def select(self, reach: Reach, recompiled: set[str], scripts: Collection[str]) -> Selection:
        """`scripts` has the affected Python files."""
        store = self._store
        if not self._gtest.files and not self._names:
            return Selection([], [], [], runs_at_start_up=False)
        always_run = self._units_reading(
            defining_files(store, entry_points(store, self._sources, reach))
        )
        # Nothing tells what a program calls in a source that is not indexed, or that has errors.
        everywhere = [
            build.containing(always_run)
            | (build.containing(recompiled) & build.with_other_sources(self._clean_units))
            for build in self._builds
        ]
        whole_files = {
            path
            for path, (units, targets) in self._users_of_cases.items()
            if units & always_run or any(map(set.intersection, targets, everywhere))
        }
        cases = self._gtest.affected(reach.kinds, whole_files)
        reached = recompiled.union(paths_of_files(store, defining_files(store, reach.kinds)))
        names, discovered = set[str](), list[GtestCase]()
        for number, build in enumerate(self._builds):
            by_target, somewhere = self._cases_by_target(cases, number), build.compiling(reached)
            names.update(
                test.name
                for test in build.graph.tests
                if _is_affected(test, everywhere[number], somewhere, by_target)
                or any(each in scripts for each in test.scripts)
            )
            discovered += (c for t in build.graph.discovering_targets for c in by_target.get(t, ()))
        return Selection(sorted(names), cases, discovered, bool(always_run))

    def _cases_by_target(self, cases: list[GtestCase], build: int) -> dict[str, list[GtestCase]]:
        """Has every target with gtest cases, even if none of them is among `cases`."""
        found: dict[str, list[GtestCase]] = defaultdict(list)
        for _, targets in self._users_of_cases.values():
            found.update((each, []) for each in targets[build])
        for case in cases:
            for target in self._users_of_cases[case.file][1][build]:
                found[target].append(case)
        return found

    @cached_property
    def _users_of_cases(self) -> dict[str, tuple[set[str], list[set[str]]]]:
        """For each file with gtest cases, the units that read it, and each build's targets."""
        found = {}
        for path in self._gtest.files:
            units = self._units_reading(file.id for file in [find_file(self._store, path)] if file)
            found[path] = units, [build.containing(units) for build in self._builds]
        return found

    @cached_property
    def _clean_units(self) -> set[str]:
        return {u.key.path for u in all_units(self._store) if u.parse and not u.has_errors}

    def _units_reading(self, files: Iterable[FileID]) -> set[str]:
        return VariantReaders.of(self._store).sources_reading(files, self._configuration)


def _is_affected(
    test: BuildTest,
    changed_everywhere: Collection[str],
    changed_somewhere: Collection[str],
    cases: Mapping[str, list[GtestCase]],
) -> bool:
    """The collections hold targets."""
    for target in test.targets:
        if target in changed_everywhere:
            return True
        if test.gtest_filter and target in cases:
            if any(each.may_match(test.gtest_filter) for each in cases[target]):
                return True
        elif target in changed_somewhere or cases.get(target):
            return True
    return False
