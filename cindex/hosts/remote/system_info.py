"""Inspects a remote host on connecting: its identity, its environment and the checkout's path."""

import os
import platform
import re
from pathlib import Path
from shlex import quote

from msgspec import Struct, field

from cindex.base.errors import CindexError
from cindex.base.files import digest
from cindex.base.report import Reporter
from cindex.hosts.remote import mounts
from cindex.hosts.remote.connection import RemoteConnection
from cindex.hosts.transports.ssh import SshTransport
from cindex.workspace.checkout import STATE_DIRECTORY, Workspace

# Identifies a system that has no image id. The inode numbers distinguish two installations of the
# same release, and do not change when packages are upgraded.
_DESCRIBE_SYSTEM = "uname -m; grep -E '^(VERSION_)?ID=' /etc/os-release; ls -diL /usr/bin /usr/lib"
_CHECK_GNU_TOOLS = "find / -maxdepth 0 -printf '' && readlink -m / && env -0"
_SESSION_VARIABLE = re.compile(
    r"SSH_(CLIENT|CONNECTION|AUTH_SOCK)|XDG_SESSION_ID|SHLVL|(OLD)?PWD|_"
)


class RemoteSystem(Struct, frozen=True):
    """Describes a remote host. `ProbeCache` saves it as JSON, and `name=` sets a field's key."""

    id: str = field(name="system")
    """All containers of an image have the same id."""
    mounts: dict[str, str | None] = field(name="folders")
    """The local directory for each remote mount point or `--map` entry, or None if it has none."""
    project_directories: dict[str, str] = field(name="own")
    """Maps the local checkout, and a build directory outside it, to their remote paths."""
    needs_sync: bool = field(name="is_copy")
    """Whether the checkout must be copied to the host, because it is not mounted."""
    environment: dict[str, str]
    added_variables: dict[str, str] = field(name="additions")
    """The variables that cindex adds to the environment of every program."""


def inspect_system(
    connection: RemoteConnection,
    workspace: Workspace,
    build: Path,
    path_map: dict[str, str],
    report: Reporter,
) -> RemoteSystem:
    """Describe the host. If the checkout is mounted, also run later scripts as the local user."""
    transport, root = connection.transport, workspace.root
    if not connection.run(_CHECK_GNU_TOOLS).ok:
        raise CindexError(
            f"There is no GNU find, readlink or env {transport.location_phrase}.",
            f"Install findutils, coreutils and tar {transport.location_phrase}.",
        )
    path_map = {os.path.normpath(key): os.path.realpath(local) for key, local in path_map.items()}
    mapped_roots = mounts.mapped_remote_paths(str(root), path_map)
    remote_root = mounts.find_remote_path(connection, root, workspace.state, path_map)
    needs_sync = remote_root is None
    if remote_root:
        remote_state = f"{remote_root}/{STATE_DIRECTORY}"
        mounts.switch_to_local_user(connection, workspace.state, remote_state, report)
    elif isinstance(transport, SshTransport):
        remote_root = _sync_destination(connection, root, mapped_roots)
    elif mapped_roots:
        raise CindexError(
            f"{root} is not mounted at {mapped_roots[0]} {transport.location_phrase},"
            " as --map says.",
            "Correct --map, or clear it with --reset.",
        )
    else:
        raise transport.not_mounted_error(str(root))
    project_directories = {str(root): remote_root}
    if not build.is_relative_to(root):
        project_directories[str(build)] = _find_build_directory(connection, build, path_map)
    added_variables = {"CINDEX_REMOTE": "1"}
    # A user that the image does not know has no home directory, which tools such as ccache need.
    home = f"{remote_root}/{STATE_DIRECTORY}/home"
    if not needs_sync and connection.run(f'[ ! -w "$HOME" ] && mkdir -p {quote(home)}').ok:
        added_variables["HOME"] = home
    return RemoteSystem(
        id=_system_id(connection),
        mounts={**transport.mounts, **path_map},
        project_directories=project_directories,
        needs_sync=needs_sync,
        environment=_read_environment(connection) | added_variables,
        added_variables=added_variables,
    )


def _sync_destination(connection: RemoteConnection, root: Path, mapped_roots: list[str]) -> str:
    """The remote directory for the checkout's copy: from `--map`, or else under ~/.cache."""
    name = re.sub(r"[^\w.-]", "_", root.name, flags=re.ASCII)  # Many builds fail on a space.
    unique = digest(os.fsencode(f"{platform.node()}:{root}"))[:8]
    default = f'"${{XDG_CACHE_HOME:-$HOME/.cache}}"/cindex/checkouts/{name}-{unique}'
    directory = quote(mapped_roots[0]) if mapped_roots else default
    return connection.run(f"readlink -m -- {directory}").output.removesuffix("\n")


def _find_build_directory(
    connection: RemoteConnection, build: Path, path_map: dict[str, str]
) -> str:
    """The remote path of a build directory outside the checkout, which need not exist yet."""
    existing = next(path for path in (build, *build.parents) if path.is_dir())
    if remote := mounts.find_remote_path(connection, existing, existing, path_map):
        return os.path.normpath(f"{remote}/{build.relative_to(existing)}")
    raise connection.transport.not_mounted_error(str(build))


def _system_id(connection: RemoteConnection) -> str:
    transport = connection.transport
    if transport.image_id:
        return digest(transport.image_id.encode())
    machine = transport.name if isinstance(transport, SshTransport) else ""
    return digest(os.fsencode(machine + connection.run(_DESCRIBE_SYSTEM).output))


def _read_environment(connection: RemoteConnection) -> dict[str, str]:
    """The remote environment, without the variables that differ from one login to the next."""
    pairs = (entry.partition("=") for entry in connection.run("env -0").output.split("\0") if entry)
    return {name: value for name, _, value in pairs if not _SESSION_VARIABLE.fullmatch(name)}
