"""The watcher's loop: reindexes a saved file at once, and starts a refresh when changes pause.

A refresh is a whole build in a child process. It replaces the provisional results of reindexing.
"""

import gc
import os
import signal
import threading
import time
from contextlib import suppress

from cindex.base.errors import CindexError
from cindex.base.state_files import dump_json
from cindex.buildsystems.detection import build_file_suffixes
from cindex.context import Context
from cindex.indexer.quick_reindexer import QuickReindexer
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cindex.services.watch.control import IDLE, REFRESHING, WatcherFiles, WatcherStatus
from cindex.services.watch.daemon import trim_log
from cindex.services.watch.debounce import MAX_FILES_PER_SAVE, Debouncer
from cindex.services.watch.events import ChangeMonitor
from cindex.services.watch.path_filter import PathFilter
from cindex.services.watch.refresh import RefreshProcess
from cindex.workspace.checkout import SETTINGS_FILE
from cindex.workspace.git_worktrees import current_branch

_BUSY_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.02, 0.25
_SAVE_COMPLETE_SECONDS = 0.02  # An editor's save is several events in quick succession.
_WORKER_IDLE_SECONDS = 120
_STOP_GRACE_SECONDS = 1
_NICENESS = 10


class Watcher:
    def __init__(self, context: Context, files: WatcherFiles) -> None:
        self._context, self._files = context, files
        self._workspace, self._report = context.workspace, context.report
        settings = context.settings
        self._filter = PathFilter(self._workspace, settings.build_dir, settings.from_file)
        self._monitor = ChangeMonitor(self._workspace.root, self._filter, self._report)
        self._reindexer = QuickReindexer(context)
        self._debouncer = Debouncer(self._workspace.root)
        self._branch = current_branch(self._workspace.root)
        self._saved: set[str] = set()
        """Changed paths that the quick reindexer has not seen yet."""
        self._refresh: RefreshProcess | None = None
        self._last_messages: set[str] = set()
        self._last_error: str | None = None
        self._loop_ended = threading.Event()

    def run(self) -> None:
        os.nice(_NICENESS)
        self._monitor.start(self._context.settings.poll)
        try:
            if threading.current_thread() is threading.main_thread():  # Signals go only there.
                threading.Thread(target=self._interrupt_if_slow_to_stop, daemon=True).start()
            self._write_status()  # A script may run `cindex status` as soon as it reads this line.
            self._report.say(f"Watching {self._workspace.root}")
            while not self._files.should_stop():
                self._step()
        finally:
            self._loop_ended.set()
            self._cancel_refresh()
            self._monitor.stop()

    def _interrupt_if_slow_to_stop(self) -> None:
        """Interrupts this process if a long parse keeps the loop from seeing a stop request."""
        while not self._loop_ended.wait(_STOP_GRACE_SECONDS):
            if self._files.should_stop() and not self._loop_ended.wait(_STOP_GRACE_SECONDS):
                os.kill(os.getpid(), signal.SIGTERM)
                return

    def _step(self) -> None:
        self._write_status()
        tick = _BUSY_TICK_SECONDS if self._is_busy else _IDLE_TICK_SECONDS
        changed = self._monitor.take_changes(tick)
        self._saved |= changed
        self._debouncer.add(changed)
        if self._files.pending_requests() - (self._refresh.requests if self._refresh else set()):
            self._debouncer.request_refresh()
        if self._refresh:
            self._poll_refresh(self._refresh)
        quiet = time.monotonic() - self._monitor.last_activity
        if self._saved and quiet >= _SAVE_COMPLETE_SECONDS and not self._debouncer.is_git_running:
            self._reindex_saved_files()
        elif not self._refresh and self._debouncer.should_start_refresh(quiet):
            self._saved = set()
            changed, requests = self._debouncer.take_changes(), self._files.pending_requests()
            self._refresh = RefreshProcess(self._workspace, changed, requests, self._last_messages)
        elif quiet > _WORKER_IDLE_SECONDS:
            self._context.pool.close()

    @property
    def _is_busy(self) -> bool:
        return self._refresh is not None or self._debouncer.needs_refresh

    def _write_status(self) -> None:
        status = WatcherStatus(os.getpid(), REFRESHING if self._is_busy else IDLE, self._last_error)
        with suppress(OSError):  # If the disk is full, the refresh will report it.
            self._files.write_status(dump_json(status))

    def _reindex_saved_files(self) -> None:
        """Reindexes edited files. A running refresh is restarted, if it is cheap to cancel."""
        saved, self._saved = self._saved, set()
        old_branch, self._branch = self._branch, current_branch(self._workspace.root)
        # After a switch, the index must stay unchanged until the refresh has kept a copy of it.
        is_bulk = len(saved) > MAX_FILES_PER_SAVE or self._branch != old_branch
        # If there is no usable index yet, or a build is writing, the next refresh does the work.
        with suppress(CindexError, OSError):
            if self._refresh and self._refresh.is_indexing and self._changes_units(saved, is_bulk):
                self._cancel_refresh()
            if is_bulk or not (edited := self._reindexer.changed_files(saved)):
                return
            if self._refresh and self._refresh.is_cheap_to_cancel():
                self._cancel_refresh()
            self._debouncer.request_refresh()
            self._write_status()
            workspace = self._workspace  # A running refresh holds the writer lock already.
            with workspace.index_lock(wait=False) if self._refresh else workspace.writer_lock(None):
                self._reindexer.reindex(edited)
            gc.collect()  # Automatic collections are rare: the CLI raises their threshold.

    def _changes_units(self, saved: set[str], is_bulk: bool) -> bool:
        """Whether these changes may alter the list of translation units that a refresh parses."""
        build_files = build_file_suffixes(self._workspace.root, self._context.settings)
        if any(path.endswith((*build_files, f"/{SETTINGS_FILE}")) for path in saved):
            return True
        if is_bulk:
            return any(path.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES) for path in saved)
        return self._reindexer.has_new_source(saved)

    def _cancel_refresh(self) -> None:
        if self._refresh:
            self._refresh.cancel()
            self._debouncer.add(self._refresh.changed)
            self._debouncer.request_refresh()
            self._refresh = None

    def _poll_refresh(self, refresh: RefreshProcess) -> None:
        has_ended = refresh.poll(self._report)
        if refresh.commands:
            self._reindexer.commands = refresh.commands
        if refresh.settings:
            loaded = refresh.settings
            self._filter.update_settings(
                loaded.build_dir_and_from_file, *loaded.of_other_configurations
            )
        if has_ended:
            self._log_result(refresh)
            self._debouncer.record_refresh(refresh.changed, bool(refresh.result.summary))
            self._refresh = None
            self._last_messages = refresh.info_messages
            self._last_error = refresh.result.error
            self._write_status()
            for request in refresh.requests:
                request.unlink(missing_ok=True)
        elif refresh.is_indexing and self._workspace.has_waiting_writer():
            self._cancel_refresh()

    def _log_result(self, refresh: RefreshProcess) -> None:
        now = time.strftime("%H:%M:%S")
        summary, error = refresh.result.summary, refresh.result.error
        if len(refresh.changed) == 1:
            cause = self._workspace.relative(min(refresh.changed))
        else:
            cause = f"{len(refresh.changed):,} paths" if refresh.changed else "caught up"
        with suppress(OSError):
            if error and error != self._last_error:
                self._report.say(f"{now} error: {error}\nThe last good state is kept.")
            elif summary or (self._last_error and not error):
                self._report.say(f"{now} {cause}: {summary or 'recovered'}")
            trim_log(self._workspace)
