"""Finds the build targets that compile or link some units."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from cindex.model.targets import BuildGraph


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
