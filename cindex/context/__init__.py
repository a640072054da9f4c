"""The objects that every stage of a build needs, and the function that creates and closes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cindex.base.report import Reporter
from cindex.hosts import Host
from cindex.hosts.selection import host_for
from cindex.libclang.locate import find_libclang
from cindex.libclang.pool import WorkerPool
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    settings: Settings
    host: Host
    """Runs the project's toolchain: locally, in a container or over SSH."""
    pool: WorkerPool
    """The worker processes that run libclang."""
    report: Reporter


@contextmanager
def open_context(workspace: Workspace, settings: Settings, report: Reporter) -> Iterator[Context]:
    """Stops every process of the host and of the pool when the block ends, even by an error."""
    host = host_for(workspace, settings, report)
    libclang = find_libclang(settings.libclang)
    pool = WorkerPool(libclang, settings.jobs, settings.unit_timeout, settings.unit_memory)
    try:
        yield Context(workspace, settings, host, pool, report)
    finally:
        host.stop()
        pool.close()
