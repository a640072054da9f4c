"""The connection to the remote host for one build. Uses cached results when it is unreachable."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from cindex.base.files import digest, is_within
from cindex.base.report import Reporter
from cindex.hosts.host import ProcessResult
from cindex.hosts.remote.checkout_sync import CheckoutSync
from cindex.hosts.remote.connection import RemoteConnection
from cindex.hosts.remote.header_cache import HeaderCache
from cindex.hosts.remote.probe_cache import ProbeCache, remove_unused_systems, systems_directory
from cindex.hosts.remote.relative_paths import make_paths_relative
from cindex.hosts.remote.shared_directories import SharedDirectories
from cindex.hosts.remote.system_info import inspect_system
from cindex.hosts.transports.transport import HostUnreachable, Transport
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings

_TIMESTAMP_LAG_SECONDS = 2
"""How far a file's timestamp may lag behind the clock."""


class RemoteContext:
    def __init__(
        self, transport: Transport, workspace: Workspace, settings: Settings, report: Reporter
    ) -> None:
        host_key = repr((settings.container, settings.ssh, settings.exec_prefix))
        self._root = root = workspace.root
        self._build = build = Path(
            settings.build_dir or workspace.configuration_state / "build"
        ).resolve()
        self._probe_cache = ProbeCache(root, host_key)
        self._connection: RemoteConnection | HostUnreachable
        """The connection, or the error to raise when a caller needs a connection."""
        try:
            self._connection = connection = RemoteConnection(transport)
        except HostUnreachable as error:
            if not self._probe_cache.system:
                raise
            report.warn(f"{error.cause} Using cached headers and results.")
            self._connection = error
            self.system = self._probe_cache.system
        else:
            try:
                system = inspect_system(connection, workspace, build, settings.path_map, report)
                self.system = system
                self._probe_cache.set_system(system)
            except BaseException:
                connection.close()
                raise
        self.remote_root = self.system.project_directories[str(root)]
        self.directories = SharedDirectories(self.system.mounts, self.system.project_directories)
        self._header_directory = systems_directory() / self.system.id
        self._local_copies: dict[tuple[str, ...], str] = {}
        self._local_copies_lock = threading.Lock()
        self._running_programs = 0
        self._rewrite_lock = threading.Lock()
        self._last_rewrite_time = time.time()
        self.sync: CheckoutSync | None = None
        if self.is_connected:
            self._headers = HeaderCache(connection, self._header_directory, host_key, report)
            if self.system.needs_sync:
                self.sync = CheckoutSync(connection, workspace, self.remote_root, build, report)

    @property
    def is_connected(self) -> bool:
        return isinstance(self._connection, RemoteConnection)

    def require_connection(self) -> RemoteConnection:
        if isinstance(self._connection, HostUnreachable):
            raise self._connection
        return self._connection

    def run(self, script: str, timeout: float | None) -> ProcessResult:
        """Run a script that may write files. Then make remote paths in the build files relative."""
        with self._rewrite_lock:
            self._running_programs += 1
        try:
            with self.sync.push_then_pull() if self.sync else nullcontext():
                return self.require_connection().run(script, timeout)
        finally:
            with self._rewrite_lock:
                self._running_programs -= 1
                if not self._running_programs:  # Otherwise a file may be half written.
                    since = self._last_rewrite_time - _TIMESTAMP_LAG_SECONDS
                    self._last_rewrite_time = time.time()
                    make_paths_relative(self._build, self._root, self.remote_root, since)

    def probe(
        self, script: str, timeout: float | None = None, *, reads_checkout: bool
    ) -> ProcessResult:
        """Run a script that changes no file, or return its cached result if disconnected."""

        def run_script() -> tuple[int, str]:
            if reads_checkout and self.sync:
                self.sync.push()
            result = self.require_connection().run(script, timeout)
            return result.status, result.output

        return ProcessResult(*self._compute_or_recall(script, run_script))

    def local_copy(self, path: str, subdirectories: Sequence[str]) -> str:
        """Implements `Host.local_copy`. Each path is copied at most once for a connection."""
        if is_within(path, self._header_directory):
            return path
        if local := self.directories.local_path(path):
            return local
        key = (path, *subdirectories)
        with self._local_copies_lock:
            if key not in self._local_copies:
                copy, existed = self._compute_or_recall(
                    repr(key), lambda: self._copy_headers(path, subdirectories)
                )
                if existed and not os.path.exists(copy):
                    self.require_connection()  # Raises: offline, and the cached copy is gone.
                self._local_copies[key] = copy
            return self._local_copies[key]

    def close(self) -> None:
        if isinstance(self._connection, RemoteConnection):
            self._connection.close()
            self._probe_cache.save()
            remove_unused_systems()

    def _compute_or_recall(
        self, request: str, compute: Callable[[], tuple[Any, Any]]
    ) -> tuple[Any, Any]:
        """Compute and cache a result if connected. Otherwise return the cached one, or raise."""
        key, results = digest(os.fsencode(request)), self._probe_cache.results
        if self.is_connected or key not in results:
            self.require_connection()  # Raises if disconnected, as nothing is cached.
            results[key] = compute()
        return results[key]

    def _copy_headers(self, path: str, subdirectories: Sequence[str]) -> tuple[str, bool]:
        """Update the copy of a remote path. Return its local path, and whether that path exists."""
        remote = self._headers.resolve(path)
        local = self.directories.local_path(remote.path)  # A link may lead into a shared directory.
        if not local:
            local = self._headers.local_path(remote.path)
            if not subdirectories:
                self._headers.refresh(remote)
            for name in subdirectories:
                copy, exists = self._copy_headers(f"{remote.path}/{name}", ())
                if exists and copy != f"{local}/{name}":  # The remote subdirectory is a link.
                    _ensure_symlink(Path(local, name), copy)
        return local, os.path.exists(local)


def _ensure_symlink(link: Path, target: str) -> None:
    if link.is_symlink() and os.readlink(link) != target:
        link.unlink()
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
