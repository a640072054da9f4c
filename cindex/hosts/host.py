"""The interface through which every program of the project's toolchain is started."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

NOT_STARTED = 127
TIMED_OUT = 124


@dataclass(frozen=True)
class ProcessResult:
    status: int
    """The exit status; NOT_STARTED and TIMED_OUT as a shell gives them."""
    output: str
    """stdout and stderr together."""

    @property
    def ok(self) -> bool:
        return self.status == 0


@dataclass(frozen=True)
class RemoteLaunch:
    """How a debugger or an editor gets to the far side, long after we have ended."""

    shell: list[str]
    """One more word after these is run by a shell over there, with our input and no terminal."""
    directories: dict[str, str]
    """Ours for each of theirs that is shared or copied."""
    engine: str | None = None
    image: str | None = None


class Host(Protocol):
    """This machine, or the far side: a container, or a machine behind SSH.

    Paths given as `str` are the host's own, but for those in the checkout and the build directory,
    which may be spelled as on this machine. What a program prints or writes is in the host's
    spelling, and goes through `to_local` or `local_copy` before it is opened.

    While the far side is out of reach, a question is answered as it last was. A new question
    raises, as do `run`, `remote_launch` and `interactive_command`.
    """

    @property
    def is_remote(self) -> bool: ...

    @property
    def description(self) -> str:
        """For messages: "on this machine", "in the container dev"."""

    @property
    def identity(self) -> str:
        """Changes with the system, and with the checkout's path in it. Empty for this machine."""

    @property
    def is_reachable(self) -> bool: ...

    @property
    def environment(self) -> Mapping[str, str]: ...

    def require_reachable(self) -> None:
        """Raise the reason, if the host is out of reach."""

    def run(
        self,
        arguments: Sequence[str],
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
        log: Path | None = None,
    ) -> ProcessResult:
        """Run a program with no input and `environment` added, copying its output to `log`."""

    def probe(
        self,
        arguments: Sequence[str],
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> ProcessResult:
        """Run a program that only answers, and changes no file."""

    def which(self, program: str) -> str | None: ...

    def glob(self, pattern: str) -> list[str]:
        """The paths that match, sorted."""

    def exists(self, path: str) -> bool: ...

    def real_path(self, path: str) -> str: ...

    def stamp(self, path: str) -> str | None:
        """What changes whenever a file does. None when it is absent."""

    def to_local(self, word: str) -> str:
        """A path, or a word that holds some, with shared directories named as on this machine."""

    def to_remote(self, word: str) -> str:
        """The reverse, for a path that goes into a file which the host's programs read."""

    def local_copy(self, path: str, parts: Sequence[str] = ()) -> str:
        """Where an absolute path can be read on this machine.

        Of a directory that only the far side has, the headers are copied first: all, or those in
        the subdirectories `parts`.
        """

    def live_sync(self, directory: Path) -> AbstractContextManager[None]:
        """Have both sides see what appears in a directory of the checkout while a program runs."""

    def remote_launch(self) -> RemoteLaunch | None:
        """None for this machine."""

    def interactive_command(
        self, arguments: Sequence[str], cwd: str, environment: Mapping[str, str], terminal: bool
    ) -> list[str]:
        """The words that run a program there, with the input and output of whoever runs them."""

    def stop(self) -> None:
        """End the programs that other threads wait for, and hang up. Later calls start afresh."""
