"""Runs scripts on the remote host in a pool of shells, one for each concurrent script."""

import os
import threading

from cindex.hosts.host import ProcessResult
from cindex.hosts.remote.shell import OutputHandler, RemoteShell, ShellClosed
from cindex.hosts.transports.transport import Transport

_START_TIMEOUT_SECONDS = 90  # The user may be typing a password.


class RemoteConnection:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.user: str | None = None  # UID:GID, or None for the transport's default user.
        self._shell_limit = threading.Semaphore(transport.max_shells)
        self._shells: list[RemoteShell] = []
        self._idle_shells: list[RemoteShell] = []
        self._is_closed = False
        try:
            transport.open()
            self._idle_shells.append(self._start_shell())
        except BaseException as error:
            transport.close()
            if isinstance(error, ShellClosed):
                raise transport.start_error(str(error)) from error
            raise

    def switch_user(self, user: str) -> bool:
        """Try to run all later scripts as `user`, which is UID:GID. Return whether that worked."""
        previous_user = self.user
        self.user = user
        try:
            self._idle_shells = [self._start_shell()]
        except ShellClosed:
            self.user = previous_user
        return self.user == user

    def stream(self, script: str, on_output: OutputHandler, timeout: float | None = None) -> int:
        """Pass the script's stdout to `on_output` as it arrives, and return the exit status."""
        with self._shell_limit:
            try:
                shell = self._acquire_shell()
                status = shell.run(script, on_output, timeout)
            except ShellClosed as error:
                raise self.transport.connection_lost_error(str(error)) from error
            self._idle_shells.append(shell)
            return status

    def run(self, script: str, timeout: float | None = None) -> ProcessResult:
        chunks: list[bytes] = []
        status = self.stream(script, chunks.append, timeout)
        return ProcessResult(status, os.fsdecode(b"".join(chunks)))

    def close(self) -> None:
        self._is_closed = True
        for shell in self._shells[::-1]:  # Later shells may use the first one's SSH connection.
            shell.close()
        self.transport.close()

    def _acquire_shell(self) -> RemoteShell:
        if self._is_closed:
            raise ShellClosed("it was closed")
        try:
            return self._idle_shells.pop()
        except IndexError:
            return self._start_shell()

    def _start_shell(self) -> RemoteShell:
        command = self.transport.shell_command(self.user)
        shell = RemoteShell(command, _START_TIMEOUT_SECONDS, self.transport.may_prompt)
        self._shells.append(shell)
        return shell
