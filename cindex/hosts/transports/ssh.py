"""Another machine, reached with the user's own `ssh` and its configuration."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.hosts.transports.transport import OutOfReach, Transport, shell_as, words_of

_WITH_PORT = re.compile(r"(?:[^@/]+@)?(?:[^:/]+|\[[^]]+\]):\d+")
# What the user's configuration may ask of a login, and a plain pipe can't have.
_PLAIN_PIPE = ("-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oEscapeChar=none")


class Ssh(Transport):
    preposition = "on"
    most_shells = 8  # sshd allows ten sessions on a connection, and rsync needs one.

    def __init__(self, target: str, timeout: int) -> None:
        words = words_of(target, "--ssh")
        if len(words) == 1 and words[0].startswith("-"):
            raise CindexError(f"{target!r} names no machine.", "Give --ssh [USER@]HOST[:PORT].")
        at = -1 if words[0].startswith("-") else 0
        super().__init__(words[at])
        if _WITH_PORT.fullmatch(self.name):
            words[at] = f"ssh://{self.name}"
        self._target = words
        self._timeout = timeout
        self._directory: Path | None = None
        self._sharing: list[str] = []

    def open(self) -> None:
        """The first shell's connection carries the others, unless the user has one open."""
        # Not in TMPDIR, as the path of a socket may have only about 100 bytes.
        self._directory = Path(tempfile.mkdtemp(prefix="cindex-ssh-", dir="/tmp"))
        self._sharing = [
            "-oControlMaster=auto",
            f"-oControlPath={self._directory}/socket",
            "-oControlPersist=no",
        ]
        with suppress(OSError, subprocess.TimeoutExpired):
            check = ["ssh", "-O", "check", *self._target]
            answer = subprocess.run(check, input=b"", capture_output=True, timeout=self._timeout)
            if not answer.returncode:
                self._sharing = []

    def close(self) -> None:
        if self._directory:
            shutil.rmtree(self._directory, ignore_errors=True)

    def shell_command(self, user: str | None) -> list[str]:
        return [*self._command(), *shell_as(user)]

    def line_command(self, user: str | None, terminal: bool) -> list[str]:
        return ["ssh", "-t" if terminal else "-T", "-oRemoteCommand=none", *self._target]

    def rsync_shell(self) -> str:
        """For --rsh. It drops the host that rsync names, as rsync can't spell every target."""
        script = f"{self._directory}/rsh"
        Path(script).write_bytes(os.fsencode(f'shift\nexec {shlex.join(self._command())} "$@"\n'))
        return f"sh {script}"

    def not_started(self, complaint: str) -> OutOfReach:
        return OutOfReach(
            f"Cannot connect to {self.name}: {complaint or 'ssh ended at once'}.",
            f"Check that `ssh {shlex.join(self._target)} true` works"
            + ("." if self.may_prompt else " and asks nothing."),
        )

    def not_mounted(self, directory: str) -> CindexError:
        return CindexError(
            f"{directory} is not shared with {self.name}, and only the checkout is copied there.",
            "Keep the build directory inside the checkout.",
        )

    def _command(self) -> list[str]:
        patience = [f"-oConnectTimeout={self._timeout}", f"-oServerAliveInterval={self._timeout}"]
        unattended = [] if self.may_prompt else ["-oBatchMode=yes"]
        return ["ssh", *_PLAIN_PIPE, *patience, *unattended, *self._sharing, *self._target]
