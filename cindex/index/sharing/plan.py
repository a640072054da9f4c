"""The tree of prefixes: each node adds the headers that all units under it can take next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cindex.index.search_path import Origin
from cindex.index.sharing.needs import BYTES_PER_BIT, Files, Needs, Units
from cindex.index.sharing.order import Walk
from cindex.index.sharing.outline import Outline

# A chained prefix doubles its record of skipped ranges at each level.
DEEPEST_CHAIN = 8
# Making a prefix, and loading it, costs about as much as parsing this much code.
_COST_OF_A_PREFIX = 100_000 // BYTES_PER_BIT
_DEEPEST_SPLIT = 200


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


def numbers(units: Units) -> Iterator[int]:
    while units:
        lowest = units & -units
        yield lowest.bit_length() - 1
        units ^= lowest


class Planner:
    def __init__(self, needs: Needs) -> None:
        self.needs = needs
        self._graph = needs.forecast.graph
        self._not_alone: set[Outline] = set()
        self._suspects: set[str] = set()
        self._broken: Files = 0

    def plan(self, members: Units, roots: Sequence[Outline], depth: int) -> Node:
        """An empty node for the existing prefix that has read `roots`, with a tree under it."""
        start = [*self.needs.forecast.forced, *roots]
        read, bits = set(Walk(self._graph, start).files), self.needs.closure_of(start)
        first = self._grow(members, read, bits, list(self.needs.takers), _DEEPEST_SPLIT)
        if not depth:
            first.weight += bits.bit_count()  # Every prefix holds the forced includes.
        top = Node(members, children=[first])
        _prune(top)
        while len(path := _deepest_path(top)) - 1 > max(0, DEEPEST_CHAIN - depth):
            parent, child = min(pairwise(path), key=lambda pair: pair[1].gain)
            parent.dissolve(child)
        return top

    def avoid(self, headers: Sequence[Outline], paths: set[str]) -> None:
        """These headers gave a prefix errors in `paths`.

        They may just need something before them. But a file that fails twice is taken for broken.
        """
        self._not_alone.update(headers)
        self.rule_out(paths & self._suspects)
        self._suspects |= paths

    def rule_out(self, paths: Iterable[str]) -> None:
        """Keep these files, and so all that includes them, out of prefixes."""
        for path in paths:
            self._broken |= self.needs.bits(self.needs.forecast.outline(path))

    def _grow(
        self, members: Units, read: set[Outline], bits: Files, choices: list[Outline], splits: int
    ) -> Node:
        node, read = Node(members), set(read)
        willing = self._fill(node, read)
        grown = bits | self.needs.closure_of(node.headers)
        node.weight = (grown ^ bits).bit_count()
        offers = []
        for header in choices:
            takers = willing.get(header, self.needs.takers[header]) & members
            if header not in read and takers & (takers - 1) and self._may_stand(header):
                offers.append((header, takers, (self.needs.closure(header) & ~grown).bit_count()))
        choices = [h for h, _, _ in offers] + [h for h in willing if not willing[h]]
        left = members
        offers = [offer for offer in offers if offer[1] != members]
        while splits and (offers := [o for o in offers if (o[1] & left).bit_count() > 1]):
            _, takers, _ = max(offers, key=lambda o: ((o[1] & left).bit_count() - 1) * o[2])
            node.children.append(self._grow(takers & left, read, grown, choices, splits - 1))
            left &= ~takers
        return node

    def _fill(self, node: Node, read: set[Outline]) -> dict[Outline, Units]:
        """Add what all members can take, in the order of two of them.

        Gives the headers that all include but some object to, each with those that don't.
        """
        willing: dict[Outline, Units] = {}
        visited = set()

        def visit(file: Outline) -> None:
            for index, header in self._graph.get(file, ()):
                if file.segments[index].follows_code:
                    return  # What comes below code is likely to depend on it.
                if header in read or header in visited:
                    continue
                visited.add(header)
                is_common = not node.members & ~self.needs.takers.get(header, 0)
                if is_common and self._may_stand(header):
                    walk = Walk(self._graph, [header], skipping=read)
                    if not (objectors := self.needs.objectors(walk, read) & node.members):
                        node.headers.append(header)
                        read.update(walk.files)
                        continue
                    willing[header] = node.members & ~objectors
                if header.origin is Origin.PROJECT:
                    visit(header)

        # One may reach a header only from below code, or in an order that the others object to.
        visit(self.needs.sources[next(numbers(node.members))])
        visit(self.needs.sources[node.members.bit_length() - 1])
        return willing

    def _may_stand(self, header: Outline) -> bool:
        return header not in self._not_alone and not self.needs.closure(header) & self._broken


def _prune(node: Node) -> None:
    for child in list(node.children):
        _prune(child)
        if child.gain <= 0:
            node.dissolve(child)


def _deepest_path(node: Node) -> list[Node]:
    return [node, *max(map(_deepest_path, node.children), key=len, default=[])]
