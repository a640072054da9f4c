"""Usage: join_debugpy.py PORT SCRIPT [ARGUMENT...]

Runs a script, once it has joined the Python debugger that an editor is starting on that port.
"""

from __future__ import annotations

import glob
import os
import runpy
import sys
import time
from importlib import import_module

_SECONDS_TO_WAIT = 60
_BUNDLED = "~/.*/extensions/ms-python.debugpy-*/bundled/libs"


def join(port: int) -> None:
    # VS Code's extension brings a debugpy, so the user's environment need not have one.
    bundled = glob.glob(os.path.expanduser(_BUNDLED))
    sys.path += sorted(bundled, key=os.path.getmtime)[-1:]
    try:
        debugpy = import_module("debugpy")
    except ImportError:
        sys.exit(f"cindex: there is no debugpy. Run `{sys.executable} -m pip install debugpy`.")
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while not _is_listening(port):  # The editor starts both halves at once.
        if time.monotonic() > deadline:
            sys.exit(f"cindex: no Python debugger listens on port {port}.")
        time.sleep(0.1)
    debugpy.connect(("127.0.0.1", port))
    debugpy.wait_for_client()


def _is_listening(port: int) -> bool:
    """Asks the kernel: the debugger would take a trial connection for its program."""
    try:
        with open("/proc/net/tcp") as table:
            rows = [line.split() for line in table]
    except OSError:
        time.sleep(3)
        return True
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)


if __name__ == "__main__":
    sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[2]))
    join(int(sys.argv[1]))
    del sys.argv[:2]
    runpy.run_path(sys.argv[0], run_name="__main__")
