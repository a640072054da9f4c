"""Parsing a set of units, and the prefixes that they share, across the workers."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import uuid4

from cindex.context import Context
from cindex.indexer.cxx.parse_task import ParseTask
from cindex.indexer.cxx.pch.cache import PchCache
from cindex.indexer.cxx.pch.group import CommandGroup
from cindex.indexer.cxx.pch.planner import PlannedPch
from cindex.indexer.cxx.pch.precompiled_header import PrecompiledHeader
from cindex.indexer.cxx.pch.predicted_includes import ScannedFiles
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.units import Command, Unit
from cindex.indexer.work_queue import WorkQueue
from cindex.libclang.pool import WorkerFailure
from cindex.model.facts import MAX_ERRORS, ParseError, ParseResult, failed_parse
from cindex.store.writer import Writer

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Job:
    task: ParseTask
    prefix: PrecompiledHeader | None
    then: Callable[[ParseResult | WorkerFailure], None]


class Scheduler:
    def __init__(self, context: Context, writer: Writer, shelf: PchCache, searches: SearchPaths):
        self._context, self._writer, self._shelf, self._searches = context, writer, shelf, searches
        self._id = uuid4()
        self._outlines = ScannedFiles()
        self._agenda = WorkQueue([])
        self._unfinished: set[_Job] = set()
        self._true_errors: set[ParseError] = set()
        self._advance: Callable[[], object] = lambda: None

    def run(self, units: list[Unit], title: str) -> None:
        by_command = defaultdict(list)
        for unit in units:
            by_command[unit.commands[0]].append(unit)
        self._agenda, pool = WorkQueue(units), self._context.pool
        for command, members in sorted(by_command.items(), key=lambda group: len(group[1])):
            self._agenda.add(partial(self._add_group, command, members), members)
        with self._context.report.progress(title, len(units), "units") as self._advance:
            while self._agenda or pool.is_busy:
                if self._agenda and pool.has_room:
                    self._agenda.do_next()
                else:
                    self._writer.commit_if_due()
                    pool.collect()
        self._writer.commit()

    def _start(self, job: _Job) -> None:
        self._context.pool.start(job.task, partial(self._finish, job, time.monotonic()))

    def _finish(self, job: _Job, started: float, result: ParseResult | WorkerFailure) -> None:
        files = 0 if isinstance(result, WorkerFailure) else len(result.views)
        depth = len(list(job.prefix.lineage())) if job.prefix else 0
        seconds = time.monotonic() - started
        _log.debug("%.2f s, %d files, on %d prefixes: %s", seconds, files, depth, job.task.source)
        job.then(result)
        self._unfinished.remove(job)

    def _add_job(
        self,
        users: list[Unit],
        source: str,
        command: Command,
        prefix: PrecompiledHeader | None,
        then: Callable[[ParseResult | WorkerFailure], None],
        save_as: Path | None = None,
    ) -> None:
        task = ParseTask(
            source,
            command,
            str(self._context.workspace.root),
            prefix=str(prefix.precompiled) if prefix else None,
            save_as=str(save_as) if save_as else None,
            saves_errors=users[0].is_device,
            exact=self._context.settings.exact,
            batch=self._id,
        )
        job = _Job(task, prefix, then)
        self._unfinished.add(job)
        self._agenda.add(partial(self._start, job), users)

    # Prefixes

    def _add_group(self, command: Command, units: list[Unit]) -> None:
        if self._context.settings.exact or not (len(units) > 1 or self._shelf.usable(command)):
            for unit in units:
                self._add_alone(unit)
            return
        group = CommandGroup(command, units, self._searches.of(command), self._outlines)
        for start, members in group.starting_points(self._shelf).items():
            self._add_under(group, group.plan(members, start), start)

    def _add_under(
        self, group: CommandGroup, node: PlannedPch, prefix: PrecompiledHeader | None
    ) -> None:
        for unit in group.units_in(node.own_units):
            self._add_unit(group, unit, prefix)
        for child in reversed(node.children):
            header, path = self._shelf.write_header(group.spellings(child))
            users = group.units_in(child.members)
            then = partial(self._on_prefix, group, child, prefix, path)
            if users[0].is_device:
                then = partial(self._confirm_errors, users[0], then)
            self._add_job(users, str(header), group.command, prefix, then, save_as=path)

    def _confirm_errors(
        self,
        user: Unit,
        then: Callable[[ParseResult | WorkerFailure], None],
        prefix: ParseResult | WorkerFailure,
    ) -> None:
        """Learn whether a user has a prefix's errors without it too."""

        def on_alone(parsed: ParseResult | WorkerFailure) -> None:
            self._true_errors.update(() if isinstance(parsed, WorkerFailure) else parsed.errors)
            then(prefix)

        if isinstance(prefix, WorkerFailure) or self._true_errors.issuperset(prefix.errors):
            then(prefix)
        else:
            self._add_job([user], user.path, user.commands[0], None, on_alone)

    def _on_prefix(
        self,
        group: CommandGroup,
        node: PlannedPch,
        parent: PrecompiledHeader | None,
        path: Path,
        parsed: ParseResult | WorkerFailure,
    ) -> None:
        if isinstance(parsed, WorkerFailure) or not self._may_serve(group, parsed):
            _log.info(
                "no prefix: %s", parsed if isinstance(parsed, WorkerFailure) else parsed.errors[0]
            )
            can_avoid = not isinstance(parsed, WorkerFailure) and group.learn_from_failure(
                node, parsed
            )
            instead = group.plan(node.members, parent) if can_avoid else PlannedPch(node.members)
            self._add_under(group, instead, parent)
            return
        above = parent.parse if parent else None
        stamp = self._shelf.stamp(path)
        parse = self._writer.add_prefix(parsed, group.command, above, path.name, stamp)
        self._add_under(group, node, group.built(parse, parent, path, parsed.roots, parsed.views))
        self._shelf.add(path, self._prefixes_in_use)

    def _may_serve(self, group: CommandGroup, prefix: ParseResult) -> bool:
        """A prefix hides its errors from its users. Those of the device's pass are never shown."""
        return not prefix.errors or (
            group.units[0].is_device
            and len(prefix.errors) < MAX_ERRORS
            and self._true_errors.issuperset(prefix.errors)
        )

    def _prefixes_in_use(self) -> set[Path]:
        prefixes = {job.prefix for job in self._unfinished if job.prefix}
        return {each.precompiled for prefix in prefixes for each in prefix.lineage()}

    # Units

    def _add_unit(self, group: CommandGroup, unit: Unit, prefix: PrecompiledHeader | None) -> None:
        if prefix:
            then = partial(self._on_shared, group, unit, prefix)
            self._add_job([unit], unit.path, group.command, prefix, then)
        else:
            self._add_alone(unit)

    def _on_shared(
        self,
        group: CommandGroup,
        unit: Unit,
        prefix: PrecompiledHeader,
        parsed: ParseResult | WorkerFailure,
    ) -> None:
        if isinstance(parsed, WorkerFailure) or self._may_be_the_prefixs_fault(unit, parsed):
            cause = parsed if isinstance(parsed, WorkerFailure) else parsed.errors[0]
            _log.info("parsed again alone: %s: %s", unit.path, cause)
            self._add_alone(unit)
        elif (safe := group.verified(prefix, parsed)) is not prefix:
            _log.info("parsed again under a shorter prefix: %s", unit.path)
            self._add_unit(group, unit, safe)
        else:
            self._store(unit, 0, parsed, prefix.parse)

    def _may_be_the_prefixs_fault(self, unit: Unit, parsed: ParseResult) -> bool:
        if parsed.errors and len(unit.commands) > 1:
            return True
        return (
            parsed.order_may_explain_errors
            and not any(error.is_missing_file for error in parsed.errors)
            and not self._true_errors.issuperset(parsed.errors)
        )

    def _add_alone(self, unit: Unit, choice: int = 0, first: ParseResult | None = None) -> None:
        then = partial(self._on_alone, unit, choice, first)
        self._add_job([unit], unit.path, unit.commands[choice], None, then)

    def _on_alone(
        self,
        unit: Unit,
        choice: int,
        first: ParseResult | None,
        parsed: ParseResult | WorkerFailure,
    ) -> None:
        if isinstance(parsed, WorkerFailure):
            parsed = failed_parse(unit.path, parsed)
        self._true_errors.update(parsed.errors)
        if not parsed.errors:
            self._store(unit, choice, parsed, None)
        elif choice + 1 < len(unit.commands):
            self._add_alone(unit, choice + 1, first or parsed)
        else:
            self._store(unit, 0, first or parsed, None)

    def _store(self, unit: Unit, choice: int, parsed: ParseResult, prefix: int | None) -> None:
        self._writer.add_unit(unit, choice, parsed, prefix, self._context.settings.exact)
        self._advance()
