"""The main loop of a worker process."""

import os
import sys
import threading
from multiprocessing.connection import Connection
from typing import Any

from cindex.errors import CindexError
from cindex.libclang import api
from cindex.libclang.pool import Lost


def serve() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection: Connection[Any, Any] = Connection(int(sys.argv[1]))
    installation = connection.recv()
    while True:
        try:
            task = connection.recv()
        except (EOFError, OSError):
            return
        try:
            api.load(installation)
            result = task()
        except CindexError as error:
            result = error
        except Exception as error:
            result = Lost(f"failed with {error!r}")
        connection.send(result)


def _exit_with_parent() -> None:
    """Nothing is ever written to stdin: it ends when the parent does, even by `kill -9`."""
    os.read(0, 1)
    os._exit(1)
