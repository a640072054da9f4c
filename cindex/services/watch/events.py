"""Collects the paths that may have changed, from file system events or by polling."""

import logging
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

from cindex.base.files import is_within
from cindex.base.report import Reporter
from cindex.services.watch.path_filter import PathFilter

# Open and close events are left out, because cindex's own reads cause them.
_EVENT_TYPES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
# On these file systems, a change that another machine makes causes no local event.
_SHARED_MOUNTS = ("9p", "drvfs", "nfs", "cifs", "smb", "vboxsf", "virtiofs", "fuse.", "fakeowner")
_POLL_SECONDS = 1
_INOTIFY_LOGGER = logging.getLogger("watchdog.observers.inotify")


class ChangeMonitor(events.FileSystemEventHandler):
    """Receives watchdog's events on its threads, and hands the paths to the watcher's loop."""

    def __init__(self, root: Path, path_filter: PathFilter, report: Reporter) -> None:
        self.last_activity = 0.0
        """When a relevant path last changed, or git last wrote a file."""
        self._root, self._filter, self._report = str(root), path_filter, report
        self._changed: set[str] = set()
        self._has_changes = threading.Condition()
        self._observer: BaseObserver | None = None
        self._watch_error: OSError | None = None
        """Why inotify could not watch a directory that appeared after the start."""

    def start(self, poll: bool) -> None:
        file_system = _file_system_type(self._root)
        if not poll and file_system.startswith(_SHARED_MOUNTS):
            self._report.say(f"Polling, as a mount of type {file_system} may give no events")
        elif not poll:
            _INOTIFY_LOGGER.addFilter(self._intercept_watch_error)
            try:
                self._start_observer(Observer())
                return
            except OSError as error:
                self._report_watch_error(error)
        poller = PollingObserverVFS(os.stat, self._list_directory, polling_interval=_POLL_SECONDS)
        self._start_observer(poller)

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
        _INOTIFY_LOGGER.removeFilter(self._intercept_watch_error)
        self._watch_error = None

    def take_changes(self, timeout: float) -> set[str]:
        """The paths that changed since the last call. The root stands for all of the checkout."""
        if self._watch_error:
            self._report_watch_error(self._watch_error)
        elif self._observer and not all(thread.is_alive() for thread in self._observer.emitters):
            self._report.say("Events have stopped coming, so polling takes over")
        else:
            with self._has_changes:
                self._has_changes.wait_for(lambda: self._changed, timeout)
                paths, self._changed = self._changed, set()
            return paths
        self.stop()
        self.start(poll=True)
        return {self._root}

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = {os.fsdecode(path) for path in (event.src_path, event.dest_path) if path}
        if isinstance(event, events.EventsLostEvent):
            self._report.say("Events were lost, so every file is checked again")
            paths = {self._root}
        relevant = set(filter(self._filter.is_relevant, paths))
        if relevant or any(map(_is_git_activity, paths)):
            self.last_activity = time.monotonic()
        with self._has_changes:
            self._changed |= relevant
            self._has_changes.notify()

    def _start_observer(self, observer: BaseObserver) -> None:
        observer.schedule(self, self._root, recursive=True, event_filter=_EVENT_TYPES)
        observer.start()
        self._observer = observer

    def _intercept_watch_error(self, record: logging.LogRecord) -> bool:
        """Saves a logged OSError. If watches run out after the start, watchdog only logs that."""
        for value in (*(record.args or ()), *(record.exc_info or ())):
            if isinstance(value, OSError):
                self._watch_error = value
                return False
        return True

    def _report_watch_error(self, error: OSError) -> None:
        self._report.say(
            f"Polling, as events are not available ({error.strerror})."
            " To avoid that, raise fs.inotify.max_user_watches and max_user_instances"
        )

    def _list_directory(self, directory: str | None) -> Iterator[os.DirEntry[str]]:
        """The entries to poll. In an ignored directory, only those that lead to `--from`."""
        is_on_path_to_input_file = self._filter.is_on_path_to_input_file
        is_ignored = (
            directory
            and is_on_path_to_input_file(directory)
            and not self._filter.is_relevant(directory)
        )
        with os.scandir(directory) as entries:
            for entry in entries:
                is_pruned = entry.is_dir() and (
                    entry.is_symlink() or self._filter.is_ignored_directory(entry.path)
                )
                if is_on_path_to_input_file(entry.path) or not (is_ignored or is_pruned):
                    yield entry


def _is_git_activity(path: str) -> bool:
    """Whether git wrote the path. Git's index doesn't count, because `git status` writes it too."""
    return "/.git/" in path and "index" not in os.path.basename(path)


def _file_system_type(path: str) -> str:
    mounts = [m for m in psutil.disk_partitions(all=True) if is_within(path, m.mountpoint)]
    # Of two mounts on the same directory, the later one hides the earlier.
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype if mounts else ""
