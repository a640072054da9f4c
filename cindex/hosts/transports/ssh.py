"""The transport for `--ssh`, which uses the user's own `ssh` and its configuration."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.hosts.transports.transport import (
    HostUnreachable,
    Transport,
    shell_for_user,
    split_flag_value,
)

_HOST_WITH_PORT = re.compile(r"(?:[^@/]+@)?(?:[^:/]+|\[[^]]+\]):\d+")
# These turn off login settings in the user's configuration that would break a plain pipe.
_PIPE_FLAGS = ("-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oEscapeChar=none")


class SshTransport(Transport):
    preposition = "on"
    max_shells = 8  # sshd allows ten sessions on a connection, and rsync needs one.

    def __init__(self, target: str, timeout: int) -> None:
        """`target` is [USER@]HOST[:PORT], with ssh options either before or after the host."""
        arguments = split_flag_value(target, "--ssh")
        if len(arguments) == 1 and arguments[0].startswith("-"):
            raise CindexError(f"{target!r} names no machine.", "Give --ssh [USER@]HOST[:PORT].")
        host_index = -1 if arguments[0].startswith("-") else 0
        super().__init__(arguments[host_index])
        if _HOST_WITH_PORT.fullmatch(self.name):
            arguments[host_index] = f"ssh://{self.name}"
        self._target = arguments
        self._timeout = timeout
        self._temporary_directory: str | None = None
        self._control_flags: list[str] = []

    def open(self) -> None:
        """Make all shells share one connection: the user's ControlMaster, or else a new one."""
        # TMPDIR is not used, because the path of a socket is limited to about 100 bytes.
        self._temporary_directory = tempfile.mkdtemp(prefix="cindex-ssh-", dir="/tmp")
        socket = f"-oControlPath={self._temporary_directory}/socket"
        self._control_flags = ["-oControlMaster=auto", socket, "-oControlPersist=no"]
        with suppress(OSError, subprocess.TimeoutExpired):
            check = ["ssh", "-O", "check", *self._target]
            result = subprocess.run(check, input=b"", capture_output=True, timeout=self._timeout)
            if result.returncode == 0:
                self._control_flags = []

    def close(self) -> None:
        if self._temporary_directory:
            shutil.rmtree(self._temporary_directory, ignore_errors=True)

    def shell_command(self, user: str | None) -> list[str]:
        return [*self._ssh_command(), *shell_for_user(user)]

    def script_command(self, user: str | None, terminal: bool) -> list[str]:
        return ["ssh", "-t" if terminal else "-T", "-oRemoteCommand=none", *self._target]

    def rsync_shell(self) -> str:
        """A command for --rsh. It drops rsync's host argument, which cannot hold ssh options."""
        script = f"{self._temporary_directory}/rsh"
        text = f'shift\nexec {shlex.join(self._ssh_command())} "$@"\n'
        Path(script).write_bytes(os.fsencode(text))
        return f"sh {script}"

    def start_error(self, reason: str) -> HostUnreachable:
        condition = "" if self.may_prompt else " without a prompt"
        return HostUnreachable(
            f"Cannot connect to {self.name}: {reason or 'ssh exited at once'}.",
            f"Check that `ssh {shlex.join(self._target)} true` works{condition}.",
        )

    def not_mounted_error(self, directory: str) -> CindexError:
        return CindexError(
            f"{directory} is not shared with {self.name}, and cindex copies only the checkout.",
            "Keep the build directory inside the checkout.",
        )

    def _ssh_command(self) -> list[str]:
        timeouts = [f"-oConnectTimeout={self._timeout}", f"-oServerAliveInterval={self._timeout}"]
        batch_mode = [] if self.may_prompt else ["-oBatchMode=yes"]
        return ["ssh", *_PIPE_FLAGS, *timeouts, *batch_mode, *self._control_flags, *self._target]
