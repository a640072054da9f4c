"""What every kind of debugging shares: the request, the output directory and the terminal."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.context import Context


@dataclass(frozen=True)
class DebugRequest:
    """What the user asks of any gdb."""

    arguments: Sequence[str] = ()
    """For the program."""
    breakpoints: Sequence[str] = ()
    commands: Sequence[str] = ()
    """To run at the first stop."""
    is_batch: bool = False


def output_directory(context: Context) -> Path:
    """Where programs built for debugging go, and dumps."""
    return context.workspace.state / "debug"


def existing_file(path: str) -> Path:
    if not os.path.isfile(path):
        raise CindexError(f"There is no file {path}.", "Name it from the current directory.")
    return Path(os.path.abspath(path))


def attend(
    context: Context, arguments: Sequence[str], environment: Mapping[str, str] | None = None
) -> int:
    """Run a program on the host with our terminal, and give its exit status."""
    host, workspace, here = context.host, context.workspace, os.getcwd()
    directory = (
        str(workspace.root) if host.is_remote and not is_within(here, workspace.root) else here
    )
    words = host.interactive_command(arguments, directory, environment or {}, terminal=os.isatty(0))
    # Ctrl-C is for the debugger. A handler, unlike ignoring, is not inherited.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.run(words).returncode
    finally:
        signal.signal(signal.SIGINT, before)
    return status if status >= 0 else 128 - status
