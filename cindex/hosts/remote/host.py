"""Implements `Host` with shell scripts, so a remote host needs only `sh` and GNU's file tools."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shlex import join, quote

from cindex.base.errors import CindexError
from cindex.base.files import digest, is_within
from cindex.base.report import Reporter
from cindex.hosts.host import NOT_STARTED, ProcessResult, RemoteLaunch
from cindex.hosts.remote.context import RemoteContext
from cindex.hosts.transports.transport import HostUnreachable, Transport
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings

_LIVE_SYNC_INTERVAL_SECONDS = 0.05
_SHELL_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_WILDCARD = re.compile(r"(\[[!\w*?\[-]+\]|[*?])")  # Matches a glob's `[...]`, `*` or `?`.


class RemoteHost:
    """A container or another machine. The connection is opened when it is first needed."""

    can_fetch_dependencies = False
    uses_local_system_headers = False
    applies_path_map = True

    def __init__(
        self, transport: Transport, workspace: Workspace, settings: Settings, report: Reporter
    ) -> None:
        self.location_phrase = transport.location_phrase
        self._root = workspace.root
        self._connect = partial(RemoteContext, transport, workspace, settings, report)
        self._open_context: RemoteContext | None = None
        self._connect_lock = threading.Lock()

    @property
    def identity(self) -> str:
        system = self._context.system
        return digest(os.fsencode(repr((system.id, sorted(system.project_directories.values())))))

    @property
    def is_reachable(self) -> bool:
        try:
            return self._context.is_connected
        except HostUnreachable:
            return False

    @property
    def environment(self) -> Mapping[str, str]:
        return self._context.system.environment

    def require_reachable(self) -> None:
        self._context.require_connection()

    def run(
        self,
        arguments: Sequence[str],
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
        log: Path | None = None,
    ) -> ProcessResult:
        result = self._context.run(self._batch_script(arguments, cwd, environment), timeout)
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_bytes(os.fsencode(result.output))
        return result

    def probe(
        self,
        arguments: Sequence[str],
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> ProcessResult:
        script = self._batch_script(arguments, cwd, environment)
        reads_checkout = self._mentions_checkout(*arguments, cwd or "")
        return self._context.probe(script, timeout, reads_checkout=reads_checkout)

    def which(self, program: str) -> str | None:
        if "/" in program:
            return program if self._probe_path(program, '[ -f "$1" ] && [ -x "$1" ]').ok else None
        # `command -v` would return shell builtins, such as `test` and `echo`, without a path.
        script = """set -f; IFS=:; for each in $PATH; do
            [ -f "$each/$1" ] && [ -x "$each/$1" ] && printf %s "$each/$1" && exit
        done"""
        return self._probe_path(program, script).output or None

    def bundled_program_paths(self, program: str) -> list[str]:
        return []

    def glob(self, pattern: str) -> list[str]:
        parts = _WILDCARD.split(self.to_remote(pattern))  # The wildcards are at the odd indexes.
        quoted = "".join(part if index % 2 else quote(part) for index, part in enumerate(parts))
        script = rf"""for each in {quoted}; do [ -e "$each" ] && printf '%s\0' "$each"; done"""
        result = self._context.probe(script, reads_checkout=self._mentions_checkout(pattern))
        return sorted(result.output.split("\0")[:-1])

    def exists(self, path: str) -> bool:
        local = self._context.directories.local_path(path)
        if local and is_within(local, self._root) and not os.path.islink(local):
            return os.path.exists(local)
        return self._probe_path(path, '[ -e "$1" ]').ok

    def real_path(self, path: str) -> str:
        return self._probe_path(path, 'readlink -m -- "$1"').output.removesuffix("\n") or path

    def file_stamp(self, path: str) -> str | None:
        return self._probe_path(path, 'find -H "$1" -maxdepth 0 -printf %s:%T@').output or None

    def can_access(self, local_path: str | Path) -> bool:
        return is_within(str(local_path), self._root)

    def to_local(self, argument: str) -> str:
        return self._context.directories.to_local(argument)

    def to_remote(self, argument: str) -> str:
        return self._context.directories.to_remote(argument)

    def local_copy(self, path: str, subdirectories: Sequence[str] = ()) -> str:
        return self._context.local_copy(path, subdirectories)

    @contextmanager
    def live_sync(self, directory: Path) -> Iterator[None]:
        context = self._context
        if not (sync := context.sync):
            yield
            return
        relative_directory = str(directory.relative_to(self._root))
        finished = threading.Event()
        errors: list[CindexError] = []

        def sync_until_finished() -> None:
            try:
                while not finished.wait(_LIVE_SYNC_INTERVAL_SECONDS):
                    sync.pull(relative_directory)
                    sync.push(trigger=relative_directory)
            except CindexError as error:
                errors.append(error)
                context.require_connection().close()  # Otherwise the program would wait forever.

        with sync.lock.hold():
            sync.push()
            thread = threading.Thread(target=sync_until_finished)
            thread.start()
            try:
                yield
            finally:
                finished.set()
                thread.join()
                if errors:
                    raise errors[0]

    def remote_launch(self) -> RemoteLaunch | None:
        system, connection = self._context.system, self._context.require_connection()
        directories = {remote: local for remote, local in system.mounts.items() if local}
        directories |= {remote: local for local, remote in system.project_directories.items()}
        transport = connection.transport
        shell = transport.script_command(connection.user, terminal=False)
        return RemoteLaunch(shell, directories, transport.engine, transport.image_name)

    def interactive_command(
        self, arguments: Sequence[str], cwd: str, environment: Mapping[str, str], terminal: bool
    ) -> list[str]:
        connection = self._context.require_connection()
        if self._context.sync:
            self._context.sync.push()
        shell = connection.transport.script_command(connection.user, terminal)
        return [*shell, self._exec_script(arguments, cwd, environment, launcher="")]

    def stop(self) -> None:
        context, self._open_context = self._open_context, None
        if context:
            context.close()

    @property
    def _context(self) -> RemoteContext:
        with self._connect_lock:
            self._open_context = self._open_context or self._connect()
            return self._open_context

    def _mentions_checkout(self, *arguments: str) -> bool:
        return any(self._context.remote_root in self.to_remote(each) for each in arguments)

    def _probe_path(self, path: str, script: str) -> ProcessResult:
        """Run a script with the remote form of `path` as its $1."""
        script = f"exec 2>/dev/null; set -- {quote(self.to_remote(path))}; {script}"
        return self._context.probe(script, reads_checkout=self._mentions_checkout(path))

    def _batch_script(
        self, arguments: Sequence[str], cwd: str | None, environment: Mapping[str, str] | None
    ) -> str:
        """A script that runs a program under `setsid`, so that one kill also ends its children."""
        script = self._exec_script(arguments, cwd, environment, launcher="$launcher")
        return f"exec 2>&1; launcher=$(command -v setsid); {script}"

    def _exec_script(
        self,
        arguments: Sequence[str],
        cwd: str | None,
        environment: Mapping[str, str] | None,
        launcher: str,
    ) -> str:
        """A script that sets the directory and the environment, and then executes a program."""
        command = list(map(self.to_remote, arguments))
        if os.path.basename(command[0]) == "sh" and command[1:2] == ["-c"]:
            command[2] = arguments[2]  # A script from the remote build has remote paths already.
        variables = {**self._context.system.added_variables, **(environment or {})}
        exports = []
        for name, value in variables.items():
            if _SHELL_VARIABLE_NAME.fullmatch(name):
                exports.append(f"export {name}={quote(self.to_remote(value))}")
            else:
                command = ["env", "--", f"{name}={self.to_remote(value)}", *command]
        cd = f"cd -- {quote(self.to_remote(cwd or '/'))} || exit {NOT_STARTED}"
        return "; ".join([cd, *exports, f"exec {launcher} {join(command)}"])
