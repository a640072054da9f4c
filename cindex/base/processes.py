"""Starting more of ourselves."""

import os
import sys
import threading
from collections.abc import Callable

import cindex

# With -I, the current directory, which may be a checkout, supplies no modules. They come from where
# ours did.
_START = (
    "import sys, importlib; _, path, module, function, *sys.argv[1:] = sys.argv;"
    "sys.path[:] = path.split('\\n');"
    "sys.exit(getattr(importlib.import_module(module), function)())"
)


def python_command(module: str, function: str, *arguments: str) -> list[str]:
    """A command that calls one of our functions, with `arguments` in `sys.argv`."""
    here = os.getcwd()
    home = os.path.dirname(os.path.dirname(cindex.__file__))
    path = [
        os.path.abspath(directory)
        for directory in sys.path
        if directory == home or directory not in ("", here)
    ]
    return [sys.executable, "-I", "-c", _START, "\n".join(path), module, function, *arguments]


def on_parent_exit(action: Callable[[], object]) -> None:
    """For a process whose stdin is a pipe that is never written to. It sees even `kill -9`."""

    def wait() -> None:
        os.read(0, 1)
        action()

    threading.Thread(target=wait, daemon=True).start()
