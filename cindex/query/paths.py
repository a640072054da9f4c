"""Finds the chains of calls that lead from one function to another."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

from cindex.model.symbols import CALL, SymbolID
from cindex.query.calls import MAY_DISPATCH
from cindex.query.filters import ResultFilter
from cindex.query.results import SymbolLocation, reference_matches, to_locations
from cindex.query.use_graph import Edge, UseGraph
from cindex.store.database import Store, VariantID
from cindex.store.graph import kinds_of, path_of_variant
from cindex.store.readers import VariantReaders
from cindex.store.symbols import references_from

_MAX_PARTIAL_CHAINS = 200_000


class Call(NamedTuple):
    """A call that a link between languages makes, or one that Python code makes."""

    user: SymbolID
    used: SymbolID
    locate: Callable[[], SymbolLocation]
    """Gives the call's position, with the name of the callee."""


Chain = tuple[SymbolID, list[SymbolLocation]]
"""The first function, and each call."""


class PathFinder:
    """Collects the calls that lead towards `ends`, and then lists the chains among them."""

    def __init__(
        self,
        store: Store,
        ends: Collection[SymbolID],
        direct: bool,
        configuration: str | None,
        filter: ResultFilter,
    ) -> None:
        self._store, self._ends, self._filter = store, ends, filter
        configurations = VariantReaders.of(store).configurations

        def accepts(variant: VariantID) -> bool:
            is_built = not configuration or configuration in configurations(variant)
            return is_built and filter.accepts_file(path_of_variant(store, variant))

        self._accepts = cache(accepts) if configuration or filter.has_globs else None
        self._graph = UseGraph(store, True, direct, self._accepts)
        self._calls_from: dict[SymbolID, list[Edge | Call]] = defaultdict(list)
        self.distances = dict.fromkeys(ends, 0)
        """The least number of calls from each function to an end."""
        self.is_exhaustive = True

    def search_callers(
        self,
        until: Collection[SymbolID],
        linked_calls: Callable[[Collection[SymbolID]], Iterable[Call]],
    ) -> None:
        """Walks up from the ends in C++, and stops at the level that has one of `until`."""
        distances, level, distance = self.distances, list(self._ends), 0
        while level and not any(each in distances for each in until):
            distance, found = distance + 1, []
            calls: Iterable[Edge | Call] = (*self._graph.edges_into(level), *linked_calls(level))
            for call in calls:
                self._calls_from[call.user].append(call)
                if call.user not in distances:
                    distances[call.user] = distance
                    found.append(call.user)
            if self._filter.kinds:
                kinds = kinds_of(self._store, found)
                found = [each for each in found if kinds.get(each) in self._filter.kinds]
            level = found

    def add_calls(self, calls: Collection[Call]) -> None:
        """Adds calls that were found from the other side, by walking down from the start."""
        for call in calls:
            self._calls_from[call.user].append(call)
        distances, has_changed = self.distances, True
        while has_changed:
            has_changed = False
            for user, used, _ in calls:
                if used in distances and distances[used] + 1 < distances.get(user, 2**31):
                    distances[user], has_changed = distances[used] + 1, True

    def chains(self, starts: Iterable[SymbolID]) -> Iterator[Chain]:
        """The shortest first, and among those the ones with the fewest virtual calls.

        No chain has a function twice, or passes through an end.
        """
        distances, order = self.distances, count()
        queue: list[tuple[int, int, int, int, SymbolID, tuple[Edge | Call, ...]]] = [
            (distances[each], 0, 0, next(order), each, ()) for each in starts if each in distances
        ]
        heapq.heapify(queue)
        for _ in range(_MAX_PARTIAL_CHAINS):
            if not queue:
                return
            _, virtual_calls, _, _, start, calls = heapq.heappop(queue)
            last = calls[-1].used if calls else start
            if last in self._ends:
                yield start, list(map(self._locate, calls))
                continue
            visited = {start, *(each.used for each in calls)}
            for call in self._calls_from[last]:
                if call.used in distances and call.used not in visited:
                    visited.add(call.used)  # A virtual call of the same function adds no chain.
                    length = len(calls) + 1 + distances[call.used]
                    virtual = virtual_calls + (isinstance(call, Edge) and call.is_virtual)
                    rank = length, virtual, -len(calls), next(order)
                    heapq.heappush(queue, (*rank, start, (*calls, call)))
        self.is_exhaustive = False

    def _locate(self, call: Edge | Call) -> SymbolLocation:
        if isinstance(call, Call):
            return call.locate()
        roles = MAY_DISPATCH if call.is_virtual else CALL
        sites = references_from(self._store, call.user, call.named, roles)
        accepted = (each for each in sites if not self._accepts or self._accepts(each.variant))
        named = [each._replace(symbol=call.used) for each in accepted]
        matches = reference_matches(self._store, named, via="virtual" if call.is_virtual else None)
        return min(to_locations(self._store, matches), key=lambda each: bool(each.via))
