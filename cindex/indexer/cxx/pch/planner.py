"""The tree of prefixes: each node adds the headers that all units under it can take next."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from cindex.indexer.cxx.pch.clusters import Cluster, cluster
from cindex.indexer.cxx.pch.include_order import Walk
from cindex.indexer.cxx.pch.scanned_file import ScannedFile
from cindex.indexer.cxx.pch.unit_includes import Files, UnitIncludes, Units, numbers
from cindex.indexer.cxx.search_path import Origin

# A chained prefix doubles its record of skipped ranges at each level.
DEEPEST_CHAIN = 8
_COST_OF_A_PREFIX, _COST_TO_A_USER = 30, 5  # As weights. A name is sought in each of a chain.
_DEEPEST_DRAFT = 100
_FAILURES_OF_A_BROKEN_FILE = 6


@dataclass(eq=False)
class PlannedPch:
    members: Units
    headers: list[ScannedFile] = field(default_factory=list)
    weight: int = 0
    children: list["PlannedPch"] = field(default_factory=list)

    @property
    def own_units(self) -> Units:
        """The members that are under no child."""
        return self.members - sum(child.members for child in self.children)


class _Draft(NamedTuple):
    node: PlannedPch
    read: set[ScannedFile]
    bits: Files
    """Both are all that its prefix has read."""


class PchPlanner:
    def __init__(self, needs: UnitIncludes) -> None:
        self.needs = needs
        self._graph = needs.forecast.graph
        self._includers = Counter(edge.target for edges in self._graph.values() for edge in edges)
        self._not_alone: set[ScannedFile] = set()
        self._failures: Counter[str] = Counter()
        self._broken: Files = 0

    def plan(self, members: Units, roots: Sequence[ScannedFile], depth: int) -> PlannedPch:
        """An empty node for the existing prefix that has read `roots`, with a tree under it."""
        start = [*self.needs.forecast.forced, *roots]
        read, bits = set(Walk(self._graph, start).files), self.needs.closure_of(start)
        top = _Draft(PlannedPch(members), read, bits)
        # Every prefix holds the forced includes.
        self._grow(top, DEEPEST_CHAIN - depth, 0 if depth else bits.bit_count())
        return top.node

    def avoid(self, headers: Sequence[ScannedFile], paths: set[str]) -> None:
        """These headers gave a prefix errors in `paths`.

        They may just need something before them. But a file that keeps failing is taken for broken.
        """
        self._not_alone.update(headers)
        self._failures.update(paths)
        self.rule_out(path for path in paths if self._failures[path] >= _FAILURES_OF_A_BROKEN_FILE)

    def rule_out(self, paths: Iterable[str]) -> None:
        """Keep these files, and so all that includes them, out of prefixes."""
        for path in paths:
            self._broken |= self.needs.bits(self.needs.forecast.outline(path))

    def _grow(self, draft: _Draft, levels: int, inherited: int = 0) -> None:
        """Give a node children. Units that a long branch has shed may yet share with each other."""
        while levels > 0 and (members := draft.node.own_units).bit_count() > 1:
            whole = cluster(members, self.needs.common_code(members, draft.read, self._broken))
            first = self._fill(members, draft.read, draft.bits)
            first.node.weight += inherited
            self._divide(first, whole, _DEEPEST_DRAFT)
            if not (children := _worth_making(first.node, levels)):
                break
            draft.node.children += children
            for child in children:
                self._regrow(child, draft, levels - 1)

    def _regrow(self, node: PlannedPch, parent: _Draft, levels: int) -> None:
        read = parent.read.union(Walk(self._graph, node.headers, skipping=parent.read).files)
        draft = _Draft(node, read, parent.bits | self.needs.closure_of(node.headers))
        for child in node.children:
            self._regrow(child, draft, levels - 1)
        self._grow(draft, levels)

    def _divide(self, draft: _Draft, whole: Cluster, levels: int) -> None:
        """Give a node a child for each of its clusters that has enough more in common."""
        parts = list(whole.parts) if levels else []
        while parts:
            part = parts.pop()
            users = part.members.bit_count()
            promise = (users - 1) * (part.common.bit_count() - whole.common.bit_count())
            if promise > _COST_OF_A_PREFIX:
                child = self._fill(part.members, draft.read, draft.bits)
                if child.node.headers:
                    self._divide(child, part, levels - 1)
                    draft.node.children.append(child.node)
                    continue
            parts += part.parts

    def _fill(self, members: Units, read: set[ScannedFile], bits: Files) -> _Draft:
        """A node with all that its members can take next, in the order of two of them."""
        node, read = PlannedPch(members), set(read)
        visited = set()

        def take(header: ScannedFile) -> bool:
            if self.needs.objectors(header, read, members):
                return False
            node.headers.append(header)
            read.update(Walk(self._graph, [header], skipping=read).files)
            return True

        def visit(file: ScannedFile, is_source: bool = False) -> None:
            is_whole = True
            for index, header in self._graph.get(file, ()):
                # What comes below code is likely to depend on it, and so is a part of a library
                # on the parts before it.
                if file.segments[index].follows_code:
                    return
                is_part = not is_source and self._includers[header] == 1
                if header not in read and header not in visited and (is_whole or not is_part):
                    visited.add(header)
                    is_common = not members & ~self.needs.takers.get(header, 0)
                    is_taken = is_common and self._may_stand(header) and take(header)
                    if not is_taken and header.origin is Origin.PROJECT:
                        visit(header)
                is_whole &= header in read or not header.is_guarded

        # One may reach a header only from below code, or in an order that the others object to.
        visit(self.needs.sources[next(numbers(members))], is_source=True)
        visit(self.needs.sources[members.bit_length() - 1], is_source=True)
        grown = bits | self.needs.closure_of(node.headers)
        node.weight = (grown ^ bits).bit_count()
        return _Draft(node, read, grown)

    def _may_stand(self, header: ScannedFile) -> bool:
        return header not in self._not_alone and not self.needs.closure(header) & self._broken


def _worth_making(top: PlannedPch, levels: int) -> list[PlannedPch]:
    """The nodes that spare the most in chains no longer than `levels`.

    The children of one that is left out parse its headers instead.
    """

    @cache
    def best(node: PlannedPch, inherited: int, levels: int) -> tuple[int, bool]:
        """What the best choices from here down spare, and whether they keep this node."""
        if levels <= 0:
            return 0, False
        weight = inherited + node.weight
        without = sum(best(child, weight, levels)[0] for child in node.children)
        users = node.members.bit_count()
        gain = (users - 1) * weight - _COST_OF_A_PREFIX - users * _COST_TO_A_USER
        kept = gain + sum(best(child, 0, levels - 1)[0] for child in node.children)
        return max(kept, without), kept > without

    def chosen(
        node: PlannedPch, headers: list[ScannedFile], inherited: int, levels: int
    ) -> list[PlannedPch]:
        headers, weight = headers + node.headers, inherited + node.weight
        if not best(node, inherited, levels)[1]:
            return [n for child in node.children for n in chosen(child, headers, weight, levels)]
        children = [n for child in node.children for n in chosen(child, [], 0, levels - 1)]
        return [PlannedPch(node.members, headers, weight, children)]

    return chosen(top, [], 0, levels)
