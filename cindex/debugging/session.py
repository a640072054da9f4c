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
    """The directory for programs that are built for debugging, and for tfdbg's dumps."""
    return context.workspace.state / "debug"


def run_in_terminal(
    context: Context, arguments: Sequence[str], environment: Mapping[str, str] | None = None
) -> int:
    """Run an interactive program on the host, and return its exit status as a shell would."""
    host, root, cwd = context.host, context.workspace.root, os.getcwd()
    if not host.can_access(cwd):
        cwd = str(root)
    command = host.interactive_command(arguments, cwd, environment or {}, terminal=os.isatty(0))
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # No other may set a handler.
            # Leave Ctrl-C to the debugger. It would inherit SIG_IGN, but not a handler.
            previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
            restore.callback(signal.signal, signal.SIGINT, previous_handler)
        status = subprocess.run(command).returncode
    return status if status >= 0 else 128 - status
