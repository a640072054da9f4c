"""The main loop of a worker process, which receives tasks from the pool and returns results."""

import gc
import os
import sys
from multiprocessing.connection import Connection
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.processes import on_parent_exit
from cindex.libclang import api
from cindex.libclang.include_variables import INCLUDE_VARIABLES
from cindex.libclang.pool import WorkerFailure


def serve() -> None:
    on_parent_exit(lambda: os._exit(1))
    for variable in INCLUDE_VARIABLES:
        os.environ.pop(variable.name, None)  # The flags alone must decide what a parse includes.
    gc.disable()  # A parse creates millions of tuples, and none is garbage before the parse ends.
    gc.freeze()
    sys.setrecursionlimit(5000)  # Templates nest types a thousand levels deep.
    connection: Connection[Any, Any] = Connection(int(sys.argv[1]))  # A file descriptor.
    installation = connection.recv()  # Says which libclang to load.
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
            result = WorkerFailure(f"failed with {error!r}")
        connection.send(result)
        gc.collect(0)  # Scans only this task's objects. Older ones are large, acyclic caches.
