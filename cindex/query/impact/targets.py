"""Finds the build targets that compile or link some units, and the tests that run them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from cindex.model.targets import BuildGraph, BuildTest
from cindex.query.impact.gtest import GtestCase


class Targets:
    def __init__(self, graph: BuildGraph) -> None:
        self.graph = graph
        self._by_source: dict[str, list[str]] = defaultdict(list)
        self._dependents: dict[str, list[str]] = defaultdict(list)
        for target in graph.targets:
            for source in target.sources:
                self._by_source[source].append(target.name)
            for dependency in target.dependencies:
                self._dependents[dependency].append(target.name)

    def compiling(self, units: Iterable[str]) -> set[str]:
        return {name for unit in units for name in self._by_source.get(unit, ())}

    def containing(self, units: Iterable[str]) -> set[str]:
        """The targets that compile one of the units, and those that link them at any depth."""
        found = level = self.compiling(units)
        while level:
            level = {each for name in level for each in self._dependents.get(name, ())} - found
            found |= level
        return found

    def with_other_sources(self, units: Collection[str]) -> set[str]:
        """The targets that compile something else than these units."""
        return self.compiling(each for each in self._by_source if each not in units)


def is_affected(
    test: BuildTest,
    changed_everywhere: Collection[str],
    changed_somewhere: Collection[str],
    cases: Mapping[str, list[GtestCase]],
) -> bool:
    """The collections hold targets. `cases` has the affected ones of each target with cases."""
    for target in test.targets:
        if target in changed_everywhere:
            return True
        if test.gtest_filter and target in cases:
            if any(each.may_match(test.gtest_filter) for each in cases[target]):
                return True
        elif target in changed_somewhere or cases.get(target):
            return True
    return False
