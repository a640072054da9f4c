"""Runs the parses of a cluster build that have to stay on the client."""

from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask
from cindex.libclang.pool import WorkerPool

OnResult = Callable[[ParseOutcome], None]


class LocalParses:
    def __init__(self, pool: WorkerPool, pch_tasks: Mapping[Path, ParseTask]) -> None:
        """`pch_tasks` has the task that built each PCH which is only on the cluster."""
        self._pool, self._pch_tasks = pool, pch_tasks
        self._waiting: deque[tuple[ParseTask, OnResult]] = deque()
        self._rebuilt: set[Path] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting) or self._pool.is_busy

    def add(self, task: ParseTask, on_result: OnResult) -> None:
        self._waiting.append((task, on_result))

    def start_waiting(self) -> None:
        while self._waiting and self._pool.has_free_worker:
            task, on_result = self._waiting.popleft()
            self._rebuild(task.pch)
            self._pool.start(task, on_result)

    def delete_rebuilt_pchs(self) -> None:
        """The index has no stamps for these files, so no later build would use them."""
        for path in self._rebuilt:
            path.unlink(missing_ok=True)

    def _rebuild(self, pch: Path | None) -> None:
        """If this fails, so does the parse, and the strategy tries the unit without a PCH."""
        if pch and pch in self._pch_tasks and pch not in self._rebuilt:
            self._rebuilt.add(pch)
            self._rebuild(self._pch_tasks[pch].pch)
            self._pool.call(self._pch_tasks[pch])
