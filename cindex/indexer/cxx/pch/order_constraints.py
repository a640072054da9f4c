"""Finds the pieces of text that a PCH must not reorder, because macros would change their meaning.

A PCH moves headers to the front of a unit. A *segment* is the text between two `#include`
directives, and a constraint is a pair of segments that must keep their order. Either the first
uses a macro and the second defines it, or both define it. Here, `#undef` counts as a definition.
"""

import math
from collections.abc import Iterator
from itertools import chain, combinations, product

from cindex.indexer.cxx.pch.include_order import Constraint, IncludeEdge, IncludeGraph, IncludeOrder
from cindex.indexer.cxx.pch.macros import MacroTracker
from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment


class OrderConstraints:
    def __init__(self) -> None:
        self.macros = MacroTracker(self._invalidate)
        self._by_file: dict[tuple[ScannedFile, tuple[IncludeEdge, ...]], list[Constraint]] = {}
        self._by_segment: dict[Segment, set[Constraint]] = {}
        self._toolchain_constants: dict[Segment, dict[str, set[Constraint]]] = {}
        """By segment and macro name, the constraints for macros that several toolchain headers
        define identically. These are skipped if the segment's file has included such a header."""

    def for_file(self, file: ScannedFile, graph: IncludeGraph) -> list[Constraint]:
        """The constraints that the meaning of a file depends on."""
        edges = graph.get(file, ())
        if (cached := self._by_file.get((file, edges))) is not None:
            return cached
        found = set().union(*map(self._for_segment, file.segments))
        for segment in file.segments:
            found.update(*self._for_toolchain_constants(segment, graph))
        # A header without a guard is preprocessed at every `#include`, so the macros that it uses
        # count as used by the segment that ends with the directive.
        for index, target in edges:
            if not target.is_guarded:
                definitions = self._outside_definitions_for(target, graph)
                found |= {(file.segments[index], definition) for definition in definitions}
        # After this file has included, say, `ops.def`, the macros of `ops.def` come from that
        # `#include`. It then does not matter whether another file included `ops.def` earlier.
        reread = [edge for edge in edges if _is_reread(edge.target)]
        if reread:
            own_uses = set(file.segments[reread[0].segment_index :])
            headers = {edge.target for edge in reread}
            found -= {
                (use, other) for use, other in found if use in own_uses and other.file in headers
            }
        constraints = self._by_file[file, edges] = list(filter(_could_be_reordered, found))
        return constraints

    def _for_segment(self, use: Segment) -> set[Constraint]:
        """The constraints for the macros that a segment uses and that other files define."""
        if (constraints := self._by_segment.get(use)) is None:
            constraints = self._by_segment[use] = set()
            self._toolchain_constants[use] = {}
            main_files = self.macros.sources
            for name, definitions in self.macros.external_uses(use):
                # Main files are never in a PCH, so segments of main files cannot be reordered.
                in_headers = {each for each in definitions if each.file not in main_files}
                relevant = in_headers if use.file in main_files else definitions
                with_use = set(filter(_could_be_reordered, ((use, each) for each in relevant)))
                may_be_constant = len(definitions) > 1 and use.file.is_guarded
                if may_be_constant and self.macros.is_toolchain_constant(name):
                    self._toolchain_constants[use][name] = with_use
                elif with_use:
                    definition_pairs = chain(
                        combinations(in_headers, 2), product(in_headers, definitions - in_headers)
                    )
                    constraints.update(with_use, filter(_could_be_reordered, definition_pairs))
        return constraints

    def _for_toolchain_constants(
        self, use: Segment, graph: IncludeGraph
    ) -> Iterator[set[Constraint]]:
        """Yields the constraints of each such macro that no earlier `#include` defines."""
        if not self._toolchain_constants[use]:
            return
        included = (target for index, target in graph.get(use.file, ()) if index < use.index)
        # A project header may include this file in turn, and so be only partly processed at this
        # point. A toolchain header cannot, so only those count.
        read = IncludeOrder(graph, [header for header in included if header.is_toolchain]).files
        for name, constraints in self._toolchain_constants[use].items():
            if not self.macros.is_always_defined_by(name, read):
                yield constraints

    def _outside_definitions_for(self, unguarded: ScannedFile, graph: IncludeGraph) -> set[Segment]:
        """The macro definitions that an unguarded header needs its includer to have read."""
        reread = [unguarded]
        for file in reread:  # The list grows as the loop finds more unguarded headers.
            targets = dict.fromkeys(edge.target for edge in graph.get(file, ()))
            reread += [target for target in targets if _is_reread(target) and target not in reread]
        pairs = [
            (use, definition)
            for file in reread
            for segment in file.segments
            for use, definition in self._for_segment(segment)
            if use.file is file and definition.file not in reread
        ]
        if not pairs:
            return set()
        # Keep the definitions that the header includes only after the use, or never.
        order = IncludeOrder(graph, [unguarded]).positions
        return {each for use, each in pairs if order.get(each, math.inf) > order.get(use, -1)}

    def _invalidate(self, segment: Segment | None) -> None:
        """Drops the cached constraints of one segment, or of all if `segment` is None."""
        if segment is None:
            self._by_segment, self._by_file = {}, {}
        elif self._by_segment.pop(segment, None) is not None:
            self._by_file = {}


def _is_reread(header: ScannedFile) -> bool:
    """Whether every `#include` of the header is taken to read it again."""
    return not (header.is_guarded or header.is_toolchain)


def _could_be_reordered(constraint: Constraint) -> bool:
    """Segments of one file never are, and toolchain headers are assumed to work in any order."""
    first, second = constraint[0].file, constraint[1].file
    return first is not second and not (first.is_toolchain and second.is_toolchain)
