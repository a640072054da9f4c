"""Sharing among the units of one command."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from cindex.indexer.cxx.pch.cache import CachedPch, PchCache
from cindex.indexer.cxx.pch.include_order import Walk
from cindex.indexer.cxx.pch.planner import PchPlanner, PlannedPch
from cindex.indexer.cxx.pch.precompiled_header import PrecompiledHeader, RealGraphs
from cindex.indexer.cxx.pch.predicted_includes import PredictedIncludeGraph, ScannedFiles
from cindex.indexer.cxx.pch.scanned_file import ScannedFile
from cindex.indexer.cxx.pch.unit_includes import UnitIncludes, Units, numbers
from cindex.indexer.cxx.search_path import SearchPath
from cindex.indexer.units import Unit
from cindex.model.facts import Command, FileVariant, ParseResult


class CommandGroup:
    def __init__(
        self, command: Command, units: list[Unit], search: SearchPath, outlines: ScannedFiles
    ) -> None:
        self.command, self.units = command, units
        self._forecast = PredictedIncludeGraph(search, outlines)
        self._sources = [self._forecast.add_source(unit.path) for unit in units]
        self._graphs = RealGraphs(self._forecast)
        self._restored: dict[int, PrecompiledHeader] = {}

    def starting_points(self, shelf: PchCache) -> dict[PrecompiledHeader | None, Units]:
        """The units, by the best prefix that an earlier build left for them."""
        shelved = shelf.usable(self.command)
        starts: dict[PrecompiledHeader | None, Units] = defaultdict(int)
        for number, source in enumerate(self._sources):
            starts[self._best(source, shelved, shelf) if shelved else None] |= 1 << number
        return starts

    def plan(self, members: Units, start: PrecompiledHeader | None) -> PlannedPch:
        if members.bit_count() < 2:
            return PlannedPch(members)
        roots, depth = (start.roots, len(list(start.lineage()))) if start else ([], 0)
        return self._planner.plan(members, roots, depth)

    def units_in(self, members: Units) -> list[Unit]:
        return [self.units[number] for number in numbers(members)]

    def spellings(self, node: PlannedPch) -> list[str]:
        return [self._forecast.spellings[header] for header in node.headers]

    def built(
        self,
        parse: int,
        parent: PrecompiledHeader | None,
        path: Path,
        roots: list[str],
        views: list[FileVariant],
    ) -> PrecompiledHeader:
        files = [*(parent.roots if parent else ()), *map(self._forecast.outline, roots)]
        return PrecompiledHeader(parse, parent, path, files, self._graphs.extended(parent, views))

    def learn_from_failure(self, node: PlannedPch, parsed: ParseResult) -> bool:
        """Tell whether a new plan can avoid what gave a prefix errors."""
        headers = [h for line, h in enumerate(node.headers, 1) if line in parsed.lines_with_errors]
        self._planner.avoid(headers, {error.path for error in parsed.errors if error.path})
        self._planner.rule_out(e.path for e in parsed.errors if e.path and e.is_missing_file)
        return bool(headers)

    def verified(self, prefix: PrecompiledHeader, parsed: ParseResult) -> PrecompiledHeader | None:
        """`prefix` if it changed nothing for the unit, else the part of it that would not."""
        graph = self._graphs.extended(prefix, parsed.variants)
        source = self._forecast.outline(parsed.roots[-1])
        self._forecast.macros.learn_forced(Walk(graph, self._forecast.forced).files)
        walk = self._forecast.walk(source, graph)
        return prefix.deepest_that_suits(source, walk, graph, self._forecast.pairs)

    @cached_property
    def _planner(self) -> PchPlanner:
        return PchPlanner(UnitIncludes(self._forecast, self._sources))

    def _best(
        self, source: ScannedFile, shelved: Sequence[CachedPch], shelf: PchCache
    ) -> PrecompiledHeader | None:
        walk = self._forecast.walk(source)
        included = {file.path for file in walk.files}
        fitting: dict[int, CachedPch] = {}
        for each in shelved:
            if (not each.parent or each.parent.parse in fitting) and included >= set(each.roots):
                fitting[each.parse] = each
        if not fitting:
            return None
        prefix = self._restore(max(fitting.values(), key=lambda each: each.size), shelf)
        return prefix.deepest_that_suits(source, walk, self._forecast.graph, self._forecast.pairs)

    def _restore(self, shelved: CachedPch, shelf: PchCache) -> PrecompiledHeader:
        parse, above, path, roots, _ = shelved
        if parse not in self._restored:
            parent = self._restore(above, shelf) if above else None
            self._restored[parse] = self.built(parse, parent, path, roots, shelf.variants(parse))
        return self._restored[parse]
