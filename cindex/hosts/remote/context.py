"""One build's dealings with the far side, or with what was kept of it if it is out of reach."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cindex.base.files import digest, is_within
from cindex.base.report import Reporter
from cindex.hosts.host import ProcessResult
from cindex.hosts.remote.connection import Connection
from cindex.hosts.remote.header_copies import Copies
from cindex.hosts.remote.probe_cache import Memory, remove_unused_systems, systems_directory
from cindex.hosts.remote.relative_paths import make_relative
from cindex.hosts.remote.shared_directories import SharedDirectories
from cindex.hosts.remote.sync import Sync
from cindex.hosts.remote.system_info import Layout, survey
from cindex.hosts.transports.transport import OutOfReach, Transport
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings

_CLOCK_ERROR = 2
"""Seconds by which a file's time may lag."""


class Visit:
    def __init__(
        self, transport: Transport, workspace: Workspace, settings: Settings, report: Reporter
    ) -> None:
        far_side = repr((settings.container, settings.ssh, settings.exec_prefix))
        self._build = Path(settings.build_dir or workspace.state / "build").resolve()
        self.sync: Sync | None = None
        self._memory = Memory(workspace.root, far_side)
        self._link: Connection | OutOfReach
        try:
            self._link = Connection(transport)
        except OutOfReach as obstacle:
            if not self._memory.layout:
                raise
            report.warn(f"{obstacle.cause} Using what was kept from it.")
            self._link, self.layout = obstacle, Layout(**self._memory.layout)
        else:
            try:
                self.layout = survey(self._link, workspace, self._build, settings.path_map, report)
                self._memory.start_from(asdict(self.layout))
            except BaseException:
                self._link.close()
                raise
        self.root = self.layout.own[str(workspace.root)]
        self.shared = SharedDirectories(self.layout.directories, self.layout.own)
        self._system = systems_directory() / self.layout.system
        self._fetched: dict[tuple[str, ...], str] = {}
        self._fetching = threading.Lock()
        self._workspace = workspace
        self._writers = 0
        self._mending = threading.Lock()
        self._mended = time.time()
        if isinstance(self._link, Connection):
            self._copies = Copies(self._link, self._system, far_side, report)
            if self.layout.is_copy:
                self.sync = Sync(self._link, workspace.root, self.root, self._build, report)

    @property
    def is_connected(self) -> bool:
        return isinstance(self._link, Connection)

    def connection(self) -> Connection:
        if isinstance(self._link, OutOfReach):
            raise self._link
        return self._link

    @contextmanager
    def changing_files(self) -> Iterator[None]:
        """Around a program that reads the checkout and may write to it."""
        with self._mending:
            self._writers += 1
        try:
            with self.sync.around_program() if self.sync else nullcontext():
                yield
        finally:
            with self._mending:
                self._writers -= 1
                if not self._writers:  # Otherwise a file may be half written.
                    since, self._mended = self._mended - _CLOCK_ERROR, time.time()
                    make_relative(self._build, self._workspace.root, self.root, since)

    def ask(
        self, script: str, timeout: float | None = None, of_checkout: bool = False
    ) -> ProcessResult:
        def answer() -> list[object]:
            if of_checkout and self.sync:
                self.sync.push()
            finished = self.connection().run(script, timeout)
            return [finished.status, finished.output]

        return ProcessResult(*self._recall(script, answer))

    def fetch(self, path: str, parts: Sequence[str]) -> str:
        if is_within(path, self._system):
            return path
        if here := self.shared.path_here(path):
            return here
        key = (path, *parts)
        with self._fetching:
            if key not in self._fetched:
                here, was_there = self._recall(repr(key), lambda: self._copy(path, parts))
                if was_there and not os.path.exists(here):  # The cache was emptied.
                    self.connection()
                self._fetched[key] = here
            return self._fetched[key]

    def end(self) -> None:
        if isinstance(self._link, Connection):
            self._link.close()
            self._memory.save()
            remove_unused_systems()

    def _recall(self, question: str, answer: Callable[[], object]) -> Any:
        key = digest(os.fsencode(question))
        if self.is_connected or key not in self._memory.answers:
            self.connection()
            self._memory.answers[key] = answer()
        return self._memory.answers[key]

    def _copy(self, path: str, parts: Sequence[str]) -> list[object]:
        """Where it is here, and whether there is anything at that place."""
        kind, real = self._copies.resolve(path)
        here = self.shared.path_here(real)  # A link may lead into a shared directory.
        if not here:
            here = self._copies.place_of(real)
            if not parts:
                self._copies.refresh(kind, real)
            for part in parts:
                copy, exists = self._copy(f"{real}/{part}", ())
                if exists and copy != f"{here}/{part}":
                    _link(Path(here, part), str(copy))
        return [here, os.path.exists(here)]


def _link(link: Path, target: str) -> None:
    if link.is_symlink() and os.readlink(link) != target:
        link.unlink()
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
