"""Usage: join_debugpy.py PORT SCRIPT [ARGUMENT...]

Connects to the debugpy adapter that the editor is starting on PORT, and then runs SCRIPT.
"""

from __future__ import annotations

import glob
import os
import runpy
import sys
import time
from importlib import import_module

_SECONDS_TO_WAIT = 60
_TCP_LISTEN = "0A"
_BUNDLED_DEBUGPY = "~/.*/extensions/ms-python.debugpy-*/bundled/libs"


def connect_to_editor(port: int) -> None:
    # Fall back to the newest debugpy that VS Code's extension bundles.
    bundled = glob.glob(os.path.expanduser(_BUNDLED_DEBUGPY))
    sys.path += sorted(bundled, key=os.path.getmtime)[-1:]
    try:
        debugpy = import_module("debugpy")
    except ImportError:
        sys.exit(f"cindex: there is no debugpy. Run `{sys.executable} -m pip install debugpy`.")
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while not _is_listening(port):  # The editor starts gdb and the adapter at the same time.
        if time.monotonic() > deadline:
            sys.exit(f"cindex: no Python debugger listens on port {port}.")
        time.sleep(0.1)
    debugpy.connect(("127.0.0.1", port))
    debugpy.wait_for_client()


def _is_listening(port: int) -> bool:
    """Ask the kernel, because the adapter would mistake a trial connection for the script."""
    try:
        with open("/proc/net/tcp") as table:
            rows = [line.split() for line in table]
    except OSError:
        time.sleep(3)  # There is no way to tell, so give the adapter time to start.
        return True
    listening = (address for _, address, _, state, *_ in rows if state == _TCP_LISTEN)
    return any(address.endswith(f":{port:04X}") for address in listening)


if __name__ == "__main__":
    sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[2]))
    connect_to_editor(int(sys.argv[1]))
    del sys.argv[:2]
    runpy.run_path(sys.argv[0], run_name="__main__")
