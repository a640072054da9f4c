"""The paths that may have changed, from the system's events or from polling."""

import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver
from watchdog.observers.polling import PollingObserverVFS

from cindex.base.report import Reporter
from cindex.services.watch.path_filter import Relevance

_WANTED: list[type[events.FileSystemEvent]] = [  # Not opens and closes: our own reads raise those.
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
# Changes made on the other side of these mounts raise no events here.
_SILENT_MOUNTS = ("9p", "drvfs", "nfs", "cifs", "smb", "vboxsf", "virtiofs", "fuse.", "fakeowner")
_SECONDS_BETWEEN_POLLS = 1


class Changes(events.FileSystemEventHandler):
    def __init__(self, root: Path, relevance: Relevance, report: Reporter) -> None:
        self.last_activity = 0.0
        """When a path last changed, or git last wrote."""
        self._root, self._relevance, self._report = str(root), relevance, report
        self._paths: set[str] = set()
        self._arrived = threading.Condition()
        self._observer: BaseObserver | None = None

    def start(self, poll: bool) -> None:
        mount = _file_system_of(self._root)
        if not poll and mount.startswith(_SILENT_MOUNTS):
            self._report.say(f"Polling, as a mount of type {mount} may give no events")
        elif not poll:
            try:
                return self._observe(Observer())
            except OSError as error:
                advice = "raise fs.inotify.max_user_watches and max_user_instances to avoid it"
                self._report.say(f"Polling, as there are no events ({error.strerror}): {advice}")
        return self._observe(
            PollingObserverVFS(os.stat, self._listing, polling_interval=_SECONDS_BETWEEN_POLLS)
        )

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()

    def take(self, patience: float) -> set[str]:
        """The paths since the last call. The root among them stands for any path."""
        if self._observer and not all(each.is_alive() for each in self._observer.emitters):
            self._report.say("Events have stopped coming, so polling takes over")
            self.stop()
            self.start(poll=True)
            return {self._root}
        with self._arrived:
            self._arrived.wait_for(lambda: self._paths, patience)
            paths, self._paths = self._paths, set()
        return paths

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = {os.fsdecode(path) for path in (event.src_path, event.dest_path) if path}
        if isinstance(event, events.EventsLostEvent):
            self._report.say("Events were lost, so everything is looked at again")
            paths = {self._root}
        relevant = set(filter(self._relevance.matters, paths))
        if relevant or any(
            "/.git/" in path and "index" not in os.path.basename(path) for path in paths
        ):
            self.last_activity = time.monotonic()
        with self._arrived:
            self._paths |= relevant
            self._arrived.notify()

    def _observe(self, observer: BaseObserver) -> None:
        observer.schedule(self, self._root, recursive=True, event_filter=_WANTED)
        observer.start()
        self._observer = observer

    def _listing(self, directory: str | None) -> Iterator[os.DirEntry[str]]:
        relevance = self._relevance
        is_open = (
            not directory or not relevance.leads_to_input(directory) or relevance.matters(directory)
        )
        with os.scandir(directory) as entries:
            for entry in entries:
                is_shut = entry.is_dir() and (entry.is_symlink() or relevance.is_output(entry.path))
                if relevance.leads_to_input(entry.path) or (is_open and not is_shut):
                    yield entry


def _file_system_of(path: str) -> str:
    mounts = psutil.disk_partitions(all=True)
    above = [each for each in mounts if f"{path}/".startswith(each.mountpoint.rstrip("/") + "/")]
    return max(reversed(above), key=lambda each: len(each.mountpoint)).fstype if above else ""
