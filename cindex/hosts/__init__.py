"""Where the project's toolchain runs."""

from cindex.hosts.host import Host, ProcessResult
from cindex.hosts.local import LocalHost

__all__ = ["Host", "LocalHost", "ProcessResult"]
