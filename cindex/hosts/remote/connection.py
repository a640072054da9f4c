"""The shells that are open on the far side: one for each thread that needs one at the moment."""

import os
import threading

from cindex.hosts.host import ProcessResult
from cindex.hosts.remote.shell import Hangup, Shell, Sink
from cindex.hosts.transports.transport import Transport

_SECONDS_TO_START = 90  # Someone may be typing a password.


class Connection:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.user: str | None = None
        self._turns = threading.Semaphore(transport.most_shells)
        self._shells: list[Shell] = []
        self._idle: list[Shell] = []
        self._is_closed = False
        try:
            transport.open()
            self._idle.append(self._start())
        except BaseException as error:
            transport.close()
            if isinstance(error, Hangup):
                raise transport.not_started(str(error)) from error
            raise

    def become(self, user: str) -> bool:
        """Run later scripts as UID:GID, if that can be done."""
        before, self.user = self.user, user
        try:
            self._idle = [self._start()]
        except Hangup:
            self.user = before
        return self.user == user

    def stream(self, script: str, sink: Sink, timeout: float | None = None) -> int:
        with self._turns:
            try:
                shell = self._take()
                status = shell.run(script, sink, timeout)
            except Hangup as hangup:
                raise self.transport.lost(str(hangup)) from hangup
            self._idle.append(shell)
            return status

    def run(self, script: str, timeout: float | None = None) -> ProcessResult:
        chunks: list[bytes] = []
        status = self.stream(script, chunks.append, timeout)
        return ProcessResult(status, os.fsdecode(b"".join(chunks)))

    def close(self) -> None:
        self._is_closed = True
        for shell in self._shells[::-1]:  # The first may be carrying the others.
            shell.close()
        self.transport.close()

    def _take(self) -> Shell:
        if self._is_closed:
            raise Hangup("it was closed")
        try:
            return self._idle.pop()
        except IndexError:
            return self._start()

    def _start(self) -> Shell:
        transport = self.transport
        command = transport.shell_command(self.user)
        shell = Shell(command, _SECONDS_TO_START, transport.may_prompt)
        self._shells.append(shell)
        return shell
