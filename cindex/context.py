"""What every stage of a build is given."""

from dataclasses import dataclass

from cindex.hosts import Host
from cindex.libclang.pool import Pool
from cindex.report import Reporter
from cindex.workspace.folder import Workspace
from cindex.workspace.settings import Settings


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    settings: Settings
    host: Host
    pool: Pool
    report: Reporter
