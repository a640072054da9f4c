"""The directory through which the hook in a running configure asks, and is answered.

Files, unlike a socket or a child process, work with the network cut off and from a container.
"""

import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from cindex.base.files import write_if_changed
from cindex.hosts import Host

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.05


@dataclass(frozen=True)
class Request:
    verb: str
    binary_directory: str
    fetch_content_directory: str
    cpm_package: str
    arguments: list[str]


@contextmanager
def serving(parent: Path, answer: Callable[[Request], str], host: Host) -> Iterator[Path]:
    """Yield the directory. An error in `answer` stops configure, and is raised here."""
    shutil.rmtree(parent, ignore_errors=True)
    parent.mkdir(parents=True)
    directory = Path(tempfile.mkdtemp(dir=parent))
    finished = threading.Event()
    errors: list[Exception] = []

    def serve() -> None:
        for number in count(1):
            request = directory / f"{number}.request"
            pause = _SHORTEST_PAUSE
            while not request.exists():
                if finished.wait(pause):
                    return
                pause = min(_LONGEST_PAUSE, pause * 1.2)
            try:
                code = answer(_read(request, host))
            except Exception as error:
                errors.append(error)
                code = 'message(FATAL_ERROR "cindex could not supply this dependency.")'
            write_if_changed(request.with_suffix(".answer"), os.fsencode(code))

    with (directory / "alive").open("w") as alive:
        fcntl.lockf(alive, fcntl.LOCK_EX)  # The hook stops waiting when it gets this lock.
        server = threading.Thread(target=serve)
        server.start()
        try:
            with host.live_sync(directory):
                yield directory
        finally:
            finished.set()
            server.join()
            shutil.rmtree(parent, ignore_errors=True)
            if errors:
                raise errors[0]


def _read(path: Path, host: Host) -> Request:
    words = [
        host.to_local(os.fsdecode(bytes.fromhex(line))) for line in path.read_text().splitlines()
    ]
    verb, binary_directory, fetch_content_directory, cpm_package, *arguments = words
    return Request(verb, binary_directory, fetch_content_directory, cpm_package, arguments)
