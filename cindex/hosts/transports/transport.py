"""A transport is a way to reach a remote host. This has the base class, and the `--exec` one."""

import os
import shlex
from abc import ABC, abstractmethod

from cindex.base.errors import CindexError


class HostUnreachable(CindexError):
    """No shell can run on the remote host. The caller may be able to use cached results."""


class Transport(ABC):
    """Builds the local commands that start a remote shell, and explains their failures."""

    preposition = "in"
    engine: str | None = None  # "docker" or "podman", for a container.
    max_shells = 64

    def __init__(self, name: str) -> None:
        self.name = name
        """The host's name in messages: "the container dev"."""
        self.may_prompt = os.isatty(0) and os.isatty(2)
        """Whether starting a shell may use the terminal, as ssh and sudo do for a password."""
        self.mounts: dict[str, str | None] = {}
        """Maps each remote mount point to its local directory, or to None if it has none."""
        self.image_id: str | None = None
        self.image_name: str | None = None

    @property
    def location_phrase(self) -> str:
        return f"{self.preposition} {self.name}"

    def open(self) -> None:  # noqa: B027
        """Called before the first shell starts."""

    def close(self) -> None:  # noqa: B027
        """Called after the last shell has exited."""

    @abstractmethod
    def shell_command(self, user: str | None) -> list[str]:
        """The command for a shell that reads stdin. `user` is UID:GID, or None for the default."""

    def script_command(self, user: str | None, terminal: bool) -> list[str]:
        """A command that runs the script that the caller appends, even after `close`."""
        return [*self.shell_command(user), "-c"]

    @abstractmethod
    def start_error(self, reason: str) -> HostUnreachable: ...

    @abstractmethod
    def not_mounted_error(self, directory: str) -> CindexError: ...

    def connection_lost_error(self, reason: str) -> HostUnreachable:
        detail = f": {reason}" if reason else ""
        return HostUnreachable(
            f"The connection to {self.name} was lost{detail}.",
            "Check that the host is still running, and build again. The finished work is kept.",
        )


class ExecTransport(Transport):
    """Puts the user's command prefix, such as `kubectl exec -i dev --`, before `sh`."""

    def __init__(self, prefix: str) -> None:
        self._prefix = split_flag_value(prefix, "--exec")
        ellipsis = " ..." if len(self._prefix) > 1 else ""
        super().__init__(f"the `{self._prefix[0]}{ellipsis}` environment")

    def shell_command(self, user: str | None) -> list[str]:
        return [*self._prefix, *shell_for_user(user)]

    def start_error(self, reason: str) -> HostUnreachable:
        return HostUnreachable(
            f"The --exec prefix did not start a shell: {reason or 'it exited at once'}.",
            f"Check that `echo pwd | {shlex.join(self._prefix)} sh` prints a directory. The prefix"
            " must forward stdin and use no terminal, as `docker exec -i` does.",
        )

    def not_mounted_error(self, directory: str) -> CindexError:
        return CindexError(
            f"{directory} is not mounted {self.location_phrase}.",
            f"Make the prefix mount it, and add --map REMOTE={shlex.quote(directory)}",
        )


def shell_for_user(user: str | None) -> list[str]:
    # chroot is the only program in coreutils that can switch to a user id that has no name.
    return ["chroot", f"--userspec={user}", "/", "sh"] if user else ["sh"]


def split_flag_value(value: str, flag: str) -> list[str]:
    """Split the value of `flag` into arguments, as a shell would."""
    try:
        arguments = shlex.split(value)
    except ValueError as error:
        raise CindexError(
            f"{flag} cannot be split into arguments: {error}.", "Quote its value as for a shell."
        ) from error
    if not arguments:
        raise CindexError(f"{flag} is blank.", f"Give it a value, or clear it with {flag} ''.")
    return arguments
