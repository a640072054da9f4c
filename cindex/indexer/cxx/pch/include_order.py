"""Turns an include graph into the sequence of segments that the preprocessor reads.

A segment is the text of a file between two `#include` directives.
"""

from collections.abc import Container, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment


class IncludeEdge(NamedTuple):
    """An active `#include` directive, with the index of the segment that it ends."""

    segment_index: int
    target: ScannedFile


IncludeGraph = Mapping[ScannedFile, tuple[IncludeEdge, ...]]
Constraint = tuple[Segment, Segment]
"""Two segments that must not swap places. The pair does not say which of them comes first."""


class IncludeOrder:
    """The order in which `roots` and their includes are read, once each."""

    def __init__(
        self,
        graph: IncludeGraph,
        roots: Iterable[ScannedFile],
        source: ScannedFile | None = None,
        already_read: Container[ScannedFile] = (),
    ) -> None:
        self.graph, self.source, self._already_read = graph, source, already_read
        self.files: dict[ScannedFile, None] = {}
        self.segments: list[Segment] = []
        self.code_constraints: list[Constraint] = []
        """The order that a PCH must keep when it moves headers forward. A header included inside
        braces stays there, and one after code in the main file (`source`) stays after it."""
        self.roots = list(roots)
        for root in self.roots:
            if root not in self.files and root not in already_read:
                self._read(root, None)

    @cached_property
    def positions(self) -> dict[Segment, int]:
        return dict(zip(self.segments, range(len(self.segments)), strict=True))

    def _read(self, file: ScannedFile, must_follow: Segment | None) -> None:
        """Appends a file and its includes, which must come after the segment `must_follow`."""
        files, segments, start = self.files, file.segments, 0
        files[file] = None
        if must_follow and (
            must_follow.file is self.source or (file.is_guarded and not file.is_toolchain)
        ):
            self.code_constraints.append((must_follow, segments[0]))
        for index, target in self.graph.get(file, ()):
            if target in files or target in self._already_read:
                continue
            self.segments += segments[start : index + 1]
            start = index + 1
            preceding = segments[index]
            is_fixed = (
                preceding.ends_after_code if file is self.source else preceding.ends_in_braces
            )
            self._read(
                target, must_follow or (preceding if is_fixed and not file.is_toolchain else None)
            )
        self.segments += segments[start:]
