"""The pairs of segments whose order matters.

A segment that uses a macro must stay on the same side of each change to it, and those changes must
keep their order. A toolchain's headers may come in any order among themselves.
"""

import math
from collections.abc import Iterator
from itertools import chain, combinations, product

from cindex.indexer.cxx.pch.include_order import Edge, Graph, Pair, Walk
from cindex.indexer.cxx.pch.macros import Macros
from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment


class OrderConstraints:
    def __init__(self) -> None:
        self.macros = Macros(self._forget)
        self._of_segments: dict[Segment, set[Pair]] = {}
        self._standard: dict[Segment, list[tuple[str, set[Pair]]]] = {}
        """Those that a segment needs only if its file includes no definition of a macro."""
        self._of_files: dict[tuple[ScannedFile, tuple[Edge, ...]], list[Pair]] = {}

    def of(self, file: ScannedFile, graph: Graph) -> list[Pair]:
        """Those whose order the file's meaning depends on."""
        edges = graph.get(file, ())
        if (pairs := self._of_files.get((file, edges))) is None:
            found = set().union(*map(self._pairs_for, file.segments))
            found.update(*(p for each in file.segments for p in self._unsupplied(each, graph)))
            for index, target in edges:
                if not target.is_guarded:  # It is read again here, under the macros of here.
                    found |= {(file.segments[index], c) for c in self._felt_by(target, graph)}
            # Where else such a file was read first does not matter once it has been read here.
            again = [e for e in edges if not (e.target.is_guarded or e.target.is_toolchain)]
            own, since = {edge.target for edge in again}, again[0].after if again else 0
            pairs = self._of_files[file, edges] = [
                (one, other)
                for one, other in filter(_can_swap, found)
                if not (other.file in own and one.file is file and one.index >= since)
            ]
        return pairs

    def _felt_by(self, unguarded: ScannedFile, graph: Graph) -> set[Segment]:
        """The changes that a second reading depends on, without those that it makes sure of."""
        again = [unguarded]
        for file in again:
            targets = dict.fromkeys(edge.target for edge in graph.get(file, ()))
            again += [t for t in targets if not (t.is_guarded or t.is_toolchain or t in again)]
        uses = [
            (user, changer)
            for file in again
            for segment in file.segments
            for user, changer in self._pairs_for(segment)
            if user.file is file and changer.file not in again
        ]
        positions = Walk(graph, [unguarded]).positions() if uses else {}
        return {c for user, c in uses if positions.get(c, math.inf) > positions.get(user, -1)}

    def _pairs_for(self, user: Segment) -> set[Pair]:
        if (pairs := self._of_segments.get(user)) is None:
            pairs = self._of_segments[user] = set()
            self._standard[user], sources = [], self.macros.sources
            for name, changers in self.macros.used_by(user):
                # Two sources keep their order, as neither is ever in a prefix.
                movable = {each for each in changers if each.file not in sources}
                others = movable if user.file in sources else changers
                found = set(filter(_can_swap, ((user, changer) for changer in others)))
                if len(changers) > 1 and user.file.is_guarded and self.macros.is_standard(name):
                    self._standard[user].append((name, found))
                elif found:
                    among = chain(combinations(movable, 2), product(movable, changers - movable))
                    pairs.update(found, filter(_can_swap, among))
        return pairs

    def _unsupplied(self, user: Segment, graph: Graph) -> Iterator[set[Pair]]:
        """The pairs of each standard macro that the file's includes have not defined by here."""
        if not self._standard[user]:
            return
        earlier = (target for index, target in graph.get(user.file, ()) if index < user.index)
        # Just these are sure to be read whole by then: no cycle leads from them back to here.
        read = Walk(graph, [target for target in earlier if target.is_toolchain]).files
        for name, pairs in self._standard[user]:
            if not self.macros.is_defined_by(name, read):
                yield pairs

    def _forget(self, segment: Segment | None) -> None:
        if segment is None:
            self._of_segments, self._of_files = {}, {}
        elif self._of_segments.pop(segment, None) is not None:
            self._of_files = {}


def _can_swap(pair: Pair) -> bool:
    one, other = pair[0].file, pair[1].file
    return one is not other and not (one.is_toolchain and other.is_toolchain)
