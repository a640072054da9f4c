"""The interface through which every program of the project's toolchain is started."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

NOT_STARTED = 127
TIMED_OUT = 124


@dataclass(frozen=True)
class Finished:
    status: int
    """The exit status; NOT_STARTED and TIMED_OUT as a shell gives them."""
    output: str
    """stdout and stderr together."""

    @property
    def ok(self) -> bool:
        return self.status == 0


class Host(Protocol):
    """Paths given as `str` are the host's own; a `Path` is always on this machine."""

    @property
    def environment(self) -> Mapping[str, str]: ...

    def run(
        self,
        arguments: Sequence[str],
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
        log: Path | None = None,
    ) -> Finished:
        """Run a program with no input and `environment` added, copying its output to `log`."""

    def which(self, program: str) -> str | None: ...

    def glob(self, pattern: str) -> list[str]:
        """The paths that match, sorted."""

    def exists(self, path: str) -> bool: ...

    def real_path(self, path: str) -> str: ...
