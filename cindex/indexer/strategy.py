"""Parses each unit without a precompiled header (PCH): for `--exact`, and where no PCH fits."""

from collections.abc import Callable
from functools import partial

from cindex.indexer.cxx.parse_task import ParseOutcome, result_of
from cindex.indexer.scheduler import Scheduler
from cindex.indexer.units import Unit
from cindex.model.facts import Command, ParseError, ParseResult
from cindex.store.database import ParseID
from cindex.store.units import UnitKey


class StandaloneStrategy:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self.errors: set[ParseError] = set()
        """Every error so far. The PCH strategy trusts these, as no PCH can have caused them."""
        self._first_results: dict[UnitKey, tuple[ParseResult, ParseID | None]] = {}

    def schedule(self, command: Command, units: list[Unit]) -> None:
        for unit in units:
            self.schedule_unit(unit, choice=0)

    def schedule_unit(self, unit: Unit, choice: int) -> None:
        """Tries the unit's commands from `choice` on. If all have errors, the first one wins."""
        if choice < len(unit.commands):
            self._parse(unit, choice, partial(self._on_parsed, unit, choice))
        elif first := self._first_results.get(unit.key):
            self.complete(unit, first[0], 0, first[1])
        else:
            self._parse(unit, 0, partial(self.complete, unit))

    def keep_first_result(self, unit: Unit, result: ParseResult, parent: ParseID | None) -> None:
        """Keeps what the unit's first command gave, for the case that the others fail too."""
        self._first_results[unit.key] = result, parent

    def complete(
        self, unit: Unit, result: ParseResult, choice: int = 0, parent: ParseID | None = None
    ) -> None:
        self._first_results.pop(unit.key, None)
        self._scheduler.complete(unit, result, choice, parent)

    def _parse(self, unit: Unit, choice: int, on_result: Callable[[ParseResult], None]) -> None:
        def on_done(outcome: ParseOutcome) -> None:
            result = result_of(unit.path, outcome)
            self.errors.update(result.errors)
            on_result(result)

        task = self._scheduler.new_task(unit.path, unit.commands[choice])
        self._scheduler.submit(task, [unit], on_done)

    def _on_parsed(self, unit: Unit, choice: int, result: ParseResult) -> None:
        if not result.errors or len(unit.commands) == 1:
            self.complete(unit, result, choice)
            return
        self._scheduler.recorder.add_lookups(result, unit.commands[choice])
        if choice == 0:
            self.keep_first_result(unit, result, None)
        self.schedule_unit(unit, choice + 1)
