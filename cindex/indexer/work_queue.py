"""The order in which the scheduler does its work."""

import os
from collections.abc import Callable, Iterable, Sequence
from heapq import heapify, heappop, heappush, nlargest
from itertools import count

from cindex.indexer.units import Unit

_URGENT_SOURCES = 16
_WANTED = -1000  # The priority of the first source that a query waits for. Lower ones run first.


class WorkQueue:
    """Steps for sources that a query waits for come first, then those for the most recently edited
    sources, and then the step added last.

    Building a precompiled header (PCH) adds the steps that use it. Running those steps next keeps
    few PCHs in use at a time.
    """

    def __init__(self, units: Iterable[Unit]) -> None:
        sources = dict.fromkeys(unit.path for unit in units)
        newest = nlargest(_URGENT_SOURCES, sources, key=_modification_time)
        self._priorities = {path: priority for priority, path in enumerate(newest)}
        self._steps: list[tuple[int, int, Callable[[], None], Sequence[Unit]]] = []  # A heap.
        self._countdown = count(0, -1)  # Among equal priorities, later steps sort first.

    def __bool__(self) -> bool:
        return bool(self._steps)

    def add(self, step: Callable[[], None], waiting_units: Sequence[Unit]) -> None:
        priority = self._priority(waiting_units)
        heappush(self._steps, (priority, next(self._countdown), step, waiting_units))

    def move_to_front(self, sources: Sequence[str]) -> None:
        """Applies to every step that the sources wait for, including those that are added later.

        The first source of each call comes before the second source of any call.
        """
        for priority, path in enumerate(sources, _WANTED):
            self._priorities[path] = min(priority, self._priorities.get(path, priority))
        self._steps = [(self._priority(units), n, step, units) for _, n, step, units in self._steps]
        heapify(self._steps)

    def is_wanted(self, unit: Unit) -> bool:
        """Whether the unit's source was moved to the front."""
        return self._priority([unit]) < 0

    def is_urgent(self, unit: Unit) -> bool:
        """Whether the unit's source is wanted, or among those that were edited last."""
        return self._priority([unit]) < _URGENT_SOURCES

    def has_step_for_only(self, unit: Unit) -> bool:
        """Whether the unit's own parse is queued, and so waits for no PCH."""
        return any(len(units) == 1 and units[0] is unit for *_, units in self._steps)

    def run_next(self) -> None:
        _, _, step, _ = heappop(self._steps)
        step()

    def _priority(self, waiting_units: Iterable[Unit]) -> int:
        return min(self._priorities.get(unit.path, _URGENT_SOURCES) for unit in waiting_units)


def _modification_time(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
