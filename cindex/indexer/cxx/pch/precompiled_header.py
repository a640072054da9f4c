"""A prefix that clang has built, and whether it left a unit's meaning alone."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from cindex.indexer.cxx.pch.include_order import Edge, Graph, Pair, Walk
from cindex.indexer.cxx.pch.order_constraints import OrderConstraints
from cindex.indexer.cxx.pch.predicted_includes import PredictedIncludeGraph
from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment
from cindex.model.facts import FileVariant


@dataclass(frozen=True, eq=False)
class PrecompiledHeader:
    """Its roots and graph include those of its parent."""

    parse: int
    parent: "PrecompiledHeader | None"
    precompiled: Path
    roots: list[ScannedFile]
    graph: Graph

    @cached_property
    def walk(self) -> Walk:
        return Walk(self.graph, self.roots)

    @cached_property
    def _positions(self) -> dict[Segment, int]:
        return self.walk.positions()

    def lineage(self) -> Iterator["PrecompiledHeader"]:
        """Itself, then its ancestors."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def deepest_that_suits(
        self, source: ScannedFile, walk: Walk, graph: Graph, all_pairs: OrderConstraints
    ) -> "PrecompiledHeader | None":
        """The longest part of this prefix that changes nothing for a unit read as `walk` says.

        If a unit differed from its plain parse, the first difference would be the use of a macro
        whose change had moved to the other side of it. So it is enough to compare those pairs.
        """
        positions = walk.positions()
        used = (all_pairs.of(file, graph) for file in walk.files)
        pairs = [p for p in chain(*used, walk.pinned) if p[1] in positions and p[0] in positions]
        for prefix in self.lineage():
            if (
                source not in prefix.walk.files
                and all(root in walk.files for root in prefix.roots)
                and prefix._keeps(chain(pairs, prefix.walk.pinned), positions)
            ):
                return prefix
        return None

    def _keeps(self, pairs: Iterable[Pair], positions: dict[Segment, int]) -> bool:
        ours, truly, last = self._positions.get, positions.get, math.inf
        for one, other in pairs:
            first, second = ours(one, last), ours(other, last)
            if first != second and (first < second) != (truly(one, last) < truly(other, last)):
                return False
        return True


class RealGraphs:
    """Turns what clang read into a graph, and teaches the forecast's macros what they lacked."""

    def __init__(self, forecast: PredictedIncludeGraph) -> None:
        self._forecast = forecast
        self._edges: dict[tuple[str, str], tuple[Edge, ...]] = {}

    def extended(self, prefix: PrecompiledHeader | None, views: Iterable[FileVariant]) -> Graph:
        graph = dict(prefix.graph) if prefix else {}
        for view in views:
            file = self._forecast.outline(view.path)
            edges = self._edges_of(file, view)
            # A file with no guard may be read by the prefix and by the unit.
            graph[file] = _in_order((*graph[file], *edges)) if file in graph else edges
        return graph

    def _edges_of(self, file: ScannedFile, view: FileVariant) -> tuple[Edge, ...]:
        key = view.path, view.facts_digest
        if key not in self._edges:
            self._forecast.macros.learn(file, view.macro_lines)
            if file not in self._forecast.graph:  # Nothing says what this command skips in it.
                self._forecast.macros.learn_skipped(file, {})
            self._edges[key] = _in_order(
                Edge(file.segment_at(line).index, self._forecast.outline(target))
                for line, _, target in view.includes
                if target
            )
        return self._edges[key]


def _in_order(edges: Iterable[Edge]) -> tuple[Edge, ...]:
    return tuple(sorted(dict.fromkeys(edges), key=lambda edge: edge.after))
