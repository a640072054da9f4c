"""Tells the planner of precompiled headers (PCHs) which translation units can share which headers.

A segment is the text between two `#include` directives. A constraint is a pair of segments that
must not swap places, such as a macro's definition and its use.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from cindex.indexer.cxx.pch.include_order import Constraint, IncludeOrder
from cindex.indexer.cxx.pch.predicted_includes import PredictedIncludeGraph
from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment
from cindex.indexer.cxx.search_path import Origin

UnitSet = int
"""A bit set of units. Bit N stands for the Nth unit of the command."""
WeightedFileSet = int
"""A bit set of files. A file has one bit for about every 2 ms that it takes to parse, so the number
of bits, called the weight, estimates the cost of parsing the set."""

# A project's own headers cost more: they instantiate more, and their references are extracted.
_BYTES_PER_BIT = {Origin.TOOLCHAIN: 2000, Origin.LIBRARY: 1000, Origin.PROJECT: 600}
_MAX_RECURSION = 200  # Stopping early is safe: the units are only grouped less well.


def bit_range(start: int, count: int) -> int:
    return ((1 << count) - 1) << start


def unit_indices(units: UnitSet) -> Iterator[int]:
    while units:
        lowest = units & -units
        yield lowest.bit_length() - 1
        units ^= lowest


class UnitIncludes:
    def __init__(self, prediction: PredictedIncludeGraph, sources: Sequence[ScannedFile]) -> None:
        self.prediction, self.sources, self._graph = prediction, sources, prediction.graph
        self.eligible_units: dict[ScannedFile, UnitSet] = defaultdict(int)
        """For each file, the units that include it and have no source text that must precede it."""
        self._predecessors: dict[Segment, dict[Segment, UnitSet]] = defaultdict(dict)
        """For each segment, the segments that must precede it, and the units in which they must."""
        self._bits: dict[ScannedFile, WeightedFileSet] = {}
        self._next_bit = 0
        # Caches of the methods below.
        self._closures: dict[ScannedFile, WeightedFileSet] = {}
        self._last_conflict: dict[ScannedFile, Constraint] = {}
        self._subsets: dict[ScannedFile, set[UnitSet]] = {}
        self._constraints: dict[ScannedFile, list[Constraint]] = {}
        for index, source in enumerate(sources):
            self._add_unit(1 << index, source)

    def bits(self, file: ScannedFile) -> WeightedFileSet:
        if file not in self._bits:
            weight = 1 + file.size // _BYTES_PER_BIT[file.origin]
            self._bits[file] = bit_range(self._next_bit, weight)
            self._next_bit += weight
        return self._bits[file]

    def closure(self, file: ScannedFile) -> WeightedFileSet:
        """The file and all it includes. A cycle may hide some files, which only worsens a plan."""
        if file not in self._closures:
            self._closures[file] = self.bits(file)
            self._closures[file] |= self.closure_of_all(edge.target for edge in self._graph[file])
        return self._closures[file]

    def closure_of_all(self, files: Iterable[ScannedFile]) -> WeightedFileSet:
        found = 0
        for file in files:
            found |= self.closure(file) if file in self._graph else 0
        return found

    def conflicts(self, header: ScannedFile, read: Container[ScannedFile], units: UnitSet) -> bool:
        """Whether adding a header to a PCH of the files `read` would swap any unit's constraint."""
        if header in self._last_conflict:  # It often recurs for other subsets of the units.
            earlier, segment = self._last_conflict[header]
            is_unread = earlier.file not in read and segment.file not in read
            if is_unread and units & self._predecessors[segment][earlier]:
                return True
        has_conflict = False
        added = set()
        for segment in IncludeOrder(self._graph, [header], already_read=read).segments:
            if predecessors := self._predecessors.get(segment):
                for earlier, affected in predecessors.items():
                    if earlier.file not in read and earlier not in added and units & affected:
                        has_conflict = True
                        if not units & ~affected:  # All the units are affected.
                            self._last_conflict[header] = earlier, segment
                            return True
            added.add(segment)
        return has_conflict

    def shared_weights(
        self, units: UnitSet, read: Container[ScannedFile], broken: WeightedFileSet
    ) -> dict[UnitSet, int]:
        """For each subset of units, the weight of the files outside `read` that only it shares."""
        weights: dict[UnitSet, int] = defaultdict(int)
        for file, eligible in self.eligible_units.items():
            users = eligible & units
            if users.bit_count() < 2 or file in read or (broken and self.closure(file) & broken):
                continue
            groups = [users]
            for subset in self._differing_subsets(file):
                halves = (half for group in groups for half in (group & subset, group & ~subset))
                groups = [half for half in halves if half.bit_count() > 1]
            for group in groups:
                weights[group] += self.bits(file).bit_count()
        return weights

    def _differing_subsets(self, file: ScannedFile, depth: int = 0) -> set[UnitSet]:
        """Each subset of the file's users that needs some segment before it or its includes."""
        if depth > _MAX_RECURSION:
            return set()
        if file not in self._subsets:
            self._subsets[file] = found = set()
            for segment in file.segments:
                for earlier, units in self._predecessors.get(segment, {}).items():
                    found.add(units)
                    indirect = self._differing_subsets(earlier.file, depth + 1)
                    found |= {units & subset for subset in indirect}
            for edge in self._graph.get(file, ()):
                found |= self._differing_subsets(edge.target, depth + 1)
            eligible = self.eligible_units.get(file, 0)
            self._subsets[file] = {subset & eligible for subset in found} - {0, eligible}
        return self._subsets[file]

    def _add_unit(self, unit: UnitSet, source: ScannedFile) -> None:
        order = self.prediction.include_order(source)
        positions = order.positions
        must_follow_source: WeightedFileSet = 0
        for constraints in (order.code_constraints, *map(self._open_constraints, order.files)):
            for first, second in constraints:
                if second not in positions or first not in positions:
                    continue
                if positions[first] > positions[second]:
                    first, second = second, first
                if first.file is source:
                    must_follow_source |= self.bits(second.file)
                elif second.file is not source:
                    predecessors = self._predecessors[second]
                    predecessors[first] = predecessors.get(first, 0) | unit
        for file in order.files:
            if file is source:
                continue
            if not (must_follow_source and self.closure(file) & must_follow_source):
                self.eligible_units[file] |= unit

    def _open_constraints(self, file: ScannedFile) -> list[Constraint]:
        """The file's constraints, except on macros from headers that it has already included."""
        if file not in self._constraints:
            included_before = [0] * len(file.segments)
            for index, target in self._graph.get(file, ()):
                included_before[index + 1] |= self.closure_of_all([target])
            for index in range(1, len(included_before)):
                included_before[index] |= included_before[index - 1]
            self._constraints[file] = [
                (user, change)
                for user, change in self.prediction.constraints.for_file(file, self._graph)
                if change.file in self._graph
                and not (user.file is file and included_before[user.index] & self.bits(change.file))
            ]
        return self._constraints[file]
