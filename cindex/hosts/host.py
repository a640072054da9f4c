"""The interface through which cindex starts every program of the project's toolchain."""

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
    """The exit status, or NOT_STARTED or TIMED_OUT, which are the values that a shell uses."""
    output: str
    """stdout and stderr together."""

    @property
    def ok(self) -> bool:
        return self.status == 0


@dataclass(frozen=True)
class RemoteLaunch:
    """What an editor needs to start a debugger on a remote host after cindex has exited."""

    shell: list[str]
    """A local command. Append a script to run that script on the host, without a terminal."""
    directories: dict[str, str]
    """Maps each remote directory that is mounted or synchronized to its local path."""
    engine: str | None = None
    """For a container, "docker" or "podman"."""
    image: str | None = None


class Host(Protocol):
    """The system that has the toolchain: the local machine, a container or an SSH server.

    A `str` path is a path on the host. A path in the checkout or the build directory may also be
    given in its local form. Pass a path that a program prints or writes through `to_local` or
    `local_copy` before opening it.

    While a remote host is unreachable, `probe` and the file lookups return their cached results.
    An uncached lookup raises an error, as do `run`, `remote_launch` and `interactive_command`.
    """

    location_phrase: str
    """A phrase for messages: "on this machine", "in the container dev"."""
    can_fetch_dependencies: bool
    """Whether the host's git and pip can be expected to reach the network and cindex's cache."""
    uses_local_system_headers: bool
    """Whether libclang's default target and system headers are also those of the host."""
    applies_path_map: bool
    """Whether `local_copy` applies the `--map` setting. If not, the caller must apply it."""

    @property
    def identity(self) -> str:
        """A cache key for the remote system and the checkout's path on it. Empty if local."""

    @property
    def is_reachable(self) -> bool: ...

    @property
    def environment(self) -> Mapping[str, str]: ...

    def require_reachable(self) -> None:
        """Raise an error that gives the cause if the host is unreachable."""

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
        """Like `run`, for a program that changes no file, so that its result can be cached."""

    def which(self, program: str) -> str | None: ...

    def bundled_program_paths(self, program: str) -> list[str]:
        """The possible paths of a program that came with cindex, such as cmake. Empty if remote."""

    def glob(self, pattern: str) -> list[str]:
        """The paths that match the pattern, sorted."""

    def exists(self, path: str) -> bool: ...

    def real_path(self, path: str) -> str: ...

    def file_stamp(self, path: str) -> str | None:
        """A string that changes whenever the file changes, or None if the file is absent."""

    def can_access(self, local_path: str | Path) -> bool:
        """Whether a local path can be passed to the host's programs."""

    def to_local(self, argument: str) -> str:
        """Replace the remote paths of mounted or synchronized directories with their local ones."""

    def to_remote(self, argument: str) -> str:
        """The reverse of `to_local`, for a path written into a file that the host will read."""

    def local_copy(self, path: str, subdirectories: Sequence[str] = ()) -> str:
        """The local path at which an absolute path of the host can be read.

        If a directory exists only on a remote host, its headers are copied first: all of them, or
        those in `subdirectories`.
        """

    def live_sync(self, directory: Path) -> AbstractContextManager[None]:
        """Keep a directory of the checkout synchronized with the host while a program runs."""

    def remote_launch(self) -> RemoteLaunch | None:
        """How an editor reaches the host, or None if the editor can start programs directly."""

    def interactive_command(
        self, arguments: Sequence[str], cwd: str, environment: Mapping[str, str], terminal: bool
    ) -> list[str]:
        """A local command that runs a program on the host with the caller's stdin and stdout."""

    def stop(self) -> None:
        """Kill all running programs, and disconnect. Using the host again reconnects."""
