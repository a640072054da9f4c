"""A way to start a shell on the far side, and the simplest one: words put before the command."""

import os
import shlex
from abc import ABC, abstractmethod

from cindex.base.errors import CindexError


class OutOfReach(CindexError):
    """What was kept from the far side may still do."""


class Transport(ABC):
    name: str
    """For messages: "the container dev"."""
    preposition = "in"
    engine: str | None = None
    most_shells = 64

    def __init__(self, name: str) -> None:
        self.name = name
        self.may_prompt = os.isatty(0) and os.isatty(2)
        """ssh and sudo may want the terminal, for a password."""
        self.mounts: dict[str, str | None] = {}
        """Each directory mounted over there, with ours behind it if it is one of ours."""
        self.image: str | None = None
        self.image_name: str | None = None

    @property
    def place(self) -> str:
        return f"{self.preposition} {self.name}"

    def open(self) -> None:  # noqa: B027
        """Called before the first shell."""

    def close(self) -> None:  # noqa: B027
        """Called after the last shell has ended."""

    @abstractmethod
    def shell_command(self, user: str | None) -> list[str]:
        """`user` is UID:GID, or None for whoever one is over there."""

    def line_command(self, user: str | None, terminal: bool) -> list[str]:
        """Runs the shell line that follows it, and needs nothing that `open` made."""
        return [*self.shell_command(user), "-c"]

    @abstractmethod
    def not_started(self, complaint: str) -> OutOfReach: ...

    @abstractmethod
    def not_mounted(self, directory: str) -> CindexError: ...

    def lost(self, complaint: str) -> OutOfReach:
        return OutOfReach(
            f"The connection to {self.name} was lost{': ' * bool(complaint)}{complaint}.",
            "Check that it is still running, and build again. What was done so far is kept.",
        )


class Prefix(Transport):
    preposition = "behind"

    def __init__(self, prefix: str) -> None:
        self._words = words_of(prefix, "--exec")
        super().__init__(f"`{self._words[0]}{' ...' * (len(self._words) > 1)}`")

    def shell_command(self, user: str | None) -> list[str]:
        return [*self._words, *shell_as(user)]

    def not_started(self, complaint: str) -> OutOfReach:
        return OutOfReach(
            f"The --exec prefix started no shell: {complaint or 'it ended at once'}.",
            f"Check that `echo pwd | {shlex.join(self._words)} sh` prints a directory. The prefix must"
            " pass its input on and use no terminal, as `docker exec -i` does.",
        )

    def not_mounted(self, directory: str) -> CindexError:
        return CindexError(
            f"{directory} is not mounted {self.place}.",
            f"Have the prefix mount it, and say where with --map THERE={shlex.quote(directory)}",
        )


def shell_as(user: str | None) -> list[str]:
    """Of the ways for root to become a user that has no name, only this one is in coreutils."""
    return ["chroot", f"--userspec={user}", "/", "sh"] if user else ["sh"]


def words_of(text: str, flag: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise CindexError(
            f"{flag} cannot be split into words: {error}.", "Quote its words as for a shell."
        ) from error
    if not words:
        raise CindexError(f"{flag} is blank.", f"Give it a value, or forget it with {flag} ''.")
    return words
