"""Runs the project's toolchain on the local machine, in a container or over SSH.

`host` defines the `Host` protocol, and `selection` chooses an implementation from the settings:
`local.LocalHost`, or `remote.host.RemoteHost` with one of the `transports`.
"""

from cindex.hosts.host import Host, ProcessResult
from cindex.hosts.local import LocalHost

__all__ = ["Host", "LocalHost", "ProcessResult"]
