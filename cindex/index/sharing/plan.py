"""The tree of prefixes: each node adds the headers that all units under it can take next."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from cindex.index.search_path import Origin
from cindex.index.sharing.needs import BYTES_PER_BIT, Files, Needs, Units
from cindex.index.sharing.order import Walk
from cindex.index.sharing.outline import Outline

# A chained prefix doubles its record of skipped ranges at each level.
DEEPEST_CHAIN = 8
# Making a prefix, and loading it, costs about as much as parsing this much code.
_COST_OF_A_PREFIX = 40_000 // BYTES_PER_BIT
_DEEPEST_SPLIT = 200
_OFFERS_TRIED = 4
_FAILURES_OF_A_BROKEN_FILE = 6

_Offer = tuple[Units, int]
"""The units that could take a header next, and its weight."""


@dataclass(eq=False)
class Node:
    members: Units
    headers: list[Outline] = field(default_factory=list)
    weight: int = 0
    children: list["Node"] = field(default_factory=list)

    @property
    def own_units(self) -> Units:
        """The members that are under no child."""
        return self.members - sum(child.members for child in self.children)

    @property
    def gain(self) -> int:
        users = self.own_units.bit_count() + len(self.children)
        return (users - 1) * self.weight - _COST_OF_A_PREFIX

    def dissolve(self, child: "Node") -> None:
        """Do without a child: each of its children parses its headers instead."""
        self.children.remove(child)
        for heir in child.children:
            heir.headers = child.headers + heir.headers
            heir.weight += child.weight
            self.children.append(heir)


class _Draft(NamedTuple):
    node: Node
    read: set[Outline]
    bits: Files
    """Both are all that its prefix has read."""
    willing: dict[Outline, Units]
    """The headers that all members include but some object to, each with those that don't."""


def numbers(units: Units) -> Iterator[int]:
    while units:
        lowest = units & -units
        yield lowest.bit_length() - 1
        units ^= lowest


class Planner:
    def __init__(self, needs: Needs) -> None:
        self.needs = needs
        self._graph = needs.forecast.graph
        self._includers = Counter(edge.target for edges in self._graph.values() for edge in edges)
        self._not_alone: set[Outline] = set()
        self._failures: Counter[str] = Counter()
        self._broken: Files = 0

    def plan(self, members: Units, roots: Sequence[Outline], depth: int) -> Node:
        """An empty node for the existing prefix that has read `roots`, with a tree under it."""
        start = [*self.needs.forecast.forced, *roots]
        read, bits = set(Walk(self._graph, start).files), self.needs.closure_of(start)
        first = self._fill(members, read, bits)
        self._divide(first, list(self.needs.takers), _DEEPEST_SPLIT)
        if not depth:
            first.node.weight += bits.bit_count()  # Every prefix holds the forced includes.
        top = Node(members, children=[first.node])
        _prune(top)
        while len(path := _deepest_path(top)) - 1 > max(0, DEEPEST_CHAIN - depth):
            parent, child = min(pairwise(path), key=lambda pair: pair[1].gain)
            parent.dissolve(child)
        return top

    def avoid(self, headers: Sequence[Outline], paths: set[str]) -> None:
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

    def _divide(self, draft: _Draft, choices: list[Outline], splits: int) -> None:
        """Give a node children, each time for the header that spares the most parsing."""
        members, offers = draft.node.members, []
        choices = [header for header in choices if header not in draft.read]
        for header in choices:
            takers = draft.willing.get(header, self.needs.takers[header]) & members
            if takers != members and takers.bit_count() > 1 and self._may_stand(header):
                offers.append((takers, (self.needs.closure(header) & ~draft.bits).bit_count()))
        choices = [h for h in choices if (self.needs.takers[h] & members).bit_count() > 1]
        left = members
        while splits and (child := self._best_child(draft, offers, left)):
            self._divide(child, choices, splits - 1)
            draft.node.children.append(child.node)
            left &= ~child.node.members

    def _best_child(self, parent: _Draft, offers: list[_Offer], left: Units) -> _Draft | None:
        """An offer promises a weight, which the order that its takers need may not allow."""
        weights: dict[Units, int] = {}
        for takers, weight in offers:
            if (members := takers & left).bit_count() > 1:
                weights[members] = max(weights.get(members, 0), weight)
        richest = nlargest(_OFFERS_TRIED, weights, key=lambda each: _spared(each, weights[each]))
        # The richest tend to fail for one reason, so the widest that are worth it are tried too.
        worthy = (each for each in weights if weights[each] > 10 * _COST_OF_A_PREFIX)
        widest = nlargest(_OFFERS_TRIED, worthy, key=int.bit_count)
        best, most = None, -1
        for members in dict.fromkeys(richest + widest):
            if _spared(members, weights[members]) > most:
                child = self._fill(members, parent.read, parent.bits)
                if (spared := _spared(members, child.node.weight)) > most:
                    best, most = child, spared
        return best

    def _fill(self, members: Units, read: set[Outline], bits: Files) -> _Draft:
        """A node with all that its members can take next, in the order of two of them."""
        node, read = Node(members), set(read)
        willing: dict[Outline, Units] = {}
        visited = set()

        def take(header: Outline) -> bool:
            if objectors := self.needs.objectors(header, read, members):
                willing[header] = members & ~objectors
                return False
            node.headers.append(header)
            read.update(Walk(self._graph, [header], skipping=read).files)
            return True

        def visit(file: Outline, is_source: bool = False) -> None:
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
        return _Draft(node, read, grown, willing)

    def _may_stand(self, header: Outline) -> bool:
        return header not in self._not_alone and not self.needs.closure(header) & self._broken


def _spared(members: Units, weight: int) -> int:
    return (members.bit_count() - 1) * weight


def _prune(node: Node) -> None:
    for child in list(node.children):
        _prune(child)
        if child.gain <= 0:
            node.dissolve(child)


def _deepest_path(node: Node) -> list[Node]:
    return [node, *max(map(_deepest_path, node.children), key=len, default=[])]
