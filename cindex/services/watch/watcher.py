"""The watcher's loop: first aid for a saved file at once, and a whole build once all is quiet."""

import gc
import os
import time
from contextlib import suppress

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.indexer.quick_reindexer import QuickReindexer
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cindex.services.watch.control import IDLE, REFRESHING, WatcherLock
from cindex.services.watch.daemon import trim_log
from cindex.services.watch.debounce import MOST_FILES_OF_A_SAVE, Backlog
from cindex.services.watch.events import Changes
from cindex.services.watch.path_filter import Relevance
from cindex.services.watch.refresh import Round

# In seconds.
_BUSY_TICK, _IDLE_TICK = 0.02, 0.25
_END_OF_A_SAVE = 0.02
_WORKERS_EXPIRE = 120

_NICENESS = 10
_BUILD_FILES = ("/CMakeLists.txt", ".cmake", "/Makefile", "/cindex.toml")


class Watcher:
    def __init__(self, context: Context, post: WatcherLock) -> None:
        self._context, self._post = context, post
        self._workspace, self._report = context.workspace, context.report
        settings = context.settings
        self._relevance = Relevance(self._workspace, settings.build_dir, settings.from_file)
        self._changes = Changes(self._workspace.root, self._relevance, self._report)
        self._first_aid = QuickReindexer(context)
        self._backlog = Backlog(self._workspace.root)
        self._saved: set[str] = set()
        """Changed paths that first aid has not looked at."""
        self._round: Round | None = None
        self._last_round: Round | None = None

    def run(self) -> None:
        os.nice(_NICENESS)
        self._changes.start(self._context.settings.poll)
        try:
            self._report.say(f"Watching {self._workspace.root}")
            while self._post.lock.exists():
                self._step()
        finally:
            self._cancel_round()
            self._changes.stop()

    def _step(self) -> None:
        paths = self._changes.take(_BUSY_TICK if self._announce() else _IDLE_TICK)
        self._saved |= paths
        self._backlog.add(paths)
        if self._post.waiting() - (self._round.answering if self._round else set()):
            self._backlog.insist()
        if self._round:
            self._follow(self._round)
        quiet = time.monotonic() - self._changes.last_activity
        if self._saved and quiet >= _END_OF_A_SAVE and not self._backlog.git_is_at_work:
            self._aid()
        elif not self._round and self._backlog.is_ripe(quiet):
            self._saved = set()
            said = self._last_round.said if self._last_round else set()
            self._round = Round(self._workspace, self._backlog.take(), self._post.waiting(), said)
        elif quiet > _WORKERS_EXPIRE:
            self._context.pool.close()

    def _announce(self) -> bool:
        """Tell `status` the state. Gives whether there is work."""
        is_busy = bool(self._round) or self._backlog.is_due
        error = self._last_round.error if self._last_round else None
        with suppress(OSError):  # A full disk. The round reports it.
            self._post.announce(REFRESHING if is_busy else IDLE, error)
        return is_busy

    def _aid(self) -> None:
        """A fresh save goes ahead of a round, which starts over unless it is configuring."""
        saved, self._saved = self._saved, set()
        is_bulk = len(saved) > MOST_FILES_OF_A_SAVE
        # With no usable index yet, or while a build writes, the next round does all the work.
        with suppress(CindexError, OSError):
            if self._round and self._round.is_indexing and self._reshapes(saved, is_bulk):
                self._cancel_round()
            if not is_bulk and (edited := self._first_aid.edited(saved)):
                if self._round and self._round.is_cheap_to_cancel():
                    self._cancel_round()
                self._backlog.insist()
                self._announce()
                workspace = self._workspace
                with workspace.indexing(waits=False) if self._round else workspace.writing(None):
                    self._first_aid.treat(edited)
                gc.collect()  # The collector's own pace is set for builds.

    def _reshapes(self, saved: set[str], is_bulk: bool) -> bool:
        """Whether the list of units that a round works through may be out of date."""
        if any(path.endswith(_BUILD_FILES) for path in saved):
            return True
        if is_bulk:
            return any(path.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES) for path in saved)
        return self._first_aid.has_new_source(saved)

    def _cancel_round(self) -> None:
        if self._round:
            self._round.cancel()
            self._backlog.add(self._round.paths)
            self._backlog.insist()
            self._round = None

    def _follow(self, running: Round) -> None:
        has_ended = running.has_ended(self._report)
        self._first_aid.commands = running.commands or self._first_aid.commands
        if running.places:
            self._relevance.follow(*running.places)
        if has_ended:
            self._tell_of(running)
            self._backlog.note_result(running.paths, found_work=bool(running.summary))
            self._round, self._last_round = None, running
            self._announce()
            for request in running.answering:
                request.unlink(missing_ok=True)
        elif running.is_indexing and self._workspace.has_waiting_writer():
            self._cancel_round()

    def _tell_of(self, ended: Round) -> None:
        clock, last_error = time.strftime("%H:%M:%S"), self._last_round and self._last_round.error
        if len(ended.paths) == 1:
            cause = self._workspace.relative(min(ended.paths))
        else:
            cause = f"{len(ended.paths):,} paths" if ended.paths else "caught up"
        with suppress(OSError):
            if ended.error and ended.error != last_error:
                self._report.say(f"{clock} error: {ended.error}\nThe last good state is kept.")
            elif ended.summary or (last_error and not ended.error):
                self._report.say(f"{clock} {cause}: {ended.summary or 'recovered'}")
            trim_log(self._workspace)
