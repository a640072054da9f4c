"""Where the project's toolchain runs."""

from cindex.hosts.host import Finished, Host
from cindex.hosts.local import LocalHost

__all__ = ["Finished", "Host", "LocalHost"]
