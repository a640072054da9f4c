"""The strategy that parses each unit on its own. It is `--exact`, and the fallback for PCHs."""

from functools import partial

from cindex.indexer.cxx.parse_task import ParseOutcome, result_of
from cindex.indexer.scheduler import Scheduler
from cindex.indexer.units import Unit
from cindex.model.facts import Command, ParseError, ParseResult


class StandaloneStrategy:
    def __init__(self, scheduler: Scheduler, is_exact: bool) -> None:
        self._scheduler, self._is_exact = scheduler, is_exact
        self.errors: set[ParseError] = set()
        """Every error so far. None of them can have been caused by a PCH."""

    def schedule(self, command: Command, units: list[Unit]) -> None:
        for unit in units:
            self._try_command(unit, 0, None)

    def _try_command(self, unit: Unit, choice: int, first_result: ParseResult | None) -> None:
        task = self._scheduler.new_task(unit.path, unit.commands[choice], is_exact=self._is_exact)
        self._scheduler.submit(task, [unit], partial(self._on_parsed, unit, choice, first_result))

    def _on_parsed(
        self, unit: Unit, choice: int, first_result: ParseResult | None, outcome: ParseOutcome
    ) -> None:
        """The first command without errors wins. If there is none, the first command does."""
        result = result_of(unit.path, outcome)
        self.errors.update(result.errors)
        if not result.errors:
            self._scheduler.complete(unit, result, choice, is_exact=self._is_exact)
        elif choice + 1 < len(unit.commands):
            self._try_command(unit, choice + 1, first_result or result)
        else:
            self._scheduler.complete(unit, first_result or result, is_exact=self._is_exact)
