"""The files that don't parse, by the index or by parsing them now."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.base.files import content_digest, file_stamp, is_within
from cindex.compdb.io.read import read_database
from cindex.context import Context
from cindex.indexer.cxx.parse_task import ParseTask
from cindex.libclang.pool import WorkerFailure
from cindex.model.commands import RawCommand
from cindex.model.facts import ParseError, ParseResult, failure_message
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store.database import Store
from cindex.store.writer import command_of_text
from cindex.workspace.outputs import PublishedFiles


class Failure(NamedTuple):
    file: str
    errors: list[ParseError]
    """None at all if the file is absent or empty."""
    command: Sequence[str] = ()
    is_inferred: bool = False


def stored_failures(store: Store) -> Iterator[Failure]:
    errors: dict[int, list[ParseError]] = defaultdict(list)
    for parse, path, line, column, message in store.rows(
        "SELECT parse, path, line, col, message FROM errors ORDER BY rowid"
    ):
        errors[parse].append(
            ParseError(store.absolute(path) if path else "", line, column, message)
        )
    texts = store.rows("SELECT id, words FROM commands")
    commands = {id: command_of_text(store, words) for id, words in texts}
    for path, parse, command, is_inferred, is_missing in store.rows(
        """SELECT path, parse, command, is_inferred, is_missing
           FROM units LEFT JOIN parses ON parse = parses.id WHERE NOT is_device ORDER BY path"""
    ):
        if parse in errors or (is_missing and not is_inferred):
            found, words = errors.get(parse, []), commands.get(command, ())
            yield Failure(store.absolute(path), found, words, bool(is_inferred))


def changed_since_indexed(store: Store) -> Iterator[str]:
    query = "SELECT path, digest, stamp FROM files WHERE digest IS NOT NULL"
    for stored, known_digest, known_stamp in store.rows(query):
        path = store.absolute(stored)
        if (
            not (known_stamp and file_stamp(path) == known_stamp)
            and content_digest(path) != known_digest
        ):
            yield path


def commands_for(context: Context, names: Sequence[str]) -> list[RawCommand]:
    """The database's entries for these files, and for all files in these directories."""
    workspace = context.workspace
    if not PublishedFiles(workspace).is_ours(workspace.database):
        raise CindexError(
            f"{workspace.root} has no compile_commands.json from cindex.",
            "Run `cindex build` there.",
        )
    commands = read_database(workspace.database, context.report)
    by_path = {os.path.realpath(command.file): command for command in commands}
    chosen: dict[str, RawCommand] = {}
    for name in names:
        for place in map(os.path.realpath, (name, workspace.absolute(name))):
            within = {p: c for p, c in by_path.items() if is_within(p, place)}
            if within:
                chosen |= within
                break
        else:
            exists = os.path.exists(name) or (workspace.root / name).exists()
            raise CindexError(
                f"{name} has no entry in compile_commands.json."
                if exists
                else f"{name} is absent.",
                "Check the name, and run `cindex build`: a new source then gets an entry, and so "
                "does a header that some unit includes.",
            )
    return list(chosen.values())


def fresh_failures(context: Context, commands: Sequence[RawCommand]) -> list[Failure]:
    """Parse each file alone and as it is now, which serves for headers too."""
    failures, pool = [], context.pool

    def note(file: str, words: Sequence[str], parsed: ParseResult | WorkerFailure) -> None:
        if isinstance(parsed, WorkerFailure):
            failures.append(Failure(file, [ParseError(file, 1, 1, failure_message(parsed))], words))
        elif parsed.errors:
            failures.append(Failure(file, parsed.errors, words))
        advance()

    def jobs() -> Iterator[tuple[ParseTask, Callable[[ParseResult | WorkerFailure], None]]]:
        for command in commands:
            is_source = command.file.endswith(SOURCE_SUFFIXES)
            if not os.path.isfile(command.file) or (
                is_source and not os.path.getsize(command.file)
            ):
                failures.append(Failure(command.file, []))
                continue
            words = command.arguments[:-2]  # Ours end in `-c FILE`.
            task = ParseTask(command.file, words, str(context.workspace.root), exact=True)
            yield task, partial(note, command.file, words)

    with context.report.progress("Checking", len(commands), "files") as advance:
        pool.run_all(jobs())
    return sorted(failures)
