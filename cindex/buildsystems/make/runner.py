"""Starts GNU make in the checkout or in its copy, with the user's variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.protocol import BuildSystemUnusable
from cindex.context import Context
from cindex.hosts.host import TIMED_OUT

_TIMEOUT_MINUTES = 30


@dataclass(frozen=True)
class MakeRunner:
    context: Context
    directory: Path
    variables: Mapping[str, str]
    is_in_copy: bool = False
    """Whether `directory` is in cindex's copy of the checkout, where make may write."""

    @property
    def program(self) -> str:
        host = self.context.host
        if make := host.which("gmake") or host.which("make"):
            return make
        raise BuildSystemUnusable(
            f"This is a Make project, but make is not installed {host.location_phrase}.",
            "Install GNU make (apt install make), or give a log of a build with --from.",
        )

    def run(
        self, arguments: Sequence[str], log: Path, cwd: str | None = None, **environment: str
    ) -> str:
        """Return make's output, whatever its exit status is."""
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        directory = cwd or str(self.directory)
        environment["PWD"] = directory  # make does not set it, and the user's names the checkout.
        # With -i, a sub-make that cannot find a library does not stop the ones that wait for it.
        result = self.context.host.run(
            [self.program, "-kwi", "-j1", *variables, *arguments],
            cwd=directory,
            # Ask for English messages, and drop the options of any make that started cindex.
            environment={"LANGUAGE": "en", "MAKEFLAGS": "", "MAKELEVEL": "0", **environment},
            timeout=_TIMEOUT_MINUTES * 60,
            log=log,
        )
        if result.status == TIMED_OUT:
            raise CindexError(
                f"make did not end in {_TIMEOUT_MINUTES} minutes. Its output is in {log}.",
                "Save the log of a real build (make -w > make.log), and give it with --from.",
            )
        return result.output
