"""What every debugging session needs: a directory for its files, and the user's terminal."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from cindex.context import Context


def debug_directory(context: Context) -> Path:
    """The directory for programs built for debugging, and for the dumps of TensorFlow's tfdbg."""
    return context.workspace.state / "debug"


def run_in_terminal(
    context: Context, arguments: Sequence[str], environment: Mapping[str, str] | None = None
) -> int:
    """Run an interactive program on the host, and return its exit status as a shell would."""
    host = context.host
    cwd = os.getcwd() if host.can_access(os.getcwd()) else str(context.workspace.root)
    command = host.interactive_command(arguments, cwd, environment or {}, terminal=os.isatty(0))
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # Only it may set handlers.
            # Leave Ctrl-C to the debugger. Not with SIG_IGN, which the debugger would inherit.
            previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
            restore.callback(signal.signal, signal.SIGINT, previous_handler)
        status = subprocess.run(command).returncode
    return status if status >= 0 else 128 - status  # A negative status is minus the signal.
