"""Keeps a copy of the checkout on an SSH host that shares no directory with the local machine.

Local changes are pushed before each program, and its output is pulled afterwards. A plain rsync in
each direction would undo edits that the user saves meanwhile. So both trees are compared with a
baseline, their state at the last transfer, and rsync is told which files to copy. If a file has
changed on both machines, the local version wins.

Several commands may use the copy, such as `cindex debug` and a watcher. A lock serializes them.
Otherwise one would delete the output of the other's program, which does not exist locally yet.
"""

import os
import platform
import shutil
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shlex import quote

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.base.report import Reporter, last_line, pluralize
from cindex.hosts.remote.connection import RemoteConnection
from cindex.hosts.remote.file_listing import (
    FIND_PRINTF,
    ListedFile,
    parse_listing,
    print0_command,
    stat_local_file,
)
from cindex.hosts.remote.sync_lock import SyncLock
from cindex.hosts.transports.ssh import SshTransport
from cindex.hosts.upload import UPLOAD_DIRECTORY
from cindex.workspace.checkout import STATE_DIRECTORY, Workspace

_OWNER_FILE = f"{STATE_DIRECTORY}/copy-of"
_EXCLUDED_OUTPUTS = {STATE_DIRECTORY, ".cache", "compile_commands.json"}
# Although `.cindex/` is excluded, these parts are copied, because both machines read them. Of the
# large build for `cindex debug`, only the directory of CMake's file API is copied.
_SHARED_STATE = ("cmake", "deps", "source", "bazel/targets")  # Each configuration has its own.
_SHARED_BY_CONFIGURATIONS = (UPLOAD_DIRECTORY, "debug/cmake.d/.cmake")
_MIN_FILES_TO_REPORT = 100
_RSYNC_FILE_VANISHED = 24
_RSYNC_CONNECTION_ERRORS = (10, 12, 30, 255)


