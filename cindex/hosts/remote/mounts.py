"""Finds where a local directory is mounted on the remote host, and which remote user owns it.

Mount tables can mislead: a mount's source may be a directory of another machine, and rootless
Docker shifts user ids. So each answer is verified with a marker file that both machines must see.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from posixpath import basename, normpath
from shlex import join, quote

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.base.report import Reporter
from cindex.hosts.remote.connection import RemoteConnection

# Captures the source directory, the mount point and the file system type.
_MOUNTINFO_LINE = re.compile(r"^(?:[^ \n]+ ){3}([^ \n]+) ([^ \n]+) .*? - (.*)", re.MULTILINE)
# These file systems show a directory of another machine without naming that directory.
_OPAQUE_FILE_SYSTEM = re.compile(r"virtiofs|9p|vboxsf|fakeowner|fuse\.(sshfs|grpcfuse)")


def mapped_remote_paths(directory: str, mounts: Mapping[str, str | None]) -> list[str]:
    """The remote paths of a local directory, innermost mount first.

    `mounts` maps each remote mount point to its local directory, or to None if it has none.
    """
    local_of = {point: local for point, local in mounts.items() if local}
    return [
        normpath(f"{point}/{os.path.relpath(directory, local_of[point])}")
        for point in sorted(local_of, key=lambda point: len(local_of[point]), reverse=True)
        if is_within(directory, local_of[point])
    ]


def find_remote_path(
    connection: RemoteConnection, directory: Path, marker_parent: Path, path_map: Mapping[str, str]
) -> str | None:
    """A local directory's remote path without symbolic links, or None. A writable path wins.

    The marker file is created in `marker_parent`, which is `directory` or lies inside it.
    """
    candidates = mapped_remote_paths(str(directory), path_map)
    candidates = candidates or _guess_remote_paths(connection, directory)
    with _marker_file(marker_parent) as marker:
        relative_marker = quote(str(marker.relative_to(directory)))
        # Prints the first candidate that shows the marker. Writable ones are tried first.
        script = f"""for test in -w -d; do for name in {join(candidates)}; do
            [ -e "$name"/{relative_marker} ] && [ $test "$name" ] && cd "$name" && pwd -P && exit
        done; done"""
        return connection.run(script).output.removesuffix("\n") or None


def switch_to_local_user(
    connection: RemoteConnection, local_directory: Path, remote_directory: str, report: Reporter
) -> None:
    """Switch the remote user if needed, so that new files in a mount belong to the local user."""
    with _marker_file(local_directory) as marker:
        remote_marker = quote(f"{remote_directory}/{marker.name}")
        new_file = marker.with_suffix(".new")

        def owner_of_new_files() -> int | None:
            connection.run(f": > {remote_marker}.new")
            owner = new_file.stat().st_uid if new_file.exists() else None
            new_file.unlink(missing_ok=True)
            return owner

        local_user = marker.stat().st_uid
        owner = owner_of_new_files()
        if owner != local_user:
            remote_user = connection.run(f"stat -c %u:%g {remote_marker}").output.strip()
            if connection.switch_user(remote_user):
                owner = owner_of_new_files()
    where = connection.transport.location_phrase
    if owner is None:
        raise CindexError(
            f"The checkout is not writable {where}.",
            "Mount it without `ro`, and for a user who may write to it.",
        )
    if owner != local_user:
        report.warn(f"files created {where} will belong to user {owner}, and not to you")


def _guess_remote_paths(connection: RemoteConnection, directory: Path) -> list[str]:
    """Candidates from the container's mounts, then the remote kernel's, then the local path."""
    candidates = mapped_remote_paths(str(directory), connection.transport.mounts)
    mountinfo = connection.run("cat /proc/self/mountinfo").output
    for source, point, file_system in _MOUNTINFO_LINE.findall(mountinfo):
        source_name = basename(_unescape_octal(source))
        for local in (directory, *directory.parents):
            has_same_name = source_name and source_name == local.name
            if has_same_name or _OPAQUE_FILE_SYSTEM.match(file_system):
                mount = {_unescape_octal(point): str(local)}
                candidates += mapped_remote_paths(str(directory), mount)
    return list(dict.fromkeys([*candidates, str(directory)]))


@contextmanager
def _marker_file(directory: Path) -> Iterator[Path]:
    directory.mkdir(parents=True, exist_ok=True)
    marker = directory / f"token-{os.urandom(8).hex()}"
    marker.touch()
    try:
        yield marker
    finally:
        marker.unlink()


def _unescape_octal(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)
