"""The host that the settings name."""

from cindex.base.errors import CindexError
from cindex.base.report import Reporter
from cindex.hosts.host import Host
from cindex.hosts.local import LocalHost
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import OPTIONS, Settings

REMOTE_SETTINGS = ("container", "ssh", "exec_prefix")
"""The settings that name one."""


def host_for(workspace: Workspace, settings: Settings, report: Reporter) -> Host:
    flags = [OPTIONS[name].flags[-1] for name in REMOTE_SETTINGS if getattr(settings, name)]
    if not flags:
        return LocalHost()
    if len(flags) > 1:
        raise CindexError(
            f"{' and '.join(flags)} each say where the toolchain is.",
            "Give one. For a container on another machine: --exec 'ssh HOST docker exec -i NAME'",
        )
    # Slow to import, and most builds end above.
    from cindex.hosts.remote.host import RemoteHost
    from cindex.hosts.transports.container import Container
    from cindex.hosts.transports.ssh import Ssh
    from cindex.hosts.transports.transport import Prefix, Transport

    transport: Transport
    if settings.container:
        transport = Container(settings.container, settings.network_timeout)
    elif settings.ssh:
        transport = Ssh(settings.ssh, settings.network_timeout)
    else:
        transport = Prefix(settings.exec_prefix or "")
    return RemoteHost(transport, workspace, settings, report)
