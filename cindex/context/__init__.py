"""What every stage of a build is given."""

from dataclasses import dataclass

from cindex.base.report import Reporter
from cindex.hosts import Host
from cindex.libclang.pool import WorkerPool
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    settings: Settings
    host: Host
    pool: WorkerPool
    report: Reporter
