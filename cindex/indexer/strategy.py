"""Parses each unit without a precompiled header (PCH): for `--exact`, and where no PCH fits."""

from functools import partial

from cindex.indexer.cxx.parse_task import ParseOutcome, result_of
from cindex.indexer.scheduler import Scheduler
from cindex.indexer.units import Unit
from cindex.model.facts import Command, ParseError, ParseResult


class StandaloneStrategy:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self.errors: set[ParseError] = set()
        """Every error so far. The PCH strategy trusts these, as no PCH can have caused them."""

    def schedule(self, command: Command, units: list[Unit]) -> None:
        for unit in units:
            self._try_command(unit, choice=0, first_result=None)

    def _try_command(self, unit: Unit, choice: int, first_result: ParseResult | None) -> None:
        task = self._scheduler.new_task(unit.path, unit.commands[choice])
        self._scheduler.submit(task, [unit], partial(self._on_parsed, unit, choice, first_result))

    def _on_parsed(
        self, unit: Unit, choice: int, first_result: ParseResult | None, outcome: ParseOutcome
    ) -> None:
        """After errors, tries the unit's next command. If all have errors, the first one wins."""
        result = result_of(unit.path, outcome)
        self.errors.update(result.errors)
        if not result.errors:
            self._scheduler.complete(unit, result, choice)
        elif choice + 1 < len(unit.commands):
            self._scheduler.recorder.add_lookups(result, unit.commands[choice])
            self._try_command(unit, choice + 1, first_result or result)
        else:
            self._scheduler.complete(unit, first_result or result)
