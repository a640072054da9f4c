"""Finds the files that do not parse, either in the index or by parsing them now."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.compdb.io.read import read_database
from cindex.context import Context
from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask, failure_message
from cindex.libclang.pool import WorkerFailure
from cindex.model.commands import RawCommand
from cindex.model.facts import ParseError
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store.database import Store
from cindex.store.files import all_files
from cindex.store.parses import command_of_parse, errors_by_parse
from cindex.store.units import all_units
from cindex.workspace.published_files import PublishedFiles


class Failure(NamedTuple):
    file: str
    errors: list[ParseError]
    """Empty if the file is absent or empty."""
    command: Sequence[str] = ()
    is_inferred: bool = False


def stored_failures(store: Store) -> Iterator[Failure]:
    errors = errors_by_parse(store)
    for unit in all_units(store):
        is_missing = unit.state.is_missing and not unit.state.is_inferred
        if not unit.key.is_device and (unit.has_errors or is_missing):
            found, command = errors.get(unit.parse or 0, []), command_of_parse(store, unit.parse)
            yield Failure(unit.key.path, found, command or (), bool(unit.state.is_inferred))


def changed_since_indexed(store: Store) -> Iterator[str]:
    return (file.path for file in all_files(store) if file.differs_from_disk())


def commands_for(context: Context, names: Sequence[str]) -> list[RawCommand]:
    """The database's entries for these files, and for all the files in these directories."""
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
        for path in map(os.path.realpath, (name, workspace.absolute(name))):
            within = {p: c for p, c in by_path.items() if is_within(p, path)}
            if within:
                chosen |= within
                break
        else:
            exists = os.path.exists(name) or (workspace.root / name).exists()
            raise CindexError(
                f"{name} has no entry in compile_commands.json."
                if exists
                else f"{name} does not exist.",
                "Check the name, and run `cindex build`: a new source then gets an entry, and so "
                "does a header that some unit includes.",
            )
    return list(chosen.values())


def fresh_failures(context: Context, commands: Sequence[RawCommand]) -> list[Failure]:
    """Parse each file as it is now, without a PCH. This works for headers too."""
    failures, pool = [], context.pool

    def record(file: str, command: Sequence[str], parsed: ParseOutcome) -> None:
        if isinstance(parsed, WorkerFailure):
            failures.append(
                Failure(file, [ParseError(file, 1, 1, failure_message(parsed))], command)
            )
        elif parsed.errors:
            failures.append(Failure(file, parsed.errors, command))
        advance()

    def jobs() -> Iterator[tuple[ParseTask, Callable[[ParseOutcome], None]]]:
        for command in commands:
            is_source = command.file.endswith(SOURCE_SUFFIXES)
            if not os.path.isfile(command.file) or (
                is_source and not os.path.getsize(command.file)
            ):
                failures.append(Failure(command.file, []))
                continue
            flags = command.arguments[:-2]  # Each entry that cindex writes ends in `-c FILE`.
            task = ParseTask(command.file, flags, str(context.workspace.root), is_exact=True)
            yield task, partial(record, command.file, flags)

    with context.report.progress("Checking", len(commands), "files") as advance:
        pool.run_all(jobs())
    return sorted(failures)
