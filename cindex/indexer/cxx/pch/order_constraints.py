"""Finds the pairs of segments that must keep their order because of macros.

A segment is the text between two `#include` directives. A segment that uses a macro (a "user") must
stay on the same side of each segment that defines or undefines it (a "change"), and the changes
must keep their order too. A constraint between a user and a change lists the user first.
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
        """Constraints by user and "toolchain constant": a macro that several toolchain headers
        define alike. They do not apply if the user's file includes one of those headers itself."""

    def for_file(self, file: ScannedFile, graph: IncludeGraph) -> list[Constraint]:
        """The constraints that the meaning of a file depends on."""
        edges = graph.get(file, ())
        if (cached := self._by_file.get((file, edges))) is not None:
            return cached
        found = set().union(*map(self._for_segment, file.segments))
        for segment in file.segments:
            found.update(*self._for_toolchain_constants(segment, graph))
        for index, target in edges:
            if not target.is_guarded:  # It is read again, with the macros defined at this line.
                changes = self._changes_affecting(target, graph)
                found |= {(file.segments[index], change) for change in changes}
        # From its first `#include` of an unguarded header on, this file gets the macros of such
        # headers by reading them itself, so it does not matter which other file read them first.
        reread = [edge for edge in edges if _is_reread(edge.target)]
        reread_files = {edge.target for edge in reread}
        first_index = reread[0].segment_index if reread else 0
        constraints = self._by_file[file, edges] = [
            (user, change)
            for user, change in filter(_can_swap, found)
            if not (change.file in reread_files and user.file is file and user.index >= first_index)
        ]
        return constraints

    def _for_segment(self, user: Segment) -> set[Constraint]:
        if (constraints := self._by_segment.get(user)) is None:
            constraints = self._by_segment[user] = set()
            self._toolchain_constants[user] = {}
            sources = self.macros.sources
            for name, changes in self.macros.external_uses(user):
                # A source (a unit's main file) is never in a PCH, so two need no constraint.
                movable = {change for change in changes if change.file not in sources}
                relevant = movable if user.file in sources else changes
                uses = set(filter(_can_swap, ((user, change) for change in relevant)))
                has_several = len(changes) > 1
                if has_several and user.file.is_guarded and self.macros.is_toolchain_constant(name):
                    self._toolchain_constants[user][name] = uses
                elif uses:
                    between = chain(combinations(movable, 2), product(movable, changes - movable))
                    constraints.update(uses, filter(_can_swap, between))
        return constraints

    def _for_toolchain_constants(
        self, user: Segment, graph: IncludeGraph
    ) -> Iterator[set[Constraint]]:
        """Yields the constraints of each toolchain constant that no earlier `#include` defines."""
        if not self._toolchain_constants[user]:
            return
        included = (target for index, target in graph.get(user.file, ()) if index < user.index)
        # Only a toolchain header is sure to be read in full by now: it cannot include this file.
        read = IncludeOrder(graph, [header for header in included if header.is_toolchain]).files
        for name, constraints in self._toolchain_constants[user].items():
            if not self.macros.is_always_defined_by(name, read):
                yield constraints

    def _changes_affecting(self, unguarded: ScannedFile, graph: IncludeGraph) -> set[Segment]:
        """The macro changes that an unguarded header depends on but does not include beforehand."""
        reread = [unguarded]
        for file in reread:  # The list grows as the loop finds more unguarded headers.
            targets = dict.fromkeys(edge.target for edge in graph.get(file, ()))
            reread += [target for target in targets if _is_reread(target) and target not in reread]
        uses = [
            (user, change)
            for file in reread
            for segment in file.segments
            for user, change in self._for_segment(segment)
            if user.file is file and change.file not in reread
        ]
        position = (IncludeOrder(graph, [unguarded]).positions if uses else {}).get
        return {change for user, change in uses if position(change, math.inf) > position(user, -1)}

    def _invalidate(self, segment: Segment | None) -> None:
        if segment is None:
            self._by_segment, self._by_file = {}, {}
        elif self._by_segment.pop(segment, None) is not None:
            self._by_file = {}


def _is_reread(header: ScannedFile) -> bool:
    """Whether every `#include` of the header is taken to read it again."""
    return not (header.is_guarded or header.is_toolchain)


def _can_swap(constraint: Constraint) -> bool:
    """Whether a harmful swap is possible: not within a file, nor between toolchain headers."""
    first, second = constraint[0].file, constraint[1].file
    return first is not second and not (first.is_toolchain and second.is_toolchain)
