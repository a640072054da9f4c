"""Runs the parses of translation units in the workers. A `ParseStrategy` plans those parses."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from functools import partial
from typing import Protocol
from uuid import uuid4

from cindex.context import Context
from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask
from cindex.indexer.likely_sources import LikelySources
from cindex.indexer.recorder import ResultRecorder
from cindex.indexer.units import Unit
from cindex.indexer.work_queue import WorkQueue
from cindex.model.facts import Command, ParseResult
from cindex.store.database import ParseID
from cindex.store.units import UnitKey, units_of_source
from cindex.workspace.wanted_names import MAX_NAMES, WantedNames

_log = logging.getLogger(__name__)


class ParseStrategy(Protocol):
    def schedule(self, command: Command, units: list[Unit]) -> None:
        """Submit the parses for units that share a command.

        The callbacks of those parses must lead to one call of `Scheduler.complete` for each unit.
        """


class ParseRunner(Protocol):
    """Runs parses: the local `WorkerPool`, whose members these are, or a cluster."""

    @property
    def has_free_worker(self) -> bool: ...

    @property
    def is_busy(self) -> bool: ...

    def start(self, task: ParseTask, on_result: Callable[[ParseOutcome], None]) -> None: ...

    def collect(self) -> None: ...


class Scheduler:
    def __init__(self, context: Context, recorder: ResultRecorder, runner: ParseRunner) -> None:
        self.recorder, self._runner = recorder, runner
        self.new_task = partial(ParseTask, root=str(context.workspace.root), batch=uuid4())
        self._context = context
        self._queue = WorkQueue([])
        self._pending: dict[UnitKey, Unit] = {}
        self._deferred: dict[Hashable, tuple[Callable[[list[Unit]], None], list[Unit]]] = {}
        self._wanted_names: deque[str] = deque(maxlen=MAX_NAMES)
        self._likely_sources = LikelySources(context.workspace.root)
        self._advance_progress: Callable[[], object] = lambda: None

    def run(self, strategy: ParseStrategy, units: list[Unit], title: str) -> None:
        by_command = defaultdict(list)
        for unit in units:
            by_command[unit.commands[0]].append(unit)
        self._queue = WorkQueue(units)
        self._pending = {unit.key: unit for unit in units}
        # The queue is last in, first out, so the largest group is added last and starts first.
        for command, members in sorted(by_command.items(), key=lambda group: len(group[1])):
            self._queue.add(partial(strategy.schedule, command, members), members)
        with self._context.report.progress(title, len(units), "units") as self._advance_progress:
            if units:
                self._run_queue()
        self.recorder.commit()

    def submit(
        self, task: ParseTask, waiting_units: list[Unit], on_done: Callable[[ParseOutcome], None]
    ) -> None:
        self._queue.add(partial(self._start, task, on_done), waiting_units)

    def defer(self, unit: Unit, key: Hashable, schedule: Callable[[list[Unit]], None]) -> None:
        """Collects units by key until no parse is left to run, and then schedules them together.

        Of the functions given with one key, only the first is called.
        """
        _, units = self._deferred.setdefault(key, (schedule, []))
        units.append(unit)

    def is_urgent(self, unit: Unit) -> bool:
        return self._queue.is_urgent(unit)

    def complete(
        self, unit: Unit, result: ParseResult, choice: int = 0, parent: ParseID | None = None
    ) -> None:
        """Store a unit's result, from `unit.commands[choice]` and precompiled header `parent`."""
        self.recorder.add_unit(unit, choice, result, parent, self._context.settings.exact)
        self._pending.pop(unit.key, None)
        if self._queue.is_wanted(unit):
            self.recorder.commit()
        self._advance_progress()

    def _run_queue(self) -> None:
        pool, wanted = self._runner, WantedNames(self._context.workspace)
        with wanted.listening():
            for name in self._wanted_names:  # From an earlier run, which had other units.
                self._move_to_front(name)
            while self._queue or pool.is_busy or self._deferred:
                for name in wanted.take_new():
                    self._wanted_names.append(name)
                    self._move_to_front(name)
                if self._queue and pool.has_free_worker:
                    self._queue.run_next()
                elif self._queue or pool.is_busy:
                    self.recorder.commit_if_due()
                    pool.collect()
                else:
                    deferred, self._deferred = self._deferred, {}
                    for schedule, units in deferred.values():
                        schedule(units)

    def _move_to_front(self, name: str) -> None:
        self.recorder.commit()  # The definition may be stored already, where no query can see it.
        units = {unit.path: unit for unit in self._pending.values()}
        sources = self._likely_sources.find(name, units)
        _log.debug("a query asked for %a, so these come first: %s", name, " ".join(sources))
        self._queue.move_to_front(sources)
        for unit in map(units.__getitem__, sources[:1]):
            has_parse = any(each.parse for each in units_of_source(self.recorder.store, unit.path))
            if not has_parse and not self._queue.has_step_for_only(unit):
                # In a framework, building a chain of PCHs takes much longer than this.
                task = self.new_task(unit.path, unit.commands[0], is_provisional=True)
                self.submit(task, [unit], partial(self._on_provisional_parse, unit))

    def _on_provisional_parse(self, unit: Unit, outcome: ParseOutcome) -> None:
        if isinstance(outcome, ParseResult) and unit.key in self._pending:
            self.recorder.add_provisional(outcome, unit.commands[0], None, unit.key)

    def _start(self, task: ParseTask, on_done: Callable[[ParseOutcome], None]) -> None:
        started = time.monotonic()

        def log_and_continue(outcome: ParseOutcome) -> None:
            files = len(outcome.variants) if isinstance(outcome, ParseResult) else 0
            _log.debug("%.2f s, %d files: %s", time.monotonic() - started, files, task.source)
            on_done(outcome)

        self._runner.start(task, log_and_continue)
