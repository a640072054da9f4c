"""Starts child processes that run cindex's own code, and lets them notice their parent's exit."""

import os
import sys
import threading
from collections.abc import Callable

import cindex

_BOOTSTRAP = (
    "import sys, importlib; _, path, module, function, *sys.argv[1:] = sys.argv;"
    "sys.path[:] = path.split('\\n');"
    "sys.exit(getattr(importlib.import_module(module), function)())"
)


def python_command(module: str, function: str, *arguments: str) -> list[str]:
    """A command that calls a function of cindex, with `arguments` in `sys.argv`.

    The child gets this process's module search path without the current directory, which may be
    an untrusted checkout. `-I` keeps Python from adding that directory again.
    """
    current_directory = os.getcwd()
    install_directory = os.path.dirname(os.path.dirname(cindex.__file__))
    search_path = [
        os.path.abspath(directory)
        for directory in sys.path
        if directory == install_directory or directory not in ("", current_directory)
    ]
    python = [sys.executable, "-I", "-c", _BOOTSTRAP]
    return [*python, "\n".join(search_path), module, function, *arguments]


def on_parent_exit(action: Callable[[], object]) -> None:
    """Calls `action` on a thread when the parent process exits, even by `kill -9`.

    Stdin must be a pipe that the parent keeps open and never writes to.
    """

    def wait() -> None:
        os.read(0, 1)
        action()

    threading.Thread(target=wait, daemon=True).start()
