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
        """These keep a header inside the braces around its `#include`, and below any code that
        `source`, the main file, has before the `#include`."""
        for root in roots:
            if root not in self.files and root not in already_read:
                self._read(root, None)

    @cached_property
    def positions(self) -> dict[Segment, int]:
        return dict(zip(self.segments, range(len(self.segments)), strict=True))

    def _read(self, file: ScannedFile, anchor: Segment | None) -> None:
        """Appends a file and its includes. They must stay below the segment `anchor`, if any."""
        files, segments, start = self.files, file.segments, 0
        files[file] = None
        if anchor and (anchor.file is self.source or (file.is_guarded and not file.is_toolchain)):
            self.code_constraints.append((anchor, segments[0]))
        for index, target in self.graph.get(file, ()):
            if target in files or target in self._already_read:
                continue
            self.segments += segments[start : index + 1]
            start = index + 1
            above = segments[index]
            is_anchor = above.ends_after_code if file is self.source else above.brace_depth > 0
            self._read(target, anchor or (above if is_anchor and not file.is_toolchain else None))
        self.segments += segments[start:]
