"""What is learnt of the far side on connecting: which system it is, and where the checkout lies."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from cindex.base.errors import CindexError
from cindex.base.files import digest
from cindex.base.report import Reporter
from cindex.hosts.remote import mounts
from cindex.hosts.remote.connection import Connection
from cindex.hosts.transports.ssh import Ssh
from cindex.workspace.checkout import STATE_DIRECTORY, Workspace

# With no image to go by. Inodes tell apart two roots of one release, and outlast an upgrade.
_DESCRIBE_SYSTEM = "uname -m; grep -E '^(VERSION_)?ID=' /etc/os-release; ls -diL /usr/bin /usr/lib"
_HAS_TOOLS = "find / -maxdepth 0 -printf '' && readlink -m / && env -0"
_VOLATILE = re.compile(r"SSH_(CLIENT|CONNECTION|AUTH_SOCK)|XDG_SESSION_ID|SHLVL|(OLD)?PWD|_")


@dataclass(frozen=True)
class Layout:
    system: str
    """The same for every container of an image."""
    directories: dict[str, str | None]
    own: dict[str, str]
    """Both are as `SharedDirectories` takes them."""
    is_copy: bool
    """The checkout is not shared, and must be copied there."""
    environment: dict[str, str]
    additions: dict[str, str]
    """What we add to the environment of every program."""


def survey(
    connection: Connection,
    workspace: Workspace,
    build: Path,
    path_map: dict[str, str],
    report: Reporter,
) -> Layout:
    transport, root = connection.transport, workspace.root
    if not connection.run(_HAS_TOOLS).ok:
        raise CindexError(
            f"There is no GNU find, readlink or env {transport.place}.",
            "Install findutils, coreutils and tar there.",
        )
    mapped = {os.path.normpath(there): os.path.realpath(here) for there, here in path_map.items()}
    named = mounts.names_for(str(root), mapped)
    there = mounts.find(
        connection, root, workspace.state, named or mounts.likely_names(connection, str(root))
    )
    is_copy = there is None
    if there:
        mounts.act_as_user(connection, workspace.state, f"{there}/{STATE_DIRECTORY}", report)
    elif isinstance(transport, Ssh):
        there = _place_for_copy(connection, root, named)
    elif named:
        raise CindexError(
            f"{root} is not mounted at {named[0]} {transport.place}, as --map says that it is.",
            "Correct --map, or forget it with --reset.",
        )
    else:
        raise transport.not_mounted(str(root))
    own = {str(root): there}
    if not build.is_relative_to(root):
        own[str(build)] = _outside_directory(connection, build, mapped)
    additions = {"CINDEX_REMOTE": "1"}
    home = f"{there}/{STATE_DIRECTORY}/home"
    if not is_copy and not connection.run(f'[ -w "$HOME" ] || ! mkdir -p {quote(home)}').ok:
        additions["HOME"] = home  # The image knows no such user, and ccache for one needs a home.
    return Layout(
        system=_system(connection),
        directories={**transport.mounts, **mapped},
        own=own,
        is_copy=is_copy,
        environment=_environment(connection) | additions,
        additions=additions,
    )


def _place_for_copy(connection: Connection, root: Path, named: list[str]) -> str:
    """The default has a plain name, as many builds fail on a space."""
    name = re.sub(r"[^\w.-]", "_", root.name, flags=re.ASCII)
    unique = digest(os.fsencode(f"{platform.node()}:{root}"))[:8]
    default = f'"${{XDG_CACHE_HOME:-$HOME/.cache}}"/cindex/checkouts/{name}-{unique}'
    directory = quote(named[0]) if named else default
    return connection.run(f"readlink -m -- {directory}").output.removesuffix("\n")


def _outside_directory(connection: Connection, directory: Path, mapped: dict[str, str]) -> str:
    """It may not have been made yet."""
    existing = next(each for each in (directory, *directory.parents) if each.is_dir())
    names = mounts.names_for(str(existing), mapped) or mounts.likely_names(
        connection, str(existing)
    )
    if there := mounts.find(connection, existing, existing, names):
        return os.path.normpath(f"{there}/{directory.relative_to(existing)}")
    raise connection.transport.not_mounted(str(directory))


def _system(connection: Connection) -> str:
    transport = connection.transport
    if transport.image:
        return digest(transport.image.encode())
    machine = transport.name if isinstance(transport, Ssh) else ""
    return digest(os.fsencode(machine + connection.run(_DESCRIBE_SYSTEM).output))


def _environment(connection: Connection) -> dict[str, str]:
    pairs = (each.partition("=") for each in connection.run("env -0").output.split("\0") if each)
    return {name: value for name, _, value in pairs if not _VOLATILE.fullmatch(name)}
