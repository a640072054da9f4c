"""The order in which the scheduler does its work."""

import os
from collections.abc import Callable, Iterable
from heapq import heappop, heappush, nlargest
from itertools import count

from cindex.indexer.units import Unit

_URGENT_SOURCES = 16


class WorkQueue:
    """Steps for the most recently edited sources come first, and then the step added last.

    Building a precompiled header (PCH) adds the steps that use it. Running those steps next keeps
    few PCHs in use at a time.
    """

    def __init__(self, units: Iterable[Unit]) -> None:
        sources = dict.fromkeys(unit.path for unit in units)
        newest = nlargest(_URGENT_SOURCES, sources, key=_modification_time)
        self._priorities = {path: priority for priority, path in enumerate(newest)}
        self._steps: list[tuple[int, int, Callable[[], None]]] = []  # A heap.
        self._countdown = count(0, -1)  # Among equal priorities, later steps sort first.

    def __bool__(self) -> bool:
        return bool(self._steps)

    def add(self, step: Callable[[], None], waiting_units: Iterable[Unit]) -> None:
        priority = min(self._priorities.get(unit.path, _URGENT_SOURCES) for unit in waiting_units)
        heappush(self._steps, (priority, next(self._countdown), step))

    def run_next(self) -> None:
        _, _, step = heappop(self._steps)
        step()


def _modification_time(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
