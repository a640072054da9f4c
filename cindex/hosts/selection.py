"""Creates the `Host` that the settings select."""

from cindex.base.errors import CindexError
from cindex.base.report import Reporter
from cindex.hosts.host import Host
from cindex.hosts.local import LocalHost
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import SETTING_SPECS, Settings

REMOTE_SETTINGS = ("container", "ssh", "exec_prefix")
"""The settings that select a remote host."""


def host_for(workspace: Workspace, settings: Settings, report: Reporter) -> Host:
    flags = [SETTING_SPECS[name].flags[-1] for name in REMOTE_SETTINGS if getattr(settings, name)]
    if not flags:
        return LocalHost()
    if len(flags) > 1:
        raise CindexError(
            f"{' and '.join(flags)} each select a host for the toolchain.",
            "Give only one. For a container over SSH: --exec 'ssh HOST docker exec -i NAME'",
        )
    # These are slow to import, and most builds are local.
    from cindex.hosts.remote.host import RemoteHost
    from cindex.hosts.transports.container import ContainerTransport
    from cindex.hosts.transports.ssh import SshTransport
    from cindex.hosts.transports.transport import ExecTransport, Transport

    transport: Transport
    if settings.container:
        transport = ContainerTransport(settings.container, settings.network_timeout)
    elif settings.ssh:
        transport = SshTransport(settings.ssh, settings.network_timeout)
    else:
        transport = ExecTransport(settings.exec_prefix or "")
    return RemoteHost(transport, workspace, settings, report)
