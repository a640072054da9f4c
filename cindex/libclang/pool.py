"""A pool of worker processes that run tasks with libclang loaded, under time and memory limits."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Pipe, wait
from typing import Any, TypeVar

from cindex.base.errors import CindexError
from cindex.base.processes import python_command
from cindex.libclang.locate import LibclangInstallation

Result = TypeVar("Result")

_MEMORY_PER_WORKER = 1.5 * 2**30
_SECONDS_BETWEEN_CHECKS = 0.5
_MAX_TASKS_PER_WORKER = 300  # A worker grows by about 40 kB with each parse, so it is replaced.
# By default malloc returns memory after each parse, and the next parse faults it in page by page.
_MALLOC_TUNING = (
    f"glibc.malloc.hugetlb=1:glibc.malloc.top_pad={2**24}:glibc.malloc.mmap_threshold={2**25}"
    f":glibc.malloc.trim_threshold={2**28}:glibc.malloc.tcache_count=1000"
)


@dataclass(frozen=True)
class WorkerFailure:
    """Replaces the result of a task that raised, crashed its worker, or exceeded a limit."""

    reason: str
    """A phrase such as "took over 60 s", which follows a subject such as "the parse"."""


def default_jobs() -> int:
    """One worker for each core that this process may use, as far as memory allows."""
    import psutil  # Slow to import, and a build with nothing to do needs no count.

    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, min(cores, int(psutil.virtual_memory().available / _MEMORY_PER_WORKER)))


class _Worker:
    def __init__(self, libclang: LibclangInstallation) -> None:
        self.connection, worker_end = Pipe()
        self.process = subprocess.Popen(
            python_command("cindex.libclang.worker", "serve", str(worker_end.fileno())),
            cwd="/",  # A relative path in a command must not depend on cindex's directory.
            env={"GLIBC_TUNABLES": _MALLOC_TUNING, **os.environ},
            stdin=subprocess.PIPE,  # If the parent dies, this pipe closes and the worker exits.
            stdout=subprocess.DEVNULL,
            pass_fds=[worker_end.fileno()],
            start_new_session=True,  # Ctrl-C reaches only the parent, which stops its workers.
        )
        worker_end.close()
        self.connection.send(libclang)
        self.on_result: Callable[[Any], None] = lambda result: None
        self.deadline = 0.0
        self.tasks_run = 0

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.connection.close()


class WorkerPool:
    """Starts workers as they are needed. Results are handled in the calling thread."""

    def __init__(
        self,
        libclang: LibclangInstallation,
        jobs: int | None,
        timeout: float,
        megabytes: float = math.inf,
    ) -> None:
        self.libclang = libclang
        self._jobs = jobs
        self.timeout, self.megabytes = timeout, megabytes  # Seconds per task, RSS per worker.
        self._next_limit_check = 0.0
        self._idle: list[_Worker] = []
        self._busy: list[_Worker] = []

    @property
    def jobs(self) -> int:
        """The largest number of workers that run at once."""
        self._jobs = self._jobs or default_jobs()
        return self._jobs

    @property
    def timeout_failure(self) -> WorkerFailure:
        return WorkerFailure(f"took over {self.timeout:g} s")

    @property
    def memory_failure(self) -> WorkerFailure:
        return WorkerFailure(f"needed over {self.megabytes:g} MB")

    @property
    def has_free_worker(self) -> bool:
        return len(self._busy) < self.jobs

    @property
    def is_busy(self) -> bool:
        return bool(self._busy)

    def start(
        self, task: Callable[[], Result], on_result: Callable[[Result | WorkerFailure], None]
    ) -> None:
        """Send a picklable task to a worker. `collect` later passes the result to `on_result`."""
        while self._idle and self._idle[-1].process.poll() is not None:
            self._idle.pop().stop()  # The worker died while it was idle.
        worker = self._idle.pop() if self._idle else _Worker(self.libclang)
        worker.on_result = on_result
        worker.deadline = time.monotonic() + self.timeout
        worker.tasks_run += 1
        self._busy.append(worker)
        worker.connection.send(task)

    def collect(self) -> None:
        """Wait briefly for a task to end, then pass on its result or re-raise its CindexError."""
        if not (finished := self._next_result()):
            return
        worker, result = finished
        self._busy.remove(worker)
        if isinstance(result, WorkerFailure) or worker.tasks_run >= _MAX_TASKS_PER_WORKER:
            worker.stop()
        else:
            self._idle.append(worker)
        if isinstance(result, CindexError):
            raise result
        worker.on_result(result)

    def call(self, task: Callable[[], Result]) -> Result | WorkerFailure:
        """Run one task and wait for its result."""
        results: list[Result | WorkerFailure] = []
        self.start(task, results.append)
        while not results:
            self.collect()
        return results[0]

    def run_all(
        self, tasks: Iterable[tuple[Callable[[], Result], Callable[[Result | WorkerFailure], None]]]
    ) -> None:
        """Start each (task, callback) pair as soon as a worker is free, and wait for all tasks."""
        for task, on_result in tasks:
            while not self.has_free_worker:
                self.collect()
            self.start(task, on_result)
        while self.is_busy:
            self.collect()

    def close(self) -> None:
        for worker in self._idle + self._busy:
            worker.stop()
        self._idle, self._busy = [], []

    def _next_result(self) -> tuple[_Worker, object] | None:
        ready = wait([worker.connection for worker in self._busy], _SECONDS_BETWEEN_CHECKS)
        if time.monotonic() >= self._next_limit_check:
            self._next_limit_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
            for worker in self._busy:
                if worker.connection not in ready and (failure := self._check_limits(worker)):
                    return worker, failure
        for worker in self._busy:
            if worker.connection in ready:
                return worker, self._receive(worker)
        return None

    def _check_limits(self, worker: _Worker) -> WorkerFailure | None:
        import psutil

        if time.monotonic() > worker.deadline:
            return self.timeout_failure
        with suppress(psutil.Error):
            if psutil.Process(worker.process.pid).memory_info().rss > self.megabytes * 2**20:
                return self.memory_failure
        return None

    @staticmethod
    def _receive(worker: _Worker) -> object:
        try:
            return worker.connection.recv()
        except (EOFError, OSError):
            status = worker.process.wait()
            reason = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
            return WorkerFailure(reason)
