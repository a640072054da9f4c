"""Parses each unit without a precompiled header (PCH): for `--exact`, and where no PCH fits."""

from collections.abc import Sequence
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
            self.schedule_unit(unit, first_choice=0)

    def schedule_unit(self, unit: Unit, first_choice: int) -> None:
        """The commands before `first_choice` are known to give errors, and are tried last."""
        choices = [*range(first_choice, len(unit.commands)), *range(first_choice)]
        self._try_commands(unit, choices, None)

    def _try_commands(
        self, unit: Unit, choices: Sequence[int], first_result: ParseResult | None
    ) -> None:
        task = self._scheduler.new_task(unit.path, unit.commands[choices[0]])
        self._scheduler.submit(task, [unit], partial(self._on_parsed, unit, choices, first_result))

    def _on_parsed(
        self,
        unit: Unit,
        choices: Sequence[int],
        first_result: ParseResult | None,
        outcome: ParseOutcome,
    ) -> None:
        """After errors, tries the unit's next command. If all have errors, the first one wins."""
        result, (choice, *others) = result_of(unit.path, outcome), choices
        self.errors.update(result.errors)
        if not result.errors:
            self._scheduler.complete(unit, result, choice)
        elif others:
            self._scheduler.recorder.add_lookups(result, unit.commands[choice])
            self._try_commands(unit, others, result if choice == 0 else first_result)
        else:
            self._scheduler.complete(unit, first_result or result)
