"""What the units of one command include, and in which order they need it.

Sets of units and sets of files are bits of an int. A file has a bit for every 2 ms or so that it
takes to parse, so counting the bits of a set weighs it.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from cindex.indexer.cxx.pch.include_order import Pair, Walk
from cindex.indexer.cxx.pch.predicted_includes import PredictedIncludeGraph
from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment
from cindex.indexer.cxx.search_path import Origin

# A project's headers have more that is instantiated, and their references are taken.
_BYTES_PER_BIT = {Origin.TOOLCHAIN: 2000, Origin.LIBRARY: 1000, Origin.PROJECT: 600}
_DEEPEST_NEED = 200  # Missing one only costs sharing.

Units = int
Files = int


def numbers(units: Units) -> Iterator[int]:
    while units:
        lowest = units & -units
        yield lowest.bit_length() - 1
        units ^= lowest


class UnitIncludes:
    def __init__(self, forecast: PredictedIncludeGraph, sources: Sequence[ScannedFile]) -> None:
        self.forecast = forecast
        self.sources = sources
        self._readers: dict[ScannedFile, Units] = defaultdict(int)
        """The units that include a file, and do nothing themselves that must come before it."""
        self._splits: dict[ScannedFile, set[Units]] = {}
        self._earlier: dict[Segment, dict[Segment, Units]] = defaultdict(dict)
        self._vetoes: dict[ScannedFile, Pair] = {}
        self._bits: dict[ScannedFile, Files] = {}
        self._bits_given = 0
        self._closures: dict[ScannedFile, Files] = {}
        self._loose_pairs: dict[ScannedFile, list[Pair]] = {}
        for number, source in enumerate(sources):
            self._add(1 << number, source)
        self.takers = {h: units for h, units in self._readers.items() if h in forecast.spellings}
        """The same for the headers that a prefix can name."""

    def bits(self, file: ScannedFile) -> Files:
        if file not in self._bits:
            width = 1 + file.size // _BYTES_PER_BIT[file.origin]
            self._bits[file] = ((1 << width) - 1) << self._bits_given
            self._bits_given += width
        return self._bits[file]

    def closure(self, file: ScannedFile) -> Files:
        """The file and all that it includes. A cycle may hide some, which only costs sharing."""
        if file not in self._closures:
            self._closures[file] = self.bits(file)
            self._closures[file] |= self.closure_of(e.target for e in self.forecast.graph[file])
        return self._closures[file]

    def closure_of(self, files: Iterable[ScannedFile]) -> Files:
        found = 0
        for file in files:
            found |= self.closure(file) if file in self.forecast.graph else 0
        return found

    def objectors(self, header: ScannedFile, read: Container[ScannedFile], members: Units) -> Units:
        """The members that need something else before a header, when just `read` has been read."""
        if veto := self._vetoes.get(header):  # The same pair often says no all down the tree.
            first, second = veto
            is_open = first.file not in read and second.file not in read
            if is_open and not members & ~self._earlier[second][first]:
                return members
        units, passed = 0, set()
        for segment in Walk(self.forecast.graph, [header], skipping=read).segments:
            if earlier := self._earlier.get(segment):
                for other, needing in earlier.items():
                    if other.file not in read and other not in passed:
                        units |= needing
                        if not members & ~needing:
                            self._vetoes[header] = other, segment
                            return members
            passed.add(segment)
        return units & members

    def common_code(
        self, members: Units, read: Container[ScannedFile], broken: Files
    ) -> dict[Units, int]:
        """For sets of members, the weight of the unread files that just they need in one way."""
        sizes: dict[Units, int] = defaultdict(int)
        for file, readers in self._readers.items():
            units = readers & members
            if units.bit_count() < 2 or file in read or (broken and self.closure(file) & broken):
                continue
            ways = [units]
            for split in self._splits_of(file):
                ways = [w for way in ways for w in (way & split, way & ~split) if w.bit_count() > 1]
            for way in ways:
                sizes[way] += self.bits(file).bit_count()
        return sizes

    def _splits_of(self, file: ScannedFile, depth: int = 0) -> set[Units]:
        """Sets of its readers that need something before it, or before a part, unlike the rest."""
        if depth > _DEEPEST_NEED:
            return set()
        if file not in self._splits:
            self._splits[file] = found = set()
            for segment in file.segments:
                for other, units in self._earlier.get(segment, {}).items():
                    found.add(units)
                    found |= {units & each for each in self._splits_of(other.file, depth + 1)}
            for edge in self.forecast.graph.get(file, ()):
                found |= self._splits_of(edge.target, depth + 1)
            readers = self._readers.get(file, 0)
            self._splits[file] = {each & readers for each in found} - {0, readers}
        return self._splits[file]

    def _add(self, unit: Units, source: ScannedFile) -> None:
        walk = self.forecast.walk(source)
        positions, held_back = walk.positions(), 0
        for pairs in (walk.pinned, *map(self._loose_pairs_of, walk.files)):
            for first, second in pairs:
                if second not in positions or first not in positions:
                    continue
                if positions[first] > positions[second]:
                    first, second = second, first
                if first.file is source:
                    held_back |= self.bits(second.file)
                elif second.file is not source:
                    earlier = self._earlier[second]
                    earlier[first] = earlier.get(first, 0) | unit
        for file in walk.files:
            if file is not source and not (held_back and self.closure(file) & held_back):
                self._readers[file] |= unit

    def _loose_pairs_of(self, file: ScannedFile) -> list[Pair]:
        """Its pairs, without the many whose order its own includes settle."""
        if file not in self._loose_pairs:
            edges = self.forecast.graph.get(file, ())
            included = [0] * len(file.segments)
            for index, target in edges:
                included[index + 1] |= self.closure_of([target])
            for index in range(1, len(included)):
                included[index] |= included[index - 1]
            self._loose_pairs[file] = [
                (one, other)
                for one, other in self.forecast.pairs.of(file, self.forecast.graph)
                if other.file in self.forecast.graph
                and not (one.file is file and included[one.index] & self.bits(other.file))
            ]
        return self._loose_pairs[file]
