"""The order in which a batch does its work."""

import os
from collections.abc import Callable, Iterable
from heapq import heappop, heappush, nlargest
from itertools import count

from cindex.indexer.units import Unit

_URGENT_UNITS = 16


class WorkQueue:
    """First what leads to the sources edited last, and else what was added last.

    Finishing one branch of the tree before the next keeps few prefixes in use at a time.
    """

    def __init__(self, units: Iterable[Unit]) -> None:
        latest = nlargest(_URGENT_UNITS, (unit.path for unit in units), key=_time_of_edit)
        self._ranks = {path: rank for rank, path in enumerate(latest)}
        self._steps: list[tuple[int, int, Callable[[], None]]] = []
        self._countdown = count(0, -1)

    def __bool__(self) -> bool:
        return bool(self._steps)

    def add(self, step: Callable[[], None], users: Iterable[Unit]) -> None:
        rank = min(self._ranks.get(unit.path, _URGENT_UNITS) for unit in users)
        heappush(self._steps, (rank, next(self._countdown), step))

    def do_next(self) -> None:
        heappop(self._steps)[2]()


def _time_of_edit(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
