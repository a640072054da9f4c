"""The watcher's loop: first aid for a saved file at once, and a whole build once all is quiet."""

import os
import time
from contextlib import suppress
from pathlib import Path

from cindex.context import Context
from cindex.errors import CindexError
from cindex.index.first_aid import FirstAid
from cindex.watch.control import IDLE, REFRESHING, Post
from cindex.watch.daemon import trim_log
from cindex.watch.events import Changes
from cindex.watch.relevance import Relevance, git_folder
from cindex.watch.round import Round

# In seconds.
_BUSY_TICK, _IDLE_TICK = 0.02, 0.25
_END_OF_A_SAVE = 0.02
_QUIET, _QUIET_AFTER_MANY = 0.3, 1.0
_LONGEST_DELAY = 30  # For a checkout that is never quiet, or a lock that git left behind.
_WORKERS_EXPIRE = 120

_MOST_FILES_OF_A_SAVE = 8
_GIT_AT_WORK = ("index.lock", "HEAD.lock")
_GIT_BETWEEN_STEPS = ("rebase-merge", "rebase-apply", "sequencer")
_NICENESS = 10


class Watcher:
    def __init__(self, context: Context, post: Post) -> None:
        self._context, self._post = context, post
        self._workspace, self._report = context.workspace, context.report
        relevance = Relevance(
            self._workspace, context.settings.build_dir, context.settings.from_file
        )
        self._changes = Changes(self._workspace.root, relevance, self._report)
        self._first_aid = FirstAid(context)
        self._git = git_folder(self._workspace.root)
        self._saved: set[str] = set()
        """Changed paths that first aid has not looked at."""
        self._changed: set[str] = set()
        """Changed paths since the last round that ended."""
        self._due_since: float | None = time.monotonic()  # Catches up on the time it was off.
        self._round: Round | None = None
        self._answering: set[Path] = set()
        self._error: str | None = None

    def run(self) -> None:
        os.nice(_NICENESS)
        self._changes.start(self._context.settings.poll)
        try:
            self._report.say(f"Watching {self._workspace.root}")
            while self._post.lock.exists():
                self._step()
        finally:
            if self._round:
                self._round.cancel()
            self._changes.stop()

    def _step(self) -> None:
        is_busy = self._round or self._due_since
        self._post.announce(REFRESHING if is_busy else IDLE, self._error)
        if paths := self._changes.take(_BUSY_TICK if is_busy else _IDLE_TICK):
            self._saved |= paths
            self._changed |= paths
            self._want_round()
        if self._post.waiting() - self._answering:
            self._want_round()
        if self._round:
            self._follow(self._round)
        quiet = time.monotonic() - self._changes.last_activity
        if self._saved and quiet >= _END_OF_A_SAVE and not self._git_has(_GIT_AT_WORK):
            self._aid()
        elif not self._round and self._is_time_for_a_round(quiet):
            self._saved, self._due_since, self._answering = set(), None, self._post.waiting()
            self._round = Round(self._workspace)
        elif quiet > _WORKERS_EXPIRE:
            self._context.pool.close()

    def _want_round(self) -> None:
        self._due_since = self._due_since or time.monotonic()

    def _is_time_for_a_round(self, quiet: float) -> bool:
        if self._due_since is None:
            return False
        if time.monotonic() - self._due_since > _LONGEST_DELAY:
            return True
        is_bulk = len(self._changed) > _MOST_FILES_OF_A_SAVE or self._git_has(_GIT_BETWEEN_STEPS)
        needed = _QUIET_AFTER_MANY if is_bulk else _QUIET
        return quiet >= needed and not self._git_has(_GIT_AT_WORK)

    def _git_has(self, names: tuple[str, ...]) -> bool:
        return any(self._git and (self._git / name).exists() for name in names)

    def _aid(self) -> None:
        """A fresh save goes ahead of a round, which then starts over."""
        if self._round and not self._round.is_cheap_to_cancel():
            return
        saved, self._saved = self._saved, set()
        if len(saved) > _MOST_FILES_OF_A_SAVE:
            return
        # With no usable index yet, or while a build writes, the next round does all the work.
        with suppress(CindexError, OSError):
            if edited := self._first_aid.edited(saved):
                self._cancel_round()
                with self._workspace.writing(say=None):
                    self._first_aid.treat(edited)

    def _cancel_round(self) -> None:
        if self._round:
            self._round.cancel()
            self._round, self._answering = None, set()
            self._want_round()

    def _follow(self, running: Round) -> None:
        has_ended = running.has_ended(self._report)
        self._first_aid.commands = running.commands or self._first_aid.commands
        if not has_ended:
            if running.is_indexing and self._workspace.has_waiting_writer():
                self._cancel_round()
            return
        clock = time.strftime("%H:%M:%S")
        if running.error and running.error != self._error:
            self._report.say(f"{clock} error: {running.error}\nThe last good state is kept.")
        elif running.summary or (self._error and not running.error):
            self._report.say(f"{clock} {self._cause()}: {running.summary or 'recovered'}")
        self._round, self._error = None, running.error
        if not self._due_since:
            self._changed = set()
            self._post.announce(IDLE, self._error)
            for request in self._answering:
                request.unlink(missing_ok=True)
        self._answering = set()
        trim_log(self._workspace)

    def _cause(self) -> str:
        if len(self._changed) == 1:
            return self._workspace.relative(min(self._changed))
        return f"{len(self._changed):,} paths" if self._changed else "caught up"
