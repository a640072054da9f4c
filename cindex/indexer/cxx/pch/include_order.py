"""The order in which a unit's segments are read."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment


class Edge(NamedTuple):
    """An active include."""

    after: int
    """The index of the segment that it ends."""
    target: ScannedFile


Graph = Mapping[ScannedFile, tuple[Edge, ...]]
Pair = tuple[Segment, Segment]


class Walk:
    """The files under `roots`, each read once, as the preprocessor would."""

    def __init__(
        self,
        graph: Graph,
        roots: Iterable[ScannedFile],
        source: ScannedFile | None = None,
        skipping: Container[ScannedFile] = (),
    ) -> None:
        self.files: dict[ScannedFile, None] = {}
        self.segments: list[Segment] = []
        self.pinned: list[Pair] = []
        """Code, and a header that it encloses or that a source includes below it."""
        self._graph, self._source, self._skipping = graph, source, skipping
        for root in roots:
            if root not in self.files and root not in skipping:
                self._enter(root, None)

    def positions(self) -> dict[Segment, int]:
        return dict(zip(self.segments, range(len(self.segments)), strict=True))

    def _enter(self, file: ScannedFile, pin: Segment | None) -> None:
        files, segments, done = self.files, file.segments, 0
        files[file] = None
        if pin and (pin.file is self._source or (file.is_guarded and not file.is_toolchain)):
            self.pinned.append((pin, segments[0]))
        for index, target in self._graph.get(file, ()):
            if target in files or target in self._skipping:
                continue
            self.segments += segments[done : index + 1]
            done, last = index + 1, segments[index]
            pins = last.follows_code if file is self._source else last.ends_in_braces
            self._enter(target, pin or (last if pins and not file.is_toolchain else None))
        self.segments += segments[done:]
