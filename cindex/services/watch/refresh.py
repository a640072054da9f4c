"""A whole build, in a process of its own.

That makes it cancellable at any instant, since a killed build resumes. It also reads the settings
anew, and gives all its memory back. It tells the watcher how it goes in lines of JSON.
"""

import json
import queue
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from cindex.base.errors import CindexError
from cindex.base.processes import python_command
from cindex.base.report import Reporter, pluralize
from cindex.context import Context
from cindex.indexer.units import Command, all_commands
from cindex.store.database import Store
from cindex.workspace.checkout import Workspace

_PATIENCE_AT_STOP = 5


class Round:
    """The watcher's side."""

    def __init__(
        self, workspace: Workspace, paths: set[str], answering: set[Path], said_before: set[str]
    ) -> None:
        self.paths = paths
        """The changes that it was started for."""
        self.answering = answering
        """The requests of `status --wait` that were made before it started."""
        self.said: set[str] = set()
        self._said_before = said_before
        self._process = subprocess.Popen(
            python_command("cindex.cli", "main", "-C", str(workspace.root), "watch", "--round"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.commands: set[Command] = set()
        """The build's, once it has been read."""
        self.places: tuple[str | None, str | None] | None = None
        """Its build directory, and the file of `--from`."""
        self.summary: str | None = None
        """None if it changed nothing."""
        self.error: str | None = "The build ended unexpectedly."
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def is_indexing(self) -> bool:
        return bool(self.commands)

    def has_ended(self, report: Reporter) -> bool:
        """Take in what it has told."""
        while not self._lines.empty():
            if not (line := self._lines.get()):
                self.cancel()
                return True
            news: dict[str, Any] = json.loads(line)
            if "commands" in news:
                self.commands = set(map(tuple, news["commands"]))
            if "places" in news:
                self.places = tuple(news["places"])
            if "say" in news:
                self.said.add(news["say"])
                if news["say"] not in self._said_before:
                    report.say(news["say"])
            if "warn" in news:
                report.warn(news["warn"])
            if "error" in news:
                self.summary, self.error = news.get("summary"), news["error"]
        return False

    def is_cheap_to_cancel(self) -> bool:
        """Not while CMake, a generator or a far side's shell runs: it would have to start over."""
        try:
            return self.is_indexing or not psutil.Process(self._process.pid).children()
        except psutil.Error:
            return True

    def cancel(self) -> None:
        if not self.is_cheap_to_cancel():
            self._process.terminate()  # It ends the programs that it started.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_PATIENCE_AT_STOP)
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()

    def _read(self) -> None:
        if self._process.stdout:
            with self._process.stdout as lines:
                for line in lines:
                    if line.endswith(b"\n"):
                        self._lines.put(line)
        self._lines.put(b"")


class RoundReporter(Reporter):
    """Through the watcher, which gives each warning once however many rounds raise it."""

    def say(self, message: str) -> None:
        tell(say=message)

    def warn(self, message: str) -> None:
        tell(warn=message)


def tell(**news: object) -> None:
    print(json.dumps(news), flush=True)


def run_round(context: Context) -> None:
    """The side of the process, which holds the workspace's lock."""
    from cindex.compdb.io.write import notify_clangd
    from cindex.services import build  # The watcher itself stays small without it.

    workspace = context.workspace
    generation, parsed = _last_run(workspace)
    tell(places=[context.settings.build_dir, context.settings.from_file])
    entries = build.read_entries(context)
    context.host.stop()  # From here on it is cancelled with SIGKILL, which cleans up nothing.
    tell(commands=list(all_commands(entries)))
    with workspace.indexing(waits=True):
        outcome = build.index_entries(context, entries)
    notify_clangd(context, outcome.generation)
    status, summary = outcome.status, None
    if status and outcome.generation != generation:
        summary = f"parsed {pluralize(status.parsed_last_run, 'unit')}"
        summary += f"; {status.clean:,} of {status.units:,} clean"
    elif status:
        with Store.writing(workspace) as store:  # A look that finds nothing is not a run.
            store.put("parsed_last_run", parsed)
            store.connection.commit()
    tell(summary=summary, error=None)


def _last_run(workspace: Workspace) -> tuple[str | None, int]:
    try:
        with Store.reading(workspace) as store:
            return store.get("generation"), store.get("parsed_last_run")
    except CindexError:
        return None, 0
