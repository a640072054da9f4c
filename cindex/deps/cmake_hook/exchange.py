"""Receives the requests of `hook.cmake` and sends the replies, as files in a shared directory.

`hook.cmake` writes `N.request` for each download or clone that it intercepts, and waits for CMake
code in `N.answer`. Unlike a socket or a child process, files work when the network is disabled and
when CMake runs in a container.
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

_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 0.002, 0.05


@dataclass(frozen=True)
class HookRequest:
    """An intercepted call, with the values of three CMake variables at the time of the call."""

    kind: str
    current_binary_dir: str
    fetchcontent_base_dir: str
    cpm_args_name: str
    """The name of the package, if the call comes from CPMAddPackage."""
    arguments: list[str]


@contextmanager
def serve_requests(
    parent: Path, respond: Callable[[HookRequest], str], host: Host
) -> Iterator[Path]:
    """Yields the shared directory. An error in `respond` stops CMake, and is raised on exit."""
    shutil.rmtree(parent, ignore_errors=True)
    parent.mkdir(parents=True)
    directory = Path(tempfile.mkdtemp(dir=parent))
    finished = threading.Event()
    errors: list[Exception] = []

    def serve() -> None:
        for number in count(1):
            request_file = directory / f"{number}.request"
            delay = _MIN_POLL_SECONDS
            while not request_file.exists():
                if finished.wait(delay):
                    return
                delay = min(_MAX_POLL_SECONDS, delay * 1.2)
            try:
                code = respond(_read_request(request_file, host))
            except Exception as error:
                errors.append(error)
                code = 'message(FATAL_ERROR "cindex could not supply this dependency.")'
            write_if_changed(request_file.with_suffix(".answer"), os.fsencode(code))

    with (directory / "alive").open("w") as alive:
        fcntl.lockf(alive, fcntl.LOCK_EX)  # If CMake can take this lock, cindex has exited.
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


def _read_request(path: Path, host: Host) -> HookRequest:
    fields = (os.fsdecode(bytes.fromhex(line)) for line in path.read_text().splitlines())
    kind, binary_dir, fetchcontent_base_dir, cpm_args_name, *arguments = map(host.to_local, fields)
    return HookRequest(kind, binary_dir, fetchcontent_base_dir, cpm_args_name, arguments)
