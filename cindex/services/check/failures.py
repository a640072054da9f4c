"""Finds the files that do not parse, either in the index or by parsing them now."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.compdb.io.read import read_database
from cindex.context import Context
from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask, result_of
from cindex.model.commands import RawCommand
from cindex.model.facts import ParseError
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store.database import Store
from cindex.store.files import all_files
from cindex.store.parses import command_of_parse, errors_by_parse
from cindex.store.units import all_units
from cindex.workspace.published_files import PublishedFiles

# The parts of a message that differ between units with the same fault.
_VARYING_PARTS = re.compile(r" \(aka '[^']*'\)|; did you mean .*| with <angled> include.*")


class Failure(NamedTuple):
    file: str
    errors: list[ParseError]
    """No errors means that the file was not parsed, because it is absent or empty."""
    command: Sequence[str] = ()
    is_inferred: bool = False
    """The build does not list the source, so its flags were taken from a nearby source."""

    @property
    def root_error(self) -> ParseError | None:
        """The first missing header, which tends to cause the other errors, or the first error."""
        missing = (error for error in self.errors if error.is_missing_file)
        return next(missing, next(iter(self.errors), None))

    def cause(self, error: ParseError | None) -> str:
        """A description of one of the errors that is the same for all units with that fault."""
        if error is None:
            return f"the source is {'empty' if os.path.exists(self.file) else 'absent'}"
        message = _VARYING_PARTS.sub("", error.message)
        return re.sub(r"^'(.*)' file not found$", r"`\1` not found", message)


def stored_failures(store: Store) -> Iterator[Failure]:
    """The failures of the last build. Of a CUDA source, only the host pass is reported.

    A source with several commands in one configuration fails only if all of them do.
    """
    errors, by_source = errors_by_parse(store), defaultdict(list)
    for unit in all_units(store):
        if not unit.key.is_device:
            by_source[unit.key.path, unit.key.configuration].append(unit)
    for unit, *others in by_source.values():
        is_missing = unit.state.is_missing and not unit.state.is_inferred
        if is_missing or (unit.has_errors and all(each.has_errors for each in others)):
            command = command_of_parse(store, unit.parse) or ()
            unit_errors = errors.get(unit.parse, []) if unit.parse else []
            yield Failure(unit.key.path, unit_errors, command, bool(unit.state.is_inferred))


def changed_since_indexed(store: Store) -> Iterator[str]:
    return (file.path for file in all_files(store) if file.differs_from_disk())


def commands_for(context: Context, names: Sequence[str]) -> list[RawCommand]:
    """The entries of compile_commands.json for the named files, or for all in a named directory."""
    workspace = context.workspace
    if not PublishedFiles(workspace).is_published(workspace.database):
        raise CindexError(
            f"{workspace.root} has no compile_commands.json from cindex.",
            "Run `cindex build` there.",
        )
    commands = read_database(workspace.database, context.report)
    by_path = {os.path.realpath(command.file): command for command in commands}
    chosen: dict[str, RawCommand] = {}
    for name in names:
        for path in map(os.path.realpath, (name, workspace.absolute(name))):  # cwd, then checkout.
            within = {file: entry for file, entry in by_path.items() if is_within(file, path)}
            if within:
                chosen |= within
                break
        else:
            exists = os.path.exists(name) or (workspace.root / name).exists()
            problem = "has no entry in compile_commands.json" if exists else "does not exist"
            raise CindexError(
                f"{name} {problem}.",
                "Check the name, and run `cindex build`: a new source then gets an entry, and so "
                "does a header that some unit includes.",
            )
    return list(chosen.values())


def fresh_failures(context: Context, commands: Sequence[RawCommand]) -> list[Failure]:
    """Parse each file as it is now, without a precompiled header. This works for headers too."""
    failures = []

    def record(file: str, command: Sequence[str], parsed: ParseOutcome) -> None:
        if errors := result_of(file, parsed).errors:
            failures.append(Failure(file, errors, command))
        advance()

    def jobs() -> Iterator[tuple[ParseTask, Callable[[ParseOutcome], None]]]:
        for command in commands:
            file = command.file
            is_source = file.endswith(SOURCE_SUFFIXES)
            if not os.path.isfile(file) or (is_source and not os.path.getsize(file)):
                failures.append(Failure(file, []))
                continue
            flags = command.arguments[:-2]  # Each entry that cindex writes ends in `-c FILE`.
            task = ParseTask(file, flags, str(context.workspace.root))
            yield task, partial(record, file, flags)

    with context.report.progress("Checking", len(commands), "files") as advance:
        context.pool.run_all(jobs())
    return sorted(failures)
