"""Parses an edited source while the parent process is still choosing its precompiled header (PCH).

Choosing scans every header of the unit, which takes about as long as the parse. The choice is
nearly always the PCH that the unit had before. If it is another, the early result is dropped.
"""

from collections.abc import Callable
from functools import partial

from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask
from cindex.libclang.pool import WorkerPool

_Callback = Callable[[ParseOutcome], None]


class EarlyParseRunner:
    """A `ParseRunner` that answers a task with the result of an equal task that started early."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self._unclaimed: set[ParseTask] = set()
        self._callbacks: dict[ParseTask, _Callback] = {}
        self._outcomes: dict[ParseTask, ParseOutcome] = {}

    def start_early(self, task: ParseTask) -> None:
        """The caller must leave a worker free, because the scheduler plans only if one is."""
        self._unclaimed.add(task)
        self._pool.start(task, partial(self._outcomes.__setitem__, task))

    @property
    def has_free_worker(self) -> bool:
        return self._pool.has_free_worker

    @property
    def is_busy(self) -> bool:
        return self._pool.is_busy or bool(self._callbacks)

    def start(self, task: ParseTask, on_result: _Callback) -> None:
        if self._unclaimed and task in self._unclaimed:
            self._unclaimed.remove(task)
            self._callbacks[task] = on_result
        else:
            self._pool.start(task, on_result)

    def collect(self) -> None:
        if task := next((each for each in self._callbacks if each in self._outcomes), None):
            self._callbacks.pop(task)(self._outcomes.pop(task))
        else:
            self._pool.collect()
