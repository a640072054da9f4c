"""Runs a refresh, which is a whole build in a child process of the watcher.

The child can be killed at any instant, because the next build resumes its work. A new process also
reads the settings again, and returns all its memory when it ends.
"""

import queue
import subprocess
import threading
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import psutil

from cindex.base.errors import CindexError
from cindex.base.processes import python_command
from cindex.base.report import Reporter, pluralize
from cindex.context import Context
from cindex.indexer.units import allowed_commands
from cindex.model.facts import Command
from cindex.services.watch import messages
from cindex.store.database import Store
from cindex.workspace.checkout import Workspace

_TERMINATE_TIMEOUT_SECONDS = 5


class RefreshProcess:
    """The watcher's handle on a refresh: starts it, reads its messages, and cancels it."""

    def __init__(
        self, workspace: Workspace, changed: set[str], requests: set[Path], old_messages: set[str]
    ) -> None:
        self.changed = changed
        """The changed paths that caused this refresh."""
        self.requests = requests
        """The request files that this refresh answers. A command writes one to get a refresh."""
        self.info_messages: set[str] = set()
        self._old_messages = old_messages
        """What the previous refresh reported, which is not printed again."""
        self.settings: messages.SettingsLoaded | None = None
        self.commands: set[Command] = set()
        """The build's compiler commands. Empty until indexing starts."""
        self.result = messages.RefreshEnded(error="The build ended unexpectedly.")
        self._process = subprocess.Popen(
            python_command("cindex.cli", "main", "-C", str(workspace.root), "watch", "--round"),
            stdin=subprocess.PIPE,  # The child exits when this pipe closes with the watcher.
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._read_lines, daemon=True).start()

    @property
    def is_indexing(self) -> bool:
        return bool(self.commands)

    def poll(self, report: Reporter) -> bool:
        """Handles the messages that have arrived, and returns whether the refresh has ended."""
        while not self._lines.empty():
            if (line := self._lines.get()) is None:
                self.cancel()
                return True
            match message := messages.parse_message(line):
                case messages.InfoMessage(text):
                    self.info_messages.add(text)
                    if text not in self._old_messages:
                        report.say(text)
                case messages.WarningMessage(text):
                    report.warn(text)
                case messages.SettingsLoaded():
                    self.settings = message
                case messages.IndexingStarted(commands):
                    self.commands = commands
                case messages.RefreshEnded():
                    self.result = message
        return False

    def is_cheap_to_cancel(self) -> bool:
        """True unless CMake, a generator or a remote shell is running: those cannot resume."""
        try:
            return self.is_indexing or not psutil.Process(self._process.pid).children()
        except psutil.Error:
            return True

    def cancel(self) -> None:
        if not self.is_cheap_to_cancel():
            self._process.terminate()  # SIGTERM lets it stop the programs that it started.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_TERMINATE_TIMEOUT_SECONDS)
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()

    def _read_lines(self) -> None:
        """Queues each complete line of the process's output, and then None."""
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._lines.put(line)
        self._lines.put(None)


def run_refresh(context: Context) -> None:
    """The work of the child process. The caller holds the writer lock."""
    from cindex.compdb.io.write import notify_clangd
    from cindex.services import build, configurations  # Late, to keep the watcher process small.

    # The user's own settings may name a cluster, but an edit is parsed sooner on the local PCHs.
    context = replace(context, settings=replace(context.settings, cluster=None))
    workspace = context.workspace
    old_generation, old_parsed_count = _read_last_run(workspace)
    names = configurations.built_configurations(workspace) or [workspace.configuration]
    settings = (configurations.remembered_settings(context, name) for name in names)
    first, *others = ((each.build_dir, each.from_file) for each in settings)
    messages.send(messages.SettingsLoaded(first, others))
    inputs = build.read_configurations(context, names)
    context.host.stop()  # Cancelling the indexing sends SIGKILL, which would orphan a remote shell.
    messages.send(messages.IndexingStarted(allowed_commands(chain(*inputs.fresh.values()))))
    with workspace.index_lock(wait=True):
        outcome = build.index_entries(context, inputs)
    notify_clangd(context, outcome.generation)
    status, summary = outcome.status, None
    if status and outcome.generation != old_generation:
        summary = f"parsed {pluralize(status.parsed_last_run, 'unit')}"
        summary += f"; {status.clean:,} of {status.units:,} clean"
    elif status:  # The index is unchanged, so `cindex status` keeps the last count instead of 0.
        with Store.writing(workspace) as store:
            store.put("parsed_last_run", old_parsed_count)
            store.commit()
    messages.send(messages.RefreshEnded(summary, str(inputs.error) if inputs.error else None))


def _read_last_run(workspace: Workspace) -> tuple[str | None, int]:
    """The token that changes with the index's content, and how many units the last build parsed."""
    try:
        with Store.reading(workspace) as store:
            return store.generation, store.get("parsed_last_run")
    except CindexError:
        return None, 0