class CheckoutSync:
    """Pushes and pulls changed files. All paths of files are relative to the checkout."""

    def __init__(
        self,
        connection: RemoteConnection,
        workspace: Workspace,
        remote_root: str,
        build: Path,
        report: Reporter,
    ) -> None:
        assert isinstance(connection.transport, SshTransport)
        self._connection, self._ssh = connection, connection.transport
        root = self._root = workspace.root
        self._remote_root = remote_root
        self._build = os.path.relpath(build, root)
        shared = [workspace.configuration_state / name for name in _SHARED_STATE]
        shared += [workspace.state / name for name in _SHARED_BY_CONFIGURATIONS]
        self._included = [self._build, *(os.path.relpath(each, root) for each in shared)]
        self._report = report
        self._baseline: dict[str, ListedFile] = {}
        self._baseline_lock = threading.Lock()
        self._has_baseline = False
        self._created_remotely: set[str] = set()
        lock_file = root / STATE_DIRECTORY / "copy.lock"
        self.lock = SyncLock(lock_file, self._report_wait, self._invalidate_baseline)

    @contextmanager
    def push_then_pull(self) -> Iterator[None]:
        with self.lock.hold():
            self.push()
            yield
            self.pull()

    def push(self, trigger: str | None = None) -> None:
        """Send the local changes.

        With a `trigger` directory, which a running program is polling, send nothing unless that
        directory has changed, and send its files after all the others.
        """
        with self.lock.hold(), self._baseline_lock:
            if not self._has_baseline:
                self._require_rsync()
                self._claim_remote_root()
                self._baseline = self._remote_files("", with_git=True)
                self._has_baseline = True
            if trigger is None:
                self._send(dict(self._local_files("")), self._baseline)
                return
            inside, old_inside = dict(self._local_files(trigger)), self._baseline_in(trigger)
            if any(not file.matches(old_inside.get(path)) for path, file in inside.items()):
                prefix = f"{trigger}/"
                outside = {p: file for p, file in self._local_files("") if not p.startswith(prefix)}
                self._send(outside, self._baseline.keys() - old_inside.keys())
                self._send(inside, old_inside)

    def pull(self, directory: str = "") -> None:
        """Fetch the remote changes in a directory, except to files that also changed locally."""
        with self._baseline_lock:
            files = self._remote_files(directory, with_git=False)
            for path in sorted(self._baseline_in(directory).keys() - files.keys(), reverse=True):
                if not is_within(path, ".git"):
                    self._apply_remote_deletion(path)
            changed = [
                path
                for path, file in files.items()
                if not file.matches(self._baseline.get(path)) and self._is_locally_unchanged(path)
            ]
            self._created_remotely.update(path for path in changed if path not in self._baseline)
            self._rsync(changed, "remote:.", "./")
            for path in changed:
                if file := stat_local_file(f"{self._root}/{path}"):
                    self._baseline[path] = file

    def _report_wait(self) -> None:
        where = self._ssh.location_phrase
        self._report.say(f"Waiting for another cindex that is using the checkout's copy {where}")

    def _invalidate_baseline(self) -> None:
        """Make the next push list the copy again, because another command may have changed it."""
        self._has_baseline = False

    def _require_rsync(self) -> None:
        if not shutil.which("rsync"):
            where = "on this machine"
        elif not self._connection.run("command -v rsync").ok:
            where = self._ssh.location_phrase
        else:
            return
        raise CindexError(
            f"The checkout must be copied to {self._ssh.name}, but there is no rsync {where}.",
            "Install rsync on both machines.",
        )

    def _claim_remote_root(self) -> None:
        """A push deletes files, so accept only an empty directory or this checkout's own copy."""
        owner, directory = quote(f"{platform.node()}:{self._root}"), quote(self._remote_root)
        script = f"""mkdir -p {directory} && cd {directory} || exit
        [ -z "$(ls -A)" ] && mkdir {STATE_DIRECTORY} && printf %s {owner} > {_OWNER_FILE}
        [ "$(cat {_OWNER_FILE})" = {owner} ]"""
        if not self._connection.run(script).ok:
            raise CindexError(
                f"Cannot copy the checkout to {self._remote_root} {self._ssh.location_phrase}: "
                "that directory holds other files, or is not writable.",
                f"Name a new or empty directory with --map REMOTE={quote(str(self._root))}",
            )

    def _send(self, files: dict[str, ListedFile], old_paths: Iterable[str]) -> None:
        """Copy the changed `files`, and delete the `old_paths` that are not among `files`."""
        baseline = self._baseline
        deleted = [p for p in old_paths if p not in files or files[p].kind != baseline[p].kind]
        if deleted:
            script = f"cd {quote(self._remote_root)} && {print0_command(deleted)} | xargs -0 rm -rf"
            self._connection.run(script)
        for path in deleted:
            del baseline[path]
        changed = {p: file for p, file in files.items() if not file.matches(baseline.get(p))}
        if len(changed) >= _MIN_FILES_TO_REPORT:
            self._report.say(f"Copying {pluralize(len(changed), 'file')} to {self._ssh.name}")
        self._rsync(list(changed), "./", "remote:.")
        baseline.update(changed)

    def _is_locally_unchanged(self, path: str) -> bool:
        file = stat_local_file(f"{self._root}/{path}")
        return file.matches(self._baseline.get(path)) if file else path not in self._baseline

    def _apply_remote_deletion(self, path: str) -> None:
        """Delete the local file if it is unedited output. Otherwise the next push restores it."""
        in_output_directory = path.startswith((f"{STATE_DIRECTORY}/", f"{self._build}/"))
        is_generated = in_output_directory or path in self._created_remotely
        if is_generated and self._is_locally_unchanged(path):
            remove = os.rmdir if self._baseline[path].kind == "d" else os.unlink
            with suppress(OSError):
                remove(self._root / path)
        del self._baseline[path]

    def _baseline_in(self, directory: str) -> dict[str, ListedFile]:
        prefix = os.path.join(directory, "")
        return {path: file for path, file in self._baseline.items() if path.startswith(prefix)}

    def _is_excluded(self, path: str) -> bool:
        return path.partition("/")[0] in _EXCLUDED_OUTPUTS and not any(
            is_within(path, included) or is_within(included, path) for included in self._included
        )

    def _local_files(self, directory: str) -> Iterator[tuple[str, ListedFile]]:
        with suppress(OSError):
            for name in os.listdir(self._root / directory):
                path = os.path.join(directory, name)
                if self._is_excluded(path) or not (file := stat_local_file(f"{self._root}/{path}")):
                    continue
                yield path, file
                if file.kind == "d" and not self._is_other_cmake_build(path):
                    yield from self._local_files(path)

    def _is_other_cmake_build(self, directory: str) -> bool:
        """Whether a directory directly in the root is a CMake build that cindex does not use."""
        if "/" in directory:
            return False
        path = self._root / directory
        is_build = (path / "CMakeCache.txt").exists() and not (path / "CMakeLists.txt").exists()
        return is_build and not is_within(self._build, directory)

    def _remote_files(self, directory: str, with_git: bool) -> dict[str, ListedFile]:
        start = quote(os.path.join(self._remote_root, directory))
        prune = "" if with_git else "-path ./.git -prune -o"
        script = f"cd {start} || exit 2; find . -mindepth 1 {prune} {FIND_PRINTF}"
        result = self._connection.run(script)
        if result.status > 1 and not directory:  # Status 1 is only an error of `find`.
            raise CindexError(
                f"{self._remote_root} {self._ssh.location_phrase} was removed while it was in use.",
                "Build again.",
            )
        listing = parse_listing(result.output)
        files = {os.path.join(directory, path): file for path, file in listing.items()}
        return {path: file for path, file in files.items() if not self._is_excluded(path)}

    def _rsync(self, paths: list[str], source: str, destination: str) -> None:
        if not paths:
            return
        flags = ["--links", "--perms", "--times", "--omit-dir-times", "--ignore-times"]
        flags += ["--compress", "--from0", "--files-from=-", "--ignore-missing-args"]
        flags.append(f"--rsh={self._ssh.rsync_shell()}")  # It ignores the dummy host "remote".
        # `cd` avoids rsync's quoting of a remote path, which differs between its releases.
        flags.append(f"--rsync-path=cd {quote(self._remote_root)} && rsync")
        result = subprocess.run(
            ["rsync", *flags, source, destination],
            cwd=self._root,
            input=os.fsencode("".join(f"./{path}\0" for path in paths)),
            capture_output=True,
        )
        reason = last_line(os.fsdecode(result.stderr).partition("rsync error:")[0])
        if result.returncode in _RSYNC_CONNECTION_ERRORS:
            raise self._ssh.connection_lost_error(reason)
        if result.returncode not in (0, _RSYNC_FILE_VANISHED):
            raise CindexError(
                f"Copying between the checkout and {self._ssh.name} failed: {reason}.",
                f"Check the permissions and free space of the checkout and of {self._remote_root}.",
            )
