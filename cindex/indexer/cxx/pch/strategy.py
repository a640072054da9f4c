"""The default strategy: builds precompiled headers (PCHs), and parses each unit on top of a PCH."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from cindex.indexer.cxx.module_sources import module_directory
from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask
from cindex.indexer.cxx.pch.cache import PchCache
from cindex.indexer.cxx.pch.errors import can_stand_for_plain_parse, tells_if_command_fails
from cindex.indexer.cxx.pch.group import CommandGroup
from cindex.indexer.cxx.pch.planner import PlannedPch
from cindex.indexer.cxx.pch.precompiled_header import PrecompiledHeader
from cindex.indexer.cxx.pch.predicted_includes import ScannedFiles
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.scheduler import Scheduler
from cindex.indexer.strategy import StandaloneStrategy
from cindex.indexer.units import Unit
from cindex.libclang.pool import WorkerFailure
from cindex.model.facts import MAX_ERRORS, Command, ParseResult
from cindex.store.units import UnitKey

_log = logging.getLogger(__name__)

_Callback = Callable[[ParseOutcome], None]


class PchStrategy:
    """PCHs form chains. A unit that its PCH may have affected is retried on an ancestor or none."""

    def __init__(self, scheduler: Scheduler, cache: PchCache, search_paths: SearchPaths) -> None:
        self._scheduler, self._cache, self._search_paths = scheduler, cache, search_paths
        self._standalone = StandaloneStrategy(scheduler)
        self._genuine_errors = self._standalone.errors  # Those seen in parses without a PCH.
        self._scanned_files = ScannedFiles()
        self._unfinished_tasks: Counter[PrecompiledHeader | None] = Counter()
        self._replanned: set[tuple[CommandGroup, UnitKey]] = set()

    def schedule(self, command: Command, units: list[Unit], choice: int = 0) -> None:
        if module_directory(command) or (len(units) == 1 and not self._cache.usable(command)):
            for unit in units:
                self._standalone.schedule_unit(unit, choice)
            return
        group = CommandGroup(units, choice, self._search_paths.of(command), self._scanned_files)
        for cached, unit_set in group.units_by_cached_pch(self._cache).items():
            self._schedule_plan(group, group.plan(unit_set, cached), cached)

    def _submit(
        self, task: ParseTask, pch: PrecompiledHeader | None, units: list[Unit], on_done: _Callback
    ) -> None:
        def finish(outcome: ParseOutcome) -> None:
            on_done(outcome)
            self._unfinished_tasks[pch] -= 1

        self._unfinished_tasks[pch] += 1
        self._scheduler.submit(replace(task, pch=pch.path if pch else None), units, finish)

    def _pchs_in_use(self) -> set[Path]:
        used = (pch for pch, tasks in self._unfinished_tasks.items() if pch and tasks)
        return {each.path for pch in used for each in pch.with_ancestors()}

    # Building PCHs.

    def _schedule_plan(
        self, group: CommandGroup, plan: PlannedPch, pch: PrecompiledHeader | None
    ) -> None:
        """`pch` was built for `plan`. The plan's units and children are parsed on top of it."""
        for unit in group.units_in(plan.direct_units):
            self._schedule_unit(group, unit, pch)
        for child in reversed(plan.children):
            header, output = self._cache.write_header(group.spellings(child))
            units = group.units_in(child.units)
            is_device = units[0].key.is_device
            on_done: _Callback = partial(self._on_pch_built, group, child, pch, output)
            if is_device:
                on_done = partial(self._confirm_errors, units[0], on_done)
            task = self._scheduler.new_task(
                str(header), group.command, save_as=output, save_despite_errors=is_device
            )
            self._submit(task, pch, units, on_done)

    def _confirm_errors(self, unit: Unit, on_done: _Callback, built: ParseOutcome) -> None:
        """If a PCH has new errors, first parses a unit without it, to see if they are genuine."""

        def on_parsed(outcome: ParseOutcome) -> None:
            if isinstance(outcome, ParseResult):
                self._genuine_errors.update(outcome.errors)
            on_done(built)

        if isinstance(built, WorkerFailure) or self._genuine_errors.issuperset(built.errors):
            on_done(built)
        else:
            task = self._scheduler.new_task(unit.path, unit.commands[0])
            self._submit(task, None, [unit], on_parsed)

    def _on_pch_built(
        self,
        group: CommandGroup,
        plan: PlannedPch,
        parent: PrecompiledHeader | None,
        output: Path,
        outcome: ParseOutcome,
    ) -> None:
        if isinstance(outcome, WorkerFailure) or not self._is_usable(group, outcome):
            _log.info("no PCH: %s", _first_problem(outcome))
            new_plan = PlannedPch(plan.units)
            if isinstance(outcome, ParseResult) and group.planner.record_failure(plan, outcome):
                new_plan = group.plan(plan.units, parent)
            self._schedule_plan(group, new_plan, parent)
            return
        parent_parse = parent.parse if parent else None
        parse = self._scheduler.recorder.add_parse(outcome, group.command, parent_parse)
        pch = group.describe_pch(parse, parent, output, outcome.roots, outcome.variants)
        self._schedule_plan(group, plan, pch)
        self._cache.add(parse, output, outcome.variants, self._pchs_in_use)

    def _is_usable(self, group: CommandGroup, built: ParseResult) -> bool:
        """A PCH hides its errors, so it must have none, or only genuine ones in device code."""
        return not built.errors or (
            group.units[0].key.is_device  # Errors in CUDA device code are never reported.
            and len(built.errors) < MAX_ERRORS
            and self._genuine_errors.issuperset(built.errors)
        )

    # Parsing units.

    def _schedule_unit(
        self, group: CommandGroup, unit: Unit, pch: PrecompiledHeader | None
    ) -> None:
        if pch:
            task = self._scheduler.new_task(unit.path, group.command)
            self._submit(task, pch, [unit], partial(self._on_unit_parsed, group, unit, pch))
        else:
            self._standalone.schedule_unit(unit, group.choice)

    def _on_unit_parsed(
        self, group: CommandGroup, unit: Unit, pch: PrecompiledHeader, outcome: ParseOutcome
    ) -> None:
        has_alternatives = len(unit.commands) > 1
        # If the unit has another command to try, it need not be known which errors it has.
        is_reliable = tells_if_command_fails if has_alternatives else can_stand_for_plain_parse
        if isinstance(outcome, WorkerFailure) or not is_reliable(outcome, self._genuine_errors):
            _log.info("parsed again alone: %s: %s", unit.path, _first_problem(outcome))
            self._schedule_unit(group, unit, None)
        elif (safe_pch := group.verify(pch, outcome)) is not pch:
            _log.info("parsed again on a shorter PCH: %s", unit.path)
            self._retry_on_ancestor(group, unit, safe_pch)
        elif outcome.errors and has_alternatives:
            _log.info("parsed again with its next command: %s", unit.path)
            self._try_next_command(group, unit, pch, outcome)
        else:
            self._standalone.complete(unit, outcome, group.choice, pch.parse)

    def _retry_on_ancestor(
        self, group: CommandGroup, unit: Unit, pch: PrecompiledHeader | None
    ) -> None:
        """Collects such units and plans new PCHs for them, as they often agree with each other."""
        if (group, unit.key) in self._replanned or self._scheduler.is_urgent(unit):
            self._schedule_unit(group, unit, pch)
            return

        def plan_again(units: list[Unit]) -> None:
            self._schedule_plan(group, group.plan(group.unit_set(units), pch), pch)
            self._unfinished_tasks[pch] -= len(units)

        self._replanned.add((group, unit.key))
        self._unfinished_tasks[pch] += 1  # Keeps the cache from dropping the PCH meanwhile.
        self._scheduler.defer(unit, (group, pch), plan_again)

    def _try_next_command(
        self, group: CommandGroup, unit: Unit, pch: PrecompiledHeader, result: ParseResult
    ) -> None:
        """Collects the units that need their second command, so that they share PCHs too."""
        self._scheduler.recorder.add_lookups(result, group.command)
        if group.choice > 0:
            self._standalone.schedule_unit(unit, group.choice + 1)
            return
        if can_stand_for_plain_parse(result, self._genuine_errors):
            self._standalone.keep_first_result(unit, result, pch.parse)
        command = unit.commands[1]
        self._scheduler.defer(unit, command, partial(self.schedule, command, choice=1))


def _first_problem(outcome: ParseOutcome) -> object:
    return outcome if isinstance(outcome, WorkerFailure) else outcome.errors[0]
