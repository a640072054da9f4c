"""The functions that run in a Dask worker. libclang runs in child processes, as on the client.

A task gets all its inputs from Dask. What a worker keeps of a build is therefore only a cache.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from distributed import Reschedule, Worker, get_worker

from cindex.base.errors import CindexError
from cindex.indexer.cluster.installation import Installation
from cindex.indexer.cluster.messages import Build, ParseReply, ParseRequest, pack
from cindex.indexer.cluster.mirror import Mirror
from cindex.indexer.cluster.mirrored_parse import MirroredParse
from cindex.libclang.locate import find_libclang
from cindex.libclang.pool import WorkerFailure, WorkerPool

_IDLE_SECONDS = 60  # A client that is killed cannot say that its build has ended.

REFUSAL_ADVICE = (
    "Install the client's cindex, libclang and Python there and restart it, or stop that worker."
)


class _BuildCache:
    """The mirror and the libclang processes of one build."""

    def __init__(self, build: Build, worker: Worker) -> None:
        if difference := installation_difference(build):  # The worker joined during the build.
            raise CindexError(f"The worker {worker.name} {difference}.", REFUSAL_ADVICE)
        self._build = build
        self._directory = Path(tempfile.mkdtemp(prefix="cindex-", dir=worker.local_directory))
        self.mirror = Mirror(self._directory.resolve())
        self._idle_pools: list[WorkerPool] = []
        self.running_tasks = 0
        self.has_ended = False
        self.idle_timer: threading.Timer | None = None

    def run(self, task: MirroredParse, worker: Worker) -> bytes | WorkerFailure:
        pool, key = self._take_pool(), worker.get_current_task()
        results: list[bytes | WorkerFailure] = []
        try:
            pool.start(task, results.append)
            while not results:
                # Dask cannot stop a thread. It only marks a task that nobody waits for any longer.
                if self.has_ended or worker.state.tasks[key].state == "cancelled":
                    raise Reschedule
                pool.collect()
        finally:
            if not results:
                pool.close()
            self._idle_pools.append(pool)
        return results[0]

    def delete(self) -> None:
        for pool in self._idle_pools:
            pool.close()
        shutil.rmtree(self._directory, ignore_errors=True)

    def _take_pool(self) -> WorkerPool:
        try:
            return self._idle_pools.pop()
        except IndexError:
            build = self._build  # Its builtin headers are in the mirror, like any other header.
            libclang = replace(build.libclang, library=_own_library(build))
            return WorkerPool(libclang, 1, build.unit_timeout, build.unit_megabytes)


_lock = threading.Lock()
_caches: dict[str, _BuildCache] = {}


def parse(request: ParseRequest, pch: ParseReply | None, *bundles: bytes) -> ParseReply:
    """Parses on top of the PCH that an earlier task has returned."""
    worker, chain = get_worker(), pch.pch_chain if pch else ()
    if pch and not chain:
        return ParseReply(pack(WorkerFailure("has a PCH that could not be built again")))
    with _cache_of(request.build, worker) as cache:
        cache.mirror.install_bundles(zip(request.bundles, bundles, strict=True))
        cache.mirror.install_pchs(chain)
        name = f"{os.urandom(8).hex()}.pch"
        task = MirroredParse(request, cache.mirror.root, chain[-1].name if chain else None, name)
        if isinstance(outcome := cache.run(task, worker), WorkerFailure):
            return ParseReply(pack(outcome))
        if new_pch := cache.mirror.take_pch(name):
            return ParseReply(outcome, (*chain, new_pch), worker.address)
        return ParseReply(outcome)


def outcome_of(reply: ParseReply) -> ParseReply:
    """The reply without its PCH, which stays on the worker."""
    return replace(reply, pch_chain=())


def installation_difference(build: Build) -> str:
    return Installation.with_library(_own_library(build)).difference_from(build.installation)


def end_build(build_id: str) -> None:
    """Deletes what this worker keeps of a build, at once or when its running tasks have stopped."""
    with _lock:
        if cache := _caches.get(build_id):
            cache.has_ended = True
    _delete_if_idle(build_id)


def _own_library(build: Build) -> Path:
    """The client may have chosen a library with --libclang. A worker has it at the same path."""
    library = build.libclang.library
    return library if os.path.isfile(library) else find_libclang().library


@contextmanager
def _cache_of(build: Build, worker: Worker) -> Iterator[_BuildCache]:
    with _lock:
        if not (cache := _caches.get(build.id)):
            cache = _caches[build.id] = _BuildCache(build, worker)
        cache.running_tasks += 1
    try:
        yield cache
    finally:
        with _lock:
            cache.running_tasks -= 1
            if cache.idle_timer:
                cache.idle_timer.cancel()
            delay = 0 if cache.has_ended else _IDLE_SECONDS
            cache.idle_timer = threading.Timer(delay, _delete_if_idle, [build.id])
            cache.idle_timer.daemon = True
            cache.idle_timer.start()


def _delete_if_idle(build_id: str) -> None:
    with _lock:
        if not (cache := _caches.get(build_id)) or cache.running_tasks:
            return
        del _caches[build_id]
    cache.delete()
