"""Finds what an answer may lack. Each note is one or two whole sentences."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cindex.api.snapshot import Snapshot
from cindex.model.symbols import Symbol
from cindex.query import names, relations
from cindex.query.locals import local_at
from cindex.query.results import NothingFound
from cindex.query.unindexed import describe_unindexed_uses
from cindex.store.graph import related_pairs
from cindex.store.symbols import file_local_among

_MAX_NAMES_SHOWN = 3


class Checks(NamedTuple):
    """What to check for one answer."""

    symbols: tuple[str, ...] = ()
    """The texts that named symbols."""
    unindexed_code: bool = False
    """Whether the answer could grow if the code that mentions the name were indexed."""
    pointer_calls: bool = False
    has_read_python: bool = False
    unread_python: bool = False


def find_notes(snapshot: Snapshot, checks: Checks) -> Iterator[str | None]:
    yield snapshot.staleness_warning(checks.has_read_python)
    if checks.has_read_python and checks.unread_python:
        yield snapshot.unread_file_warning()
    for text in checks.symbols:
        with suppress(NothingFound):
            symbols = snapshot.subjects.symbols_if_any(text)
            if checks.pointer_calls:
                yield _pointer_calls(snapshot, symbols)
            if checks.unindexed_code:
                yield _unindexed_code(snapshot, text)
            if names.parse_position(text) or names.is_id(text):
                yield _other_definition(snapshot, symbols)
            else:
                yield _unrelated_symbols(snapshot, text, symbols)


def _pointer_calls(snapshot: Snapshot, functions: list[Symbol]) -> str | None:
    if not (taken := relations.addresses_taken(snapshot.store, functions)):
        return None
    place = f"{snapshot.store.workspace.relative(taken[0].file)}:{taken[0].line}"
    return f"Its address is taken at {place}, so it may be called through a pointer."


def _unindexed_code(snapshot: Snapshot, text: str) -> str | None:
    name = None if local_at(snapshot.store, text) else snapshot.written_name(text)
    places = name and describe_unindexed_uses(snapshot.store, name)
    return f"{places}: see `cindex refs --text {name}`." if places else None


def _other_definition(snapshot: Snapshot, symbols: list[Symbol]) -> str | None:
    """A position or an ID may give only some of the functions with one linker name."""
    if not (other := names.with_other_definition(snapshot.store, symbols)):
        return None
    name = other.qualified_name
    return f"Another file defines {name} too. Ask by that name to get the uses of both."


def _unrelated_symbols(snapshot: Snapshot, text: str, symbols: list[Symbol]) -> str | None:
    """Overloads are related, and so are a method and its overrides."""
    if len(symbols := names.without_constructors(symbols)) == 1:
        return None
    by_id = {each.id: each for each in symbols}
    pairs = related_pairs(snapshot.store, "override", by_id)
    overriding = {by_id[method].qualified_name for method, base in pairs if base in by_id}
    found = [
        n for n in dict.fromkeys(each.qualified_name for each in symbols) if n not in overriding
    ]
    if len(found) > 1:
        more = len(found) - _MAX_NAMES_SHOWN
        some = ", ".join(found[:_MAX_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
        return f"{text} matches unrelated symbols: {some}. Qualify the name to choose one."
    own = file_local_among(snapshot.store, (each.id for each in symbols if each.kind != "macro"))
    defining = {each.file for each in relations.definitions(snapshot.store, own)}
    if len(defining) > 1:
        where = f"{len(defining):,} files"
        return f"{text} matches unrelated symbols in {where}. Give FILE:LINE to choose one."
    return None
